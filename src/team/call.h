/* The collective calls by number, so that a message can say which one it belongs to. */
#ifndef HEM_TEAM_CALL_H
#define HEM_TEAM_CALL_H

#include <stdbool.h>

typedef enum {
    HEM_CALL_PLAN_RUN,
    HEM_CALL_BARRIER,
    HEM_CALL_BCAST,
    HEM_CALL_ALLREDUCE,
    HEM_CALL_INIT,
    HEM_CALL_FINALIZE,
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
    return call == HEM_CALL_BCAST;
}

#endif
