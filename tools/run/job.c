#include "job.h"

#include "bind.h"
#include "cli.h"
#include "output.h"
#include "server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pid_t id; /* 0: never started */
    bool running;
    int how; /* it ended, as wait tells */
    char *cpus;
} rank_state;

typedef struct {
    const job_options *options;
    rank_state *ranks;
    int running;
    int status, first_failure; /* the latter is a rank, or -1 */
    /* What the end of the current grace period brings. */
    enum { NOT_ENDING, TERM_NEXT, KILL_NEXT } stage;
    int timer;
    server *pmi;
    output *relay;
} job;

static int status_of(int how)
{
    return WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
}

static void begin_ending(job *run)
{
    if (run->stage != NOT_ENDING)
        return;
    run->stage = TERM_NEXT;
    /* One more nanosecond, since zero would stop the timer. */
    const int64_t nanoseconds = (int64_t)(run->options->grace * 1e9) + 1;
    const struct timespec grace = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    timerfd_settime(run->timer, 0, &(struct itimerspec){grace, grace}, NULL);
}

static bool start_rank(job *run, int rank)
{
    int writers[2];
    output_add_rank(run->relay, writers);
    const int pmi_socket = server_add_rank(run->pmi, rank);
    const program *what = &run->options->program;
    const pid_t id = process_start(what, rank, run->options->ranks, pmi_socket, writers);
    if (id < 0) {
        run->status = errno == ENOENT ? 127 : 126;
        dprintf(output_notes(run->relay), "hem_run: cannot run %s: %m\n", what->command[0]);
    } else {
        run->ranks[rank].id = id;
        run->ranks[rank].running = true;
        run->running++;
    }
    close(pmi_socket);
    close(writers[0]);
    close(writers[1]);
    return id > 0;
}

static bool start_ranks(job *run)
{
    binder cores = run->options->no_bind ? (binder){0} : bind_open(run->options->ranks);
    bool started = true;
    for (int rank = 0; started && rank < run->options->ranks; rank++) {
        run->ranks[rank].cpus = bind_to_share(&cores, rank);
        started = start_rank(run, rank);
    }
    bind_close(&cores);
    return started;
}

static void report_first_failure(job *run, int rank, int how)
{
    run->first_failure = rank;
    run->status = status_of(how);
    if (WIFSIGNALED(how))
        dprintf(output_notes(run->relay),
                "hem_run: rank %d failed first: it was killed by signal %d (%s)\n", rank,
                WTERMSIG(how), strsignal(WTERMSIG(how)));
    else
        dprintf(output_notes(run->relay),
                "hem_run: rank %d failed first: it exited with status %d\n", rank, run->status);
}

static void child_ended(job *run, pid_t id, int how)
{
    for (int rank = 0; rank < run->options->ranks; rank++) {
        rank_state *state = &run->ranks[rank];
        if (!state->running || state->id != id)
            continue;
        state->running = false;
        state->how = how;
        run->running--;
        server_rank_gone(run->pmi, rank);
        if (status_of(how) != 0 && run->status == 0)
            report_first_failure(run, rank, how);
        if (run->running == 0 || (run->status != 0 && !run->options->keep_going))
            begin_ending(run);
        return;
    }
}

/* Returns whether any child is left. Of several that have ended, wait gives the oldest, while
   SIGCHLD names the one that ended first. */
static bool reap(job *run, pid_t first)
{
    int how;
    if (first > 0 && waitpid(first, &how, WNOHANG) == first)
        child_ended(run, first, how);
    pid_t id;
    while ((id = waitpid(-1, &how, WNOHANG)) > 0)
        child_ended(run, id, how);
    return id == 0;
}

/* A terminal's signal has already reached the ranks that stayed in this process group. */
static void signal_ranks(const job *run, int signal, bool from_terminal)
{
    for (int rank = 0; rank < run->options->ranks; rank++)
        if (run->ranks[rank].running &&
            !(from_terminal && getpgid(run->ranks[rank].id) == getpgrp()))
            kill(run->ranks[rank].id, signal);
}

