/* Makes halo, reverse and redistribution plans: checks the fields, has ranks compare them, carries
   the geometry's records to where they belong, and hands the schedule on. */
#include "halo/halo.h"

#include "base/room.h"
#include "halo/match.h"
#include "plan/plan.h"
#include "team/setup.h"

enum { MOST_PERIODS = 1 << 16 };

typedef struct {
    hem_team *team;
    const hem_halo_request *request;
    hem_plan *plan;
    hem_coupling *couplings;
    hem_facts facts;
    hem_matches matches, questions;
} making;

static void add_facts(hem_facts *facts, const hem_field *field, int number)
{
    hem_facts_add(facts, "the grid of field %d, in order of creation,", number,
                  field->grid->serial);
    HEM_PUSH(*facts, (hem_fact){"the type of field %d", number, field->type, hem_type_name});
    hem_facts_add(facts, "components of field %d", number, field->components);
    int64_t digits = 0;
    for (int axis = 0; axis < field->grid->space.dims; axis++)
        digits = 10 * digits + field->staggered[axis];
    hem_facts_add(facts, "staggered of field %d, a digit for each axis,", number, digits);
    if (field->grid->seams.count == 0)
        return;
    for (int axis = 0; axis < field->grid->space.dims; axis++)
        hem_facts_add(facts, "a shift of field %d", number, field->shift[axis]);
    hem_facts_add(facts, "kind of field %d", number, field->kind);
    hem_facts_add(facts, "along of field %d", number, field->along);
    hem_facts_add(facts, "group of field %d", number, field->group);
    hem_facts_add(facts, "pseudo of field %d", number, field->pseudo);
}

static hem_status add_arrays(hem_plan *plan, hem_layout *layout)
{
    const hem_field *const field = &layout->field;
    const size_t blocks = field->grid->blocks.count;
    if (field->data && (field->blocks || blocks != 1))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "give either data, for one block, or blocks, with an array "
                        "for each of this rank's %zu",
                        blocks);
    for (size_t block = 0; block < blocks; block++)
        HEM_TRY(hem_layout_check_block(layout, block));
    layout->first_buffer =
        hem_plan_add_field(plan, field->data ? &field->data : field->blocks, blocks, field->memory);
    return HEM_OK;
}

static hem_status read_field(making *make, const hem_field *fields, size_t index,
                             hem_layout *layout)
{
    hem_field field;
    HEM_TRY(hem_field_read(fields, index, make->request->struct_size, &field));
    if (!field.grid || field.grid->team != make->team)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its grid is %s: give one made on the plan's team",
                        field.grid ? "another team's" : "NULL");
    hem_grid_hold(field.grid); /* for as long as the layout names it */
    HEM_TRY(hem_layout_init(layout, &field));
    add_facts(&make->facts, &layout->field, (int)make->plan->fields.count);
    return add_arrays(make->plan, layout);
}

static const void *first_array(const hem_field *field)
{
    return field->blocks ? field->blocks[0] : field->data;
}

static hem_status check_alike(const hem_field *from, const hem_field *to)
{
    const hem_space *const a = &from->grid->space, *const b = &to->grid->space;
    if (a->dims != b->dims || memcmp(a->cells, b->cells, sizeof a->cells) != 0 ||
        memcmp(a->periodic, b->periodic, sizeof a->periodic) != 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its grid is not the same as its source's: give two "
                                          "decompositions of the same cells and periodic axes");
    if (from->type != to->type || from->components != to->components ||
        memcmp(from->staggered, to->staggered, (size_t)a->dims) != 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "give it its source's type, components and staggered");
    if (first_array(from) && first_array(from) == first_array(to))
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its array is its source's: give separate ones");
    return HEM_OK;
}

/* Each copy of the grid that ghosts cover costs a box or more, so count before listing them. */
static hem_status check_periods(const hem_field *field)
{
    const hem_space *const space = &field->grid->space;
    int64_t periods = 1;
    for (int axis = 0; axis < space->dims; axis++) {
        if (space->periodic[axis]) {
            const int64_t more = field->depth[axis][0] / space->cells[axis] +
                                 field->depth[axis][1] / space->cells[axis];
            periods += field->corners ? periods * more : more;
        }
        if (periods > MOST_PERIODS)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "its ghosts, %d and %d deep on axis %d, cover the periodic grid more "
                            "than 2^16 times: give a smaller ghost or depth",
                            field->depth[axis][0], field->depth[axis][1], axis);
    }
    return HEM_OK;
}

