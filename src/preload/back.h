/* The library that runs an MPI program's collectives on hem. It is built once for each ABI, and
   stands on hem.h alone.

   All ranks must make the same choice between hem and MPI. So it rests only on what MPI has them
   share: the communicator, the operator, a reduction's datatype, and sizes without lists. The one
   exception is a call that is wrong, which goes to MPI for its error. */
#ifndef HEM_PRELOAD_BACK_H
#define HEM_PRELOAD_BACK_H

#include "calls.h"

#include <hem.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

/* The MPI's own function. Its PMPI name would lead back here. */
extern any_function *mpi_functions[CALLS];
#define OWN(name) ((__typeof__(&PMPI_##name))mpi_functions[CALL_##name])

/* ---- report.c -------------------------------------------------------------------------------- */

/* Whether hem takes a call, or else why not. */
typedef enum {
    TAKEN,
    NOT_RUNNING,
    ONE_RANK,
    INTERCOMMUNICATOR,
    BEYOND_WORLD,
    NO_TEAM,
    THREADS_CLASH,
    OPERATOR,
    WRONG,
    SLOWER,
    SKIPPED,
    VERDICTS
} verdict;

extern bool reports;
extern atomic_ullong tallies[COLLECTIVES][VERDICTS];
/* The collective that this thread is in, for hem's texts. */
extern _Thread_local call_number current_call __attribute__((tls_model("initial-exec")));

/* CALLS if no collective has that name, in any case and with or without its prefix. */
call_number collective_named(const char *word, size_t length);
void report_begin(void);
/* Collective over the world. */
void report_end(void);
/* The `log` option: it puts MPI's names in place of hem's. */
void report_text(const char *text, void *arg);

/* ---- world.c --------------------------------------------------------------------------------- */

extern hem_team *world; /* NULL unless hem is running */
extern verdict why_no_world;
extern unsigned skipped; /* a bit for each call_number, the same on all ranks */
/* Both return their errors. */
extern MPI_Comm own_self, own_world;

int on_Init(int *argc, char ***argv);
int on_Init_thread(int *argc, char ***argv, int required, int *provided);
int on_Finalize(void);

/* ---- types.c --------------------------------------------------------------------------------- */

typedef struct {
    MPI_Datatype handle;
    size_t bytes; /* of its data */
    MPI_Aint extent;
    bool dense;          /* its items follow each other just as they would be packed */
    unsigned ops;        /* a bit for each hem_op that MPI defines on it */
    hem_type reduced_as; /* 0 if MPI must apply the operator */
} datatype;

void types_begin(void);
void types_end(void);
/* NULL for any other handle, even a wrong one. */
const datatype *predefined_type(MPI_Datatype handle);
/* NULL if it is not a valid, committed one. The result may lie in `room`. */
const datatype *datatype_of(MPI_Datatype handle, datatype *room);
/* 0 if it is not predefined. */
hem_op predefined_op(MPI_Op op);
/* Between `count` items at `place` and their bytes alone. */
bool pack(const datatype *type, const void *place, size_t count, char *packed);
bool unpack(const datatype *type, void *place, size_t count, const char *packed);

/* ---- teams.c --------------------------------------------------------------------------------- */

typedef struct {
    char *at;
    size_t bytes;
} scratch;

/* NULL if memory ran out. It loses what it held. */
char *scratch_for(scratch *room, size_t bytes);

/* What a communicator keeps. MPI lets one collective at a time use it. */
typedef struct {
    verdict verdict;
    bool has_clashed;
    hem_team *team;
    struct pooled_team *pooled;
    int rank, size;
    size_t *lists; /* four, of `size` each */
    scratch packed[2], operands;
    /* For a reduction that MPI applies. */
    hem_op made_op;
    size_t made_for_bytes;
    bool made_commuting;
    MPI_Op op;
    const datatype *type;
    MPI_Aint first_byte, operand_bytes;
    size_t operand_items;
} communicator;

void teams_begin(void);
void teams_end(void);
/* The first time, it is collective. It gives a team only with TAKEN, and then none if hem has
   failed. */
verdict communicator_of(MPI_Comm comm, communicator **result);

/* ---- operators.c ----------------------------------------------------------------------------- */

/* Sets the call's op and type, and the bytes of a value. Only a type that is `as_is` may have gaps.
 */
verdict choose_operator(communicator *own, MPI_Op op, const datatype *type, hem_collective *call,
                        bool *as_is);
/* For an operator that was left 0, just before the call. */
hem_status lend_operator(communicator *own, hem_op *op);

/* ---- run.c ----------------------------------------------------------------------------------- */

/* One buffer of a call, as MPI describes it. */
typedef struct {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    const void *counts, *displacements; /* of ints, unless the call is `large` */
    const MPI_Datatype *types;          /* then displacements are in bytes */
} side;

typedef struct {
    call_number number;
    hem_collective_kind kind;
    bool large;
    side send, recv;
    MPI_Op op;
    int root;
    MPI_Comm comm;
} collective;

/* False if it is left to MPI. */
bool run_on_hem(const collective *call, int *error);

/* ---- narrow.c -------------------------------------------------------------------------------- */

int run_narrowed(const collective *call);

#endif
