#include "block.h"

#include "tool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

stencil_block block_make(const stencil_problem *problem, hem_box own)
{
    stencil_block block = {.problem = problem, .own = own};
    int64_t cells = 1;
    for (int axis = X; axis >= Z; axis--) {
        block.ghost[axis] = axis >= AXES - problem->dims;
        block.stride[axis] = cells;
        cells *= own.count[axis] + 2L * block.ghost[axis];
    }
    const char *const what = "the field: lower --size, or use more machines";
    block.field = tool_alloc((size_t)cells * sizeof(double), what);
    block.next = tool_alloc((size_t)cells * sizeof(double), what);
    block.changes = tool_alloc((size_t)own.count[X] * sizeof(double), what);
    for (int axis = Z; axis <= X; axis++) {
        block.wave[axis] = tool_alloc((size_t)own.count[axis] * sizeof(double), what);
        for (int64_t i = 0; i < own.count[axis]; i++)
            block.wave[axis][i] = problem_wave(problem, axis, own.start[axis] + i);
    }
    return block;
}

void block_free(stencil_block *block)
{
    free(block->field);
    free(block->next);
    free(block->changes);
    for (int axis = Z; axis <= X; axis++)
        free(block->wave[axis]);
}

int64_t block_index(const stencil_block *block, int64_t z, int64_t y, int64_t x)
{
    const int64_t *start = block->own.start;
    return (z - start[Z] + block->ghost[Z]) * block->stride[Z] +
           (y - start[Y] + block->ghost[Y]) * block->stride[Y] + x - start[X] + block->ghost[X];
}

static int64_t box_end(const hem_box *box, int axis)
{
    return box->start[axis] + box->count[axis];
}

static const double *wave_at(const stencil_block *block, int axis, int64_t cell)
{
    return &block->wave[axis][cell - block->own.start[axis]];
}

/* A cell's value depends on nothing but its neighbours and its place, and a maximum is the same in
   any order. That is why neither the number of ranks nor --overlap changes a bit. dims is a
   constant wherever this is inlined. */
__attribute__((always_inline)) static inline void sweep_rows(const stencil_block *block, int dims,
                                                             const hem_box *box, int64_t z)
{
    const int64_t x = box->start[X], count = box->count[X], rows = box->count[Y];
    const int64_t first = block_index(block, z, box->start[Y], x);
    const int64_t row = block->stride[Y], plane = block->stride[Z];
    const double gain = block->problem->gain * *wave_at(block, Z, z);
    const double *wave = wave_at(block, X, x), *across = wave_at(block, Y, box->start[Y]);
    const double *old = block->field + first;
    double *next = block->next + first, *largest = block->changes;
    for (int64_t y = 0; y < rows; y++, old += row, next += row) {
        const double source = gain * across[y];
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            double sum = (old[i - 1] + old[i + 1]) + (old[i - row] + old[i + row]);
            if (dims == 3)
                sum += old[i - plane] + old[i + plane];
            const double value = sum * (0.5 / dims) + source * wave[i];
            const double change = fabs(value - old[i]), before = largest[i];
            next[i] = value;
            largest[i] = before > change ? before : change;
        }
    }
}

/* The largest change is first kept for each column, which spares every row a reduction. */
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static void
sweep_columns(const stencil_block *block, const hem_box *box)
{
    for (int64_t z = box->start[Z]; z < box_end(box, Z); z++)
        if (block->problem->dims == 2)
            sweep_rows(block, 2, box, z);
        else
            sweep_rows(block, 3, box, z);
}

double block_sweep(const stencil_block *block, const hem_box *box)
{
    const int64_t count = box->count[X];
    double largest = 0;
    if (count == 0 || box->count[Y] == 0)
        return 0;
    memset(block->changes, 0, (size_t)count * sizeof *block->changes);
    sweep_columns(block, box);
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++)
        largest = largest > block->changes[i] ? largest : block->changes[i];
    return largest;
}

static const double *row_changes(const stencil_block *block, int64_t z, int64_t y)
{
    const int64_t first = block_index(block, z, y, block->own.start[X]);
#pragma omp simd
    for (int64_t i = 0; i < block->own.count[X]; i++)
        block->changes[i] = block->field[first + i] - block->next[first + i];
    return block->changes;
}

double block_sum_squares(const stencil_block *block)
{
    const hem_box *own = &block->own;
    double sum = 0;
    for (int64_t z = own->start[Z]; z < box_end(own, Z); z++) {
        for (int64_t y = own->start[Y]; y < box_end(own, Y); y++) {
            const double *changes = row_changes(block, z, y);
#pragma omp simd reduction(+ : sum)
            for (int64_t i = 0; i < own->count[X]; i++)
                sum += changes[i] * changes[i];
        }
    }
    return sum;
}

void block_add_squares(const stencil_block *block, hem_accumulator *squares)
{
    const hem_box *own = &block->own;
    const size_t count = (size_t)own->count[X];
    for (int64_t z = own->start[Z]; z < box_end(own, Z); z++) {
        for (int64_t y = own->start[Y]; y < box_end(own, Y); y++) {
            const double *changes = row_changes(block, z, y);
            tool_check(hem_accumulator_add_products(squares, changes, changes, count));
        }
    }
}

/* NaN, which a maximum would pass over, counts as infinitely far. */
static double distance(double a, double b)
{
    return isnan(a) ? INFINITY : fabs(a - b);
}

block_errors block_compare(const stencil_block *block, double amplitude)
{
    const hem_box *own = &block->own;
    block_errors errors = {0};
    for (int64_t z = own->start[Z]; z < box_end(own, Z); z++) {
        for (int64_t y = own->start[Y]; y < box_end(own, Y); y++) {
            for (int64_t x = own->start[X]; x < box_end(own, X); x++) {
                const double value = block->field[block_index(block, z, y, x)];
                const double solution =
                    *wave_at(block, Z, z) * *wave_at(block, Y, y) * *wave_at(block, X, x);
                errors.error = fmax(errors.error, distance(value, solution));
                errors.deviation = fmax(errors.deviation, distance(value, amplitude * solution));
            }
        }
    }
    return errors;
}

uint64_t block_checksum(const stencil_block *block)
{
    const hem_box *own = &block->own;
    const int64_t *cells = block->problem->cells;
    uint64_t sum = 0;
    for (int64_t z = own->start[Z]; z < box_end(own, Z); z++) {
        for (int64_t y = own->start[Y]; y < box_end(own, Y); y++) {
            for (int64_t x = own->start[X]; x < box_end(own, X); x++) {
                uint64_t bits;
                memcpy(&bits, &block->field[block_index(block, z, y, x)], sizeof bits);
                const uint64_t place = (uint64_t)((z * cells[Y] + y) * cells[X] + x);
                sum += tool_scramble(bits ^ tool_scramble(place));
            }
        }
    }
    return sum;
}
