#include "mem/engine.h"

hem_status hem_engine_open(const hem_engines *engines, hem_memory memory, hem_engine **engine)
{
    *engine = NULL;
    if (memory == HEM_HOST)
        return HEM_OK;
    if (!engines->open_cuda)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED, "this hem has no CUDA support: give host memory");
    return engines->open_cuda(engine);
}
