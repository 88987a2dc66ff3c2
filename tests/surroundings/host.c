/* A host with habits of its own, which uses every part of hem and fails if one was disturbed. It
   always has floating-point traps, its environment's locale, a blocked signal and a signal stack.
   It loads the library that does the work by dlopen, or else is linked with it.
   Usage: host|late_host work|callbacks|reopen FILE|watched|wait */
#include "host.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW, DESCRIPTORS = 256 };

static struct {
    int traps;
    stack_t stack;
    sigset_t blocked;
    int flags[DESCRIPTORS]; /* -1 if closed */
} habits;

static int complaints = STDERR_FILENO;

void require(bool holds, const char *what, const char *when)
{
    if (holds)
        return;
    dprintf(complaints, "host: %s, %s\n", what, when);
    _exit(EXIT_FAILURE);
}

void check_thread(const char *when)
{
    require(fegetexcept() == habits.traps, "other traps", when);
    require(fetestexcept(TRAPS | FE_UNDERFLOW) == FE_UNDERFLOW || !habits.traps, "other flags",
            when);
    require(uselocale((locale_t)0) == LC_GLOBAL_LOCALE, "another locale", when);
    stack_t stack;
    sigaltstack(NULL, &stack);
    require(stack.ss_sp == habits.stack.ss_sp && stack.ss_flags == 0, "another signal stack", when);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        require(sigismember(&blocked, number) == sigismember(&habits.blocked, number),
                "another signal mask", when);
}

static void check_descriptors(const char *when)
{
    const char *const given = getenv("PMI_FD");
    const int launcher = given ? atoi(given) : -1; /* hem's, though the host inherited it */
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        const int flags = fcntl(fd, F_GETFD);
        if (flags == habits.flags[fd] || fd == launcher)
            continue;
        char path[32], file[128] = "a closed descriptor";
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        const ssize_t length = readlink(path, file, sizeof file - 1);
        if (length > 0)
            file[length] = '\0';
        require(habits.flags[fd] < 0 && fd > STDERR_FILENO && flags == FD_CLOEXEC, file, when);
    }
}

/* The kernel's own account. */
static unsigned long long blocked_by(const char *thread)
{
    char line[300];
    unsigned long long mask = ~0ULL; /* if it has just ended */
    snprintf(line, sizeof line, "/proc/self/task/%s/status", thread);
    FILE *const status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0)
            mask = strtoull(line + strlen("SigBlk:"), NULL, 16);
    if (status)
        fclose(status);
    return mask;
}

int check_process(const char *when)
{
    check_thread(when);
    check_descriptors(when);
    int others = 0;
    DIR *const threads = opendir("/proc/self/task");
    for (const struct dirent *thread; threads && (thread = readdir(threads));) {
        if (thread->d_name[0] == '.' || atoi(thread->d_name) == getpid())
            continue;
        others++;
        const unsigned long long mask = blocked_by(thread->d_name);
        for (int number = 1; number <= SIGRTMAX; number++)
            require(mask >> (number - 1) & 1 || number == SIGKILL || number == SIGSTOP ||
                        (number > SIGSYS && number < SIGRTMIN),
                    "a thread that takes signals", when);
    }
    if (threads)
        closedir(threads);
    return others;
}

void reopen_standard_descriptors(const char *path)
{
    require(printf("stray\n") < 0 || fflush(stdout) != 0, "output to nowhere", "before reopening");
    require(open("/dev/null", O_RDONLY) == STDIN_FILENO, "no descriptor 0", "by open");
    require(freopen(path, "a", stdout) && fileno(stdout) == STDOUT_FILENO, "no descriptor 1",
            "by freopen");
    require(dup2(STDOUT_FILENO, STDERR_FILENO) == STDERR_FILENO, "no descriptor 2", "by dup2");
    memset(habits.flags, 0, 3 * sizeof *habits.flags);
}

static void close_standard_descriptors(void)
{
    complaints = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
}

/* The kernel kills this process as soon as a name appears there. */
static void watch_dev_shm(void)
{
    const int folder = open("/dev/shm", O_RDONLY | O_CLOEXEC);
    require(fcntl(folder, F_SETSIG, SIGKILL) == 0 && fcntl(folder, F_NOTIFY, DN_CREATE) == 0,
            "no watch on /dev/shm", "at the start");
}

static void take_habits(void)
{
    static char room[1 << 17];
    stack_t before;
    habits.stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
    sigaltstack(&habits.stack, &before);
#ifndef __SANITIZE_ADDRESS__ /* which has one of its own */
    require(before.ss_flags == SS_DISABLE, "a signal stack", "before main");
#endif
    require(setlocale(LC_ALL, ""), "no such locale", "at the start");
    sigaddset(&habits.blocked, SIGUSR2);
    sigprocmask(SIG_SETMASK, &habits.blocked, NULL);
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        habits.flags[fd] = fcntl(fd, F_GETFD);
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_UNDERFLOW);
    feenableexcept(TRAPS);
    habits.traps = fegetexcept(); /* none under valgrind, and on most ARM processors */
}

int main(int argc, char **argv)
{
    require(argc > 1, "no scene", "on the command line");
    if (strcmp(argv[1], "reopen") == 0)
        close_standard_descriptors();
    if (strcmp(argv[1], "watched") == 0)
        watch_dev_shm();
    take_habits();
    void *const library = dlopen("tests/surroundings/.libs/libscenes.so", RTLD_NOW);
    require(library, "no library of scenes", "at the start");
    check_process("after loading");
    ((__typeof__(play) *)dlsym(library, "play"))(argv[1], argv[2]);
    check_process("at the end");
    return EXIT_SUCCESS;
}
