/* Starts a rank, and finds what a job has left behind. */
#ifndef RUN_PROCESS_H
#define RUN_PROCESS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

typedef struct {
    char **command;
    /* What hem_run was given, and has since changed for itself. */
    sigset_t blocked;
    struct rlimit open_files;
} program;

/* Runs the program with writers as its stdout and stderr. Only rank 0 keeps stdin. The process is
   killed when its parent ends. Returns its id, or -1 with errno set. */
pid_t process_start(const program *what, int rank, int ranks, int pmi_socket, const int writers[2]);
/* Signals every child of this process, adopted ones too, and returns how many there were. */
int process_signal_children(int signal);
/* Signals every descendant of this process but those in the process group spared, which may be 0.
 */
void process_signal_descendants(int signal, pid_t spared);
/* Kills and reaps all descendants of this process, which must be a subreaper. */
void process_kill_descendants(void);
/* Gives errno as the reason why the action failed, kills all descendants and exits. */
_Noreturn void process_give_up(const char *action);

/* For resources without which there can be no job. */
static inline void must(bool done, const char *action)
{
    if (!done)
        process_give_up(action);
}

#endif
