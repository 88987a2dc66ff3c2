/* One rank with the real libhem and no GPU. The argument is a library that poses as CUDA's driver.
 */
#include "mock_driver.h"
#include "support/job.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static const char *mock_driver;
static mock_state *mock;

static int has_name(struct dl_phdr_info *library, size_t bytes, void *name)
{
    (void)bytes;
    return strstr(library->dlpi_name, name) != NULL;
}

static bool is_loaded(const char *name)
{
    return dl_iterate_phdr(has_name, (void *)name);
}

static hem_status sum(int32_t *value)
{
    return hem_allreduce(world, value, value, 1, HEM_I32, HEM_SUM);
}

START_TEST(host_memory_does_not_load_the_module)
{
    int32_t value = 1;
    void *memory = NULL;
    hem_plan *plan = NULL;
    ASSERT_OK(sum(&value));
    ASSERT_OK(hem_send(world, &value, sizeof value, 0, 0));
    ASSERT_OK(hem_recv(world, &value, sizeof value, 0, 0, NULL));
    ASSERT_OK(hem_alloc(world, 8, HEM_MEMORY_AUTO, &memory));
    ASSERT_OK(hem_collective_plan(
        world, &(hem_collective){.kind = HEM_BCAST, .recv = memory, .count = 8}, &plan));
    ASSERT_OK(hem_plan_run(plan));
    ck_assert(is_loaded("libhem.so") && !is_loaded("libhem-cuda"));
}

static void make_context(void *driver)
{
    int (*retain)(void **context, int gpu);
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    retain(&(void *){NULL}, 1);
}

static void send_to_self(int32_t *value)
{
    ASSERT_OK(hem_send(world, value, sizeof *value, 0, 0));
    ASSERT_OK(hem_recv(world, value, sizeof *value, 0, 0, NULL));
}

/* The same call as before, which hem has cached, at an address that has become the GPU's. */
START_TEST(cuda_costs_nothing_until_there_is_a_context)
{
    if (is_loaded("libcuda.so"))
        return;
    int32_t values[2] = {0};
    ASSERT_OK(sum(values));
    void *const driver = dlopen(mock_driver, RTLD_NOW);
    ck_assert_msg(driver, "%s", dlerror());
    mock = dlsym(driver, "mock");
    ASSERT_OK(sum(values));
    send_to_self(values);
    ck_assert_int_eq(mock->questions, 0);

    make_context(driver);
    mock->on_gpu = values;
    ASSERT_STATUS(sum(values), HEM_ERR_UNSUPPORTED);
    ASSERT_STATUS(hem_send(world, values, 4, 0, 0), HEM_ERR_UNSUPPORTED);
    ASSERT_OK(sum(values + 1));
    mock->on_gpu = NULL;
}

/* The mock aborts if any thread calls it outside that GPU's context. */
START_TEST(the_progress_thread_keeps_to_the_ranks_gpu)
{
    if (!mock || !is_loaded("libhem-cuda"))
        return;
    int32_t value = 0;
    *mock = (mock_state){true, &value, .retained = 1, .main_thread = pthread_self()};
    hem_team *const threaded = job_reversed_world((hem_options){.progress_thread = true});
    const hem_transfer both[] = {{sizeof *both, 0, false, &value, sizeof value, HEM_MEMORY_AUTO},
                                 {sizeof *both, 0, true, NULL, sizeof value, HEM_MEMORY_AUTO}};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(threaded, both, COUNT(both), &plan));
    ASSERT_OK(hem_plan_bind(plan, 1, &value));
    ASSERT_OK(hem_plan_start(plan));
    ASSERT_OK(hem_plan_wait(plan));
    ASSERT_OK(hem_finalize(threaded));
    ck_assert_int_eq(mock->retained, 1);
}

START_TEST(asking_for_the_gpu_tells_why_there_is_none)
{
    void *memory = NULL;
    hem_plan *plan = NULL;
    const char *const reason = getenv("TEST_REASON");
    ck_assert_ptr_nonnull(reason);
    const hem_collective call = {.kind = HEM_BCAST, .count = 8, .memory = HEM_CUDA};
    ASSERT_STATUS(hem_alloc(world, 8, HEM_CUDA, &memory), HEM_ERR_UNSUPPORTED);
    ASSERT_ERROR_SAYS(reason);
    ASSERT_STATUS(hem_collective_plan(world, &call, &plan), HEM_ERR_UNSUPPORTED);
    ASSERT_ERROR_SAYS(reason);
    ASSERT_OK(sum(&(int32_t){0}));
}

int main(int argc, char **argv)
{
    mock_driver = argv[argc - 1];
    Suite *const suite = JOB_SUITE(
        "absent", host_memory_does_not_load_the_module, cuda_costs_nothing_until_there_is_a_context,
        asking_for_the_gpu_tells_why_there_is_none, the_progress_thread_keeps_to_the_ranks_gpu);
    return job_run(&suite, 1);
}
