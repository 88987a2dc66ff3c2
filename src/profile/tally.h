/* The profile's table: a rank's sums, which merge into the job's. */
#ifndef HEM_PROFILE_TALLY_H
#define HEM_PROFILE_TALLY_H

#include "base/error.h"
#include "base/table.h"
#include "base/vec.h"

enum { HEM_LONGEST_NAME = 255, HEM_MOST_ROWS = 4096 };

typedef enum { HEM_ROW_CALL, HEM_ROW_PLAN, HEM_ROW_REGION, HEM_ROW_TOTAL } hem_row_kind;

/* Times are in ticks until hem_tally_close, and then in seconds. */
typedef struct {
    uint64_t calls, bytes, ranks;
    double time, waiting;   /* of all ranks together */
    double least, greatest; /* of one rank */
} hem_sums;

typedef struct {
    hem_keyed keyed; /* by a digest of its kind and name */
    hem_row_kind kind;
    hem_sums sums;
    int late_rank; /* these two are found for the log */
    double lateness;
    char name[];
} hem_row;

typedef struct {
    hem_table by_name, by_rank;
    HEM_VEC(hem_row *) rows;
    HEM_VEC(struct hem_delay *) delays;
    hem_row *others[HEM_ROW_TOTAL + 1]; /* by kind: whatever found no room */
    hem_row *total;                     /* of calls and plans, once it is closed */
} hem_tally;

/* False if memory ran out. It must be released all the same. */
bool hem_tally_init(hem_tally *tally);
void hem_tally_release(hem_tally *tally);
/* Finds or adds it. Beyond the limit, or without memory, it gives one of `others`. */
hem_row *hem_tally_row(hem_tally *tally, hem_row_kind kind, const char *name);
/* This rank has waited so long for that one. */
void hem_tally_blame(hem_tally *tally, hem_row *row, int rank, double ticks);

/* Makes this rank's sums those of a job of one rank. */
void hem_tally_close(hem_tally *tally, int rank, double seconds_per_tick);
void hem_tally_pack(const hem_tally *tally, hem_bytes *packed);
void hem_tally_merge(hem_tally *tally, const hem_bytes *packed);
void hem_tally_log(hem_tally *tally, const hem_options *options, double seconds);

#endif
