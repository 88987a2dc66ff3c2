/* One-sided access and streams, on any number of ranks and any transport. */
#include "suites.h"

void *allocate(hem_team *team, size_t bytes)
{
    void *memory = NULL;
    ASSERT_OK(hem_alloc(team, bytes, HEM_MEMORY_AUTO, &memory));
    return memory;
}

int main(void)
{
    Suite *const suites[] = {access_suite(), memory_suite(), streams_suite()};
    return job_run(suites, COUNT(suites));
}
