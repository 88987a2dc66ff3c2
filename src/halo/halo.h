/* The collective calls that make plans. Each takes part even if `mine`, the outcome of the checks
   before it, is a failure, so that all ranks fail together. */
#ifndef HEM_HALO_HALO_H
#define HEM_HALO_HALO_H

#include "team/call.h"
#include "team/team.h"

typedef struct {
    hem_call call;
    const hem_field *owners, *wanters; /* the same fields, unless it is a redistribution */
    size_t count;
    hem_op op;
    bool forward;       /* there is a round from owners to wanters, after any reverse one */
    size_t struct_size; /* of a field that gives none */
} hem_halo_request;

hem_status hem_halo_make(hem_team *team, hem_status mine, const hem_halo_request *request,
                         hem_plan **plan);

#endif
