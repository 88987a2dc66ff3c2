/* Makes fields from the bounds and strides of arrays, and plans from fields. */
#include "fortran/glue.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { MOST_DIMS = HEM_MAX_DIMS + 1, FIELD_WORDS = 128 };

typedef struct {
    hem_type type;
    int rank;
    CFI_index_t extent[MOST_DIMS], stride[MOST_DIMS]; /* in Fortran's order; the second in bytes */
} shape;

/* What type(hem_field) holds. It is checked only when a plan is made, where there is a `stat`. */
typedef struct {
    hem_f_grid grid;
    char *data;
    size_t value_bytes;
    shape shape;
    int64_t lower[MOST_DIMS];
    struct list {
        int count; /* -1: left out */
        int at[HEM_MAX_DIMS];
    } first, depth, staggered;
    const char *problem; /* of the array, or NULL */
    bool corners, has_components;
    int components;
    ptrdiff_t skipped; /* bytes before the first ghost that is exchanged */
} description;

typedef union {
    description is;
    int64_t words[FIELD_WORDS];
} hem_f_field;
_Static_assert(sizeof(description) <= FIELD_WORDS * sizeof(int64_t), "see hem_field in hem.F90");

static const char *problem_of(const CFI_cdesc_t *array, size_t whole_bytes)
{
    if (!array->base_addr)
        return "the array is not allocated: allocate it first";
    if (whole_bytes != array->elem_len)
        return "the compiler loses the address of a part such as a%x: give a pointer, p => a%x";
    return NULL;
}

static shape shape_of(const CFI_cdesc_t *array)
{
    shape result = {.rank = array->rank};
    hem_f_read_type(array, &result.type);
    for (int i = 0; i < array->rank && i < MOST_DIMS; i++) {
        result.extent[i] = array->dim[i].extent > 0 ? array->dim[i].extent : 0;
        result.stride[i] = array->dim[i].sm;
    }
    return result;
}

static struct list list_of(const CFI_cdesc_t *given)
{
    struct list list = {.count = given ? (int)given->dim[0].extent : -1};
    for (int i = 0; i < list.count && i < HEM_MAX_DIMS; i++)
        list.at[i] = (int)hem_f_entry(given, i);
    return list;
}

void hem_f_describe(hem_f_field *field, const hem_f_grid *grid, const CFI_cdesc_t *data,
                    size_t whole_bytes, const int64_t *lower, const CFI_cdesc_t *first,
                    const CFI_cdesc_t *depth, bool corners, const CFI_cdesc_t *staggered,
                    const int *components)
{
    description *const is = &field->is;
    *is = (description){.grid = *grid,
                        .first = list_of(first),
                        .depth = list_of(depth),
                        .staggered = list_of(staggered),
                        .problem = problem_of(data, whole_bytes),
                        .corners = corners,
                        .has_components = components != NULL,
                        .components = components ? *components : 1};
    if (is->problem)
        return;
    is->data = data->base_addr;
    is->value_bytes = data->elem_len;
    is->shape = shape_of(data);
    for (int i = 0; i < data->rank && i < MOST_DIMS; i++)
        is->lower[i] = lower[i];
}

static bool fits_axes(const struct list *list, const char *name, int ndims, int number)
{
    return list->count < 0 || list->count == ndims ||
           hem_f_refuse("field %d: %s has %d entries: give %d, one for each axis", number, name,
                        list->count, ndims);
}

static bool is_complete(const description *is, int number)
{
    const int ndims = is->grid.ndims;
    if (!is->grid.handle)
        return hem_f_refuse("field %d has no grid: give hem_field one from hem_grid_create",
                            number);
    if (is->problem)
        return hem_f_refuse("field %d: %s", number, is->problem);
    if (is->shape.rank != ndims + is->has_components)
        return hem_f_refuse("field %d: the array has %d dimensions and the grid %d: give it one "
                            "for each axis, and with `components` one more in front",
                            number, is->shape.rank, ndims);
    if (is->has_components &&
        (is->components < 1 || is->shape.extent[0] != is->components ||
         (is->components > 1 && is->shape.stride[0] != (CFI_index_t)is->value_bytes)))
        return hem_f_refuse("field %d: the first dimension must hold the %d components, adjacent",
                            number, is->components);
    return fits_axes(&is->first, "first", ndims, number) &&
           fits_axes(&is->depth, "depth", ndims, number) &&
           fits_axes(&is->staggered, "staggered", ndims, number);
}

