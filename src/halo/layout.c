#include "halo/layout.h"

#include "base/sized.h"
#include "gpu/gpu.h"

#include <inttypes.h>

static int dims_of(const hem_layout *layout)
{
    return layout->field.grid->space.dims;
}

static hem_status complete_widths(hem_field *field, int dims)
{
    const bool has_ids = field->grid->kind == HEM_GRID_IDS;
    bool has_depth = false;
    for (int i = 0; i < 2 * dims; i++) {
        const int axis = i / 2, side = i % 2;
        const int ghost = field->ghost[axis][side], depth = field->depth[axis][side];
        if (has_ids && (ghost != 0 || field->staggered[axis]))
            return HEM_FAIL(HEM_ERR_ARGUMENT, "an unstructured grid's ghosts are its needed ids: "
                                              "leave ghost and staggered at 0");
        if (ghost < 0)
            return HEM_FAIL(HEM_ERR_ARGUMENT, "ghost[%d][%d] is %d: give 0 or more", axis, side,
                            ghost);
        if (depth < 0 || depth > ghost)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "depth[%d][%d] is %d: give 0 to the ghost's width, %d", axis, side,
                            depth, ghost);
        has_depth |= depth != 0;
    }
    if (!has_depth)
        memcpy(field->depth, field->ghost, sizeof field->depth);
    return HEM_OK;
}

static hem_status complete_kind(hem_field *field, int dims)
{
    for (int axis = 0; axis < dims; axis++)
        if (field->shift[axis] < -1 || field->shift[axis] > 1 ||
            (field->shift[axis] && field->staggered[axis]))
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "shift[%d] is %d: give -1, 0 or 1, and 0 where it is staggered", axis,
                            field->shift[axis]);
    if ((unsigned)field->kind > HEM_PAIR)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "kind is %d: give HEM_SCALAR, HEM_VECTOR or HEM_PAIR",
                        (int)field->kind);
    if (field->kind == HEM_SCALAR)
        field->along = field->group = 0;
    if (field->along < 0 || field->along >= dims)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "along is %d: give an axis from 0 to %d", field->along,
                        dims - 1);
    return HEM_OK;
}

hem_status hem_field_read(const hem_field *list, size_t index, size_t struct_size, hem_field *field)
{
    const hem_struct type = {"hem_field", HEM_FIRST_FIELD_BYTES, sizeof *field, struct_size};
    return hem_read_grown_struct(type, list, index, field);
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void order_axes(hem_layout *layout)
{
    const hem_field *const field = &layout->field;
    const int dims = dims_of(layout);
    layout->dense = true;
    for (int i = 0; i < dims; i++) {
        const int axis = field->column_major ? dims - 1 - i : i;
        const uint64_t stride = magnitude(field->stride[axis]);
        int at = i;
        for (; at > 0 && magnitude(field->stride[layout->order[at - 1]]) < stride; at--)
            layout->order[at] = layout->order[at - 1];
        layout->order[at] = (uint8_t)axis;
        layout->dense &= stride == 0;
    }
}

hem_status hem_layout_init(hem_layout *layout, const hem_field *given)
{
    *layout = (hem_layout){.field = *given};
    hem_field *const field = &layout->field;
    HEM_TRY(hem_check_type(field->type));
    if (field->components < 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "components is %d: give 1 or more", field->components);
    HEM_TRY(hem_check_memory(field->memory));
    field->components = HEM_GREATER(field->components, 1);
    layout->value_bytes = hem_type_size(field->type);
    layout->cell_bytes = (size_t)field->components * layout->value_bytes;
    order_axes(layout);
    HEM_TRY(complete_kind(field, dims_of(layout)));
    return complete_widths(field, dims_of(layout));
}

static int64_t extent(const hem_layout *layout, size_t block, int axis)
{
    const hem_field *const field = &layout->field;
    return field->grid->blocks.at[block].count[axis] + field->staggered[axis] +
           field->ghost[axis][0] + field->ghost[axis][1];
}

hem_status hem_layout_check_block(const hem_layout *layout, size_t block)
{
    const hem_field *const field = &layout->field;
    if (hem_box_is_empty(&field->grid->blocks.at[block], dims_of(layout)))
        return HEM_OK;
    const uint64_t most = HEM_MAX_BYTES / layout->value_bytes;
    uint64_t span = (uint64_t)field->components; /* of the axes so far, in values */
    for (int i = dims_of(layout) - 1; i >= 0; i--) {
        const int axis = layout->order[i];
        const uint64_t steps = (uint64_t)extent(layout, block, axis) - 1;
        const uint64_t stride = layout->dense ? span : magnitude(field->stride[axis]);
        if (steps > 0 && stride < span)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "stride[%d] is %" PRId64 ", so cells of block %zu would overlap: it "
                            "must step over %" PRIu64 " values, ghosts included",
                            axis, field->stride[axis], block, span);
        if (stride > (most - span) / HEM_GREATER(steps, 1))
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "the extent of block %zu's array overflows the limit of 2^56 bytes: "
                            "check its cells, ghosts, components and strides",
                            block);
        span += stride * steps;
    }
    return HEM_OK;
}

