#include "model.h"

#include "support/job.h"

enum { GUARD_VALUES = 9, MOST_VALUE = 4000 };

static int64_t extent_of(const model_block *block, const hem_field *shape, int axis)
{
    return shape->ghost[axis][0] + block->box.count[axis] + shape->staggered[axis] +
           shape->ghost[axis][1];
}

static bool is_empty(const model_grid *grid, const model_block *block)
{
    for (int axis = 0; axis < grid->options.ndims; axis++)
        if (block->box.count[axis] == 0)
            return true;
    return false;
}

/* The cells of a rank's arrays, ghosts included. */
static int64_t volume_of(const model_grid *grid, int rank, const hem_field *shape)
{
    int64_t sum = 0;
    for (const model_block *block = grid->blocks; block < grid->blocks + grid->block_count;
         block++) {
        int64_t volume = block->rank == rank && !is_empty(grid, block);
        for (int axis = 0; axis < grid->options.ndims; axis++)
            volume *= extent_of(block, shape, axis);
        sum += volume;
    }
    return sum;
}

/* Up to more than two periods wide, then narrowed while the arrays would cost too much time. */
static void draw_ghosts(const model_grid *grid, int rank, hem_field *shape)
{
    const int dims = grid->options.ndims;
    const bool wide = grid->large || model_draw(3) == 0;
    const int64_t budget = volume_of(grid, rank, shape) + (grid->large ? 80000 / world_size : 2000);
    for (int i = 0; i < 2 * dims; i++)
        shape->ghost[i / 2][i % 2] = (int)model_draw(wide ? 2 * grid->options.cells[i / 2] + 3 : 3);
    for (int axis = 0; axis < dims && model_draw(2); axis++)
        shape->ghost[axis][1] = shape->ghost[axis][0];
    while (volume_of(grid, rank, shape) > budget) {
        const int64_t i = model_draw(2 * (int64_t)dims);
        shape->ghost[i / 2][i % 2] /= 2;
    }
    const bool shallow = model_draw(3) == 0;
    for (int i = 0; shallow && i < 2 * dims; i++)
        shape->depth[i / 2][i % 2] = (int)model_draw(shape->ghost[i / 2][i % 2] + 1);
    shape->corners = model_draw(2);
}

/* Axes in any order, padded and flipped at random, with room for the rank's largest block. */
static void draw_strides(const model_grid *grid, int rank, hem_field *shape)
{
    const int dims = grid->options.ndims;
    int64_t stride = shape->components;
    for (int placed = 0; placed < dims; placed++) {
        int axis = (int)model_draw(dims);
        while (shape->stride[axis] != 0)
            axis = (axis + 1) % dims;
        stride += model_draw(3) == 0 ? 1 + model_draw(3) : 0;
        shape->stride[axis] = model_draw(3) == 0 ? -stride : stride;
        int64_t most = 1;
        for (size_t i = 0; i < grid->block_count; i++) {
            const int64_t extent = extent_of(&grid->blocks[i], shape, axis);
            if (grid->blocks[i].rank == rank && !is_empty(grid, &grid->blocks[i]) && extent > most)
                most = extent;
        }
        stride *= most;
    }
}

static model_array lay_out(const model_grid *grid, const model_block *block, const hem_field *shape)
{
    const int dims = grid->options.ndims;
    model_array array = {.origin = GUARD_VALUES};
    if (is_empty(grid, block))
        return array;
    int64_t dense = shape->components;
    array.length = GUARD_VALUES + (size_t)shape->components + GUARD_VALUES;
    for (int i = 0; i < dims; i++) {
        const int axis = shape->column_major ? i : dims - 1 - i;
        array.extent[axis] = extent_of(block, shape, axis);
        array.stride[axis] = shape->stride[axis] ? shape->stride[axis] : dense;
        dense *= array.extent[axis];
        const int64_t reach = array.stride[axis] * (array.extent[axis] - 1);
        array.origin += (size_t)(reach < 0 ? -reach : 0);
        array.length += (size_t)(reach < 0 ? -reach : reach);
    }
    array.values = model_new(array.length, sizeof *array.values);
    return array;
}

static model_field field_with(const model_grid *grid, const hem_field *agreed)
{
    const model_field field = {grid, model_new((size_t)world_size, sizeof(hem_field)),
                               model_new(grid->block_count, sizeof(model_array))};
    for (int rank = 0; rank < world_size; rank++) {
        hem_field *const shape = &field.shapes[rank];
        *shape = (hem_field){.struct_size = sizeof *shape,
                             .grid = grid->grid,
                             .type = agreed->type,
                             .components = agreed->components,
                             .column_major = model_draw(2)};
        memcpy(shape->staggered, agreed->staggered, sizeof shape->staggered);
        if (grid->kind != UNSTRUCTURED)
            draw_ghosts(grid, rank, shape);
        if (model_draw(2))
            draw_strides(grid, rank, shape);
    }
    for (size_t i = 0; i < grid->block_count; i++)
        field.arrays[i] = lay_out(grid, &grid->blocks[i], &field.shapes[grid->blocks[i].rank]);
    return field;
}

model_field model_field_new(const model_grid *grid, hem_type type)
{
    static const hem_type types[] = {HEM_I32, HEM_I64, HEM_F32, HEM_F64};
    hem_field agreed = {.type = type ? type : types[model_draw(COUNT(types))]};
    agreed.components = model_draw(grid->large ? 4 : 2) ? 2 + (int)model_draw(4) : 1;
    const bool staggered = grid->kind != UNSTRUCTURED && model_draw(2);
    for (int axis = 0; staggered && axis < grid->options.ndims; axis++)
        agreed.staggered[axis] = model_draw(2);
    return field_with(grid, &agreed);
}

model_field model_field_like(const model_grid *grid, const model_field *other)
{
    return field_with(grid, other->shapes);
}

void model_field_fill(const model_field *field)
{
    for (size_t block = 0; block < field->grid->block_count; block++)
        for (size_t i = 0; i < field->arrays[block].length; i++)
            field->arrays[block].values[i] = (int32_t)model_draw(2 * MOST_VALUE + 1) - MOST_VALUE;
}
