#include "msg/drain.h"

#include "msg/am.h"
#include "msg/tag.h"
#include "team/setup.h"

static hem_status count_unreceived(hem_team *team, int64_t *total)
{
    hem_bytes all = {0};
    const hem_status status = hem_team_collect(team, HEM_CALL_TEAM_FREE, &team->unreceived,
                                               sizeof team->unreceived, &all);
    const int64_t *const counts = (void *)all.at;
    *total = 0;
    for (size_t i = 0; i < all.count / sizeof *counts; i++)
        *total += counts[i];
    free(all.at);
    return status;
}

/* Nobody sends any more, so once as many have been taken as were sent, none is on its way. */
hem_status hem_mailbox_drain(hem_team *team)
{
    for (int64_t total = 1; total != 0;) {
        hem_am_drop(team);
        HEM_TRY(hem_net_check(team->net));
        HEM_TRY(hem_net_test(team->net));
        HEM_TRY(hem_tag_drop(team));
        HEM_TRY(count_unreceived(team, &total));
    }
    return hem_tag_await_leftovers(team);
}
