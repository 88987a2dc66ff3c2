/* Timed round trips of one size between rank 0 and one other rank. */
#ifndef PINGPONG_MEASURE_H
#define PINGPONG_MEASURE_H

#include <hem.h>

typedef enum { MODE_TAG, MODE_AM, MODE_PLAN } pingpong_mode;

typedef struct {
    pingpong_mode mode;
    bool on_gpu;
    int peer;
    size_t bytes;
    size_t trips; /* 0: as many as take about a tenth of a second */
} pingpong_task;

typedef struct {
    size_t trips;
    double min, median, p99; /* seconds for half a round trip */
    hem_path path;
} pingpong_result;

/* Collective; the result is rank 0's. Exits if any data arrive wrong. */
pingpong_result pingpong_measure(hem_team *world, const pingpong_task *task);

#endif
