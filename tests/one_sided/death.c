/* Rank 1 is killed. Each case needs a job of its own, and is chosen by CK_RUN_CASE. */
#include <signal.h>

#include "support/buffer.h"
#include "support/job.h"

enum { VICTIM = 1 };

static void kill_the_victim(void)
{
    ASSERT_OK(hem_barrier(world));
    if (my_rank == VICTIM) {
        dawdle(100);
        raise(SIGKILL);
    }
}

static void assert_death(hem_status status)
{
    ASSERT_STATUS(status, HEM_ERR_PEER);
    ASSERT_ERROR_SAYS("rank 1");
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

START_TEST(stream_recv)
{
    if (my_rank == VICTIM)
        ASSERT_OK(hem_stream_send(world, "half", 4, 0));
    kill_the_victim();
    assert_death(hem_stream_recv_all(world, buffer_new(8), 8, VICTIM));
}

START_TEST(stream_send)
{
    const void *const data = buffer_new(HUGE_BYTES);
    hem_status status = HEM_OK;
    kill_the_victim();
    while (status == HEM_OK)
        status = hem_stream_send(world, data, HUGE_BYTES, VICTIM);
    assert_death(status);
}

/* In shared memory each access succeeds, even once the owner is gone. */
START_TEST(atomic_loop)
{
    void *memory;
    hem_status status = HEM_OK;
    ASSERT_OK(hem_alloc(world, 8, HEM_HOST, &memory));
    kill_the_victim();
    while (status == HEM_OK)
        status = hem_atomic_add64(world, memory, VICTIM, 0, 1, &(uint64_t){0});
    assert_death(status);
}

int main(void)
{
    Suite *const suite = JOB_SUITE("death", stream_recv, stream_send, atomic_loop);
    return job_run(&suite, 1);
}
