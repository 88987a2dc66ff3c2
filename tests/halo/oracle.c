#include "oracle.h"

#include "support/job.h"
#include "support/value.h"

/* A place in some rank's array that stands for a point of the grid. */
typedef struct {
    int32_t *values;
    size_t point;
    int rank;
    bool is_ghost;
    unsigned below; /* a bit, the highest for axis 0, where its block lies below the point */
} cell;

typedef struct {
    cell *at;
    size_t count;
    const cell **owners; /* by point */
} cell_list;

static bool has_depth(const hem_field *shape)
{
    for (int axis = 0; axis < HEM_MAX_DIMS; axis++)
        if (shape->depth[axis][0] || shape->depth[axis][1])
            return true;
    return false;
}

/* False for a ghost that is not exchanged, or that lies beyond the grid. */
static bool identify(const hem_grid_options *grid, const hem_box *box, const hem_field *shape,
                     const int64_t *index, cell *found)
{
    const int(*const depth)[2] = has_depth(shape) ? shape->depth : shape->ghost;
    int axes_outside = 0;
    for (int axis = 0; axis < grid->ndims; axis++) {
        const int64_t local = index[axis] - shape->ghost[axis][0], cells = grid->cells[axis];
        const int64_t points = box->count[axis] + shape->staggered[axis];
        int64_t global = box->start[axis] + local;
        if (grid->periodic[axis])
            global = (global % cells + cells) % cells;
        if (local < -depth[axis][0] || local >= points + depth[axis][1] || global < 0 ||
            global > cells)
            return false;
        axes_outside += local < 0 || local >= points;
        found->point = found->point * (size_t)(cells + 1) + (size_t)global;
        found->below = 2 * found->below + (local == box->count[axis]);
    }
    found->is_ghost = axes_outside > 0;
    return axes_outside <= 1 || shape->corners;
}

static void list_box(const model_field *field, const model_block *block, const model_array *array,
                     cell_list *cells)
{
    const hem_grid_options *const grid = &field->grid->options;
    int64_t index[HEM_MAX_DIMS] = {0};
    for (int carry = 0; carry < grid->ndims;) {
        cell found = {.values = array->values + array->origin, .rank = block->rank};
        for (int axis = 0; axis < grid->ndims; axis++)
            found.values += index[axis] * array->stride[axis];
        if (identify(grid, &block->box, &field->shapes[block->rank], index, &found))
            cells->at[cells->count++] = found;
        for (carry = 0; carry < grid->ndims && ++index[carry] == array->extent[carry]; carry++)
            index[carry] = 0;
    }
}

/* Cells that share a place are one cell. */
static void list_ids(const model_block *block, const model_array *array, cell_list *cells)
{
    bool *const taken = model_new((size_t)array->extent[0], sizeof *taken);
    for (size_t i = 0; i < block->owned_count + block->needed_count; i++) {
        const int64_t position = block->positions[i];
        if (!taken[position])
            cells->at[cells->count++] =
                (cell){array->values + array->origin + position * array->stride[0],
                       (size_t)block->keys[i], block->rank, i >= block->owned_count, 0};
        taken[position] = true;
    }
}

static cell_list list_cells(const model_field *field)
{
    const model_grid *const grid = field->grid;
    size_t points = 1, room = 0;
    for (int axis = 0; axis < grid->options.ndims; axis++)
        points *= (size_t)grid->options.cells[axis] + 1;
    for (size_t i = 0; i < grid->block_count; i++)
        room += field->arrays[i].length / (size_t)field->shapes->components;
    cell_list cells = {model_new(room, sizeof(cell)), 0, model_new(points, sizeof(cell *))};
    for (size_t i = 0; i < grid->block_count; i++)
        if (grid->kind == UNSTRUCTURED)
            list_ids(&grid->blocks[i], &field->arrays[i], &cells);
        else if (field->arrays[i].length > 0)
            list_box(field, &grid->blocks[i], &field->arrays[i], &cells);
    for (const cell *one = cells.at; one < cells.at + cells.count; one++) {
        const cell **const owner = &cells.owners[one->point];
        if (!one->is_ghost && (!*owner || one->below < (*owner)->below))
            *owner = one;
    }
    return cells;
}

static void combine(const cell *to, const cell *from, int components, hem_op op)
{
    for (int i = 0; i < components; i++) {
        const int32_t old = to->values[i], given = from->values[i];
        if (op == HEM_SUM)
            to->values[i] = old + given;
        else if (op == HEM_REPLACE || (op == HEM_MIN ? given < old : given > old))
            to->values[i] = given;
    }
}

static size_t spread(const cell_list *from, const cell_list *to, const hem_field *shape, hem_op op)
{
    size_t *const bytes = model_new((size_t)world_size * (size_t)world_size, sizeof *bytes);
    size_t most = 0;
    for (const cell *one = to->at; one < to->at + to->count; one++) {
        const cell *const owner = from->owners[one->point];
        if (!owner || (one->is_ghost && from != to))
            continue;
        combine(one, owner, shape->components, op);
        size_t *const sent = &bytes[owner->rank * world_size + one->rank];
        *sent += (size_t)shape->components * type_bytes(shape->type);
        most = owner->rank != one->rank && *sent > most ? *sent : most;
    }
    return most;
}

size_t oracle_halo(const model_field *field)
{
    const cell_list cells = list_cells(field);
    return spread(&cells, &cells, field->shapes, HEM_REPLACE);
}

size_t oracle_redistribute(const model_field *from, const model_field *to, hem_op op)
{
    const cell_list sources = list_cells(from), targets = list_cells(to);
    return spread(&sources, &targets, from->shapes, op);
}

void oracle_reverse(const model_field *field, hem_op op)
{
    const cell_list cells = list_cells(field);
    for (const cell *one = cells.at; one < cells.at + cells.count; one++) {
        const cell *const owner = cells.owners[one->point];
        if (owner && owner != one)
            combine(owner, one, field->shapes->components, op);
    }
}
