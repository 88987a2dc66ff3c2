/* hem and the MPI that it is embedded in, timed side by side in the same processes. */
#ifndef BENCH_H
#define BENCH_H

#include <hem.h>
#include <mpi.h>

enum { MOST_MPI_FORMS = 2 };

typedef void action(void *state);

typedef struct {
    char name[64];
    void *state;
    action *touch; /* writes new values into all that is sent, and reads all that was received */
    action *hem;
    action *mpi[MOST_MPI_FORMS]; /* the best counts; the rest of the array is NULL */
    /* Sets the inputs from the rank alone, and blanks the outputs. */
    action *reset;
    void *result;
    size_t result_bytes;
} contest;

/* Checks that all forms give the same bytes, times them, and prints the case's name and the
   seconds of hem and of its rival, with tabs between. */
void bench_run(const contest *work);
bool bench_wanted(const char *name);
/* The length after `bytes` on the way from 8 B to 16 MiB; the first after 0; 0 after the last. */
size_t bench_next_bytes(size_t bytes);
/* A length or an extent, stretched by $SKEW percent, so that other sizes can be tried. */
size_t bench_skewed(size_t size);

void bench_check(hem_status status);
void *bench_allocate(size_t bytes);

/* For arrays of doubles: what a rank writes and reads between operations. */
typedef struct {
    hem_team *world;
    int rank;
    size_t count; /* in a block */
    size_t send_count, recv_count;
    double *send, *recv, stamp;
    uint64_t seen;
    int peer; /* in a ping-pong; HEM_NO_RANK for a rank that takes no part */
    void *more;
} operands;
action bench_touch, bench_reset;
/* Reads a block where it has landed. After a reset it also copies it to recv, to be compared. */
void bench_consume(operands *work, const void *block);

/* The second world has HEM_LANE_TAG. */
void bench_messages(hem_team *world, hem_team *on_ucp);
void bench_stencil(hem_team *world);
void bench_halos(hem_team *world);
void bench_transposes(hem_team *world);
void bench_collectives(hem_team *world);

#endif
