/* What is refused, and what a broken world leaves behind. */
#include "suites.h"

#include <signal.h>

enum { BYTES = 4096, VICTIM = 1 };

#define ASSERT_REFUSED(call, status, words)                                                        \
    do {                                                                                           \
        ASSERT_STATUS(call, status);                                                               \
        ASSERT_ERROR_SAYS(words);                                                                  \
    } while (0)

static void never_combine(void *out, const void *left, const void *right, size_t count, void *arg)
{
    (void)out, (void)left, (void)right, (void)count, (void)arg;
    ck_abort_msg("the caller's operator ran");
}

START_TEST(collectives_refuse_what_the_gpu_cannot_do)
{
    void *const gpu = gpu_with(BYTES, BLANK), *const host = buffer_new(BYTES);
    hem_team *alone = NULL;
    hem_plan *plan = NULL;
    hem_collective call = {.kind = HEM_ALLREDUCE, .send = gpu, .recv = gpu, .count = 1};
    ASSERT_OK(hem_team_split(world, my_rank, 0, &alone));
    ASSERT_OK(hem_op_create(alone, never_combine, NULL, 8, true, &call.op));
    ASSERT_REFUSED(hem_allreduce(alone, gpu, host, 1, HEM_F64, HEM_SUM), HEM_ERR_ARGUMENT,
                   "ordinary host memory");
    ASSERT_REFUSED(hem_collective_run(alone, &call), HEM_ERR_UNSUPPORTED, "caller's operator");
    ASSERT_REFUSED(hem_collective_plan(world, &call, &plan), HEM_ERR_UNSUPPORTED,
                   "caller's operator");
    ASSERT_OK(hem_op_free(alone, call.op));
    ASSERT_OK(hem_team_free(alone));
    ASSERT_HOLDS(gpu, BYTES, BLANK);
    ASSERT_PATTERN(host, BYTES, BLANK);
}

START_TEST(plans_refuse_the_wrong_kind)
{
    void *const gpu = gpu_with(BYTES, BLANK), *const host = buffer_new(BYTES);
    const hem_transfer both[] = {{sizeof *both, next_rank, false, gpu, BYTES, HEM_MEMORY_AUTO},
                                 {sizeof *both, previous_rank, true, host, BYTES, HEM_MEMORY_AUTO}};
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_message_plan(world, both, COUNT(both), &plan), HEM_ERR_ARGUMENT,
                   "ordinary host memory");
    plan = ring_plan(world, NULL, NULL, BYTES, HEM_MEMORY_AUTO);
    ASSERT_REFUSED(hem_plan_bind(plan, 0, gpu), HEM_ERR_ARGUMENT, "make it with HEM_CUDA");
    ASSERT_REFUSED(hem_plan_set_cuda_stream(plan, device_stream(1)), HEM_ERR_ARGUMENT,
                   "on the host");
    ASSERT_OK(hem_plan_free(plan));
    plan = ring_plan(world, NULL, NULL, BYTES, HEM_CUDA);
    ASSERT_REFUSED(hem_plan_bind(plan, 0, host), HEM_ERR_ARGUMENT, "ordinary host memory");
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(one_sided_access_and_streams_refuse_the_gpu)
{
    void *const gpu = gpu_with(BYTES, BLANK), *window = NULL;
    const char *const words = "does not take a GPU's memory";
    ASSERT_REFUSED(hem_stream_send(world, gpu, 8, next_rank), HEM_ERR_UNSUPPORTED, words);
    ASSERT_REFUSED(hem_stream_recv_all(world, gpu, 8, previous_rank), HEM_ERR_UNSUPPORTED, words);
    ASSERT_OK(hem_alloc(world, BYTES, HEM_HOST, &window));
    ASSERT_REFUSED(hem_put(world, window, next_rank, 0, gpu, 8), HEM_ERR_UNSUPPORTED, words);
    ASSERT_REFUSED(hem_get(world, window, next_rank, 0, gpu, 8), HEM_ERR_UNSUPPORTED, words);
    ASSERT_OK(hem_free(world, window));
    ASSERT_OK(hem_alloc(world, BYTES, HEM_CUDA, &window));
    ASSERT_REFUSED(hem_put(world, window, next_rank, 0, "text", 4), HEM_ERR_UNSUPPORTED,
                   "lies on its GPU");
    ASSERT_REFUSED(hem_atomic_add64(world, window, next_rank, 0, 1, NULL), HEM_ERR_UNSUPPORTED,
                   "lies on its GPU");
    ASSERT_OK(hem_free(world, window));
}

