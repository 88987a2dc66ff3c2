#include "mem/engine.h"

hem_status hem_check_memory(hem_memory memory)
{
    if ((unsigned)memory <= HEM_CUDA)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "memory is %d: give HEM_MEMORY_AUTO, HEM_HOST or HEM_CUDA",
                    (int)memory);
}

hem_status hem_engine_open(const hem_engines *engines, hem_memory memory, hem_engine **engine)
{
    *engine = NULL;
    if (memory != HEM_CUDA)
        return HEM_OK;
    if (!engines->open_cuda)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED, "this hem has no CUDA support: give host memory");
    return engines->open_cuda(engine);
}
