/* Makes fields from the bounds and strides of arrays. */
#include "fortran/fields.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef hem_f_description description;

hem_f_array hem_f_array_of(const CFI_cdesc_t *data, size_t whole_bytes)
{
    if (!data->base_addr)
        return (hem_f_array){.problem = "the array is not allocated: allocate it first"};
    if (whole_bytes != data->elem_len)
        return (hem_f_array){.problem = "the compiler loses the address of a part such as a%x: "
                                        "give a pointer, p => a%x"};
    hem_f_array array = {data->base_addr, data->elem_len, {.rank = data->rank}, NULL};
    hem_f_read_type(data, &array.shape.type);
    for (int i = 0; i < data->rank && i < MOST_DIMS; i++) {
        array.shape.extent[i] = data->dim[i].extent > 0 ? data->dim[i].extent : 0;
        array.shape.stride[i] = data->dim[i].sm;
    }
    return array;
}

static hem_f_list list_of(const CFI_cdesc_t *given)
{
    hem_f_list list = {.count = given ? (int)given->dim[0].extent : -1};
    for (int i = 0; i < list.count && i < HEM_MAX_DIMS; i++)
        list.at[i] = (int)hem_f_entry(given, i);
    return list;
}

/* One width for all, one for each axis, or two for each. Another shape counts as no entries. */
static hem_f_list widths_of(const CFI_cdesc_t *given, int side, int ndims)
{
    if (!given || given->rank == 1)
        return list_of(given);
    const bool sided = given->rank == 2 && given->dim[0].extent == 2;
    hem_f_list list = {.count = sided ? (int)given->dim[1].extent : given->rank ? 0 : ndims};
    for (int i = 0; i < list.count && i < HEM_MAX_DIMS; i++) {
        const CFI_index_t at = sided ? side * given->dim[0].sm + i * given->dim[1].sm : 0;
        list.at[i] = *(const int *)((const char *)given->base_addr + at);
    }
    return list;
}

void hem_f_describe(hem_f_field *field, const hem_f_grid *grid, const CFI_cdesc_t *data,
                    size_t whole_bytes, const int64_t *lower)
{
    field->is = (description){.grid = *grid, .array = hem_f_array_of(data, whole_bytes)};
    for (int i = 0; i < field->is.array.shape.rank && i < MOST_DIMS; i++)
        field->is.lower[i] = lower[i];
}

void hem_f_describe_layout(hem_f_field *field, const CFI_cdesc_t *first, const CFI_cdesc_t *depth,
                           bool corners, const CFI_cdesc_t *staggered, const int *components,
                           const CFI_cdesc_t *ghost, const int *block)
{
    description *const is = &field->is;
    is->first = list_of(first);
    for (int side = 0; side < 2; side++) {
        is->ghost[side] = widths_of(ghost, side, is->grid.ndims);
        is->depth[side] = widths_of(depth, side, is->grid.ndims);
    }
    is->corners = corners;
    is->staggered = list_of(staggered);
    is->has_components = components != NULL;
    is->components = components ? *components : 1;
    is->block = block ? *block : 1;
}

void hem_f_describe_turning(hem_f_field *field, const CFI_cdesc_t *shift, const int *kind,
                            const int *along, const int *group, bool pseudo)
{
    description *const is = &field->is;
    is->shift = list_of(shift);
    is->kind = kind ? *kind : HEM_SCALAR;
    is->along = along ? *along : 0;
    is->group = group ? *group : 0;
    is->pseudo = pseudo;
}

static bool fits_axes(const description *is, const hem_f_list *list, const char *name, int number)
{
    if (list->count >= 0 && is->grid.ndims == HEM_F_UNSTRUCTURED)
        return hem_f_refuse("field %d: its grid is unstructured: leave out %s", number, name);
    return list->count < 0 || list->count == is->grid.ndims ||
           hem_f_refuse("field %d: %s has %d entries: give %d, one for each axis", number, name,
                        list->count, is->grid.ndims);
}

