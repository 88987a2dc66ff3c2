/* The user's plan: a program with lanes of its own, which once started advances in every wait. */
#ifndef HEM_PLAN_PLAN_H
#define HEM_PLAN_PLAN_H

#include "plan/program.h"

/* What the user calls a field: some of the program's buffers. */
typedef struct {
    size_t first, count;
} hem_binding;

typedef struct {
    size_t first, second;
} hem_extents;

/* owned.busy says that it has been started. */
struct hem_plan {
    hem_owned owned;
    hem_hook hook;
    hem_tester tester;
    hem_program program;
    hem_lane_set lanes;
    HEM_VEC(char *) buffers;
    HEM_VEC(hem_binding) fields;
    hem_extents apart; /* so much of the first two buffers must not overlap */
    hem_memory memory; /* as its fields state it */
    bool bound;        /* every buffer that the schedule uses is known to be there, and apart */
    bool tested;       /* a test ended its last run, so a wait is no mistake */
    /* For the profile. */
    hem_row *row; /* NULL until it is named or run */
    hem_call maker;
    uint64_t number;
    size_t bytes; /* that a run sends */
};

/* NULL if memory ran out. The maker then adds fields and fills the schedule. */
hem_plan *hem_plan_create(hem_team *team);
/* Returns the number of the first of the field's buffers. arrays may be NULL. */
int hem_plan_add_field(hem_plan *plan, void *const *arrays, size_t count, hem_memory memory);
/* Once it has all its fields. */
hem_status hem_plan_choose_engine(hem_plan *plan);
/* Collective; `mine` is how the making went here, and plan is NULL only with a failure. Seals the
   schedule and opens the lanes, or fails on all ranks and frees the plan. */
hem_status hem_plan_complete(hem_team *team, hem_call call, hem_status mine, hem_plan *plan,
                             hem_plan **result);
void hem_plan_destroy(hem_plan *plan);
/* Makes a plan of plain messages. Collective, also where `mine` is a failure. */
hem_status hem_messages_make(hem_team *team, hem_status mine, const hem_transfer *transfers,
                             size_t count, hem_plan **plan);

/* With `one`, arrays has one entry, and a field of several blocks is refused. */
hem_status hem_plan_set_arrays(hem_plan *plan, size_t field, void *const *arrays, bool one);
hem_status hem_plan_begin(hem_plan *plan);
hem_status hem_plan_poll(hem_plan *plan, bool *done);
hem_status hem_plan_finish(hem_plan *plan);
hem_status hem_plan_execute(hem_plan *plan);

#endif