/* The plan's copy to this rank itself is queued behind a slow kernel when the world breaks. */
static void start_slow_plan(hem_team *team, void *recv, unsigned milliseconds)
{
    const size_t bytes = (size_t)BYTES * (size_t)world_size;
    void *const send = gpu_with(bytes, 1);
    const hem_collective call = {.kind = HEM_ALLTOALL, .send = send, .recv = recv, .count = BYTES};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_collective_plan(team, &call, &plan));
    ASSERT_OK(hem_plan_set_cuda_stream(plan, device_stream(1)));
    device_launch_copy(device_stream(1), send, gpu_with(bytes, 2), bytes, milliseconds);
    ASSERT_OK(hem_plan_start(plan));
}

static void assert_left_alone(void *data, size_t bytes)
{
    pattern_fill(device_view(data), bytes, 7);
    device_finish();
    dawdle(20);
    ASSERT_HOLDS(data, bytes, 7);
}

START_TEST(a_mismatch_leaves_no_late_write)
{
    if (world_size == 1)
        return;
    const size_t bytes = (size_t)BYTES * (size_t)world_size;
    hem_team *const doomed = job_reversed_world((hem_options){0});
    device_install(doomed);
    void *const planned = gpu_with(bytes, BLANK), *const reduced = gpu_with(BYTES, BLANK);
    start_slow_plan(doomed, planned, 100);
    ASSERT_OK(hem_barrier(world));
    ASSERT_STATUS(hem_allreduce(doomed, reduced, reduced, 9, HEM_I32, my_rank ? HEM_SUM : HEM_MAX),
                  HEM_ERR_MISMATCH);
    assert_left_alone(planned, bytes);
    assert_left_alone(reduced, BYTES);
    ASSERT_STATUS(hem_finalize(doomed), HEM_ERR_MISMATCH);
}

START_TEST(a_death_leaves_no_late_write)
{
    const size_t bytes = (size_t)BYTES * (size_t)world_size;
    void *const planned = gpu_with(bytes, BLANK), *const in = gpu_with(HUGE_BYTES, BLANK);
    hem_plan *const ring = ring_plan(world, gpu_with(HUGE_BYTES, 1), in, HUGE_BYTES, HEM_CUDA);
    start_slow_plan(world, planned, 1000);
    ASSERT_OK(hem_plan_run(ring));
    ASSERT_OK(hem_barrier(world));
    if (my_rank == VICTIM) {
        dawdle(50);
        ASSERT_OK(hem_plan_start(ring));
        raise(SIGKILL);
    }
    hem_status status = HEM_OK;
    while (status == HEM_OK)
        status = hem_plan_run(ring);
    ASSERT_REFUSED(status, HEM_ERR_PEER, "rank 1");
    assert_left_alone(planned, bytes);
    assert_left_alone(in, HUGE_BYTES);
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

Suite *refusals_suite(void)
{
    return JOB_SUITE("refusals", collectives_refuse_what_the_gpu_cannot_do,
                     plans_refuse_the_wrong_kind, one_sided_access_and_streams_refuse_the_gpu,
                     a_mismatch_leaves_no_late_write);
}

Suite *death_suite(void)
{
    return JOB_SUITE("death", a_death_leaves_no_late_write);
}
