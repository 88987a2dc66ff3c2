/* Faults that break the world. Each needs a job of its own, and is chosen by CK_RUN_CASE. */
#include <signal.h>

#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

enum { VICTIM = 1 };

/* The pause lets the others get into the call that is to fail. */
static void kill_the_victim(void)
{
    ASSERT_OK(hem_barrier(world));
    if (my_rank == VICTIM) {
        dawdle(200);
        raise(SIGKILL);
    }
}

static void finalize_broken_world(hem_status cause)
{
    int32_t value = 0;
    ASSERT_STATUS(hem_send(world, NULL, 0, my_rank, 0), cause);
    ASSERT_STATUS(hem_am_send(world, my_rank, 0, NULL, 0, NULL, 0), cause);
    ASSERT_STATUS(hem_progress(world), cause);
    ASSERT_STATUS(hem_allreduce(world, &value, &value, 1, HEM_I32, HEM_SUM), cause);
    ASSERT_STATUS(hem_finalize(world), cause);
    world = NULL;
}

#define ASSERT_SEES_DEATH(call)                                                                    \
    do {                                                                                           \
        kill_the_victim();                                                                         \
        ASSERT_STATUS(call, HEM_ERR_PEER);                                                         \
        ASSERT_ERROR_SAYS("rank 1");                                                               \
    } while (0)

START_TEST(killed_before_recv)
{
    ASSERT_SEES_DEATH(hem_recv(world, buffer_new(8), 8, VICTIM, 0, NULL));
    finalize_broken_world(HEM_ERR_PEER);
}

START_TEST(killed_before_send)
{
    ASSERT_SEES_DEATH(hem_send(world, buffer_new(HUGE_BYTES), HUGE_BYTES, VICTIM, 0));
    finalize_broken_world(HEM_ERR_PEER);
}

START_TEST(killed_before_allreduce)
{
    double value = 1;
    ASSERT_SEES_DEATH(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM));
    finalize_broken_world(HEM_ERR_PEER);
}

START_TEST(killed_before_halo)
{
    const test_field square = field_square(world, 20);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    ASSERT_OK(hem_plan_run(plan));
    if (my_rank == 0)
        assert_path_to(VICTIM);
    ASSERT_SEES_DEATH(hem_plan_run(plan));

    field_fill(&square, 1);
    ASSERT_STATUS(hem_plan_run(plan), HEM_ERR_PEER);
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_grid_free((hem_grid *)square.field.grid));
    finalize_broken_world(HEM_ERR_PEER);
    field_assert_untouched(&square, 1);
}

int main(void)
{
    Suite *const suite = JOB_SUITE("faults", killed_before_recv, killed_before_send,
                                   killed_before_allreduce, killed_before_halo);
    return job_run(&suite, 1);
}
