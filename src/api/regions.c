/* What the user names in the profile and the trace. */
#include "api/enter.h"
#include "plan/plan.h"

#include <string.h>

static hem_status need_name(const char *name)
{
    HEM_TRY(hem_need(name, "name"));
    if (!*name || strnlen(name, HEM_LONGEST_NAME + 1) > HEM_LONGEST_NAME)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the name is %s: give one of 1 to %d bytes",
                        *name ? "too long" : "empty", HEM_LONGEST_NAME);
    return HEM_OK;
}

static hem_status set_name(hem_plan *plan, const char *name)
{
    hem_profile *const profile = plan->program.team->net->profile;
    HEM_TRY(need_name(name));
    if (profile)
        plan->row = hem_tally_row(&profile->tally, HEM_ROW_PLAN, name);
    return HEM_OK;
}

hem_status hem_plan_set_name(hem_plan *plan, const char *name)
{
    HEM_RETURN(plan ? plan->program.team : NULL, HEM_LOCAL, set_name(plan, name));
}

static hem_status begin(hem_profile *profile, const char *name)
{
    HEM_TRY(need_name(name));
    if (profile && !profile->ended)
        hem_profile_begin_region(profile, name);
    return HEM_OK;
}

hem_status hem_region_begin(hem_team *team, const char *name)
{
    HEM_RETURN(team, HEM_LOCAL, begin(team->net->profile, name));
}

static hem_status end(hem_profile *profile)
{
    if (profile && !profile->ended)
        hem_profile_end_region(profile);
    return HEM_OK;
}

hem_status hem_region_end(hem_team *team)
{
    HEM_RETURN(team, HEM_LOCAL, end(team->net->profile));
}
