/* Two cores of a virtual machine may be near or far apart from one second to the next, so the forms
   take turns in batches of a few milliseconds. A batch counts as its slowest rank, less the
   touching alone, and a case as the turn with the median ratio. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 21, FORMS = 2 + MOST_MPI_FORMS };
static const double BATCH_SECONDS = 0.002;
/* What is left of a time once the touching has been subtracted is not known more finely. */
static const double RESOLUTION = 2e-9;

static bool is_first_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

static void read_all(operands *work, const char *values, size_t count)
{
    uint64_t seen = 0, bits;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, values + i * sizeof bits, sizeof bits);
        seen ^= bits;
    }
    work->seen ^= seen;
}

void bench_consume(operands *work, const void *block)
{
    read_all(work, block, work->count);
    if (work->stamp == 0 && block != work->recv)
        memcpy(work->recv, block, work->count * sizeof(double));
}

void bench_touch(void *state)
{
    operands *const work = state;
    read_all(work, (const char *)work->recv, work->recv_count);
    const double stamp = ++work->stamp;
    for (size_t i = 0; i < work->send_count; i++)
        work->send[i] = stamp;
}

/* Whole numbers, so that sums do not depend on their order. */
void bench_reset(void *state)
{
    operands *const work = state;
    work->stamp = 0;
    memset(work->recv, 0, work->recv_count * sizeof(double));
    for (size_t i = 0; i < work->send_count; i++)
        work->send[i] = (double)i + 1e8 * (work->rank + 1);
}

static void verify(const contest *work)
{
    void *const hems = bench_allocate(work->result_bytes + 1);
    work->reset(work->state);
    work->hem(work->state);
    memcpy(hems, work->result, work->result_bytes);
    for (int form = 0; form < MOST_MPI_FORMS && work->mpi[form]; form++) {
        memset(work->result, 0, work->result_bytes);
        work->reset(work->state);
        work->mpi[form](work->state);
        if (memcmp(hems, work->result, work->result_bytes) != 0) {
            fprintf(stderr, "%s: hem and MPI give different results\n", work->name);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    free(hems);
}

/* Seconds for one operation. The first is not timed: it finds the caches as another form left them.
 */
static double time_batch(const contest *work, action *form, int repeats)
{
    double began = 0;
    for (int i = -1; i < repeats; i++) {
        if (i == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
            began = MPI_Wtime();
        }
        work->touch(work->state);
        if (form)
            form(work->state);
    }
    double seconds = (MPI_Wtime() - began) / repeats;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

typedef struct {
    double hem, rival;
} turn;

static int compare_turns(const void *left, const void *right)
{
    const turn *const a = left, *const b = right;
    return (a->rival / a->hem > b->rival / b->hem) - (a->rival / a->hem < b->rival / b->hem);
}

/* The form that follows the touching finds the kernel's code cold, so they change places. */
static turn take_turn(const contest *work, action *const *forms, const int *repeats, int count,
                      bool reversed)
{
    double seconds[FORMS] = {0};
    for (int i = 0; i < count; i++) {
        const int form = reversed && i > 0 ? count - i : i;
        seconds[form] = time_batch(work, forms[form], repeats[form]);
    }
    return (turn){fmax(seconds[1] - seconds[0], RESOLUTION),
                  fmax(fmin(seconds[2], seconds[count - 1]) - seconds[0], RESOLUTION)};
}

void bench_run(const contest *work)
{
    verify(work);
    action *const forms[FORMS] = {NULL, work->hem, work->mpi[0], work->mpi[1]};
    const int count = work->mpi[1] ? FORMS : FORMS - 1;
    int repeats[FORMS];
    for (int form = 0; form < count; form++) {
        const bool brief = time_batch(work, forms[form], 2) < BATCH_SECONDS / 4;
        repeats[form] = 2 + (brief ? (int)(BATCH_SECONDS / time_batch(work, forms[form], 20)) : 0);
    }
    turn turns[TURNS];
    for (int i = 0; i < TURNS; i++)
        turns[i] = take_turn(work, forms, repeats, count, i % 2);
    qsort(turns, TURNS, sizeof *turns, compare_turns);
    if (is_first_rank())
        printf("%s\t%.4e\t%.4e\n", work->name, turns[TURNS / 2].hem, turns[TURNS / 2].rival);
    fflush(stdout);
}
