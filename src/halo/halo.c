#include "halo/halo.h"

#include "base/settings.h"
#include "halo/match.h"
#include "plan/plan.h"
#include "team/setup.h"

typedef struct {
    hem_team *team;
    hem_plan *plan;
    HEM_VEC(hem_layout) layouts;
    hem_facts facts;
    hem_matches matches;
} making;

static hem_status add_field(making *make, const hem_field *fields, size_t index)
{
    hem_field field;
    hem_layout layout;
    HEM_TRY(hem_read_struct("hem_field", fields, index, &field, sizeof field));
    if (!field.grid || field.grid->team != make->team)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its grid is %s: give one made on the plan's team",
                        field.grid ? "another team's" : "NULL");
    HEM_TRY(hem_layout_init(&layout, &field));
    layout.first_buffer = hem_plan_add_field(make->plan, &field.data, 1);
    HEM_PUSH(make->layouts, layout);
    const int i = (int)index;
    HEM_PUSH(make->facts,
             (hem_fact){"the grid of field %d, in order of creation,", i, field.grid->serial});
    HEM_PUSH(make->facts, (hem_fact){"the type of field %d", i, field.type});
    HEM_PUSH(make->facts, (hem_fact){"components of field %d", i, layout.field.components});
    return hem_match_ghosts(&make->matches, &layout, i, make->team->rank);
}

static hem_status add_fields(making *make, const hem_field *fields, size_t count)
{
    if (!(make->plan = hem_plan_create(make->team)))
        return HEM_NO_MEMORY("a plan");
    HEM_PUSH(make->facts, (hem_fact){"the number of fields", 0, (int64_t)count});
    for (size_t i = 0; i < count; i++) {
        const hem_status status = add_field(make, fields, i);
        if (status != HEM_OK)
            return HEM_FAIL(status, "field %zu: %s", i, hem_last_error());
    }
    return make->layouts.failed ? HEM_NO_MEMORY("the fields") : HEM_OK;
}

hem_status hem_halo_make(hem_team *team, hem_status mine, const hem_field *fields, size_t count,
                         hem_plan **plan)
{
    const hem_call call = HEM_CALL_HALO_PLAN;
    making make = {.team = team};
    if (mine == HEM_OK)
        mine = add_fields(&make, fields, count);
    hem_status status = hem_team_compare(team, call, mine, &make.facts);
    if (status == HEM_OK)
        status = HEM_ROUTE(team, call, make.matches);
    if (status == HEM_OK)
        hem_match_schedule(&make.matches, make.layouts.at, team->rank,
                           &make.plan->program.schedule);
    free(make.matches.at);
    free(make.layouts.at);
    return hem_plan_complete(team, call, status, make.plan, plan);
}
