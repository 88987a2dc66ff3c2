/* hem_preload: becomes the program, with the preload library in its environment. */
#include "cli.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libhem-preload.so"
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

/* It lies in the build folder, or else in an installation, which may have been moved. */
static bool find_library(char found[PATH_MAX])
{
    static const char *const ways[] = {".libs", TO_LIBDIR};
    char self[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return false;
    *strrchr(self, '/') = '\0';
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        snprintf(path, sizeof path, "%s/%s/" LIBRARY, self, ways[i]);
        if (realpath(path, found))
            return true;
    }
    return false;
}

static int open_program(const char *name)
{
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_CLOEXEC);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[PATH_MAX];
        const size_t length = strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
        if (access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC);
        folder += length + (folder[length] == ':');
    }
    return -1;
}

/* NULL unless it is sure that the loader will not preload there. */
static const char *obstacle_in(int program)
{
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    struct stat about;
    if (fstat(program, &about) != 0 || pread(program, &file, sizeof file, 0) != sizeof file ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    if (((about.st_mode & S_ISUID) && about.st_uid != getuid()) ||
        ((about.st_mode & S_ISGID) && about.st_gid != getgid()))
        return "changes its user or group: run a copy that does not";
    for (size_t i = 0; i < file.e_phnum; i++)
        if (pread(program, &segment, sizeof segment, (off_t)(file.e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_type == PT_INTERP)
            return NULL;
    return "is linked statically: link it with MPI's shared library";
}

/* Behind those that are there, so that a profiler or a sanitizer stays first. */
static bool add_to_preloads(const char *library)
{
    const char *const before = getenv("LD_PRELOAD");
    char *all;
    if (asprintf(&all, "%s%s%s", before ? before : "", before ? ":" : "", library) < 0)
        return false;
    const bool is_set = setenv("LD_PRELOAD", all, true) == 0;
    free(all);
    return is_set;
}

static int refuse(const char *what, const char *why, int status)
{
    fprintf(stderr, "hem_preload: %s %s\n", what, why);
    return status;
}

int main(int argc, char **argv)
{
    const cli_program tool = {
        .name = "hem_preload",
        .operands = "PROGRAM [ARGUMENT...]",
        .summary = "Runs an unchanged MPI program with its collectives on hem.",
        .notes = "Give it to the launcher on every rank, as in: mpirun -n 4 hem_preload ./solver\n"
                 "With HEM_REPORT=1 the program ends with a table of the calls that hem took.",
        .options = (const cli_option[]){{0}},
        .stop_at_operand = true};
    const int status = cli_parse(&tool, argc, argv);
    if (status != CLI_RUN)
        return status;
    if (optind == argc)
        return cli_usage_error(&tool, "give a program, as in: mpirun -n 4 hem_preload ./solver");
    char library[PATH_MAX];
    if (!find_library(library))
        return refuse(LIBRARY, "is not in hem's library folder: install hem again", CANNOT_RUN);
    if (strpbrk(library, " :"))
        return refuse(library, "has a space or a colon, at which the loader would cut it: move hem",
                      CANNOT_RUN);
    const char *const obstacle = obstacle_in(open_program(argv[optind]));
    if (obstacle)
        return refuse(argv[optind], obstacle, CANNOT_RUN);
    if (add_to_preloads(library))
        execvp(argv[optind], argv + optind);
    const int failure = errno;
    fprintf(stderr, "hem_preload: cannot run %s: %s\n", argv[optind], strerror(failure));
    return failure == ENOENT ? NOT_FOUND : CANNOT_RUN;
}
