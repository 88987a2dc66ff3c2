/* A block's twin on the GPU: a stencil_block whose arrays lie there. Of `changes` it has one value,
   the largest change so far. Nothing here communicates. */
#ifndef STENCIL_DEVICE_H
#define STENCIL_DEVICE_H

#include "block.h"

/* The block's fields must still be zero. */
stencil_block device_make(const stencil_block *block);
void device_free(stencil_block *device);
/* Launches what block_sweep does, into the GPU's stream. Weak, since a build without nvcc has no
   kernel, and never gets this far. */
__attribute__((weak)) void device_sweep(const stencil_block *device, const hem_box *box);
/* Waits for the sweeps since the last call, and returns their largest change. */
double device_take_change(const stencil_block *device);
/* Copies field and next to the block. */
void device_download(const stencil_block *device, const stencil_block *block);

#endif