hem_box hem_layout_points(const hem_layout *layout, size_t block)
{
    hem_box points = layout->field.grid->blocks.at[block];
    const bool empty = hem_box_is_empty(&points, dims_of(layout));
    for (int axis = 0; axis < dims_of(layout) && !empty; axis++)
        points.count[axis] += layout->field.staggered[axis];
    return points;
}

typedef struct {
    const hem_layout *layout;
    hem_box *interior;
} trimming;

/* Of what lies out of a covered piece's reach, the largest slab stays. */
static bool avoid_covered(const hem_piece *piece, void *arg)
{
    const trimming *const work = arg;
    const hem_field *const field = &work->layout->field;
    const int dims = dims_of(work->layout);
    hem_box reach = piece->box, slabs[2 * HEM_MAX_DIMS];
    for (int axis = 0; axis < dims; axis++) {
        reach.start[axis] -= field->depth[axis][1];
        reach.count[axis] += (int64_t)field->depth[axis][0] + field->depth[axis][1];
    }
    if (!piece->turn.crosses || !hem_boxes_meet(work->interior, &reach, dims))
        return true;
    const hem_box whole = *work->interior;
    int64_t most = work->interior->count[0] = 0;
    for (int first = 0; first < dims; first++) {
        uint8_t order[HEM_MAX_DIMS];
        for (int i = 0; i < dims; i++)
            order[i] = (uint8_t)((first + i) % dims);
        for (size_t i = hem_box_subtract(&whole, &reach, dims, order, slabs); i-- > 0;) {
            int64_t cells = 1;
            for (int axis = 0; axis < dims; axis++)
                cells *= slabs[i].count[axis];
            *work->interior = cells > most ? slabs[i] : *work->interior;
            most = HEM_GREATER(most, cells);
        }
    }
    return true;
}

hem_status hem_layout_parts(const hem_layout *layout, size_t block, hem_block_parts *parts)
{
    const hem_field *const field = &layout->field;
    const hem_grid *const grid = field->grid;
    const hem_box points = hem_layout_points(layout, block);
    *parts = (hem_block_parts){.interior = grid->blocks.at[block]};
    if (hem_box_is_empty(&points, dims_of(layout)))
        return HEM_OK;
    /* The last staggered point may be another block's, and then counts as a ghost. */
    for (int axis = 0; axis < dims_of(layout); axis++) {
        const int64_t count = parts->interior.count[axis];
        parts->interior.start[axis] += HEM_LESSER(field->depth[axis][0], count);
        parts->interior.count[axis] =
            HEM_GREATER(count - field->depth[axis][0] - field->depth[axis][1], 0);
    }
    HEM_TRY(hem_seams_follow(&grid->seams, &grid->space, field, &grid->blocks.at[block],
                             avoid_covered, &(trimming){layout, &parts->interior}));
    parts->strip_count =
        hem_box_subtract(&points, &parts->interior, dims_of(layout), layout->order, parts->strips);
    return HEM_OK;
}

hem_place hem_layout_place(const hem_layout *layout, size_t block, const int64_t *start,
                           const uint8_t *order)
{
    const hem_field *const field = &layout->field;
    const int dims = dims_of(layout);
    ptrdiff_t strides[HEM_MAX_DIMS], dense = field->components;
    for (int i = dims - 1; i >= 0; i--) {
        const int axis = layout->order[i];
        strides[axis] =
            (layout->dense ? dense : field->stride[axis]) * (ptrdiff_t)layout->value_bytes;
        dense *= extent(layout, block, axis);
    }
    hem_place place = {.buffer = layout->first_buffer + (int)block};
    for (int i = 0; i < dims; i++) {
        const int axis = order[dims - 1 - i];
        place.offset += (start[axis] + field->ghost[axis][0]) * strides[axis];
        place.stride[i] = strides[axis];
    }
    return place;
}
