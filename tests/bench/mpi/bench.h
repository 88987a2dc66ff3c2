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
    const void *result;
    size_t result_bytes;
} contest;

/* Checks that all forms give the same bytes, times them, and prints a row. */
void bench_run(const contest *work);
/* Prints the geometric mean and the worst of the rows since the last summary. */
void bench_summarize(const char *group);
bool bench_wanted(const char *name);

void bench_check(hem_status status);
void *bench_allocate(size_t bytes);

void bench_halos(hem_team *world);
void bench_collectives(hem_team *world);

#endif
