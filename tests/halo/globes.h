/* Oracles for grids with seams. They know index tables and geometry, and nothing of the rule. */
#ifndef TESTS_GLOBES_H
#define TESTS_GLOBES_H

#include <hem.h>

enum { Z, Y, X }; /* Z has levels or tiles */

/* OWNED and COPY have a value, an UNTOUCHED cell keeps its own, and a vector's component on a
   cube's corner is UNDEFINED. */
typedef enum { OWNED, COPY, UNTOUCHED, UNDEFINED } cell_role;

/* For the cell of a field with these indices, which may be a ghost's. `shape` is a fold's pivot, or
   how a second tile lies east of the first: 1 and 2 reverse east and north, and 4 swaps its axes.
 */
typedef cell_role oracle(const int64_t *cells, int shape, const hem_field *field, const int64_t *at,
                         double *value);

oracle on_fold, on_cube, on_two_tiles, on_sphere, between_mirrors;

/* A whole number from 1 to 1000. */
double noise(int64_t a, int64_t b, int64_t c, int64_t d);

#endif
