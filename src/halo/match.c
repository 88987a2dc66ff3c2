#include "halo/match.h"

#include "halo/box.h"

#include <string.h>

/* Ghosts far wider than a periodic axis are cut once for each period. */
enum { MOST_MATCHES = 1 << 22 };

typedef struct {
    hem_matches *matches;
    const hem_box *block;
    int dims;
    hem_match match;
} wanting;

static bool add_tile(const hem_tile *tile, void *arg)
{
    wanting *const want = arg;
    hem_match *const match = &want->match;
    match->owner.rank = tile->rank;
    for (int axis = 0; axis < want->dims; axis++) {
        match->count[axis] = tile->box.count[axis];
        match->owner.start[axis] = tile->box.start[axis] - tile->corner[axis];
        match->wanter.start[axis] =
            tile->box.start[axis] + tile->shift[axis] - want->block->start[axis];
    }
    match->to = match->wanter.rank;
    HEM_PUSH(*want->matches, *match);
    match->to = match->owner.rank;
    if (match->owner.rank != match->wanter.rank)
        HEM_PUSH(*want->matches, *match);
    return want->matches->count <= MOST_MATCHES && !want->matches->failed;
}

static void grow(hem_box *box, int axis, const int *width)
{
    box->start[axis] -= width[0];
    box->count[axis] += (int64_t)width[0] + width[1];
}

static size_t ghost_slabs(const hem_layout *layout, const hem_box *block, hem_box *slabs)
{
    const hem_field *const field = &layout->field;
    const int dims = field->grid->space.dims;
    hem_box outer = *block;
    size_t count = 0;
    for (int axis = 0; axis < dims; axis++) {
        grow(&outer, axis, field->ghost[axis]);
        if (field->corners && axis < dims - 1)
            continue;
        count += hem_box_subtract(&outer, block, dims, layout->order, slabs + count);
        outer = *block;
    }
    return count;
}

hem_status hem_match_ghosts(hem_matches *matches, const hem_layout *layout, int field, int rank)
{
    static const bool unstaggered[HEM_MAX_DIMS];
    const hem_grid *const grid = layout->field.grid;
    wanting want = {.matches = matches,
                    .dims = grid->space.dims,
                    .match = {.field = field, .wanter.rank = rank}};
    memcpy(want.match.order, layout->order, sizeof layout->order);
    HEM_EACH (block, grid->blocks) {
        hem_box slabs[2 * HEM_MAX_DIMS];
        const size_t count =
            hem_box_is_empty(block, want.dims) ? 0 : ghost_slabs(layout, block, slabs);
        want.block = block;
        for (size_t i = 0; i < count; i++)
            if (!hem_space_tile(&grid->space, &slabs[i], unstaggered, add_tile, &want))
                return matches->failed
                           ? HEM_NO_MEMORY("the list of ghosts")
                           : HEM_FAIL(
                                 HEM_ERR_ARGUMENT,
                                 "the ghosts fall into more than 2^22 boxes: make them narrower");
    }
    return HEM_OK;
}

/* Both ends must list a transfer's boxes alike. No two have the same place at the wanter. */
static int compare_matches(const void *left, const void *right)
{
    const hem_match *const a = left, *const b = right;
    const int keys[][2] = {{a->wanter.rank, b->wanter.rank},
                           {a->owner.rank, b->owner.rank},
                           {a->field, b->field},
                           {a->wanter.block, b->wanter.block},
                           {a->owner.block, b->owner.block}};
    for (size_t i = 0; i < HEM_LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return HEM_COMPARE(keys[i][0], keys[i][1]);
    /* Beyond the grid's axes `order` holds zeros, which only repeat a comparison. */
    for (int i = 0; i < HEM_MAX_DIMS; i++)
        if (a->wanter.start[a->order[i]] != b->wanter.start[a->order[i]])
            return HEM_COMPARE(a->wanter.start[a->order[i]], b->wanter.start[a->order[i]]);
    return 0;
}

/* The two faces of the fastest axis lie side by side in memory, one row's end next to the following
   row's start. Moving them in one pass visits each of those cache lines once. */
static bool are_opposite_faces(const hem_match *a, const hem_match *b, int dims)
{
    const int fastest = a->order[dims - 1];
    hem_match shifted = *b;
    shifted.wanter.start[fastest] = a->wanter.start[fastest];
    shifted.owner.start[fastest] = a->owner.start[fastest];
    return dims > 1 && compare_matches(a, &shifted) == 0 &&
           memcmp(a->count, b->count, sizeof a->count) == 0 &&
           memcmp(a->owner.start, shifted.owner.start, sizeof a->owner.start) == 0 &&
           llabs(a->owner.start[fastest] - b->owner.start[fastest]) >= a->count[fastest];
}

/* The pair's axis comes right after the fastest. */
static hem_place place_of(const hem_layout *layout, const hem_match *match, const hem_side *side,
                          const hem_side *twin)
{
    const int dims = layout->field.grid->space.dims, fastest = match->order[dims - 1];
    hem_place place = hem_layout_place(layout, (size_t)side->block, side->start, match->order);
    memmove(&place.stride[2], &place.stride[1], (size_t)(dims - 1) * sizeof *place.stride);
    place.stride[1] = (twin->start[fastest] - side->start[fastest]) * place.stride[0];
    return place;
}

static void add_step(const hem_match *match, const hem_match *twin, const hem_layout *layout,
                     int rank, hem_schedule *schedule)
{
    const int dims = layout->field.grid->space.dims;
    hem_move move = {.run = layout->cell_bytes, .dims = dims + 1};
    for (int i = 0; i < dims; i++)
        move.count[i + (i > 0)] = (size_t)match->count[match->order[dims - 1 - i]];
    move.count[1] = twin == match ? 1 : 2;
    const bool wants = match->wanter.rank == rank, owns = match->owner.rank == rank;
    if (wants)
        move.to = place_of(layout, match, &match->wanter, &twin->wanter);
    if (owns)
        move.from = place_of(layout, match, &match->owner, &twin->owner);
    hem_schedule_add_between(schedule, rank, match->owner.rank, match->wanter.rank, &move);
}

void hem_match_schedule(hem_matches *matches, const hem_layout *layouts, int rank,
                        hem_schedule *schedule)
{
    HEM_SORT(*matches, compare_matches);
    for (size_t i = 0; i < matches->count; i++) {
        const hem_match *const match = &matches->at[i];
        const hem_layout *const layout = &layouts[match->field];
        i += i + 1 < matches->count &&
             are_opposite_faces(match, match + 1, layout->field.grid->space.dims);
        add_step(match, &matches->at[i], layout, rank, schedule);
    }
}
