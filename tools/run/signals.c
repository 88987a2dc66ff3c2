#include "signals.h"

#include <stddef.h>

bool signals_ends(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

bool signals_stops(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Schedulers warn by these, or by one of the user's choice, that time is running out. */
static bool warns(int signal)
{
    return signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM || signal == SIGURG ||
           signal == SIGXCPU || signal >= SIGRTMIN;
}

bool signals_from_terminal(int signal, int code)
{
    return code == SI_KERNEL && (signals_ends(signal) || signals_stops(signal));
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) != 0 || action.sa_handler == SIG_IGN;
}

void signals_block(sigset_t *watched, sigset_t *before)
{
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(watched);
    sigaddset(watched, SIGCHLD);
    sigaddset(watched, SIGCONT);
    for (int signal = 1; signal <= SIGRTMAX; signal++)
        if ((signals_ends(signal) || signals_stops(signal) || warns(signal)) && !is_ignored(signal))
            sigaddset(watched, signal);
    sigset_t blocked = *watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, before);
}

static void mask_one(int how, int signal)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigprocmask(how, &only, NULL);
}

void signals_unwatch(sigset_t *watched, int signal)
{
    sigdelset(watched, signal);
    mask_one(SIG_UNBLOCK, signal);
}

void signals_admit(int signal)
{
    mask_one(SIG_UNBLOCK, signal);
    mask_one(SIG_BLOCK, signal);
}