static bool has_fitting_array(const description *is, int number)
{
    const int ndims = is->grid.ndims == HEM_F_UNSTRUCTURED ? 1 : is->grid.ndims;
    const hem_f_shape *const shape = &is->array.shape;
    if (is->array.problem)
        return hem_f_refuse("field %d: %s", number, is->array.problem);
    if (shape->rank != ndims + is->has_components)
        return hem_f_refuse("field %d: the array has %d dimensions and the grid %d: give it one "
                            "for each axis, and with `components` one more in front",
                            number, shape->rank, ndims);
    if (is->has_components &&
        (is->components < 1 || shape->extent[0] != is->components ||
         (is->components > 1 && shape->stride[0] != (CFI_index_t)is->array.value_bytes)))
        return hem_f_refuse("field %d: the first dimension must hold the %d components, adjacent",
                            number, is->components);
    return true;
}

static bool is_complete(const description *is, int number)
{
    if (!is->grid.handle)
        return hem_f_refuse("field %d has no grid: give hem_field one from hem_grid_create",
                            number);
    if (is->first.count >= 0 && is->ghost[0].count >= 0)
        return hem_f_refuse("field %d: first and ghost both place the block: give one", number);
    if (is->kind == HEM_SCALAR ? is->along != 0 : is->along < 1 || is->along > is->grid.ndims)
        return hem_f_refuse("field %d: kind and along go together: give HEM_VECTOR or HEM_PAIR, "
                            "and the component's axis, counted from 1",
                            number);
    return has_fitting_array(is, number) && fits_axes(is, &is->first, "first", number) &&
           fits_axes(is, is->ghost, "ghost", number) && fits_axes(is, is->depth, "depth", number) &&
           fits_axes(is, &is->staggered, "staggered", number) &&
           fits_axes(is, &is->shift, "shift", number);
}

static bool read_stride(const description *is, int number, int dim, int64_t *stride)
{
    const CFI_index_t bytes = is->array.shape.stride[dim], one = (CFI_index_t)is->array.value_bytes;
    *stride = bytes / one;
    return bytes % one == 0 ||
           hem_f_refuse("field %d: its elements are not a whole number of elements apart: "
                        "copy them to an array of their own",
                        number);
}

/* That is how an array with ghosts on both sides looks once it has lost its bounds. */
static void warn_of_lopsided(int number, int dim, int64_t spare)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        fprintf(stderr,
                "hem: field %d: dimension %d starts at 1, as the block does, so it is taken to "
                "have no ghosts below and %" PRId64 " above: say where they lie with ghost=\n",
                number, dim + 1, spare);
}

static bool read_bounds(const description *is, int number, int i, int64_t start, int64_t points,
                        int64_t ghost[2])
{
    const int dim = i + is->has_components;
    const int64_t first = is->first.count < 0 ? start + 1 : is->first.at[i];
    const int64_t last = first + points - 1;
    const int64_t lower = is->lower[dim], upper = lower + is->array.shape.extent[dim] - 1;
    if (lower > first || upper < last)
        return hem_f_refuse("field %d: dimension %d is %" PRId64 ":%" PRId64 ", but the block is "
                            "%" PRId64 ":%" PRId64 ": declare the array with global indices, or "
                            "tell with `ghost` or `first` where the block lies in it",
                            number, dim + 1, lower, upper, first, last);
    ghost[0] = first - lower;
    ghost[1] = upper - last;
    if (lower == 1 && ghost[0] == 0 && ghost[1] > 0)
        warn_of_lopsided(number, dim, ghost[1]);
    return true;
}

static bool read_ghost(const description *is, int number, int i, int64_t points, int64_t ghost[2])
{
    const int dim = i + is->has_components;
    ghost[0] = is->ghost[0].at[i];
    ghost[1] = is->ghost[1].at[i];
    if (ghost[0] < 0 || ghost[1] < 0)
        return hem_f_refuse("field %d: ghost(%d) is negative: give 0 or more", number, i + 1);
    return is->array.shape.extent[dim] == ghost[0] + points + ghost[1] ||
           hem_f_refuse("field %d: dimension %d has %td elements: give it %" PRId64 " for the "
                        "block and %" PRId64 " for the ghosts, or pass such a section",
                        number, dim + 1, is->array.shape.extent[dim], points, ghost[0] + ghost[1]);
}

