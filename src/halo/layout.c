#include "halo/layout.h"

#include "halo/box.h"

static int64_t extent(const hem_layout *layout, const hem_box *block, int axis)
{
    const hem_field *const field = &layout->field;
    return block->count[axis] + field->ghost[axis][0] + field->ghost[axis][1];
}

static hem_status check_block(const hem_layout *layout, const hem_box *block)
{
    ptrdiff_t bytes = (ptrdiff_t)layout->cell_bytes;
    for (int axis = 0; axis < layout->field.grid->space.dims; axis++)
        if (__builtin_mul_overflow(bytes, extent(layout, block, axis), &bytes))
            return HEM_FAIL(HEM_ERR_ARGUMENT, "its array would be longer than the address space: "
                                              "check the cells, ghosts and components");
    return HEM_OK;
}

hem_status hem_layout_init(hem_layout *layout, const hem_field *given)
{
    *layout = (hem_layout){.field = *given};
    hem_field *const field = &layout->field;
    HEM_TRY(hem_check_type(field->type));
    if (field->components < 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "components is %d: give 1 or more", field->components);
    field->components = HEM_GREATER(field->components, 1);
    layout->cell_bytes = (size_t)field->components * hem_type_size(field->type);
    const int dims = field->grid->space.dims;
    for (int axis = 0; axis < dims; axis++) {
        layout->order[axis] = (uint8_t)axis;
        for (int side = 0; side < 2; side++)
            if (field->ghost[axis][side] < 0)
                return HEM_FAIL(HEM_ERR_ARGUMENT, "ghost[%d][%d] is %d: give 0 or more", axis, side,
                                field->ghost[axis][side]);
    }
    HEM_EACH (block, field->grid->blocks)
        if (!hem_box_is_empty(block, dims))
            HEM_TRY(check_block(layout, block));
    return HEM_OK;
}

hem_place hem_layout_place(const hem_layout *layout, size_t block, const int64_t *start,
                           const uint8_t *order)
{
    const hem_field *const field = &layout->field;
    const int dims = field->grid->space.dims;
    ptrdiff_t strides[HEM_MAX_DIMS], dense = (ptrdiff_t)layout->cell_bytes;
    for (int i = dims - 1; i >= 0; i--) {
        strides[layout->order[i]] = dense;
        dense *= extent(layout, &field->grid->blocks.at[block], layout->order[i]);
    }
    hem_place place = {.buffer = layout->first_buffer + (int)block};
    for (int i = 0; i < dims; i++) {
        const int axis = order[dims - 1 - i];
        place.offset += (start[axis] + field->ghost[axis][0]) * strides[axis];
        place.stride[i] = strides[axis];
    }
    return place;
}
