/* The code that runs on the GPU. The module holds it as a fat binary, and finds it by these names.
 */
#include <math.h>
#define isunordered(a, b) (isnan(a) || isnan(b))
#define HEM_PER_VALUE static __device__ __forceinline__
#include "gpu/task.h"

extern "C" __global__ void run_tasks(const hem_task *tasks, size_t count)
{
    hem_task_thread(tasks, count, blockIdx.x, threadIdx.x);
}