static bool lay_out_axis(const description *is, int number, int i, const hem_box *block,
                         hem_field *field)
{
    const int axis = is->grid.ndims - 1 - i;
    const int64_t points = block->count[axis] + field->staggered[axis];
    int64_t ghost[2] = {0};
    if (!(is->ghost[0].count < 0 ? read_bounds(is, number, i, block->start[axis], points, ghost)
                                 : read_ghost(is, number, i, points, ghost)))
        return false;
    for (int side = 0; side < 2; side++) {
        const int depth = is->depth[side].count < 0 ? INT_MAX : is->depth[side].at[i];
        if (depth < 0)
            return hem_f_refuse("field %d: depth(%d) is negative: give 0 or more", number, i + 1);
        field->ghost[axis][side] = (int)ghost[side];
        field->depth[axis][side] = ghost[side] < depth ? (int)ghost[side] : depth;
    }
    return read_stride(is, number, i + is->has_components, &field->stride[axis]);
}

static bool lay_out_cells(const description *is, int number, hem_field *field)
{
    const int dim = is->has_components;
    if (is->array.shape.extent[dim] < is->grid.count)
        return hem_f_refuse("field %d: the array has %td cells: give it the %d of its grid", number,
                            is->array.shape.extent[dim], is->grid.count);
    return read_stride(is, number, dim, &field->stride[0]);
}

/* All that does not depend on where the block lies in the array. */
static hem_field outline(const description *is)
{
    const int ndims = is->grid.ndims;
    hem_field field = {.struct_size = sizeof field,
                       .grid = is->grid.handle,
                       .type = is->array.shape.type,
                       .components = is->components,
                       .corners = is->corners,
                       .kind = (hem_kind)is->kind,
                       .along = is->along ? ndims - is->along : 0,
                       .group = is->group,
                       .pseudo = is->pseudo};
    for (int i = 0; i < ndims; i++) {
        field.staggered[ndims - 1 - i] = is->staggered.at[i] != 0;
        field.shift[ndims - 1 - i] = is->shift.at[i];
    }
    return field;
}

static bool is_empty(const description *is)
{
    const hem_box block = hem_grid_block(is->grid.handle, (size_t)is->block - 1);
    bool empty = false;
    for (int axis = 0; axis < is->grid.ndims; axis++)
        empty |= block.count[axis] == 0;
    return empty;
}

static bool lay_out_block(const description *is, int number, hem_field *field)
{
    if (!is_complete(is, number))
        return false;
    *field = outline(is);
    if (is->grid.ndims == HEM_F_UNSTRUCTURED)
        return lay_out_cells(is, number, field);
    const hem_box block = hem_grid_block(field->grid, (size_t)is->block - 1);
    for (int i = 0; i < is->grid.ndims && !is_empty(is); i++) {
        if (!lay_out_axis(is, number, i, &block, field))
            return false;
    }
    return true;
}

/* To libhem a depth of 0 would mean all ghosts. Returns the bytes before those that are left. */
static ptrdiff_t hide_beyond_depth(const description *is, hem_field *field)
{
    int64_t skipped = 0;
    for (int axis = 0; axis < is->grid.ndims; axis++)
        skipped += (field->ghost[axis][0] - field->depth[axis][0]) * field->stride[axis];
    memcpy(field->ghost, field->depth, sizeof field->ghost);
    return skipped * (ptrdiff_t)is->array.value_bytes;
}

/* Blocks differ in size, so they can share no strides, and their ghosts cannot be hidden. */
static bool suits_several(const description *is, int number, const hem_field *field)
{
    static const int none[HEM_MAX_DIMS][2];
    const hem_f_shape *const shape = &is->array.shape;
    CFI_index_t dense = (CFI_index_t)is->array.value_bytes;
    for (int i = 0; i < shape->rank; dense *= shape->extent[i++]) {
        if (shape->extent[i] > 1 && shape->stride[i] != dense)
            return hem_f_refuse("field %d: block %d has gaps: with several blocks, give "
                                "contiguous arrays",
                                number, is->block);
    }
    return memcmp(field->depth, none, sizeof none) != 0 ||
           memcmp(field->ghost, none, sizeof none) == 0 ||
           hem_f_refuse("field %d: its depth is 0 all round: with several blocks, give more",
                        number);
}

