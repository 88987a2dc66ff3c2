/* From matches to the steps of a schedule. */
#include "halo/match.h"

enum { PAIR_AXIS = 1 };

typedef struct {
    hem_schedule *schedule;
    const hem_coupling *couplings;
    int rank;
    bool back;
} direction;

/* The move is given from owner to wanter, and has a reducer only in place of the field's. */
static void add_move(const direction *way, const hem_coupling *coupling, int owner, int wanter,
                     hem_move move)
{
    const int from = way->back ? wanter : owner, to = way->back ? owner : wanter;
    if (way->back) {
        const hem_place wanted = move.to;
        move.to = move.from;
        move.from = wanted;
    }
    move.run = coupling->owner.cell_bytes;
    move.align = (unsigned)coupling->owner.value_bytes;
    /* Only the rank that holds the target reduces; a sender packs. */
    if (to == way->rank && (way->back || coupling->redistributes))
        move.reducer = move.reducer ? move.reducer : coupling->reducer;
    move.with.buffer = move.to.buffer;
    move.with.offset = move.to.offset;
    hem_schedule_add_between(way->schedule, way->rank, from, to, &move);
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
    return dims > 1 && !a->turn.crosses && !b->turn.crosses && compare_matches(a, &shifted) == 0 &&
           memcmp(a->count, b->count, sizeof a->count) == 0 &&
           memcmp(a->owner.start, shifted.owner.start, sizeof a->owner.start) == 0 &&
           llabs(a->owner.start[fastest] - b->owner.start[fastest]) >= a->count[fastest];
}

/* The pair's axis comes right after the fastest. */
static hem_place box_place(const hem_layout *layout, const hem_match *match, const hem_side *side,
                           const hem_side *twin)
{
    const int dims = layout->field.grid->space.dims, fastest = match->order[dims - 1];
    hem_place place = hem_layout_place(layout, (size_t)side->block, side->start, match->order);
    memmove(&place.stride[2], &place.stride[1], (size_t)(dims - 1) * sizeof *place.stride);
    place.stride[PAIR_AXIS] = (twin->start[fastest] - side->start[fastest]) * place.stride[0];
    return place;
}

/* Its axes follow the wanter's, so one that is flipped has a negative stride. */
static hem_place image_place(const hem_layout *layout, const hem_match *match)
{
    const int dims = layout->field.grid->space.dims;
    hem_match turned = *match;
    for (int i = 0; i < dims; i++)
        turned.order[i] = match->turn.to[match->order[i]];
    hem_place place = box_place(layout, &turned, &match->owner, &match->owner);
    for (int i = 0; i < dims; i++) {
        const int axis = match->order[dims - 1 - i];
        ptrdiff_t *const stride = &place.stride[i + (i > 0)];
        place.offset += match->turn.flip[axis] ? (match->count[axis] - 1) * *stride : 0;
        *stride = match->turn.flip[axis] ? -*stride : *stride;
    }
    return place;
}

static void copy_axis(hem_move *move, int axis, const hem_move *other, int its_axis)
{
    move->count[axis] = other->count[its_axis];
    move->to.stride[axis] = other->to.stride[its_axis];
    move->from.stride[axis] = other->from.stride[its_axis];
}

/* In the wanter's order, a chunk of a transpose would take a few values from each of the owner's
   rows. So the wanter's fastest axis, `along`, is cut into bands, and a band goes next along the
   owner's fastest, `across`: then every chunk is whole tiles. The bands take the pair's axis. */
static void add_bands(const direction *way, const hem_coupling *coupling, const hem_match *match,
                      const hem_move *box, int along, int across)
{
    hem_move move = *box;
    copy_axis(&move, 0, box, along);
    copy_axis(&move, 1, box, across);
    for (int axis = 0, next = 3; axis < box->dims; axis++)
        if (axis != along && axis != across && axis != PAIR_AXIS)
            copy_axis(&move, next++, box, axis);
    move.to.stride[2] = move.to.stride[0] * HEM_TILE_ROWS;
    move.from.stride[2] = move.from.stride[0] * HEM_TILE_ROWS;
    for (size_t left = move.count[0]; left > 0; left -= move.count[0] * move.count[2]) {
        move.count[0] = HEM_LESSER(left, (size_t)HEM_TILE_ROWS);
        move.count[2] = left / move.count[0];
        add_move(way, coupling, match->owner.rank, match->wanter.rank, move);
        move.to.offset += (ptrdiff_t)move.count[2] * move.to.stride[2];
        move.from.offset += (ptrdiff_t)move.count[2] * move.from.stride[2];
    }
}

