/* One collective on made-up ranks: described, planned by the library, played, and judged. */
#ifndef TESTS_COLL_TRIAL_H
#define TESTS_COLL_TRIAL_H

#include "coll/shape.h"
#include "replay.h"

typedef enum {
    ONE_NODE,
    EQUAL_BLOCKS,
    UNEVEN_BLOCKS,
    ROUND_ROBIN,
    UNEVEN_ROUNDS,
    RANK_PER_NODE,
    LAYOUTS
} layout;

typedef struct {
    int cache, package;    /* for the counts */
    hem_locality locality; /* for the library */
} machine_core;

typedef struct {
    int size;
    layout layout;
    int width;           /* ranks in a block, or nodes in the round */
    hem_nodes *surveys;  /* by node */
    machine_core *cores; /* by rank; zero at first */
} machine;

/* On values of VALUE_BYTES. SCRAMBLE claims to commute, but gives other bits for every other order
   or grouping. */
typedef enum { MATRIX_PRODUCT, BYTE_SUM, SCRAMBLE, OPERATORS } trial_op;
enum { VALUE_BYTES = 3 };

typedef enum { APART, IN_PLACE, MIXED, PLACINGS } placing;

typedef struct {
    const machine *machine;
    hem_collective_kind kind;
    hem_algorithm forced;
    size_t count; /* in the V forms, the most in a block */
    int root;
    trial_op op;
    placing placing;
    bool permuted;   /* the blocks of a V form, with gaps and differently on each rank */
    bool count_only; /* no data moves */
    bool lazy;       /* a rank's schedule is made a few rounds at a time */
    uint64_t seed;
    const replay_network *network;
} trial;

typedef struct {
    replay_result played; /* its problem is also any other that was found */
    hem_algorithm algorithm;
    size_t scratch_bytes, schedule_bytes; /* the most of any rank */
    uint64_t digest;                      /* of what rank 0 has received */
} outcome;

/* Bytes between one node and the others. */
typedef struct {
    size_t sent, received, most_of_a_rank /* sent */;
} traffic;

/* coll_trial.c */
machine machine_make(int size, layout shape, int width);
void machine_release(machine *ranks);
int machine_node(const machine *ranks, int rank);
hem_algorithm trial_algorithm(const trial *test);
outcome trial_play(const trial *test);
/* From the node's own schedules, which are not played. */
traffic trial_count_node(const trial *test, int node);

/* coll_oracle.c: what the calls mean, without any of the library. */
typedef struct {
    hem_collective call; /* with lists, but without buffers or operator */
    bool in_place;
    size_t send_bytes, recv_bytes; /* in place, the second is that of the one buffer */
    size_t *lists;                 /* to be freed */
} arguments;

uint64_t mix(uint64_t a, uint64_t b);
hem_reducer oracle_reducer(trial_op op);
hem_collective_kind base_kind(hem_collective_kind kind);
size_t trial_unit(const trial *test);
arguments oracle_arguments(const trial *test, int rank);
void oracle_fill(const trial *test, int rank, const arguments *given, char *send, char *recv);
const char *oracle_judge(const trial *test, const replay_rank *ranks);

/* coll_claims.c: NULL, or the claim of the algorithm's header comment that does not hold. */
const char *broken_claim(const trial *test, const outcome *result);

/* coll_caches.c: returns how many of the counts are not those held. */
size_t count_cache_lines(bool print);

/* coll_nodes.c: likewise. The large clusters' counts are printed. */
size_t count_network_traffic(bool large);

/* coll_model.c */
int print_model(void);
int print_rivals(void);

#endif
