/* What every public call on a team does before and after its work. */
#ifndef HEM_API_ENTER_H
#define HEM_API_ENTER_H

#include "base/settings.h"
#include "net/fault.h"
#include "team/team.h"

typedef enum {
    HEM_WAITS,   /* or tests: either may run handlers, so a handler may not call it */
    HEM_POSTS,   /* returns at once */
    HEM_RELEASES /* works in a broken world too */
} hem_manner;

HEM_COLD hem_status hem_refuse(const hem_team *team);
/* Collapses the world if a fault is noted, and puts the call's name before the text. */
HEM_COLD hem_status hem_report(const hem_team *team, const char *call, hem_status status);

static inline hem_status hem_enter(const hem_team *team, const char *call, hem_manner manner)
{
    if (!team)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its handle is NULL: give one that hem has made");
    hem_net *const net = team->net;
    if (manner == HEM_RELEASES)
        return HEM_OK;
    if (net->fault.status != HEM_OK || (manner == HEM_WAITS && net->in_handler))
        return hem_refuse(team);
    if (!net->in_handler)
        net->call = call;
    return HEM_OK;
}

static inline hem_status hem_leave(const hem_team *team, const char *call, hem_manner manner,
                                   hem_status status)
{
    if (status == HEM_OK && (manner == HEM_RELEASES || team->net->fault.status == HEM_OK))
        return HEM_OK;
    return hem_report(team, call, status);
}

/* The whole body of a public call. `work` is evaluated only if the call may go ahead. */
#define HEM_RETURN(team, manner, work)                                                             \
    do {                                                                                           \
        const hem_team *const entered_ = (team);                                                   \
        const hem_status admitted_ = hem_enter(entered_, __func__, manner);                        \
        return hem_leave(entered_, __func__, manner, admitted_ == HEM_OK ? (work) : admitted_);    \
    } while (0)

#endif
