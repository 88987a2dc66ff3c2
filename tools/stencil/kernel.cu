/* The sweep on a GPU. It has block.c's operations in block.c's order, and is compiled without fused
   multiply-add, so it gives the same bits. */
extern "C" {
#include "device.h"
#include "gpu.h"
#include "tool.h"
}

#include <sys/param.h>

/* Threads take several cells each, so that few of them contend for the largest change. */
enum { WARP = 32, THREADS_X = 2 * WARP, THREADS_Y = 4, BLOCKS_XY = 256, BLOCKS_Z = 16 };

/* The arrays begin at the box's first cell. */
struct sweep_task {
    const double *old, *wave[AXES];
    double *next, *largest, gain, weight;
    int64_t count[AXES], row, plane; /* plane is 0 in 2D */
};

/* Doubles that are not negative are ordered like their bits. */
static __device__ void keep_largest(double *largest, double mine)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        mine = fmax(mine, __shfl_down_sync(~0u, mine, distance));
    if (threadIdx.x % WARP == 0)
        atomicMax((long long *)largest, __double_as_longlong(mine));
}

/* Returns the cell's change. */
static __device__ double update(const sweep_task &task, int64_t z, int64_t y, int64_t x)
{
    const int64_t i = z * task.plane + y * task.row + x;
    const double *const old = task.old + i;
    const double source = task.gain * task.wave[Z][z] * task.wave[Y][y];
    double sum = (old[-1] + old[1]) + (old[-task.row] + old[task.row]);
    if (task.plane)
        sum += old[-task.plane] + old[task.plane];
    const double value = sum * task.weight + source * task.wave[X][x];
    task.next[i] = value;
    return fabs(value - *old);
}

static __global__ void sweep(const sweep_task task)
{
    const int64_t first_y = blockIdx.y * THREADS_Y + threadIdx.y;
    const int64_t first_x = blockIdx.x * THREADS_X + threadIdx.x;
    double largest = 0;
    for (int64_t z = blockIdx.z; z < task.count[Z]; z += gridDim.z)
        for (int64_t y = first_y; y < task.count[Y]; y += gridDim.y * THREADS_Y)
            for (int64_t x = first_x; x < task.count[X]; x += gridDim.x * THREADS_X)
                largest = fmax(largest, update(task, z, y, x));
    keep_largest(task.largest, largest);
}

void device_sweep(const stencil_block *device, const hem_box *box)
{
    const int64_t *const start = box->start, *const count = box->count;
    if (count[Z] * count[Y] * count[X] == 0)
        return;
    const int64_t first = block_index(device, start[Z], start[Y], start[X]);
    sweep_task task;
    task.old = device->field + first;
    task.next = device->next + first;
    task.largest = device->changes;
    task.gain = device->problem->gain;
    task.weight = 0.5 / device->problem->dims;
    task.row = device->stride[Y];
    task.plane = device->problem->dims == 3 ? device->stride[Z] : 0;
    for (int axis = Z; axis <= X; axis++) {
        task.count[axis] = count[axis];
        task.wave[axis] = device->wave[axis] + (start[axis] - device->own.start[axis]);
    }
    const dim3 blocks(MIN(howmany(count[X], THREADS_X), BLOCKS_XY),
                      MIN(howmany(count[Y], THREADS_Y), BLOCKS_XY), MIN(count[Z], BLOCKS_Z));
    void *arguments[] = {&task};
    const cudaError_t result = cudaLaunchKernel(sweep, blocks, dim3(THREADS_X, THREADS_Y),
                                                arguments, 0, (cudaStream_t)gpu_stream());
    if (result != cudaSuccess)
        tool_fail("cannot launch the sweep: %s", cudaGetErrorString(result));
}
