/* Transposes of a square, and the two that an FFT makes of a cube's pencils, in arrays from malloc.
   The rival goes as in the Parallel Research Kernels: it transposes each peer's block into a buffer
   tile by tile, and its own straight into place, and copies rows after MPI_Alltoall. Its time is
   the better of two sizes of tile. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The source is a[i][j], split along i, and the target b[j][i], split along j. A cube has a third
   axis, of layers, which is the slowest of both arrays or lies between the other two. */
typedef enum { SQUARE, LAYERS_OUTSIDE, LAYERS_BETWEEN } shape;

typedef struct {
    const char *name;
    hem_type type;
    size_t bytes;
} element;

typedef struct {
    operands arrays; /* first, for bench_touch */
    size_t ranks, side, layers, bytes;
    size_t width;      /* of a rank's share of the side */
    size_t row, layer; /* strides of both arrays, in elements */
    char *packed_out, *packed_in;
    hem_plan *plan;
} transpose;

/* Inlined with constant sizes, as it would be written by hand for one type. */
__attribute__((always_inline)) static inline void turn_tiles(char *restrict to, size_t to_row,
                                                             const char *restrict from,
                                                             size_t from_row, size_t width,
                                                             size_t tile, size_t bytes)
{
    for (size_t top = 0; top < width; top += tile)
        for (size_t left = 0; left < width; left += tile) {
            const size_t bottom = top + tile < width ? top + tile : width;
            const size_t right = left + tile < width ? left + tile : width;
            for (size_t j = left; j < right; j++)
                for (size_t i = top; i < bottom; i++)
                    memcpy(to + (j * to_row + i) * bytes, from + (i * from_row + j) * bytes, bytes);
        }
}

static void turn(const transpose *work, char *to, size_t to_row, const char *from, size_t tile)
{
    if (work->bytes == 4)
        turn_tiles(to, to_row, from, work->row, work->width, tile, 4);
    else if (work->bytes == 8)
        turn_tiles(to, to_row, from, work->row, work->width, tile, 8);
    else
        turn_tiles(to, to_row, from, work->row, work->width, tile, 16);
}

/* Where a peer's block begins in a layer of either array, and in either buffer. */
static size_t in_array(const transpose *work, size_t peer, size_t layer)
{
    return (layer * work->layer + peer * work->width) * work->bytes;
}

static size_t in_buffer(const transpose *work, size_t peer, size_t layer)
{
    return (peer * work->layers + layer) * work->width * work->width * work->bytes;
}

static void by_tiles(const transpose *work, size_t tile)
{
    const size_t rank = (size_t)work->arrays.rank, row_bytes = work->width * work->bytes;
    const char *const source = (const char *)work->arrays.send;
    char *const target = (char *)work->arrays.recv;
    for (size_t peer = 0; peer < work->ranks; peer++)
        for (size_t layer = 0; layer < work->layers; layer++) {
            const size_t at = in_array(work, peer, layer);
            if (peer == rank)
                turn(work, target + at, work->row, source + at, tile);
            else
                turn(work, work->packed_out + in_buffer(work, peer, layer), work->width,
                     source + at, tile);
        }
    const int block = (int)in_buffer(work, 1, 0);
    MPI_Alltoall(work->packed_out, block, MPI_BYTE, work->packed_in, block, MPI_BYTE,
                 MPI_COMM_WORLD);
    for (size_t peer = 0; peer < work->ranks; peer++)
        for (size_t layer = 0; peer != rank && layer < work->layers; layer++)
            for (size_t j = 0; j < work->width; j++)
                memcpy(target + in_array(work, peer, layer) + j * work->row * work->bytes,
                       work->packed_in + in_buffer(work, peer, layer) + j * row_bytes, row_bytes);
}

static void by_small_tiles(void *state)
{
    by_tiles(state, 8);
}

static void by_large_tiles(void *state)
{
    by_tiles(state, 32);
}

static void by_hem(void *state)
{
    bench_check(hem_plan_run(((transpose *)state)->plan));
}

