/* Where a field's cells lie in this rank's arrays. */
#ifndef HEM_HALO_LAYOUT_H
#define HEM_HALO_LAYOUT_H

#include "halo/grid.h"
#include "mem/move.h"

typedef struct {
    hem_field field; /* checked, with its defaults filled in */
    size_t value_bytes, cell_bytes;
    bool dense;
    uint8_t order[HEM_MAX_DIMS]; /* the axes, from the slowest to the fastest */
    int first_buffer;            /* in the plan; one for each block */
} hem_layout;

#define HEM_FIRST_FIELD_BYTES offsetof(hem_field, shift) /* in version 1.0 */
hem_status hem_field_read(const hem_field *list, size_t index, size_t struct_size,
                          hem_field *field);

/* Sets layout->field on any result. */
hem_status hem_layout_init(hem_layout *layout, const hem_field *given);
/* Refuses an array that overflows, or whose strides make two cells share a place. */
hem_status hem_layout_check_block(const hem_layout *layout, size_t block);

/* A block with its staggered points. */
hem_box hem_layout_points(const hem_layout *layout, size_t block);
hem_status hem_layout_parts(const hem_layout *layout, size_t block, hem_block_parts *parts);

/* The place of a box that starts at `start` from the block's first cell. Its axes follow `order`
   backwards. */
hem_place hem_layout_place(const hem_layout *layout, size_t block, const int64_t *start,
                           const uint8_t *order);

#endif
