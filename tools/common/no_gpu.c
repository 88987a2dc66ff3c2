/* Takes the place of gpu.cu in a build without nvcc. */
#include "gpu.h"

#include "tool.h"

static _Noreturn void refuse(void)
{
    tool_fail("--memory cuda is not in this build: configure hem with nvcc on the PATH");
}

void gpu_start(hem_team *world)
{
    (void)world;
    refuse();
}

void *gpu_stream(void)
{
    refuse();
}

void *gpu_alloc(size_t bytes, const char *what)
{
    (void)bytes, (void)what;
    refuse();
}

void gpu_free(void *memory)
{
    (void)memory;
    refuse();
}

void gpu_copy(void *to, const void *from, size_t bytes)
{
    (void)to, (void)from, (void)bytes;
    refuse();
}

void gpu_zero(void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
    refuse();
}
