/* Timed and verified calls of one collective at one size. */
#ifndef COLLBENCH_MEASURE_H
#define COLLBENCH_MEASURE_H

#include <hem.h>

typedef struct {
    const char *name;
    hem_collective_kind kind;
    hem_type type; /* these two only where the collective reduces */
    hem_op op;
    int root;
    bool in_place, plan, on_gpu;
    size_t bytes;      /* of one rank's block; a whole number of values */
    size_t iterations; /* 0: as many as take about a tenth of a second */
} collbench_task;

typedef struct {
    size_t iterations;
    double avg, min, max; /* over ranks, of each rank's mean seconds for a call */
    hem_algorithm algorithm;
} collbench_result;

bool collbench_reduces(hem_collective_kind kind);
bool collbench_has_root(hem_collective_kind kind);
/* The bytes of one of the task's values. */
size_t collbench_unit(const collbench_task *task);
/* Collective. Exits if a result is wrong. */
collbench_result collbench_measure(hem_team *world, const collbench_task *task);

#endif
