/* One rank's cells and the arithmetic on them. Nothing here communicates. */
#ifndef STENCIL_BLOCK_H
#define STENCIL_BLOCK_H

#include "problem.h"

#include <hem.h>

typedef struct {
    const stencil_problem *problem;
    hem_box own; /* like every box here, in the whole grid's indices */
    int ghost[AXES];
    int64_t stride[AXES];
    double *field, *next; /* with ghosts, which stay zero at the walls */
    double *changes;      /* room for one row */
    double *wave[AXES];   /* problem_wave of the block's cells */
} stencil_block;

/* How a block compares with what it should hold. Each is the largest over its cells. */
typedef struct {
    double error;     /* against the solution */
    double deviation; /* against the exact iterate */
} block_errors;

stencil_block block_make(const stencil_problem *problem, hem_box own);
void block_free(stencil_block *block);
/* The place of a cell in field and in next. */
int64_t block_index(const stencil_block *block, int64_t z, int64_t y, int64_t x);
/* Computes next from field within a box, and returns the largest change of a cell. */
double block_sweep(const stencil_block *block, const hem_box *box);
/* The squares of the differences between field and next: summed plainly, or added exactly. */
double block_sum_squares(const stencil_block *block);
void block_add_squares(const stencil_block *block, hem_accumulator *squares);
block_errors block_compare(const stencil_block *block, double amplitude);
/* A sum of one hash for each cell's place and bits, so that blocks add up in any order. */
uint64_t block_checksum(const stencil_block *block);

#endif
