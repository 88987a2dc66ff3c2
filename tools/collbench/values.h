/* What each rank puts in, and what must come out. Nothing here calls hem. */
#ifndef COLLBENCH_VALUES_H
#define COLLBENCH_VALUES_H

#include <hem.h>

#define VALUES_MAX_BYTES 16

typedef struct {
    hem_type type;
    hem_op op; /* 0: the values are only moved */
    int ranks;
    uint64_t seed;
} value_set;

/* Of one value, or of one pair with its location. */
size_t values_bytes(const value_set *set);
/* Writes the reduction of the index-th inputs of ranks first to last; of one rank, its input. */
void values_write(const value_set *set, int first, int last, size_t index, uint8_t *out);
bool values_equal(const value_set *set, const uint8_t *a, const uint8_t *b);

#endif
