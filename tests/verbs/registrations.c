/* Counts what UCX registers with the RDMA device while a plan runs, by standing in front of
   libibverbs. */
#include <dlfcn.h>
#include <stdio.h>

#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

/* A lane's staging slots take turns, so the first few runs each touch a new one. */
enum { FIRST_RUNS = 8, LATER_RUNS = 50, BYTES = 600000 };

typedef void *registration(void *domain, void *start, size_t bytes, uint64_t iova, unsigned access);
registration ibv_reg_mr_iova2;
void *ibv_reg_mr(void *domain, void *start, size_t bytes, int access);

static int registrations;

void *ibv_reg_mr_iova2(void *domain, void *start, size_t bytes, uint64_t iova, unsigned access)
{
    registration *const real = (registration *)dlsym(RTLD_NEXT, "ibv_reg_mr_iova2");
    registrations++;
    return real(domain, start, bytes, iova, access);
}

void *ibv_reg_mr(void *domain, void *start, size_t bytes, int access)
{
    return ibv_reg_mr_iova2(domain, start, bytes, (uintptr_t)start, (unsigned)access);
}

static int count_over(hem_plan *plan, int runs)
{
    const int before = registrations;
    for (int run = 0; run < runs; run++)
        ASSERT_OK(hem_plan_run(plan));
    return registrations - before;
}

static void assert_registered_once(const char *kind, hem_plan *plan)
{
    const int first = count_over(plan, FIRST_RUNS), later = count_over(plan, LATER_RUNS);
    printf("%s: %d registrations in %d runs, then %d in %d\n", kind, first, FIRST_RUNS, later,
           LATER_RUNS);
    ck_assert_msg(first > 0, "no registration was seen at all");
    ck_assert_msg(later == 0, "%d buffers were registered again", later);
    assert_path_to(next_rank);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(messages_from_the_callers_arrays)
{
    const hem_transfer transfers[] = {
        {.peer = next_rank, .data = buffer_with(BYTES, my_rank), .bytes = BYTES},
        {.peer = previous_rank, .receive = true, .data = buffer_new(BYTES), .bytes = BYTES}};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(world, transfers, COUNT(transfers), &plan));
    assert_registered_once("messages", plan);
    ASSERT_PATTERN(transfers[1].data, BYTES, previous_rank);
}

START_TEST(a_halo_that_is_packed)
{
    const test_field slab = field_new(
        world,
        (hem_grid_options){
            .ndims = 2, .cells = {8000, 8}, .periodic = {false, true}, .ranks = {1, world_size}},
        (hem_field){.type = HEM_F64, .ghost = {{0, 0}, {2, 2}}});
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &slab.field, 1, &plan));
    field_fill(&slab, 1);
    assert_registered_once("halo", plan);
    field_assert_exchanged(&slab, 1);
}

START_TEST(an_allreduce)
{
    const hem_collective allreduce = {.kind = HEM_ALLREDUCE,
                                      .send = buffer_with(BYTES, my_rank),
                                      .recv = buffer_new(BYTES),
                                      .count = BYTES / sizeof(uint64_t),
                                      .type = HEM_U64,
                                      .op = HEM_SUM};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_collective_plan(world, &allreduce, &plan));
    assert_registered_once("allreduce", plan);
}

int main(void)
{
    Suite *const suite = JOB_SUITE("registrations", messages_from_the_callers_arrays,
                                   a_halo_that_is_packed, an_allreduce);
    return job_run(&suite, 1);
}
