/* Rank 1 is killed, and every waiting thread of the others hears of it. */
#include <signal.h>
#include <stdlib.h>

#include "crew.h"
#include "support/job.h"

enum { VICTIM = 1 };

static void wait_in_vain(int thread, void *plan)
{
    hem_status status;
    if (thread == 0)
        status = hem_recv(world, NULL, 0, VICTIM, 0, NULL);
    else if (thread == 1)
        status = hem_barrier(world);
    else if (thread == 2)
        status = hem_plan_run(plan);
    else
        status = hem_progress_until(world, never, NULL);
    EXPECT(status == HEM_ERR_PEER && strstr(hem_last_error(), "rank 1 is gone"));
}

START_TEST(a_death_reaches_every_waiting_thread)
{
    hem_plan *plan;
    ASSERT_OK(hem_collective_plan(world, &(hem_collective){.kind = HEM_BARRIER}, &plan));
    if (my_rank == VICTIM) {
        for (int rank = 1; rank < world_size; rank++)
            ASSERT_OK(hem_recv(world, NULL, 0, HEM_ANY_SOURCE, 1, NULL));
        dawdle(100);
        raise(SIGKILL);
    }
    ASSERT_OK(hem_send(world, NULL, 0, VICTIM, 1));
    crew_run(4, wait_in_vain, plan);
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

int main(void)
{
    setenv("HEM_THREADS", "1", true);
    Suite *const suite = JOB_SUITE("death", a_death_reaches_every_waiting_thread);
    return job_run(&suite, 1);
}
