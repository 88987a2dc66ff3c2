/* Rank 0 is killed or stopped where only the network can tell. Each case needs a job of its own,
   from tests/faults/on-nodes. */
#include "faults/scene.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VICTIM = 0 };
static double seconds; /* argv[1] */

/* A wait would connect to the ranks that might end it. */
static hem_status progress_for(double longest)
{
    hem_status status = HEM_OK;
    for (const double end = now() + longest; status == HEM_OK && now() < end; dawdle(1))
        status = hem_progress(world);
    return status;
}

/* The pause lets the others get into the call that is to fail. A child ends a stop. */
static void signal_the_victim(int signal, double stop_seconds)
{
    meet("ready", HEM_NO_RANK);
    if (my_rank != VICTIM)
        return;
    dawdle(500);
    if (signal == SIGSTOP && fork() == 0) {
        dawdle((unsigned)(stop_seconds * 1000));
        _exit(kill(getppid(), SIGCONT));
    }
    note_write("signal", VICTIM, &(double){now()}, sizeof(double));
    raise(signal);
}

static void assert_fails_within(hem_status status, const char *text, double least, double most)
{
    const double noticed = now();
    double signaled;
    ASSERT_STATUS(status, HEM_ERR_PEER);
    ASSERT_ERROR_SAYS(text);
    note_read("signal", VICTIM, &signaled, sizeof signaled);
    printf("rank %d noticed after %.1f s\n", my_rank, noticed - signaled);
    ck_assert_double_gt(noticed - signaled, least);
    ck_assert_double_lt(noticed - signaled, most);
}

/* Start-up links no two of the 15 ranks whose numbers are multiples of 3. Rank 3 shares the
   victim's node. The rest stay outside hem, so that some of its new links are never answered. */
START_TEST(a_neighbour_tells_a_rank_that_it_does_not_know)
{
    signal_the_victim(SIGKILL, 0);
    if (my_rank % 3 == 0)
        assert_fails_within(progress_for(5 * seconds), "rank 0 is gone", 0, seconds);
    meet("done", VICTIM);
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

/* With HEM_PEER_TIMEOUT, which is `seconds`, or over a reliable connection in any case. */
START_TEST(a_lone_rank_that_is_killed_does_not_answer)
{
    signal_the_victim(SIGKILL, 0);
    assert_fails_within(hem_recv(world, NULL, 0, VICTIM, 0, NULL), "rank 0 does not answer", 1,
                        seconds);
    finalize_broken(world, HEM_ERR_PEER);
    world = NULL;
}

START_TEST(a_stop_beyond_the_timeout_is_not_called_a_death)
{
    signal_the_victim(SIGSTOP, seconds);
    if (my_rank == VICTIM)
        exit_unfinalized(EXIT_SUCCESS);
    assert_fails_within(hem_recv(world, NULL, 0, VICTIM, 0, NULL), "rank 0 does not answer", 1,
                        seconds);
    ASSERT_ERROR_SAYS("raise HEM_PEER_TIMEOUT");
    finalize_broken(world, HEM_ERR_PEER);
    world = NULL;
}

START_TEST(a_stopped_rank_goes_on)
{
    const double began = now();
    int sum = my_rank + 1;
    signal_the_victim(SIGSTOP, seconds);
    ASSERT_OK(hem_allreduce(world, &sum, &sum, 1, HEM_I32, HEM_SUM));
    ck_assert_int_eq(sum, world_size * (world_size + 1) / 2);
    ck_assert_double_gt(now() - began, seconds);
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
    Suite *const suite =
        JOB_SUITE("remote", a_neighbour_tells_a_rank_that_it_does_not_know,
                  a_lone_rank_that_is_killed_does_not_answer,
                  a_stop_beyond_the_timeout_is_not_called_a_death, a_stopped_rank_goes_on);
    return job_run(&suite, 1);
}
