/* hem_run is two processes: the one that the user started only guards its child, which runs the
   job. Whichever is killed, the other ends every process of the job. */
#include "cli.h"
#include "job.h"
#include "signals.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_RANKS 4096
#define MAX_GRACE 86400

/* getopt would read mpirun's -np as -n p. A later one is the program's own. */
static void accept_np(char **argv)
{
    for (char **word = argv + 1; *word; word++) {
        if (strcmp(*word, "-np") == 0)
            *word = "-n";
        if (strncmp(*word, "-n", 2) == 0 || strncmp(*word, "--r", 3) == 0)
            return;
    }
}

static int read_command_line(int argc, char **argv, job_options *job)
{
    int64_t ranks = 0;
    const cli_option options[] = {
        {"ranks", 'n', "N", "the number of ranks (also -np N)", .count = &ranks, .min = 1,
         .max = MAX_RANKS},
        {"keep-going", 0, NULL, "let the other ranks run on after one has failed",
         .flag = &job->keep_going},
        {"grace", 0, "SECONDS", "from a failure to SIGTERM, and from there to SIGKILL (default 2)",
         .positive = &job->grace},
        {"no-bind", 0, NULL, "do not bind ranks to cores", .flag = &job->no_bind},
        {"json", 0, NULL, "end stderr with one line of JSON: each rank's cores and status",
         .flag = &job->json},
        {0}};
    const cli_program tool = {
        .name = "hem_run",
        .operands = "PROGRAM [ARGUMENT...]",
        .summary = "Starts N ranks of a program on this machine.",
        .notes = "Rank 0 gets the standard input. The exit status is that of the rank that "
                 "caused the failure,\nor 128 plus the signal that killed it.",
        .options = options,
        .stop_at_operand = true};
    accept_np(argv);
    const int status = cli_parse(&tool, argc, argv);
    if (status != CLI_RUN)
        return status;
    if (ranks == 0 || optind == argc)
        return cli_usage_error(&tool, "give the ranks and a program, as in: hem_run -n 2 ./solver");
    if (job->grace > MAX_GRACE)
        return cli_usage_error(&tool, "--grace is at most %d seconds", MAX_GRACE);
    job->ranks = (int)ranks;
    job->program.command = argv + optind;
    return CLI_RUN;
}

static void prepare_descriptors(struct rlimit *before)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR); /* or one of the job's sockets would take its place */
    getrlimit(RLIMIT_NOFILE, before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){before->rlim_max, before->rlim_max});
}

/* Stops the job, and then this process by the same signal, which is what a shell waits for. */
static void stop(pid_t child, int signal, bool from_terminal)
{
    /* Once it is pending again, a SIGCONT cancels it. */
    raise(signal);
    kill(child, signal == SIGTTOU ? SIGTSTP : signal);
    signals_admit(signal);
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT))
        return;
    /* The kernel has dropped it, as no shell controls this job. Whoever sent it will resume the
       job, but nobody would after a key. */
    raise(from_terminal ? SIGCONT : SIGSTOP);
}

static int guard(pid_t child, const sigset_t *watched)
{
    int how;
    bool interrupted = false;
    while (waitpid(child, &how, WNOHANG) == 0) {
        siginfo_t info;
        const int signal = sigwaitinfo(watched, &info);
        if (signal < 0 || signal == SIGCHLD)
            continue;
        interrupted |= signal == SIGINT;
        const bool from_terminal = signals_from_terminal(signal, info.si_code);
        if (signals_stops(signal))
            stop(child, signal, from_terminal);
        else if (!from_terminal || signal == SIGHUP) /* keys reach the child; a hangup may not */
            kill(child, signal);
    }
    if (WIFSIGNALED(how))
        process_kill_descendants();
    const int status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
    /* A shell stops its script only if the command itself died of the interrupt. */
    if (interrupted && status == 128 + SIGINT) {
        raise(SIGINT);
        signals_admit(SIGINT);
    }
    return status;
}

int main(int argc, char **argv)
{
    job_options job = {.grace = 2};
    const int status = read_command_line(argc, argv, &job);
    if (status != CLI_RUN)
        return status;
    sigset_t watched;
    signals_block(&watched, &job.program.blocked);
    prepare_descriptors(&job.program.open_files);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t self = getpid(), child = fork();
    if (child < 0) {
        perror("hem_run: cannot start a process");
        return EXIT_FAILURE;
    }
    if (child > 0)
        return guard(child, &watched);
    /* Blocked, it would let a job in the background write to a terminal that forbids it. */
    signals_unwatch(&watched, SIGTTOU);
    return job_run(&job, &watched, self);
}
