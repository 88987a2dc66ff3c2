#include "api/enter.h"

hem_status hem_refuse(const hem_team *team)
{
    if (team->net->fault.status != HEM_OK)
        return team->net->fault.status;
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "a handler may not wait or test: note what is to be done, and "
                    "do it once the handler has returned");
}

hem_status hem_report(const hem_team *team, const char *call, hem_status status)
{
    if (team && team->net->fault.status != HEM_OK)
        status = hem_net_collapse(team->net);
    return HEM_FAIL(status, "%s: %s", call, hem_last_error());
}
