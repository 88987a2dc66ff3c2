/* The tiled form of a move whose target is densest along its first axis, and whose source along the
   second: a transpose. Run by run it would use a few bytes of each line, and return for the rest.
 */
#include "mem/move.h"

#include "base/cpu.h"
#include "base/macros.h"

#include <stdlib.h>

/* Every 64-bit processor has vectors of this length. */
enum { VECTOR_BYTES = 16, READ_AHEAD = 2 * HEM_LINE, CRITICAL_STRIDE = 2048 };
typedef uint32_t quarters __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t halves __attribute__((vector_size(VECTOR_BYTES)));

/* Rows and columns are the source's. A step leads to the next run in a row of either place. */
typedef struct {
    char *to;
    const char *from;
    ptrdiff_t rows, columns;
    ptrdiff_t to_step, to_row, from_step, from_row;
} tile;

/* The runs of the low or the high half of a and b, in turns. */
__attribute__((always_inline)) static inline quarters interleave(quarters a, quarters b, int half,
                                                                 int run)
{
    if (run == sizeof(uint64_t))
        return (quarters)(halves){((halves)a)[half], ((halves)b)[half]};
    return (quarters){a[2 * half], b[2 * half], a[2 * half + 1], b[2 * half + 1]};
}

/* As many rows as a vector has runs. Each perfect shuffle exchanges a bit of row and column. */
__attribute__((always_inline)) static inline void
transpose_square(char *to, ptrdiff_t to_row, const char *from, ptrdiff_t from_row, int run)
{
    const int side = VECTOR_BYTES / run;
    quarters rows[4], shuffled[4];
#pragma GCC unroll 4
    for (int i = 0; i < side; i++)
        memcpy(&rows[i], from + i * from_row, VECTOR_BYTES);
#pragma GCC unroll 2
    for (int bit = 1; bit < side; bit *= 2) {
#pragma GCC unroll 4
        for (int i = 0; i < side; i++)
            shuffled[i] = interleave(rows[i / 2], rows[(i + side) / 2], i % 2, run);
#pragma GCC unroll 4
        for (int i = 0; i < side; i++)
            rows[i] = shuffled[i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; i++)
        memcpy(to + i * to_row, &rows[i], VECTOR_BYTES);
}

/* The rows are too many streams for the processor to foresee. A prefetch cannot fault, so its
   address, which may lie beyond the array, is made as a number. */
static inline void read_ahead(const char *from)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)from + READ_AHEAD));
}

/* From a row and a column on. */
__attribute__((always_inline)) static inline void transpose_runs(tile at, ptrdiff_t row,
                                                                 ptrdiff_t column, size_t run)
{
    for (; row < at.rows; row++) {
        const char *const from = at.from + row * at.from_row;
        read_ahead(from);
        for (ptrdiff_t j = column; j < at.columns; j++)
            memcpy(at.to + (j * at.to_row + row * at.to_step), from + j * at.from_step, run);
    }
}

__attribute__((always_inline)) static inline void transpose_squares(tile at, ptrdiff_t columns,
                                                                    int run)
{
    const int side = VECTOR_BYTES / run;
    for (ptrdiff_t row = 0; row + side <= at.rows; row += side) {
        const char *const from = at.from + row * at.from_row;
#pragma GCC unroll 4
        for (int i = 0; i < side; i++)
            read_ahead(from + i * at.from_row);
#pragma GCC unroll 4
        for (ptrdiff_t j = 0; j + side <= columns; j += side)
            transpose_square(at.to + (j * at.to_row + row * run), at.to_row, from + j * run,
                             at.from_row, run);
    }
}

__attribute__((always_inline)) static inline void transpose_by_vectors(tile at, int run)
{
    const int side = VECTOR_BYTES / run;
    if (at.to_step != run || at.from_step != run) {
        transpose_runs(at, 0, 0, (size_t)run);
        return;
    }
    if (at.columns == HEM_LINE / run)
        transpose_squares(at, HEM_LINE / run, run);
    else
        transpose_squares(at, at.columns, run);
    transpose_runs(at, at.rows & -side, 0, (size_t)run);
    at.rows &= -side;
    if (at.columns % side != 0)
        transpose_runs(at, 0, at.columns & -side, (size_t)run);
}

static void transpose(const tile *at, size_t run)
{
    switch (run) {
    case 1:
        transpose_runs(*at, 0, 0, 1);
        break;
    case 2:
        transpose_runs(*at, 0, 0, 2);
        break;
    case 4:
        transpose_by_vectors(*at, 4);
        break;
    case 8:
        transpose_by_vectors(*at, 8);
        break;
    case 16:
        transpose_by_vectors(*at, 16);
        break;
    default:
        transpose_runs(*at, 0, 0, run);
    }
}

/* Through a buffer, a reducer gets whole rows, and a copy fills one row after another. */
static void transpose_staged(const hem_move *move, const tile *at, const char *with)
{
    _Alignas(HEM_LINE) char stage[HEM_TILE_ROWS * 2 * HEM_LINE];
    const ptrdiff_t run = (ptrdiff_t)move->run, together = at->to_step == run ? at->rows : 1;
    tile staged = *at;
    staged.to = stage;
    staged.to_step = run;
    staged.to_row = HEM_TILE_ROWS * run;
    transpose(&staged, move->run);
    for (ptrdiff_t j = 0; j < at->columns; j++)
        for (ptrdiff_t i = 0; i < at->rows; i += together) {
            const ptrdiff_t to = j * at->to_row + i * at->to_step;
            hem_move_run(move, at->to + to, stage + j * staged.to_row + i * run, with + to,
                         (size_t)(together * run));
        }
}

/* Rows that lie nearly a multiple of CRITICAL_STRIDE apart fall into one or two sets of a cache,
   and written side by side they would evict each other. */
static bool collide(ptrdiff_t row)
{
    return labs(row) > HEM_LINE && (labs(row) + HEM_LINE / 2) % CRITICAL_STRIDE < HEM_LINE;
}

void hem_job_walk_tiles(const hem_job *job, ptrdiff_t to, ptrdiff_t from, size_t columns)
{
    const hem_move *const move = job->move;
    const ptrdiff_t run = (ptrdiff_t)move->run, rows = (ptrdiff_t)move->count[0];
    const ptrdiff_t in_line = (HEM_LINE + run - 1) / run;
    tile at = {.to_step = move->to.stride[0],
               .to_row = move->to.stride[1],
               .from_step = move->from.stride[1],
               .from_row = move->from.stride[0]};
    const bool staged = move->reducer || (at.to_step == run && collide(at.to_row));
    for (ptrdiff_t i = 0; i < rows; i += HEM_TILE_ROWS)
        for (ptrdiff_t j = 0; j < (ptrdiff_t)columns; j += in_line) {
            const ptrdiff_t corner = to + i * at.to_step + j * at.to_row;
            at.to = job->to + corner;
            at.from = job->from + (from + i * at.from_row + j * at.from_step);
            at.rows = HEM_LESSER(rows - i, (ptrdiff_t)HEM_TILE_ROWS);
            at.columns = HEM_LESSER((ptrdiff_t)columns - j, in_line);
            if (staged)
                transpose_staged(move, &at, job->with + corner);
            else
                transpose(&at, move->run);
        }
}
