#include "mem/move.h"

#include "base/cpu.h"
#include "base/macros.h"

#include <stdlib.h>

static bool is_listed(const hem_move *move)
{
    return move->to.index || move->from.index;
}

static bool follows_on(const hem_move *move, int inner, int outer)
{
    const ptrdiff_t count = (ptrdiff_t)move->count[inner];
    return move->to.stride[outer] == count * move->to.stride[inner] &&
           move->from.stride[outer] == count * move->from.stride[inner];
}

static bool transposes(const hem_move *move)
{
    return move->dims >= 2 && move->run < HEM_LINE &&
           labs(move->to.stride[0]) < labs(move->to.stride[1]) &&
           labs(move->from.stride[1]) < labs(move->from.stride[0]);
}

void hem_move_simplify(hem_move *move)
{
    int kept = 0;
    move->bytes = move->run;
    if (is_listed(move)) {
        move->bytes *= move->count[0];
        return;
    }
    for (int axis = 0; axis < move->dims; axis++) {
        const size_t count = move->count[axis];
        const ptrdiff_t run = (ptrdiff_t)move->run;
        move->bytes *= count;
        if (count == 1)
            continue;
        if (kept == 0 && move->to.stride[axis] == run && move->from.stride[axis] == run) {
            move->run *= count;
        } else if (kept > 0 && follows_on(move, kept - 1, axis)) {
            move->count[kept - 1] *= count;
        } else {
            move->count[kept] = count;
            move->to.stride[kept] = move->to.stride[axis];
            move->from.stride[kept++] = move->from.stride[axis];
        }
    }
    move->dims = kept;
    move->tiled = transposes(move);
}

/* Two axes of whole runs. */
typedef struct {
    char *to;
    const char *from;
    size_t count[2];
    ptrdiff_t to_stride[2], from_stride[2];
} plane;

/* Inlined with constant arguments, a short run becomes one load and one store. */
__attribute__((always_inline)) static inline void copy_runs(plane at, size_t run, size_t inner)
{
    for (ptrdiff_t j = 0; j < (ptrdiff_t)at.count[1]; j++) {
        char *const to = at.to + j * at.to_stride[1];
        const char *const from = at.from + j * at.from_stride[1];
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < (ptrdiff_t)inner; i++)
            memcpy(to + i * at.to_stride[0], from + i * at.from_stride[0], run);
    }
}

__attribute__((always_inline)) static inline void copy_short_runs(plane at, size_t run)
{
    if (at.count[0] == 2)
        copy_runs(at, run, 2);
    else
        copy_runs(at, run, at.count[0]);
}

/* A row that crosses a fold runs backwards. With constant strides it goes by vectors. */
__attribute__((always_inline)) static inline void copy_reversed(plane at, size_t run)
{
    for (ptrdiff_t j = 0; j < (ptrdiff_t)at.count[1]; j++) {
        char *const to = at.to + j * at.to_stride[1];
        const char *const from = at.from + j * at.from_stride[1];
#pragma omp simd
        for (size_t i = 0; i < at.count[0]; i++)
            memcpy(to + i * run, from - i * run, run);
    }
}

static void copy_plane(const plane *at, size_t run)
{
    if (at->from_stride[0] == -8 && at->to_stride[0] == 8 && run == 8) {
        copy_reversed(*at, 8);
        return;
    }
    switch (run) {
    case 4:
        copy_short_runs(*at, 4);
        break;
    case 8:
        copy_short_runs(*at, 8);
        break;
    case 16:
        copy_short_runs(*at, 16);
        break;
    case 24:
        copy_short_runs(*at, 24);
        break;
    case 32:
        copy_short_runs(*at, 32);
        break;
    default:
        copy_runs(*at, run, at->count[0]);
    }
}

static ptrdiff_t row_offset(const hem_place *place, int axis, size_t row)
{
    return (place->index ? place->index[row] : (ptrdiff_t)row) * place->stride[axis];
}

__attribute__((always_inline)) static inline void copy_listed(const hem_job *job, size_t first,
                                                              size_t count, size_t run)
{
    const hem_place to = job->move->to, from = job->move->from;
    const hem_job at = *job;
    for (size_t row = first; row < first + count; row++)
        memcpy(at.to + (at.to_offset + row_offset(&to, 0, row)),
               at.from + (at.from_offset + row_offset(&from, 0, row)), run);
}

static void walk_list(const hem_job *job, size_t first, size_t count)
{
    const hem_move *const move = job->move;
    if (!move->reducer && move->run == sizeof(double)) {
        copy_listed(job, first, count, sizeof(double));
        return;
    }
    for (size_t row = first; row < first + count; row++) {
        const ptrdiff_t to = job->to_offset + row_offset(&move->to, 0, row);
        hem_move_run(move, job->to + to,
                     job->from + (job->from_offset + row_offset(&move->from, 0, row)),
                     job->with + to, move->run);
    }
}

/* Everything in the first `dims` axes, the last of them cut to `count`. */
static void walk_whole(const hem_job *job, int dims, ptrdiff_t to, ptrdiff_t from, size_t count)
{
    const hem_move *const move = job->move;
    if (dims == 2 && move->tiled) {
        hem_job_walk_tiles(job, to, from, count);
        return;
    }
    if (dims <= 2 && !move->reducer) {
        const plane at = {.to = job->to + to,
                          .from = job->from + from,
                          .count = {dims == 1 ? count : move->count[0], dims == 1 ? 1 : count},
                          .to_stride = {move->to.stride[0], move->to.stride[1]},
                          .from_stride = {move->from.stride[0], move->from.stride[1]}};
        copy_plane(&at, move->run);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (dims == 1)
            hem_move_run(move, job->to + to, job->from + from, job->with + to, move->run);
        else
            walk_whole(job, dims - 1, to, from, move->count[dims - 2]);
        to += move->to.stride[dims - 1];
        from += move->from.stride[dims - 1];
    }
}

/* A stretch of the first `dims` axes, which hold `size` bytes: a broken row, whole rows, and a
   broken row again. */
static void walk_part(const hem_job *job, int dims, size_t size, ptrdiff_t to, ptrdiff_t from,
                      size_t skip, size_t bytes)
{
    const hem_move *const move = job->move;
    if (dims == 0) {
        to += (ptrdiff_t)skip;
        hem_move_run(move, job->to + to, job->from + (from + (ptrdiff_t)skip), job->with + to,
                     bytes);
        return;
    }
    const size_t row_bytes = size / move->count[dims - 1];
    while (bytes > 0) {
        const size_t row = skip / row_bytes, within = skip % row_bytes;
        const size_t rows = within == 0 ? bytes / row_bytes : 0;
        const size_t done = rows > 0 ? rows * row_bytes : HEM_LESSER(bytes, row_bytes - within);
        const ptrdiff_t row_to = to + row_offset(&move->to, dims - 1, row);
        const ptrdiff_t row_from = from + row_offset(&move->from, dims - 1, row);
        if (rows > 0 && is_listed(move))
            walk_list(job, row, rows);
        else if (rows > 0)
            walk_whole(job, dims, row_to, row_from, rows);
        else
            walk_part(job, dims - 1, row_bytes, row_to, row_from, within, done);
        skip += done;
        bytes -= done;
    }
}

void hem_job_walk(const hem_job *job)
{
    const hem_move *const move = job->move;
    if (job->bytes == move->bytes && !is_listed(move))
        walk_whole(job, move->dims, job->to_offset, job->from_offset, move->count[move->dims - 1]);
    else
        walk_part(job, move->dims, move->bytes, job->to_offset, job->from_offset, job->skip,
                  job->bytes);
}
