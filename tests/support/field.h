/* Fields in which every cell's value follows from its global index, so that each rank knows what
   its ghosts must hold without asking another. */
#ifndef TESTS_FIELD_H
#define TESTS_FIELD_H

#include <hem.h>

typedef struct {
    hem_grid_options options;
    hem_field field;
    hem_box block;
    size_t bytes; /* of the array */
} test_field;

/* Collective. Makes the grid, which the team frees, and an array that lasts for the test. */
test_field field_new(hem_team *team, hem_grid_options options, hem_field field);
/* A 2D periodic field of doubles with one layer of ghosts, corners included. */
test_field field_square(hem_team *team, int64_t side);

/* Gives the owned cells this seed's values, and each ghost a value that no other rank has. */
void field_fill(const test_field *field, int seed);
/* Each looks at every value of the array. */
void field_assert_exchanged(const test_field *field, int seed);
void field_assert_untouched(const test_field *field, int seed);

#endif
