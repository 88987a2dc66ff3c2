/* Rank 1 of two is killed. A verbs transport gives up only after its retries, so the deadline of
   tests/faults does not hold here. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "support/field.h"
#include "support/job.h"

START_TEST(a_halo_exchange_names_the_dead_rank)
{
    const test_field square = field_square(world, 20);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    ASSERT_OK(hem_plan_run(plan));
    assert_path_to(next_rank);
    if (my_rank == 1) {
        dawdle(200);
        raise(SIGKILL);
    }
    const time_t start = time(NULL);
    ASSERT_STATUS(hem_plan_run(plan), HEM_ERR_PEER);
    ASSERT_ERROR_SAYS("rank 1");
    printf("noticed after %.0f s\n", difftime(time(NULL), start));
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

int main(void)
{
    Suite *const suite = JOB_SUITE("death", a_halo_exchange_names_the_dead_rank);
    return job_run(&suite, 1);
}
