#include "job.h"

#include "bind.h"
#include "blame.h"
#include "cli.h"
#include "output.h"
#include "server.h"
#include "signals.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A grace period passes in ticks no longer than this. Ticks that are missed, as when a scheduler
   has stopped the whole job, do not count. */
#define TICK_SECONDS 0.1
/* The time that a process has to act on SIGTSTP before it gets SIGSTOP. */
#define STOPPING_NANOSECONDS 100000000

typedef struct {
    pid_t id; /* 0: never started */
    bool running;
    int how; /* it ended, as wait tells */
    char *cpus;
} rank_state;

typedef struct {
    const job_options *options;
    rank_state *ranks;
    bool started; /* all of them */
    int running;
    int status;        /* until a rank is named, that of the first to end in failure */
    int first_failure; /* the rank that has been named, or -1 */
    blame *verdict;
    /* What the end of the current grace period brings. */
    enum { NOT_ENDING, TERM_NEXT, KILL_NEXT } stage;
    int timer;
    int ticks_left; /* of the current grace period */
    bool suspended;
    server *pmi;
    output *relay;
} job;

static int status_of(int how)
{
    return WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
}

/* It counts from now, so that a late SIGTERM takes nothing from the time to act on it. */
static void start_grace(job *run)
{
    run->ticks_left = (int)(run->options->grace / TICK_SECONDS) + 1;
    /* One more nanosecond, since zero would stop the timer. */
    const struct timespec tick = {0, (long)(run->options->grace / run->ticks_left * 1e9) + 1};
    timerfd_settime(run->timer, 0, &(struct itimerspec){tick, tick}, NULL);
}

static void begin_ending(job *run)
{
    if (run->stage != NOT_ENDING)
        return;
    run->stage = TERM_NEXT;
    start_grace(run);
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

static void name_culprit(job *run)
{
    const int rank = blame_culprit(run->verdict), notes = output_notes(run->relay);
    if (rank < 0)
        return;
    run->first_failure = rank;
    if (blame_ran_on(run->verdict, rank)) {
        dprintf(notes,
                "hem_run: rank %d failed first: it broke the world, and ran on until the job was "
                "ended\n",
                rank);
        return;
    }
    const int how = run->ranks[rank].how;
    run->status = status_of(how);
    if (WIFSIGNALED(how))
        dprintf(notes, "hem_run: rank %d failed first: it was killed by signal %d (%s)\n", rank,
                WTERMSIG(how), strsignal(WTERMSIG(how)));
    else
        dprintf(notes, "hem_run: rank %d failed first: it exited with status %d\n", rank,
                run->status);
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
        server_serve(run->pmi); /* what ranks said before this end comes before it */
        server_rank_gone(run->pmi, rank);
        blame_end(run->verdict, rank, how);
        if (run->status == 0)
            run->status = status_of(how);
        if (run->first_failure < 0 && run->started)
            name_culprit(run);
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

/* The whole tree stops, since a rank may be a script around the program. This process only stops
   counting: it must still end the job if the guard is killed. */
static void suspend(job *run, int signal, bool from_terminal)
{
    if (run->suspended)
        return;
    process_signal_descendants(signal, from_terminal ? getpgrp() : 0);
    sigset_t resume;
    sigemptyset(&resume);
    sigaddset(&resume, SIGCONT);
    run->suspended = sigtimedwait(&resume, NULL, &(struct timespec){0, STOPPING_NANOSECONDS}) < 0;
    /* The kernel drops the first signal for a process that has left the terminal's session. */
    process_signal_descendants(run->suspended ? SIGSTOP : SIGCONT, 0);
}

static void pass_on(job *run, int signal, bool from_terminal)
{
    if (signals_stops(signal)) {
        suspend(run, signal, from_terminal);
    } else if (signal == SIGCONT) {
        run->suspended = false;
        process_signal_descendants(SIGCONT, 0);
    } else {
        signal_ranks(run, signal, from_terminal);
        if (signals_ends(signal))
            begin_ending(run);
    }
}

/* This and the next return whether to go on waiting. */
static bool on_signal(job *run, int signals, pid_t guard)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return true;
    const int signal = (int)info.ssi_signo;
    if (signal != SIGCHLD)
        pass_on(run, signal, signals_from_terminal(signal, info.ssi_code));
    return reap(run, signal == SIGCHLD ? (pid_t)info.ssi_pid : 0) && getppid() == guard;
}

static bool on_timer(job *run)
{
    uint64_t ticks;
    if (read(run->timer, &ticks, sizeof ticks) != sizeof ticks || run->suspended ||
        --run->ticks_left > 0)
        return true;
    if (run->stage == KILL_NEXT)
        return false;
    run->stage = KILL_NEXT;
    blame_signal(run->verdict, SIGTERM);
    process_signal_children(SIGTERM);
    start_grace(run);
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
    blame_signal(run->verdict, SIGKILL);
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
    /* The guard's end arrives as SIGCONT, which reaches a stopped process too. */
    must(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && prctl(PR_SET_PDEATHSIG, SIGCONT) == 0 &&
             getppid() == guard,
         "adopt the job's processes");
    blame *const verdict = blame_create(options->ranks);
    job run = {.options = options,
               .verdict = verdict,
               .ranks = calloc((size_t)options->ranks, sizeof(rank_state)),
               .first_failure = -1,
               .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
               .pmi = server_create(options->ranks, verdict),
               .relay = output_create(options->ranks)};
    must(run.ranks && run.timer >= 0, "set up the job");
    run.started = start_ranks(&run);
    output_start(run.relay);
    if (run.started)
        supervise(&run, signals, guard);
    kill_all(&run);
    server_free(run.pmi);
    blame_free(verdict);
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