/* No two words are alike, whatever the type. */
static void reset(void *state)
{
    const operands *const arrays = state;
    const size_t words = arrays->send_count * sizeof(double) / sizeof(uint32_t);
    memset(arrays->recv, 0, words * sizeof(uint32_t));
    for (size_t i = 0; i < words; i++) {
        const uint32_t word = (uint32_t)(words * (size_t)arrays->rank + i);
        memcpy((char *)arrays->send + i * sizeof word, &word, sizeof word);
    }
}

/* The axes are i, j and the layers. */
static void prepare_hem(transpose *work, hem_type type)
{
    hem_grid *grids[2];
    hem_field fields[2];
    for (int split = 0; split < 2; split++) {
        hem_grid_options options = {
            .struct_size = sizeof options,
            .ndims = work->layers > 1 ? 3 : 2,
            .cells = {(int64_t)work->side, (int64_t)work->side, (int64_t)work->layers},
            .ranks = {1, 1, 1}};
        options.ranks[split] = (int)work->ranks;
        bench_check(hem_grid_create(work->arrays.world, &options, &grids[split]));
        fields[split] = (hem_field){.struct_size = sizeof(hem_field),
                                    .grid = grids[split],
                                    .data = split == 0 ? work->arrays.send : work->arrays.recv,
                                    .type = type,
                                    .stride = {1, 1, (int64_t)work->layer}};
        fields[split].stride[split] = (int64_t)work->row;
    }
    bench_check(hem_redistribute_plan(work->arrays.world, &fields[0], &fields[1], 1, HEM_REPLACE,
                                      &work->plan));
    bench_check(hem_grid_free(grids[0]));
    bench_check(hem_grid_free(grids[1]));
}

static void run_case(hem_team *world, shape form, size_t side, const element *value)
{
    static const char *const forms[] = {"^2", "^3, last two axes", "^3, first and last axes"};
    transpose work = {.arrays = {.world = world, .rank = hem_rank(world)},
                      .ranks = (size_t)hem_size(world),
                      .bytes = value->bytes};
    work.width = (bench_skewed(side) + work.ranks - 1) / work.ranks;
    work.side = work.width * work.ranks;
    work.layers = form == SQUARE ? 1 : work.side;
    work.row = work.side * (form == LAYERS_BETWEEN ? work.layers : 1);
    work.layer = work.side * (form == LAYERS_OUTSIDE ? work.width : 1);
    contest race = {.state = &work,
                    .touch = bench_touch,
                    .reset = reset,
                    .hem = by_hem,
                    .mpi = {by_small_tiles, by_large_tiles},
                    .result_bytes = in_buffer(&work, work.ranks, 0)};
    snprintf(race.name, sizeof race.name, "transpose %zu%s%s", work.side, forms[form], value->name);
    if (!bench_wanted(race.name))
        return;
    work.arrays.send_count = work.arrays.recv_count = race.result_bytes / sizeof(double);
    work.arrays.send = bench_allocate(race.result_bytes);
    race.result = work.arrays.recv = bench_allocate(race.result_bytes);
    work.packed_out = bench_allocate(race.result_bytes);
    work.packed_in = bench_allocate(race.result_bytes);
    prepare_hem(&work, value->type);
    bench_run(&race);
    bench_check(hem_plan_free(work.plan));
    free(work.arrays.send);
    free(work.arrays.recv);
    free(work.packed_out);
    free(work.packed_in);
}

void bench_transposes(hem_team *world)
{
    static const element real = {"", HEM_F64, 8}, single = {", float", HEM_F32, 4},
                         pair = {", complex", HEM_COMPLEX_F64, 16};
    static const struct {
        size_t side;
        const element *value;
    } squares[] = {{16, &real},     {50, &real},   {128, &real},  {300, &real},
                   {512, &real},    {1000, &real}, {2048, &real}, {100, &single},
                   {1024, &single}, {64, &pair},   {700, &pair}},
      cubes[] = {{20, &real}, {100, &real}, {64, &single}, {32, &pair}, {64, &pair}};
    for (size_t i = 0; i < sizeof squares / sizeof *squares; i++)
        run_case(world, SQUARE, squares[i].side, squares[i].value);
    for (size_t i = 0; i < sizeof cubes / sizeof *cubes; i++) {
        run_case(world, LAYERS_OUTSIDE, cubes[i].side, cubes[i].value);
        run_case(world, LAYERS_BETWEEN, cubes[i].side, cubes[i].value);
    }
}
