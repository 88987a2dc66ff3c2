/* The signals that hem_run passes on, and what each means for the job. */
#ifndef RUN_SIGNALS_H
#define RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Blocks them and SIGCHLD, which together are watched. One that is ignored, as under nohup, stays
   so. A write that would raise a signal fails from now on. */
void signals_block(sigset_t *watched, sigset_t *before);
/* Gives a signal its usual effect: for good, or just if it is pending now. */
void signals_unwatch(sigset_t *watched, int signal);
void signals_admit(int signal);

bool signals_ends(int signal);
bool signals_stops(int signal);
/* A terminal signals a whole process group. code is the signal's si_code. */
bool signals_from_terminal(int signal, int code);

#endif