static bool agree(const hem_field *a, const hem_field *b)
{
    return a->type == b->type && a->components == b->components && a->corners == b->corners &&
           a->kind == b->kind && a->along == b->along && a->group == b->group &&
           a->pseudo == b->pseudo && memcmp(a->ghost, b->ghost, sizeof a->ghost) == 0 &&
           memcmp(a->depth, b->depth, sizeof a->depth) == 0 &&
           memcmp(a->shift, b->shift, sizeof a->shift) == 0 &&
           memcmp(a->staggered, b->staggered, sizeof a->staggered) == 0;
}

static bool lay_out_several(const hem_f_field *given, int number, void **blocks, hem_field *field)
{
    bool has_model = false;
    for (int i = 0; i < given->is.grid.count; i++) {
        const description *const is = &given[i].is;
        hem_field one;
        if (!lay_out_block(is, number, &one))
            return false;
        blocks[i] = is->array.data;
        if (!has_model)
            *field = one;
        if (is_empty(is))
            continue;
        if (!agree(field, &one))
            return hem_f_refuse("field %d: block %d differs from those before it: give all the "
                                "same type, ghosts and options",
                                number, i + 1);
        if (!suits_several(is, number, &one))
            return false;
        has_model = true;
    }
    memset(field->stride, 0, sizeof field->stride);
    field->blocks = blocks;
    return true;
}

int hem_f_entries_of(const hem_f_field *field)
{
    return field->is.grid.ndims > 0 && field->is.grid.count > 1 ? field->is.grid.count : 1;
}

bool hem_f_lay_out(hem_f_field *given, int count, int number, void **blocks, hem_field *field)
{
    description *const is = &given->is;
    const int entries = hem_f_entries_of(given);
    for (int i = 0; is->grid.handle && i < entries; i++) {
        if (i == count || given[i].is.block != i + 1 || given[i].is.grid.handle != is->grid.handle)
            return hem_f_refuse("field %d: list an array for each of this rank's %d blocks in "
                                "order, each with its number as `block`",
                                number, entries);
    }
    if (entries > 1)
        return lay_out_several(given, number, blocks, field);
    if (!lay_out_block(is, number, field))
        return false;
    is->skipped = hide_beyond_depth(is, field);
    field->data = is->array.data + is->skipped;
    return true;
}

static void write_box(const hem_box *box, int ndims, int *first, int *last)
{
    for (int axis = 0; axis < ndims; axis++) {
        first[ndims - 1 - axis] = (int)box->start[axis] + 1;
        last[ndims - 1 - axis] = (int)(box->start[axis] + box->count[axis]);
    }
}

static bool lay_out_alone(const hem_f_field *given, hem_field *field)
{
    const description *const is = &given->is;
    if (is->grid.handle && (is->block < 1 || is->block > hem_f_entries_of(given)))
        return hem_f_refuse("block is %d: give 1 to %d", is->block, hem_f_entries_of(given));
    if (!lay_out_block(is, 1, field))
        return false;
    hide_beyond_depth(is, field);
    return true;
}

/* `shape` gets the number of axes and of boxes, of which the first is the interior. */
void hem_f_field_parts(const hem_f_field *given, int (*first)[HEM_MAX_DIMS],
                       int (*last)[HEM_MAX_DIMS], int *shape, int *stat)
{
    hem_field field;
    hem_block_parts parts = {0};
    hem_status status = HEM_ERR_ARGUMENT;
    HEM_F_CALL(lay_out_alone(given, &field),
               status = hem_field_parts(&field, (size_t)given->is.block - 1, &parts));
    shape[0] = status == HEM_OK ? given->is.grid.ndims : 0;
    shape[1] = status == HEM_OK ? 1 + (int)parts.strip_count : 0;
    for (int i = 0; i < shape[1]; i++)
        write_box(i ? &parts.strips[i - 1] : &parts.interior, shape[0], first[i], last[i]);
}
