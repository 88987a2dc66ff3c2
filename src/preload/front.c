/* The library that is preloaded. It may land in any process, so until that calls MPI it needs
   nothing but libc. It has each call under its PMPI name too, which is the one that the bindings
   for Fortran use, and profilers. */
#include "calls.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME(name) [CALL_##name] = "PMPI_" #name,
#define LARGE_NAME(name) NAME(name##_c)
static const char *const names[CALLS] = {COUNTED_CALLS(NAME) OTHER_CALLS(NAME)
                                             COUNTED_CALLS(LARGE_NAME)};

static any_function *own[CALLS], *taken[CALLS];
static bool is_attached; /* its release and acquire order all else here */
static uintptr_t mpi_start, mpi_bytes;

static any_function *function_in(void *library, const char *name)
{
    any_function *function;
    *(void **)&function = dlsym(library, name);
    return function;
}

/* The program may have loaded its MPI privately, as Python does. */
static void *find_mpi(void)
{
    struct link_map *loaded = NULL;
    Dl_info about = {0};
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &loaded);
    for (; loaded && !about.dli_fname; loaded = loaded->l_next) {
        void *const library =
            dlopen(*loaded->l_name ? loaded->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
        const void *const function = library ? dlsym(library, "PMPI_Type_commit") : NULL;
        if (function)
            dladdr(function, &about);
        if (library)
            dlclose(library);
    }
    mpi_start = (uintptr_t)about.dli_fbase;
    return about.dli_fname ? dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL) : NULL;
}

static int measure_mpi(struct dl_phdr_info *library, size_t bytes, void *arg)
{
    (void)bytes, (void)arg;
    for (size_t i = 0; library->dlpi_addr == mpi_start && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD)
            mpi_bytes = library->dlpi_phdr[i].p_vaddr + library->dlpi_phdr[i].p_memsz;
    return 0;
}

/* Each ABI's header refers to the symbol, so all who share it have that. */
static const char *abi_of(void *mpi)
{
    return !mpi                                                             ? NULL
           : dlsym(mpi, "ompi_mpi_comm_world")                              ? "openmpi"
           : dlsym(mpi, "MPIR_Dup_fn") && dlsym(mpi, "MPI_F_STATUS_IGNORE") ? "mpich"
                                                                            : NULL;
}

/* MPI cannot be asked yet, so this goes by the launcher. */
static bool is_first_rank(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *const rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

static void go_without(const char *cause, const char *remedy)
{
    if (is_first_rank())
        fprintf(stderr, "hem_preload: the program runs on its MPI alone, since %s: %s\n", cause,
                remedy);
}

static void load_back(const char *abi)
{
    Dl_info self;
    char path[PATH_MAX];
    dladdr(names, &self);
    snprintf(path, sizeof path, "%.*slibhem-preload-%s.so",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname, abi);
    void *const back = dlopen(path, RTLD_NOW);
    attach_function *const attach = back ? (attach_function *)function_in(back, ATTACH_NAME) : NULL;
    if (attach)
        attach(own, taken);
    else
        go_without(dlerror(), "build hem with that MPI's mpicc on the PATH");
}

/* A stub in place of MPI has no PMPI names. */
static void attach_to_mpi(void)
{
    void *const mpi = find_mpi();
    dl_iterate_phdr(measure_mpi, NULL);
    for (int call = 0; call < CALLS; call++)
        taken[call] = own[call] =
            mpi ? function_in(mpi, names[call]) : function_in(RTLD_NEXT, names[call] + 1);
    if (abi_of(mpi))
        load_back(abi_of(mpi));
    else
        go_without("hem does not know that MPI's ABI",
                   "use Open MPI, or one with MPICH's ABI, such as Intel MPI or MVAPICH");
    __atomic_store_n(&is_attached, true, __ATOMIC_RELEASE);
}

__attribute__((cold, noreturn)) static void lack(call_number call)
{
    fprintf(stderr,
            "hem_preload: the program has found %s here, which its MPI lacks: use a newer "
            "MPI, or run it without hem_preload\n",
            names[call] + 1);
    abort();
}

/* What the MPI calls from within itself stays there, since it may hold its locks. */
static inline any_function *target(call_number call, const void *caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!__atomic_load_n(&is_attached, __ATOMIC_ACQUIRE))
        pthread_once(&once, attach_to_mpi);
    if (!taken[call])
        lack(call);
    return (uintptr_t)caller - mpi_start < mpi_bytes ? own[call] : taken[call];
}

/* Every parameter is an integer or a pointer, and none of the calls has more than nine. So nine
   words pass them on unharmed, whatever the ABI. */
typedef uintptr_t word;
typedef int mpi_call(word, word, word, word, word, word, word, word, word);

#define DEFINE(name)                                                                               \
    __attribute__((visibility("default"))) mpi_call MPI_##name;                                    \
    __attribute__((visibility("default"), alias("MPI_" #name))) mpi_call PMPI_##name;              \
    int MPI_##name(word a, word b, word c, word d, word e, word f, word g, word h, word i)         \
    {                                                                                              \
        return ((mpi_call *)target(CALL_##name, __builtin_return_address(0)))(a, b, c, d, e, f, g, \
                                                                              h, i);               \
    }
#define DEFINE_LARGE(name) DEFINE(name##_c)

COUNTED_CALLS(DEFINE)
OTHER_CALLS(DEFINE)
COUNTED_CALLS(DEFINE_LARGE)
