/* The collective calls by number, so that a message can say which one it belongs to. */
#ifndef HEM_TEAM_CALL_H
#define HEM_TEAM_CALL_H

#include "base/public.h"

typedef enum {
    HEM_CALL_PLAN_RUN,
    /* Between these two, each hem_collective_kind stands for itself. */
    HEM_CALL_INIT = HEM_ALLTOALLV + 1,
    HEM_CALL_FINALIZE,
    HEM_CALL_TEAM_SPLIT,
    HEM_CALL_TEAM_FREE,
    HEM_CALL_COLLECTIVE_PLAN,
    HEM_CALL_CHECK,
    HEM_CALL_ALLOC,
    HEM_CALL_FREE,
    HEM_CALL_GRID_CREATE,
    HEM_CALL_ID_GRID_CREATE,
    HEM_CALL_HALO_PLAN,
    HEM_CALL_REVERSE_PLAN,
    HEM_CALL_REDISTRIBUTE_PLAN,
    HEM_CALL_MESSAGE_PLAN,
    HEM_CALLS
} hem_call;

const char *hem_call_name(hem_call call);

static inline bool hem_call_has_root(hem_call call)
{
    const hem_collective_kind kind = (hem_collective_kind)call;
    return kind == HEM_BCAST || kind == HEM_REDUCE || kind == HEM_GATHER || kind == HEM_SCATTER ||
           kind == HEM_GATHERV || kind == HEM_SCATTERV;
}

#endif
