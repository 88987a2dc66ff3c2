/* What every public call on a team does before and after its work. */
#ifndef HEM_API_ENTER_H
#define HEM_API_ENTER_H

#include "base/handle.h"
#include "base/on_error.h"
#include "team/team.h"

typedef enum {
    HEM_WAITS,   /* or tests: either may run handlers, so a handler may not call it */
    HEM_JOINS,   /* waits, and is collective */
    HEM_POSTS,   /* returns at once */
    HEM_LOCAL,   /* the same, and sends nothing, so that the profile passes over it */
    HEM_RELEASES /* works in a broken world too */
} hem_call_kind;

static inline bool hem_may_wait(hem_call_kind kind)
{
    return kind == HEM_WAITS || kind == HEM_JOINS;
}

/* Refuses NULL, a team that has ended, and a forked child. */
hem_status hem_check_caller(const hem_team *team);
/* Sets team->joined, or refuses a second thread. A collective that releases does this itself. */
hem_status hem_join(hem_team *team);
hem_status hem_enter_slowly(hem_team *team, const char *call, hem_call_kind kind);
hem_status hem_leave_slowly(hem_team *team, const char *call, hem_call_kind kind,
                            hem_status status);
HEM_COLD hem_status hem_refuse_handler(void);

static inline hem_status hem_refuse_null(void)
{
    return HEM_FAIL(HEM_ERR_ARGUMENT, "its handle is NULL or has ended: give one that hem has made "
                                      "and not freed");
}

/* Ends a public call that has no world. */
static inline hem_status hem_report(const char *call, hem_status status)
{
    return hem_conclude(NULL, call, status);
}

/* The usual case, in which there is nothing more to do. */
static inline bool hem_enter_at_once(hem_team *team, const char *call)
{
    hem_net *const net = team ? team->net : NULL;
    if (__builtin_expect(!net || !hem_gate_pass(&net->gate) || net->in_handler, 0))
        return false;
    net->call = call;
    return true;
}

/* Whatever it returns, hem_leave must follow. */
static inline hem_status hem_enter(hem_team *team, const char *call, hem_call_kind kind)
{
    if (!team)
        return hem_refuse_null();
    return hem_enter_at_once(team, call) ? HEM_OK : hem_enter_slowly(team, call, kind);
}

static inline hem_status hem_leave(hem_team *team, const char *call, hem_call_kind kind,
                                   hem_status status)
{
    if (__builtin_expect(status != HEM_OK, 0))
        return hem_leave_slowly(team, call, kind, status);
    hem_net *const net = team->net;
    if (__builtin_expect(hem_gate_look(&net->gate) != HEM_GATE_OPEN, 0))
        return hem_leave_slowly(team, call, kind, HEM_OK);
    hem_gate_leave(&net->gate, !hem_may_wait(kind) && net->in_handler);
    return HEM_OK;
}

/* Between the two: false in a forked child and in a handler, where nothing is freed. */
static inline bool hem_may_end(const hem_team *team)
{
    return hem_gate_look(&team->net->gate) != HEM_GATE_FORKED && !team->net->in_handler;
}

/* The whole body of a public call. `work` is evaluated only if the call may go ahead, and before it
   `note`, if there is a `profile`. */
#define HEM_RETURN_NOTING(team, kind, note, work)                                                  \
    do {                                                                                           \
        hem_team *const entered_ = (team);                                                         \
        if (!entered_)                                                                             \
            return hem_report(__func__, hem_refuse_null());                                        \
        if (!hem_enter_at_once(entered_, __func__)) {                                              \
            const hem_status admitted_ = hem_enter_slowly(entered_, __func__, kind);               \
            if (admitted_ != HEM_OK)                                                               \
                return hem_leave_slowly(entered_, __func__, kind, admitted_);                      \
            hem_profile *const profile = entered_->net->profile;                                   \
            if (profile)                                                                           \
                (note);                                                                            \
        }                                                                                          \
        return hem_leave(entered_, __func__, kind, work);                                          \
    } while (0)

#define HEM_RETURN(team, kind, work) HEM_RETURN_NOTING(team, kind, (void)0, work)
#define HEM_RETURN_MOVING(team, kind, bytes, work)                                                 \
    HEM_RETURN_NOTING(team, kind, hem_profile_add_bytes(profile, bytes), work)

static inline size_t hem_bytes_with(int peer, size_t bytes)
{
    return peer == HEM_NO_RANK ? 0 : bytes;
}

/* HEM_RETURN for a call that frees, and does nothing if the handle has ended. Another thread may
   end it while this one waits for the lock. */
#define HEM_RETURN_FREEING(handle, work)                                                           \
    do {                                                                                           \
        hem_team *const world_ = hem_handle_world(handle);                                         \
        if (!world_)                                                                               \
            return HEM_OK;                                                                         \
        HEM_RETURN(world_, HEM_RELEASES, hem_handle_world(handle) ? (work) : HEM_OK);              \
    } while (0)

#endif
