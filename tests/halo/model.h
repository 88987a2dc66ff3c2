/* Random grids and fields. Every rank draws the same ones, and holds all ranks' parts of them. */
#ifndef TESTS_HALO_MODEL_H
#define TESTS_HALO_MODEL_H

#include <hem.h>

typedef struct {
    int rank;
    hem_box box;
    /* On an unstructured grid: the owned cells, then the needed. The box spans their positions. */
    size_t owned_count, needed_count;
    int64_t *keys, *positions;
    bool gives_positions;
} model_block;

/* An unstructured grid has one axis, whose cells are keys; each key stands for an id. */
typedef struct {
    enum { CARTESIAN, BRICKS, CYCLIC, GATHERED, UNSTRUCTURED } kind;
    hem_grid_options options;
    bool large;
    model_block *blocks;
    size_t block_count;
    hem_grid *grid;
} model_grid;

/* One block's array, with its padding and its guards. Places are counted in values. */
typedef struct {
    int64_t extent[HEM_MAX_DIMS], stride[HEM_MAX_DIMS];
    size_t origin, length; /* an empty block has no length */
    int32_t *values;
} model_array;

typedef struct {
    const model_grid *grid;
    hem_field *shapes;   /* what each rank tells hem, but for its arrays and their memory */
    model_array *arrays; /* for each of the grid's blocks */
} model_field;

/* Frees all that the model holds, and starts drawing afresh. */
void model_reset(uint64_t seed);
/* Zeroed; it lasts until the next reset. */
void *model_new(size_t count, size_t size);
/* From 0 to bound - 1. */
int64_t model_draw(int64_t bound);

/* Collective. The second makes another decomposition of the same cells. */
model_grid *model_grid_new(bool large);
model_grid *model_grid_like(const model_grid *other);

/* Type 0 means any. The second has the other's type, components and staggered points. */
model_field model_field_new(const model_grid *grid, hem_type type);
model_field model_field_like(const model_grid *grid, const model_field *other);
/* Draws every value of every array, small enough that their sums are exact in any type. */
void model_field_fill(const model_field *field);

#endif
