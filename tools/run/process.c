#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool set_number(const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    return setenv(name, text, 1) == 0;
}

static bool set_environment(int rank, int ranks, int pmi_socket)
{
    /* An MPI in the rank would prefer those of an outer launcher. */
    unsetenv("PMI_PORT");
    unsetenv("PMIX_RANK");
    unsetenv("PMIX_NAMESPACE");
    return set_number("PMI_FD", pmi_socket) && set_number("PMI_RANK", rank) &&
           set_number("PMI_SIZE", ranks) && set_number("MPI_LOCALRANKID", rank) &&
           set_number("MPI_LOCALNRANKS", ranks);
}

static bool set_descriptors(int rank, int pmi_socket, const int writers[2])
{
    return (rank == 0 || (close(STDIN_FILENO) == 0 && open("/dev/null", O_RDONLY) == 0)) &&
           dup2(writers[0], STDOUT_FILENO) >= 0 && dup2(writers[1], STDERR_FILENO) >= 0 &&
           fcntl(pmi_socket, F_SETFD, 0) == 0;
}

pid_t process_start(const program *what, int rank, int ranks, int pmi_socket, const int writers[2])
{
    int report[2], error = 0; /* a successful exec closes this pipe; a failure sends errno */
    must(pipe2(report, O_CLOEXEC) == 0, "make a pipe");
    const pid_t parent = getpid(), child = fork();
    must(child >= 0, "start a process");
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
            set_environment(rank, ranks, pmi_socket) &&
            set_descriptors(rank, pmi_socket, writers) &&
            setrlimit(RLIMIT_NOFILE, &what->open_files) == 0 &&
            sigprocmask(SIG_SETMASK, &what->blocked, NULL) == 0)
            execvp(what->command[0], what->command);
        _exit(write(report[1], &errno, sizeof errno) > 0 ? 127 : EXIT_FAILURE);
    }
    close(report[1]);
    const bool failed = read(report[0], &error, sizeof error) > 0;
    close(report[0]);
    errno = error;
    return failed ? -1 : child;
}

/* waitid succeeds only for a child, whose id cannot be reused until it is reaped. */
static bool is_child(pid_t id)
{
    siginfo_t unused;
    return waitid(P_PID, (id_t)id, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* 0 if there is none to be seen. */
static pid_t parent_of(pid_t id)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/status", id);
    FILE *status = fopen(line, "re");
    pid_t parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        if (strncmp(line, "PPid:", strlen("PPid:")) == 0)
            parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
    if (status)
        fclose(status);
    return parent;
}

static bool is_descendant(pid_t id)
{
    while (id > 0 && !is_child(id))
        id = parent_of(id);
    return id > 0;
}

static int signal_each(bool (*is_wanted)(pid_t id), int signal, pid_t spared)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        count +=
            id > 0 && is_wanted(id) && !(spared && getpgid(id) == spared) && kill(id, signal) == 0;
    }
    closedir(processes);
    return count;
}

int process_signal_children(int signal)
{
    return signal_each(is_child, signal, 0);
}

void process_signal_descendants(int signal, pid_t spared)
{
    /* A /proc that was mounted in another PID namespace tells of other processes. */
    char self[16] = "";
    const bool is_ours =
        readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
    signal_each(is_ours ? is_descendant : is_child, signal, spared);
}

void process_kill_descendants(void)
{
    /* Each round orphans the next generation, which this process then adopts. */
    for (int killed; (killed = process_signal_children(SIGKILL)) > 0;)
        while (killed-- > 0)
            wait(NULL);
}

void process_give_up(const char *action)
{
    fprintf(stderr, "hem_run: cannot %s: %m: use fewer ranks, or raise the limit (ulimit -a)\n",
            action);
    process_kill_descendants();
    _exit(EXIT_FAILURE);
}
