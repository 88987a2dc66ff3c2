/* One description for every copy, pack, unpack and reduction: equal runs of bytes, laid out along
   up to HEM_MOVE_DIMS axes, go from one place to another. With no axes it is a span. */
#ifndef HEM_MEM_MOVE_H
#define HEM_MEM_MOVE_H

#include "mem/copy.h"
#include "mem/reduce.h"

/* A grid's axes, and one that pairs two faces. */
#define HEM_MOVE_DIMS (HEM_MAX_DIMS + 1)

typedef struct {
    int buffer;                      /* its number in the plan */
    ptrdiff_t offset;                /* of the first run, in bytes */
    ptrdiff_t stride[HEM_MOVE_DIMS]; /* in bytes; the first axis is the fastest */
    const int64_t *index; /* or NULL. With it there is one axis, and run i is at index[i] */
} hem_place;

typedef struct {
    size_t bytes; /* in all */
    size_t run;
    int dims;
    unsigned align; /* the size of a value, where a transfer may mix types; else 0 */
    /* With a reducer, the target becomes (with op source), or (source op with) if source_first.
       `with` is laid out as the target is, and may be the target itself. */
    const hem_reducer *reducer;
    bool source_first;
    bool tiled; /* the host goes by mem/tiles.c, to the same result */
    struct {
        int buffer;
        ptrdiff_t offset;
    } with;
    size_t count[HEM_MOVE_DIMS];
    hem_place to, from;
} hem_move;

/* A stretch of a move, with its buffers found. Each pointer plus its offset is the first run. The
   two are kept apart because that sum may lie outside the buffer, where a chunk is the stretch. */
typedef struct {
    const hem_move *move;
    size_t skip, bytes;
    char *to;
    const char *from, *with;
    ptrdiff_t to_offset, from_offset;
} hem_job;

/* Drops axes of one and merges those that follow on in both places, and sets `bytes` and `tiled`.
 * The order of the bytes, by which a stretch is counted, stays the same. */
void hem_move_simplify(hem_move *move);

void hem_job_walk(const hem_job *job);

/* A tile is a line's worth of runs from each of so many rows of the source. Its lines take a small
   part of any first-level cache, and a row of its target is several lines long. */
enum { HEM_TILE_ROWS = 64 };

/* The first two axes, from these offsets in the job's buffers, with the second cut to `columns`. */
void hem_job_walk_tiles(const hem_job *job, ptrdiff_t to, ptrdiff_t from, size_t columns);

static inline void hem_reduce_pair(const hem_reducer *reducer, bool source_first, char *to,
                                   const char *from, const char *with, size_t bytes)
{
    reducer->apply(to, source_first ? from : with, source_first ? with : from, bytes, reducer);
}

static inline void hem_move_run(const hem_move *move, char *to, const char *from, const char *with,
                                size_t bytes)
{
    if (move->reducer)
        hem_reduce_pair(move->reducer, move->source_first, to, from, with, bytes);
    else
        hem_copy(to, from, bytes);
}

/* On host memory. */
static inline void hem_job_run(const hem_job *job)
{
    const ptrdiff_t skip = (ptrdiff_t)job->skip;
    if (job->move->dims > 0)
        hem_job_walk(job);
    else if (job->bytes > 0)
        hem_move_run(job->move, job->to + (job->to_offset + skip),
                     job->from + (job->from_offset + skip), job->with + (job->to_offset + skip),
                     job->bytes);
}

#endif
