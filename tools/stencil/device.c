#include "device.h"

#include "gpu.h"

static size_t field_bytes(const stencil_block *block)
{
    return (size_t)(block->stride[Z] * (block->own.count[Z] + 2L * block->ghost[Z])) *
           sizeof(double);
}

stencil_block device_make(const stencil_block *block)
{
    const char *const what = "the field: lower --size, or use more GPUs";
    stencil_block device = *block;
    device.field = gpu_alloc(field_bytes(block), what);
    device.next = gpu_alloc(field_bytes(block), what);
    device.changes = gpu_alloc(sizeof(double), what);
    for (int axis = Z; axis <= X; axis++) {
        const size_t bytes = (size_t)block->own.count[axis] * sizeof(double);
        device.wave[axis] = gpu_alloc(bytes, what);
        gpu_copy(device.wave[axis], block->wave[axis], bytes);
    }
    /* The first launch loads the kernel, which is not to be timed. */
    device_sweep(&device, &device.own);
    device_take_change(&device);
    return device;
}

void device_free(stencil_block *device)
{
    gpu_free(device->field);
    gpu_free(device->next);
    gpu_free(device->changes);
    for (int axis = Z; axis <= X; axis++)
        gpu_free(device->wave[axis]);
}

double device_take_change(const stencil_block *device)
{
    double largest;
    gpu_copy(&largest, device->changes, sizeof largest);
    gpu_zero(device->changes, sizeof largest);
    return largest;
}

void device_download(const stencil_block *device, const stencil_block *block)
{
    gpu_copy(block->field, device->field, field_bytes(block));
    gpu_copy(block->next, device->next, field_bytes(block));
}