/* The plan numbers all owners before any wanters. */
static hem_status add_field(making *make, size_t number)
{
    const hem_halo_request *const request = make->request;
    const size_t index = number % request->count;
    hem_coupling *const coupling = &make->couplings[index];
    coupling->redistributes = request->call == HEM_CALL_REDISTRIBUTE_PLAN;
    if (number == index) {
        HEM_TRY(read_field(make, request->owners, index, &coupling->owner));
        if (coupling->redistributes)
            return HEM_OK;
        coupling->wanter = coupling->owner;
        hem_grid_hold(coupling->wanter.field.grid);
        HEM_TRY(check_periods(&coupling->owner.field));
    } else {
        HEM_TRY(read_field(make, request->wanters, index, &coupling->wanter));
        HEM_TRY(check_alike(&coupling->owner.field, &coupling->wanter.field));
    }
    if (request->op != HEM_REPLACE || request->call == HEM_CALL_REVERSE_PLAN)
        HEM_TRY(hem_reducer_for(coupling->owner.field.type, request->op, &coupling->reducer));
    return HEM_OK;
}

/* A field may come from a later one, so all have been read by now. */
static hem_status add_wants(making *make)
{
    const hem_halo_request *const request = make->request;
    const bool redistributes = request->call == HEM_CALL_REDISTRIBUTE_PLAN;
    HEM_TRY(redistributes ? HEM_OK
                          : hem_match_partners(make->couplings, request->count, request->op));
    for (size_t i = 0; i < request->count; i++) {
        const hem_status status = hem_match_wants(make->couplings, (int)i, make->team->rank,
                                                  &make->matches, &make->questions);
        if (status != HEM_OK)
            return HEM_FAIL(status, "field %zu: %s", i + (redistributes ? request->count : 0),
                            hem_last_error());
    }
    return HEM_OK;
}

static hem_status add_fields(making *make)
{
    const hem_halo_request *const request = make->request;
    make->plan = hem_plan_create(make->team);
    if (hem_can_have(request->count * sizeof *make->couplings))
        make->couplings = calloc(request->count + 1, sizeof *make->couplings);
    if (!make->plan || !make->couplings)
        return HEM_NO_MEMORY("a plan");
    hem_facts_add(&make->facts, "the number of fields", 0, (int64_t)request->count);
    HEM_PUSH(make->facts, (hem_fact){"op", 0, request->op, hem_op_name});
    hem_facts_add(&make->facts, "update_ghosts", 0, request->forward);
    const size_t fields = request->count * (request->call == HEM_CALL_REDISTRIBUTE_PLAN ? 2 : 1);
    for (size_t number = 0; number < fields; number++) {
        const hem_status status = add_field(make, number);
        if (status != HEM_OK)
            return HEM_FAIL(status, "field %zu: %s", number, hem_last_error());
    }
    HEM_TRY(add_wants(make));
    return hem_plan_choose_engine(make->plan);
}

static hem_status find_owners(making *make)
{
    hem_team *const team = make->team;
    const hem_call call = make->request->call;
    bool asks = false;
    for (size_t i = 0; i < make->request->count; i++) {
        hem_coupling *const coupling = &make->couplings[i];
        const hem_grid *const from = coupling->owner.field.grid;
        asks |= from->kind == HEM_GRID_BOXES;
        if (from->kind == HEM_GRID_IDS && coupling->redistributes)
            HEM_TRY(hem_ids_match(team, call, &from->cells, &coupling->wanter.field.grid->cells,
                                  false, &coupling->ids));
    }
    if (asks) {
        HEM_TRY(HEM_ROUTE(team, call, make->questions));
        HEM_TRY(hem_team_agree(
            team, call, hem_match_answer(make->couplings, &make->questions, &make->matches)));
    }
    if (call == HEM_CALL_REDISTRIBUTE_PLAN) {
        HEM_TRY(HEM_ROUTE(team, call, make->matches));
        hem_match_confirm(make->couplings, &make->matches);
    }
    return HEM_ROUTE(team, call, make->matches);
}

hem_status hem_halo_make(hem_team *team, hem_status mine, const hem_halo_request *request,
                         hem_plan **plan)
{
    making make = {.team = team, .request = request};
    if (mine == HEM_OK)
        mine = add_fields(&make);
    hem_status status = hem_team_compare(team, request->call, mine, &make.facts);
    if (status == HEM_OK)
        status = find_owners(&make);
    if (status == HEM_OK && request->call == HEM_CALL_REVERSE_PLAN)
        hem_halo_steps(make.couplings, request->count, &make.matches, team->rank, true,
                       &make.plan->program.schedule);
    if (status == HEM_OK && request->forward)
        hem_halo_steps(make.couplings, request->count, &make.matches, team->rank, false,
                       &make.plan->program.schedule);
    for (size_t i = 0; make.couplings && i < request->count; i++) {
        hem_grid_let_go(make.couplings[i].owner.field.grid);
        hem_grid_let_go(make.couplings[i].wanter.field.grid);
        free(make.couplings[i].ids.at);
    }
    free(make.couplings);
    free(make.matches.at);
    free(make.questions.at);
    return hem_plan_complete(team, request->call, status, make.plan, plan);
}
