/* One collective with its buffers, and what a serial program says that they must hold after it. */
#ifndef TESTS_COLL_TRIAL_H
#define TESTS_COLL_TRIAL_H

#include "support/job.h"

/* Sets of kinds; BOTH includes the V form. */
#define KIND(name) (1U << HEM_##name)
#define BOTH(name) (KIND(name) | KIND(name##V))

typedef enum { NO_RANKS, ALL_RANKS, SOME_RANKS } which_ranks;
typedef enum { PACKED, GAPPED, PERMUTED } block_layout;
typedef enum { BY_NAME, BY_STRUCT, BY_START, BY_PLAN } calling;

/* Values made of 32-bit words. */
typedef struct {
    hem_op op;
    size_t bytes;
    bool commutes;
} operation;

extern const operation word_sum;
/* `own` gives bytes and commutes, and must outlive the operator. */
void operation_create(hem_team *team, operation *own);

/* The same on every rank. */
typedef struct {
    const operation *operation; /* NULL: bytes, which are only moved */
    size_t count;               /* of a block; in a V form, of the longest that there may be */
    hem_collective_kind kind;
    int root, seed; /* the seed gives a V form's lists, and who is among SOME_RANKS */
    which_ranks in_place, on_device;
    block_layout layout;
} recipe;

typedef struct {
    char *data, *expected; /* both with margins */
    size_t bytes;
    void *on_heap;
} image;

typedef struct {
    recipe recipe;
    hem_team *team;
    hem_collective call;
    image send, recv; /* in place there is only recv */
    size_t *lists;
} trial;

bool kind_reduces(hem_collective_kind kind);
/* Of about that many bytes a block, on the host. `own` may be NULL. */
recipe recipe_draw(uint64_t *state, const hem_team *team, hem_collective_kind kind, size_t bytes,
                   const operation *own);

/* Trials of one recipe differ only in their addresses and contents. */
trial trial_new(hem_team *team, recipe made_from, int contents);
hem_status trial_call_by_name(const trial *ready);
/* Once, by its struct. */
void trial_perform(hem_team *team, const hem_collective *call, calling manner);
/* Checks every byte of both buffers, and frees them. */
void trial_end(trial *done);
void trial_discard(trial *unused);
/* All of it. A plan runs twice, the second time bound to other buffers. */
hem_algorithm trial_run(hem_team *team, recipe made_from, calling manner);

#endif
