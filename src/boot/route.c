/* Which launcher started this process, when launchers within launchers have each left variables. */
#include "boot/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Sets of launchers. Bit i stands for the one that sets marks[i]. */
enum { PMI = 1, PMIX = 2, PORT = 4, SRUN = 8, MARKS = 4 };
static const char *const marks[MARKS] = {"PMI_FD", "PMIX_NAMESPACE", "PMI_PORT",
                                         "SLURM_STEP_NUM_TASKS"};

static bool are_several(unsigned launchers)
{
    return launchers & (launchers - 1);
}

static unsigned marked_here(void)
{
    unsigned found = 0;
    for (int i = 0; i < MARKS; i++)
        found |= getenv(marks[i]) ? 1U << i : 0;
    return getenv("PMIX_RANK") ? found : found & ~(unsigned)PMIX;
}

/* The marks that a process was started with, and that have come down to this one unchanged. Nothing
   can be read of another user's process, or of one outside this user namespace. */
static unsigned inherited_from(pid_t id)
{
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", id);
    FILE *const file = fopen(path, "re");
    if (!file)
        return 0;
    unsigned found = 0;
    for (size_t capacity = 0; getdelim(&entry, &capacity, '\0', file) > 0;) {
        char *theirs = entry;
        const char *const name = strsep(&theirs, "=");
        for (int i = 0; theirs && i < MARKS; i++) {
            const char *const mine = strcmp(name, marks[i]) == 0 ? getenv(name) : NULL;
            found |= mine && strcmp(mine, theirs) == 0 ? 1U << i : 0;
        }
    }
    free(entry);
    fclose(file);
    return found;
}

/* Slurm names the namespace after the step. A heterogeneous job has several ids, so any will do. */
static bool pmix_is_sruns(void)
{
    const char *const job = getenv("SLURM_JOB_ID"), *const step = getenv("SLURM_STEP_ID");
    const char *const name = getenv("PMIX_NAMESPACE");
    if (!job || !step || !name)
        return false;
    char sruns[64];
    snprintf(sruns, sizeof sruns, HEM_SLURM_NAMESPACE "%s.%s", job, step);
    return strncmp(name, sruns,
                   getenv("SLURM_HET_SIZE") ? strlen(HEM_SLURM_NAMESPACE) : sizeof sruns) == 0;
}

/* The nearest ancestor that lacks a mark is the launcher that set it. One that takes its
   environment from another host, or that cannot be read, lacks them all, and so decides nothing. */
static unsigned nearest_of(unsigned launchers)
{
    char line[64];
    for (pid_t id = 0;
         (id = (pid_t)strtol(hem_process_status(id, "PPid:\t", line), NULL, 10)) > 0;) {
        if (launchers & SRUN &&
            strcmp(hem_process_status(id, "Name:\t", line), "slurmstepd\n") == 0)
            return pmix_is_sruns() ? launchers & (PMIX | SRUN) : SRUN;
        const unsigned set_here = launchers & ~inherited_from(id);
        if (set_here)
            return set_here;
    }
    return launchers;
}

/* Whether PMI_FD is still one of a pair of sockets that another process made. Its number alone says
   nothing: an MPI in this process may have opened anything there. */
static bool pmi_is_open(void)
{
    const int socket = hem_launcher_number("PMI_FD");
    struct sockaddr_un peer = {0};
    struct ucred maker;
    socklen_t bytes = sizeof peer;
    return getpeername(socket, (struct sockaddr *)&peer, &bytes) == 0 &&
           peer.sun_family == AF_UNIX && bytes == sizeof peer.sun_family &&
           getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker}) == 0 &&
           maker.pid != getpid();
}

static unsigned innermost_of(unsigned launchers)
{
    /* mpirun and srun hand no descriptor down, so they are further out than an open one. */
    if (launchers & PMI && pmi_is_open())
        launchers &= PMI | PORT;
    if (are_several(launchers))
        launchers = nearest_of(launchers);
    /* PMIx is srun's own, or mpirun has started its daemons by srun. But a job of one rank may as
       well have started srun, whose tasks would each be that rank. */
    if (launchers == (PMIX | SRUN) &&
        (pmix_is_sruns() || hem_launcher_number("OMPI_COMM_WORLD_SIZE") != 1 ||
         hem_launcher_number("SLURM_STEP_NUM_TASKS") == 1))
        return PMIX;
    return launchers;
}

static hem_status refuse_several(unsigned launchers)
{
    char names[80] = "";
    for (int i = 0; i < MARKS; i++)
        if (launchers & 1U << i)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                     *names ? " and " : "", marks[i]);
    return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                    "%s tell of one launcher inside another, and hem cannot see which started this "
                    "process: unset the outer one's variable for the inner one, as in "
                    "env -u PMI_FD mpirun, and let no wrapper close the descriptor PMI_FD",
                    names);
}

static hem_status check_single_task(void)
{
    const int tasks = hem_launcher_number("SLURM_STEP_NUM_TASKS");
    if (tasks > 1)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "srun started %d tasks with neither PMI nor PMIx, so they cannot find each "
                        "other: use srun --mpi=pmi2 or srun --mpi=pmix%s",
                        tasks,
                        getenv("PMI_FD") ? ", and let no wrapper close the descriptor PMI_FD" : "");
    return HEM_OK;
}

static hem_status choose_pmix(const hem_launcher **launcher)
{
#ifdef HAVE_PMIX
    *launcher = &hem_pmix;
    return HEM_OK;
#else
    (void)launcher;
    return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                    "the launcher speaks PMIx, and hem was built without it: rebuild with "
                    "libpmix-dev, or use hem_run, MPICH's mpiexec or srun --mpi=pmi2");
#endif
}

hem_status hem_route_find(const hem_launcher **launcher)
{
    const unsigned marked = marked_here(), innermost = innermost_of(marked);
    *launcher = innermost == PMI ? &hem_pmi1 : NULL;
    if (are_several(innermost))
        return refuse_several(innermost);
    if (innermost == PMI)
        return HEM_OK;
    if (innermost == PMIX)
        return choose_pmix(launcher);
    /* A size that came with no mark is from a launcher of another kind. */
    const bool has_peers =
        hem_launcher_number("PMI_SIZE") > 1 || hem_launcher_number("OMPI_COMM_WORLD_SIZE") > 1;
    if (innermost == PORT || (has_peers && marked == innermost))
        return HEM_FAIL(
            HEM_ERR_BOOTSTRAP,
            "PMI_PORT, PMI_SIZE or OMPI_COMM_WORLD_SIZE tells of a launcher, but it offers "
            "neither PMIx nor PMI_FD: use hem_run, mpirun, or mpiexec without -pmi-port, "
            "or give hem_init an allgather");
    return check_single_task();
}
