/* Poses as libcuda.so.1, and says that one address is a GPU's. */
#include <stdint.h>

uintptr_t mock_gpu_address;

int cuPointerGetAttributes(unsigned count, const int *questions, void **answers, uint64_t address);
int cuPointerGetAttributes(unsigned count, const int *questions, void **answers, uint64_t address)
{
    enum { MEMORY_TYPE = 2, TYPE_DEVICE = 2 };
    for (unsigned i = 0; i < count; i++)
        *(int *)answers[i] =
            questions[i] == MEMORY_TYPE && address == mock_gpu_address ? TYPE_DEVICE : 0;
    return 0;
}
