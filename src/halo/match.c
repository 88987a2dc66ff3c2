#include "halo/match.h"

/* Ghosts far wider than a periodic axis are cut once for each period. */
enum { MOST_MATCHES = 1 << 22 };
static const int64_t ORIGIN[HEM_MAX_DIMS];

typedef struct {
    const hem_coupling *coupling;
    hem_matches *matches, *questions;
    int dims;
    const hem_box *block;
    bool only_covered;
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
    if (!work->coupling->redistributes && !match.turn.crosses &&
        memcmp(&match.wanter, &match.owner, sizeof(hem_side)) == 0)
        return;
    match.to = match.owner.rank;
    HEM_PUSH(*work->matches, match);
    match.to = match.wanter.rank;
    if (match.owner.rank != match.wanter.rank && !work->coupling->redistributes)
        HEM_PUSH(*work->matches, match);
}

/* Where the owner's cells of a match lie, before it has an owner. */
static hem_box image_of(const hem_match *match, int dims)
{
    hem_box image = {0};
    memcpy(image.start, match->owner.start, sizeof image.start);
    for (int axis = 0; axis < dims; axis++)
        image.count[match->turn.to[axis]] = match->count[axis];
    return image;
}

/* To a part of that, which lay `shift` away. The owner then counts from `corner`. */
static hem_match narrowed(const matching *work, const hem_box *part, const int64_t *shift,
                          const int64_t *corner)
{
    hem_match match = work->match;
    for (int axis = 0; axis < work->dims; axis++) {
        const int to = match.turn.to[axis];
        const int64_t before = part->start[to] + shift[to] - match.owner.start[to];
        match.wanter.start[axis] +=
            match.turn.flip[axis] ? match.count[axis] - before - part->count[to] : before;
        match.count[axis] = part->count[to];
        match.owner.start[to] = part->start[to] - corner[to];
    }
    return match;
}

static bool add_tile(const hem_tile *tile, void *arg)
{
    const matching *const work = arg;
    const bool asks = work->coupling->owner.field.grid->kind == HEM_GRID_BOXES;
    hem_match match = narrowed(work, &tile->box, tile->shift, asks ? ORIGIN : tile->corner);
    match.to = match.owner.rank = tile->rank;
    if (asks)
        HEM_PUSH(*work->questions, match);
    else
        add_match(work, match);
    return has_room(work->matches) && has_room(work->questions);
}

static bool want_piece(const hem_piece *piece, void *arg)
{
    matching *const work = arg;
    hem_match *const match = &work->match;
    if (work->only_covered && !piece->turn.crosses)
        return true;
    const int along = piece->turn.to[work->coupling->wanter.field.along];
    match->source = piece->turn.crosses ? work->coupling->partner[along] : match->field;
    match->turn = piece->turn;
    const hem_field *const owners = &work->coupling[match->source - match->field].owner.field;
    const hem_field *const placed = piece->turn.crosses ? owners : &work->coupling->wanter.field;
    for (int axis = 0; axis < work->dims; axis++) {
        match->count[axis] = piece->box.count[axis];
        match->wanter.start[axis] = piece->box.start[axis] - work->block->start[axis];
        match->owner.start[axis] = (piece->image[axis] - hem_half_cells(placed, axis)) / 2;
    }
    const hem_box image = image_of(match, work->dims);
    return hem_space_tile(&owners->grid->space, &image, owners->staggered, add_tile, work);
}

static hem_status want_between(matching *work, const hem_box *outer, const hem_box *inner)
{
    const hem_field *const field = &work->coupling->wanter.field;
    const hem_seams *const seams =
        work->coupling->redistributes ? &(hem_seams){0} : &field->grid->seams;
    hem_box slabs[2 * HEM_MAX_DIMS];
    const size_t count = hem_box_subtract(outer, inner, work->dims, work->match.order, slabs);
    for (size_t i = 0; i < count; i++)
        HEM_TRY(hem_seams_follow(seams, &field->grid->space, field, &slabs[i], want_piece, work));
    return HEM_OK;
}

static hem_status want_ghosts(matching *work, const hem_box *points)
{
    const hem_field *const field = &work->coupling->wanter.field;
    hem_box outer = *points;
    work->only_covered = true;
    HEM_TRY(field->grid->seams.count > 0 ? want_between(work, work->block, &(hem_box){0}) : HEM_OK);
    work->only_covered = false;
    for (int axis = 0; axis < work->dims; axis++) {
        outer.start[axis] -= field->depth[axis][0];
        outer.count[axis] += (int64_t)field->depth[axis][0] + field->depth[axis][1];
        if (!field->corners) {
            HEM_TRY(want_between(work, &outer, points));
            outer = *points;
        }
    }
    return want_between(work, &outer, work->block);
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
        HEM_TRY(work.coupling->redistributes ? want_between(&work, &points, &(hem_box){0})
                                             : want_ghosts(&work, &points));
        HEM_TRY(check_room(matches));
        HEM_TRY(check_room(questions));
    }
    return HEM_OK;
}

static void add_answer(const hem_entry *owner, const hem_box *part, void *arg)
{
    const matching *const work = arg;
    hem_match match = narrowed(work, part, ORIGIN, owner->box.start);
    match.owner.rank = owner->rank;
    match.owner.block = owner->block;
    add_match(work, match);
}

hem_status hem_match_answer(const hem_coupling *couplings, const hem_matches *questions,
                            hem_matches *matches)
{
    HEM_EACH (question, *questions) {
        const hem_coupling *const coupling = &couplings[question->source];
        const hem_grid *const grid = coupling->owner.field.grid;
        matching work = {coupling, matches, .dims = grid->space.dims, .match = *question};
        const hem_box points = image_of(question, work.dims);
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
