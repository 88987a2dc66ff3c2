#include "ucx/loading.h"

#include "base/interpose.h"
#include "base/macros.h"
#include "ucx/events.h"
#include "ucx/log.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <ucs/debug/debug.h>

/* This is also what draws the constructor below into a static link. */
bool hem_ucx_predates(unsigned minor)
{
    unsigned major, its_minor, release;
    ucp_get_version(&major, &its_minor, &release);
    return major == 1 && its_minor < minor;
}

static bool is_handled_by_ucx(int signal)
{
    struct sigaction action;
    Dl_info handler, ucs;
    return sigaction(signal, NULL, &action) == 0 && dladdr((void *)action.sa_sigaction, &handler) &&
           dladdr((void *)ucs_debug_disable_signal, &ucs) && handler.dli_fbase == ucs.dli_fbase;
}

static stack_t stack_before_ucx;

/* UCX replaces the alternate signal stack along with its handlers, and forgets the old one. If
   that was a sanitizer's, which comes too late to be noted, UCX's has to serve in its place. */
static void put_back_stack(void)
{
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    if (stack_before_ucx.ss_flags != SS_DISABLE || !(action.sa_flags & SA_ONSTACK))
        sigaltstack(&stack_before_ucx, NULL);
}

/* The resolver of an indirect function is the one piece of a library that runs before the
   constructors of those that it needs. No sanitizer is ready by then. */
__attribute__((used,
               no_sanitize("address", "thread", "undefined"))) static void (*note_stack(void))(void)
{
    syscall(SYS_sigaltstack, NULL, &stack_before_ucx);
    return put_back_stack;
}

void hem_put_back_signal_stack(void) __attribute__((ifunc("note_stack")));

__attribute__((constructor)) static void undo_ucx_loading(void)
{
    static const struct {
        int signal;
        const char *variable;
    } taken[] = {{SIGHUP, "UCX_DEBUG_SIGNO"},
                 {SIGSEGV, "UCX_HANDLE_ERRORS"},
                 {SIGBUS, "UCX_HANDLE_ERRORS"},
                 {SIGFPE, "UCX_HANDLE_ERRORS"},
                 {SIGILL, "UCX_HANDLE_ERRORS"}};
    hem_take_ucx_log();
    hem_interpose();
    hem_repair_ucx();
    hem_events_interpose();
    const bool took_stack = !getenv("UCX_HANDLE_ERRORS") && is_handled_by_ucx(SIGSEGV);
    for (size_t i = 0; i < HEM_LENGTH(taken); i++)
        if (!getenv(taken[i].variable) && is_handled_by_ucx(taken[i].signal))
            ucs_debug_disable_signal(taken[i].signal);
    if (took_stack)
        hem_put_back_signal_stack();
}
