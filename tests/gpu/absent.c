/* One rank with the real libhem and no GPU. The argument is a library that poses as CUDA's driver.
 */
#include "support/job.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static const char *mock_driver;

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

/* The same call as before, which hem has cached, at an address that has become the GPU's. */
START_TEST(cuda_is_noticed_when_it_comes_late)
{
    if (is_loaded("libcuda.so"))
        return;
    int32_t values[2] = {0};
    ASSERT_OK(sum(values));
    void *const driver = dlopen(mock_driver, RTLD_NOW);
    ck_assert_msg(driver, "%s", dlerror());
    *(uintptr_t *)dlsym(driver, "mock_gpu_address") = (uintptr_t)values;
    ASSERT_STATUS(sum(values), HEM_ERR_UNSUPPORTED);
    ASSERT_STATUS(hem_send(world, values, 4, 0, 0), HEM_ERR_UNSUPPORTED);
    ASSERT_OK(sum(values + 1));
    *(uintptr_t *)dlsym(driver, "mock_gpu_address") = 0;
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
    Suite *const suite =
        JOB_SUITE("absent", host_memory_does_not_load_the_module,
                  cuda_is_noticed_when_it_comes_late, asking_for_the_gpu_tells_why_there_is_none);
    return job_run(&suite, 1);
}