static void add_box(const direction *way, const hem_coupling *coupling, const hem_match *match,
                    const hem_match *twin)
{
    const int dims = coupling->owner.field.grid->space.dims;
    hem_move move = {.dims = dims + 1};
    int along = 0, across = 0;
    for (int i = 0; i < dims; i++) {
        const int axis = match->order[dims - 1 - i], place = i + (i > 0);
        move.count[place] = (size_t)match->count[axis];
        along = move.count[along] > 1 ? along : place;
        across = axis == match->owners_fastest ? place : across;
    }
    move.count[PAIR_AXIS] = twin == match ? 1 : 2;
    if (match->wanter.rank == way->rank)
        move.to = box_place(&coupling->wanter, match, &match->wanter, &twin->wanter);
    if (match->owner.rank == way->rank)
        move.from = match->turn.crosses
                        ? image_place(&way->couplings[match->source].owner, match)
                        : box_place(&coupling->owner, match, &match->owner, &twin->owner);
    if (way->back && match->turn.negates)
        move.reducer = coupling->subtracter;
    if (across > along && twin == match)
        add_bands(way, coupling, match, &move, along, across);
    else
        add_move(way, coupling, match->owner.rank, match->wanter.rank, move);
}

/* In a round of its own, so that receives need not take turns, and the rows are whole. */
static bool add_negation(const direction *way, const hem_match *match)
{
    const hem_coupling *const coupling = &way->couplings[match->field];
    if (!match->turn.negates || match->wanter.rank != way->rank)
        return false;
    hem_move move = {.dims = coupling->wanter.field.grid->space.dims, .reducer = coupling->negator};
    for (int i = 0; i < move.dims; i++)
        move.count[i] = (size_t)match->count[match->order[move.dims - 1 - i]];
    move.to = move.from = hem_layout_place(&coupling->wanter, (size_t)match->wanter.block,
                                           match->wanter.start, match->order);
    add_move(way, coupling, way->rank, way->rank, move);
    return true;
}

static int64_t position_of(const hem_id_match *match, bool wanted)
{
    return wanted ? match->wanter_position : match->owner_position;
}

/* Cells that follow on, as ghosts usually do, need no list. */
static hem_place list_place(hem_schedule *schedule, const hem_layout *layout,
                            const hem_id_match *matches, size_t count, bool wanted)
{
    const int64_t first = position_of(matches, wanted);
    size_t in_row = 1;
    while (in_row < count && position_of(&matches[in_row], wanted) == first + (int64_t)in_row)
        in_row++;
    hem_place place = hem_layout_place(layout, 0, &first, layout->order);
    int64_t *const index =
        in_row < count ? hem_schedule_keep(schedule, count * sizeof *index) : NULL;
    for (size_t i = 0; index && i < count; i++)
        index[i] = position_of(&matches[i], wanted) - first;
    place.index = index;
    return place;
}

static void add_lists(const direction *way, const hem_coupling *coupling)
{
    const hem_id_matches *const all =
        coupling->redistributes ? &coupling->ids : &coupling->owner.field.grid->ghosts;
    for (size_t at = 0, count; at < all->count && !way->schedule->steps.failed; at += count) {
        const hem_id_match *const first = &all->at[at];
        for (count = 1; at + count < all->count && first[count].wanter == first->wanter &&
                        first[count].owner == first->owner;)
            count++;
        hem_move move = {.dims = 1, .count = {count}};
        if (first->wanter == way->rank)
            move.to = list_place(way->schedule, &coupling->wanter, first, count, true);
        if (first->owner == way->rank)
            move.from = list_place(way->schedule, &coupling->owner, first, count, false);
        add_move(way, coupling, first->owner, first->wanter, move);
    }
}

void hem_halo_steps(const hem_coupling *couplings, size_t count, hem_matches *matches, int rank,
                    bool back, hem_schedule *schedule)
{
    const direction way = {schedule, couplings, rank, back};
    HEM_SORT(*matches, compare_matches);
    for (size_t i = 0; i < matches->count && !schedule->steps.failed; i++) {
        const hem_match *const match = &matches->at[i];
        const hem_coupling *const coupling = &couplings[match->field];
        i += i + 1 < matches->count &&
             are_opposite_faces(match, match + 1, coupling->owner.field.grid->space.dims);
        add_box(&way, coupling, match, &matches->at[i]);
    }
    for (size_t field = 0; field < count; field++)
        add_lists(&way, &couplings[field]);
    hem_schedule_next_round(schedule);
    bool negates = false;
    for (size_t i = 0; !back && i < matches->count; i++)
        negates |= add_negation(&way, &matches->at[i]);
    if (negates)
        hem_schedule_next_round(schedule);
}