/* This and the next return whether to go on waiting. */
static bool on_signal(job *run, int signals, pid_t guard)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return true;
    const int signal = (int)info.ssi_signo;
    if (signal == SIGCHLD)
        return reap(run, (pid_t)info.ssi_pid) && getppid() == guard;
    signal_ranks(run, signal, info.ssi_code == SI_KERNEL);
    if (signal != SIGUSR1 && signal != SIGUSR2)
        begin_ending(run);
    return true;
}

static bool on_timer(job *run)
{
    uint64_t periods;
    if (read(run->timer, &periods, sizeof periods) != sizeof periods || run->stage == KILL_NEXT)
        return false;
    run->stage = KILL_NEXT;
    process_signal_children(SIGTERM);
    return true;
}

static void supervise(job *run, const sigset_t *watched, pid_t guard)
{
    const int signals = signalfd(-1, watched, SFD_CLOEXEC);
    must(signals >= 0, "watch for signals");
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN},
                               {.fd = run->timer, .events = POLLIN},
                               {.fd = server_descriptor(run->pmi), .events = POLLIN}};
    for (bool waiting = true; waiting;) {
        if (poll(sources, sizeof sources / sizeof *sources, -1) < 0)
            continue;
        if (sources[0].revents)
            waiting = on_signal(run, signals, guard);
        else if (sources[1].revents)
            waiting = on_timer(run);
        else
            server_serve(run->pmi);
    }
    close(signals);
}

static void kill_all(job *run)
{
    signal_ranks(run, SIGKILL, false);
    int how;
    for (pid_t id; run->running > 0 && (id = wait(&how)) > 0;)
        child_ended(run, id, how);
    process_kill_descendants();
}

static json_t *number_if(bool known, int number)
{
    return known ? json_integer(number) : json_null();
}

static void print_report(const job *run)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < run->options->ranks && run->ranks[rank].id; rank++) {
        const rank_state *state = &run->ranks[rank];
        json_array_append_new(ranks,
                              json_pack("{si si ss? si so}", "rank", rank, "pid", state->id, "cpus",
                                        state->cpus, "status", status_of(state->how), "signal",
                                        number_if(WIFSIGNALED(state->how), WTERMSIG(state->how))));
    }
    json_t *report =
        json_pack("{so si so so}", "program", cli_json_text(run->options->program.command[0]),
                  "status", run->status, "first_failed_rank",
                  number_if(run->first_failure >= 0, run->first_failure), "ranks", ranks);
    char *line = json_dumps(report, 0);
    must(line, "make the report");
    fprintf(stderr, "%s\n", line);
    free(line);
    json_decref(report);
}

int job_run(const job_options *options, const sigset_t *signals, pid_t guard)
{
    /* The guard's end arrives as one more SIGCHLD. */
    must(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && prctl(PR_SET_PDEATHSIG, SIGCHLD) == 0 &&
             getppid() == guard,
         "adopt the job's processes");
    job run = {.options = options,
               .ranks = calloc((size_t)options->ranks, sizeof(rank_state)),
               .first_failure = -1,
               .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
               .pmi = server_create(options->ranks),
               .relay = output_create(options->ranks)};
    must(run.ranks && run.timer >= 0, "set up the job");
    const bool started = start_ranks(&run);
    output_start(run.relay);
    if (started)
        supervise(&run, signals, guard);
    kill_all(&run);
    server_free(run.pmi);
    close(run.timer);

    /* Only the output is left, whose reader may never come: signals now end this process. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != guard)
        _exit(EXIT_FAILURE);
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
    if (!output_finish(run.relay, options->json) && run.status == 0)
        run.status = EXIT_FAILURE;
    if (options->json)
        print_report(&run);
    for (int rank = 0; rank < options->ranks; rank++)
        free(run.ranks[rank].cpus);
    free(run.ranks);
    return run.status;
}