/* Ghosts beyond the depth are hidden from libhem, to which a depth of 0 would mean all of them. */
static bool lay_out_axis(description *is, int number, int i, const hem_box *block, hem_field *field)
{
    const int axis = is->grid.ndims - 1 - i, dim = i + is->has_components;
    const int64_t first = is->first.count < 0 ? block->start[axis] + 1 : is->first.at[i];
    const int64_t last = first + block->count[axis] + field->staggered[axis] - 1;
    const int64_t lower = is->lower[dim], upper = lower + is->shape.extent[dim] - 1;
    const int64_t depth = is->depth.count < 0 ? INT_MAX : is->depth.at[i];
    const CFI_index_t stride = is->shape.stride[dim];
    if (lower > first || upper < last)
        return hem_f_refuse("field %d: dimension %d is %" PRId64 ":%" PRId64 ", but the block is "
                            "%" PRId64 ":%" PRId64 ": declare the array with global indices, or "
                            "tell with `first` where the block begins in it",
                            number, dim + 1, lower, upper, first, last);
    if (depth < 0)
        return hem_f_refuse("field %d: depth(%d) is negative: give 0 or more", number, i + 1);
    if (stride % (CFI_index_t)is->value_bytes != 0)
        return hem_f_refuse("field %d: its elements are not a whole number of elements apart: "
                            "copy them to an array of their own",
                            number);
    field->ghost[axis][0] = (int)(first - lower < depth ? first - lower : depth);
    field->ghost[axis][1] = (int)(upper - last < depth ? upper - last : depth);
    field->stride[axis] = stride / (CFI_index_t)is->value_bytes;
    is->skipped += (first - lower - field->ghost[axis][0]) * stride;
    return true;
}

static bool lay_out(description *is, int number, hem_field *field)
{
    if (!is_complete(is, number))
        return false;
    *field = (hem_field){.struct_size = sizeof *field,
                         .grid = is->grid.handle,
                         .type = is->shape.type,
                         .components = is->components,
                         .corners = is->corners};
    const hem_box block = hem_grid_block(field->grid, 0);
    const int ndims = is->grid.ndims;
    bool empty = false;
    for (int i = 0; i < ndims; i++) {
        field->staggered[ndims - 1 - i] = is->staggered.at[i] != 0;
        empty |= block.count[i] == 0;
    }
    for (int i = 0; i < ndims && !empty; i++) {
        if (!lay_out_axis(is, number, i, &block, field))
            return false;
    }
    field->data = is->data + is->skipped;
    return true;
}

/* NULL if one is refused. */
static hem_field *lay_out_all(hem_f_field *given, int count)
{
    hem_field *const fields = count > 0 ? calloc((size_t)count, sizeof *fields) : NULL;
    if (!fields) {
        hem_f_refuse(count > 0 ? "out of memory for the fields: free some"
                               : "there is no field: give one, or a list");
        return NULL;
    }
    bool valid = true;
    for (int i = 0; valid && i < count; i++)
        valid = lay_out(&given[i].is, i + 1, &fields[i]);
    if (valid)
        return fields;
    free(fields);
    return NULL;
}

void hem_f_halo_plan(hem_team *const *team, hem_f_field *given, int count, hem_plan **plan,
                     int *stat)
{
    hem_field *const fields = lay_out_all(given, count);
    HEM_F_JOIN(fields, hem_halo_plan(*team, fields, fields ? (size_t)count : 1, plan));
    free(fields);
}

void hem_f_reverse_plan(hem_team *const *team, hem_f_field *given, int count, int op,
                        bool update_ghosts, hem_plan **plan, int *stat)
{
    hem_field *const fields = lay_out_all(given, count);
    HEM_F_JOIN(fields, hem_reverse_plan(*team, fields, fields ? (size_t)count : 1, (hem_op)op,
                                        update_ghosts, plan));
    free(fields);
}

static bool is_alike(const shape *old, const CFI_cdesc_t *data)
{
    const shape new = shape_of(data);
    bool alike = new.type == old->type &&new.rank == old->rank;
    for (int i = 0; alike && i < new.rank; i++)
        alike = new.extent[i] == old->extent[i] && new.stride[i] == old->stride[i];
    return alike || hem_f_refuse("the array differs from the field's in type, shape or strides: "
                                 "make another plan for it");
}

static bool has_field(int number, int count)
{
    return (number >= 1 && number <= count) ||
           hem_f_refuse("field is %d, but the plan has %d: count them from 1", number, count);
}

void hem_f_plan_bind(hem_plan *plan, const hem_f_field *fields, int count, int number,
                     const CFI_cdesc_t *data, size_t whole_bytes, int *stat)
{
    const char *const problem = problem_of(data, whole_bytes);
    HEM_F_CALL(has_field(number, count) && (!problem || hem_f_refuse("%s", problem)) &&
                   is_alike(&fields[number - 1].is.shape, data),
               hem_plan_bind(plan, (size_t)number - 1,
                             (char *)data->base_addr + fields[number - 1].is.skipped));
}
