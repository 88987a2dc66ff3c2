/* A host that prints nothing. It takes some signals before the libraries load and leaves the rest
   alone, and fails if any handler differs while or after it uses hem. argv[1] takes its output.
   With argv[2], rank 0 stalls, and then aborts and exits at once: "exit" in main, and "handler" in
   a handler. */
#include <hem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sigaction before[NSIG];
static sigset_t blocked_before;

static void on_signal(int number)
{
    (void)number;
}

static void before_the_libraries(void)
{
    signal(SIGBUS, on_signal);
    signal(SIGUSR1, on_signal);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    sigprocmask(SIG_BLOCK, NULL, &blocked_before);
}

__attribute__((used,
               section(".preinit_array"))) static void (*const early)(void) = before_the_libraries;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "guest: %s; last error: %s\n", what, hem_last_error());
    _exit(EXIT_FAILURE);
}

static void compare_signals(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        require(action.sa_handler == before[number].sa_handler &&
                    sigismember(&blocked, number) == sigismember(&blocked_before, number),
                strsignal(number));
    }
}

static void abort_and_exit(const hem_am *message, void *unused)
{
    (void)unused;
    _exit(hem_abort(message->team, "the last words") != HEM_OK);
}

/* Rank 0 goes on once every other rank has written to it, and so has left the barrier. */
static void end_early(hem_team *world, bool in_handler)
{
    if (hem_rank(world) != 0) {
        hem_send(world, NULL, 0, 0, 0);
        require(hem_recv(world, NULL, 0, 0, 0, NULL) == HEM_ERR_ABORTED, "no abort");
        require(strstr(hem_last_error(), "the last words"), "no reason");
        return;
    }
    for (int rank = 1; rank < hem_size(world); rank++)
        hem_recv(world, NULL, 0, rank, 0, NULL);
    usleep(300000);
    if (!in_handler)
        abort_and_exit(&(hem_am){.team = world}, NULL);
    hem_am_register(world, 0, abort_and_exit, NULL);
    hem_am_send(world, 0, 0, NULL, 0, NULL, 0);
    hem_barrier(world);
    require(false, "no handler ran");
}

int main(int argc, char **argv)
{
    hem_team *world = NULL;
    hem_domain *domains = NULL;
    /* This sets apart what UCX prints while it loads, which is before any code of hem's runs. */
    require(freopen(argv[1], "a", stdout), "no file for the output");
    compare_signals();
    require(hem_discover(&domains) == HEM_OK, "no discovery");
    hem_discover_free(domains);
    require(hem_init(NULL, &world) == HEM_OK && hem_barrier(world) == HEM_OK, "no world");
    require(hem_path_to(world, 0, &(hem_path){0}) == HEM_OK, "no path");
    compare_signals();
    if (argc > 2)
        end_early(world, strcmp(argv[2], "handler") == 0);
    require(hem_finalize(world) == (argc > 2 ? HEM_ERR_ABORTED : HEM_OK), "no end");
    compare_signals();
    return EXIT_SUCCESS;
}
