#include "halo/match.h"

/* Ghosts far wider than a periodic axis are cut once for each period. */
enum { MOST_MATCHES = 1 << 22 };

typedef struct {
    const hem_coupling *coupling;
    hem_matches *matches, *questions;
    int dims;
    const hem_box *block;
    hem_match match;
} matching;

static bool has_room(const hem_matches *matches)
{
    return matches->count <= MOST_MATCHES && !matches->failed;
}

static hem_status check_room(const hem_matches *matches)
{
    if (matches->failed)
        return HEM_NO_MEMORY("the list of ghosts");
    if (!has_room(matches))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the plan falls into more than 2^22 boxes on one rank: use "
                        "larger blocks, narrower ghosts or several plans");
    return HEM_OK;
}

static void add_match(const matching *work, hem_match match)
{
    /* A block asks for its last staggered points, and may turn out to own them. */
    if (!work->coupling->redistributes &&
        memcmp(&match.wanter, &match.owner, sizeof(hem_side)) == 0)
        return;
    match.to = match.owner.rank;
    HEM_PUSH(*work->matches, match);
    match.to = match.wanter.rank;
    if (match.owner.rank != match.wanter.rank && !work->coupling->redistributes)
        HEM_PUSH(*work->matches, match);
}

static bool add_tile(const hem_tile *tile, void *arg)
{
    const matching *const work = arg;
    const bool asks = work->coupling->owner.field.grid->kind == HEM_GRID_BOXES;
    hem_match match = work->match;
    match.to = match.owner.rank = tile->rank;
    for (int axis = 0; axis < work->dims; axis++) {
        match.count[axis] = tile->box.count[axis];
        match.owner.start[axis] = tile->box.start[axis] - (asks ? 0 : tile->corner[axis]);
        match.wanter.start[axis] =
            tile->box.start[axis] + tile->shift[axis] - work->block->start[axis];
    }
    if (asks)
        HEM_PUSH(*work->questions, match);
    else
        add_match(work, match);
    return has_room(work->matches) && has_room(work->questions);
}

static void want_between(matching *work, const hem_box *outer, const hem_box *inner)
{
    const hem_field *const owners = &work->coupling->owner.field;
    hem_box slabs[2 * HEM_MAX_DIMS];
    const size_t count = hem_box_subtract(outer, inner, work->dims, work->match.order, slabs);
    for (size_t i = 0; i < count; i++)
        hem_space_tile(&owners->grid->space, &slabs[i], owners->staggered, add_tile, work);
}

static void want_ghosts(matching *work, const hem_box *points)
{
    const hem_field *const field = &work->coupling->wanter.field;
    hem_box outer = *points;
    for (int axis = 0; axis < work->dims; axis++) {
        outer.start[axis] -= field->depth[axis][0];
        outer.count[axis] += (int64_t)field->depth[axis][0] + field->depth[axis][1];
        if (!field->corners) {
            want_between(work, &outer, points);
            outer = *points;
        }
    }
    want_between(work, &outer, work->block);
}

hem_status hem_match_wants(const hem_coupling *couplings, int field, int rank, hem_matches *matches,
                           hem_matches *questions)
{
    const hem_layout *const layout = &couplings[field].wanter;
    const hem_grid *const grid = layout->field.grid;
    matching work = {&couplings[field], matches, questions, grid->space.dims,
                     .match = {.field = field, .wanter.rank = rank}};
    memcpy(work.match.order, layout->order, sizeof layout->order);
    work.match.owners_fastest = layout->order[work.dims - 1];
    for (size_t block = 0; grid->kind != HEM_GRID_IDS && block < grid->blocks.count; block++) {
        const hem_box points = hem_layout_points(layout, block);
        work.block = &grid->blocks.at[block];
        work.match.wanter.block = (int)block;
        if (hem_box_is_empty(&points, work.dims))
            continue;
        if (work.coupling->redistributes)
            want_between(&work, &points, &(hem_box){0});
        else
            want_ghosts(&work, &points);
        HEM_TRY(check_room(matches));
        HEM_TRY(check_room(questions));
    }
    return HEM_OK;
}

static void add_answer(const hem_entry *owner, const hem_box *part, void *arg)
{
    const matching *const work = arg;
    hem_match match = work->match;
    match.owner.rank = owner->rank;
    match.owner.block = owner->block;
    for (int axis = 0; axis < work->dims; axis++) {
        match.count[axis] = part->count[axis];
        match.wanter.start[axis] += part->start[axis] - match.owner.start[axis];
        match.owner.start[axis] = part->start[axis] - owner->box.start[axis];
    }
    add_match(work, match);
}

hem_status hem_match_answer(const hem_coupling *couplings, const hem_matches *questions,
                            hem_matches *matches)
{
    HEM_EACH (question, *questions) {
        const hem_coupling *const coupling = &couplings[question->field];
        const hem_grid *const grid = coupling->owner.field.grid;
        matching work = {coupling, matches, .dims = grid->space.dims, .match = *question};
        hem_box points;
        memcpy(points.start, question->owner.start, sizeof points.start);
        memcpy(points.count, question->count, sizeof points.count);
        hem_directory_find(&grid->directory, work.dims, &points, coupling->owner.field.staggered,
                           add_answer, &work);
        HEM_TRY(check_room(matches));
    }
    return HEM_OK;
}

void hem_match_confirm(const hem_coupling *couplings, hem_matches *matches)
{
    for (size_t i = 0, count = matches->count; i < count; i++) {
        hem_match *const match = &matches->at[i];
        const hem_layout *const owner = &couplings[match->field].owner;
        for (int j = 0; j < owner->field.grid->space.dims; j++)
            if (match->count[owner->order[j]] > 1)
                match->owners_fastest = owner->order[j];
        hem_match copy = *match;
        copy.to = copy.wanter.rank;
        if (copy.owner.rank != copy.wanter.rank)
            HEM_PUSH(*matches, copy);
    }
}
