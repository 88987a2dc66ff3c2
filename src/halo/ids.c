#include "halo/ids.h"

#include "base/room.h"
#include "team/setup.h"

#include <inttypes.h>
#include <string.h>

/* Ids with any regular spacing must spread evenly, over keepers and within a keeper's table. */
static uint64_t scramble(int64_t key)
{
    uint64_t bits = (uint64_t)key * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

/* Cells by id or by position, with open addressing. */
typedef struct {
    const hem_id_cell **slots;
    size_t mask;
    bool by_id;
} table;

static hem_status table_create(table *cells, size_t count, bool by_id)
{
    const size_t slot = sizeof(hem_id_cell *);
    size_t size = 2;
    while (size < 2 * count)
        size *= 2;
    *cells = (table){hem_can_have(size * slot) ? calloc(size, slot) : NULL, size - 1, by_id};
    return cells->slots ? HEM_OK : HEM_NO_MEMORY("a table of ids");
}

/* Where the cell with the same key is, or would go. */
static const hem_id_cell **table_find(const table *cells, const hem_id_cell *cell)
{
    size_t at = scramble(cells->by_id ? cell->id : cell->position) & cells->mask;
    while (cells->slots[at] && (cells->by_id ? cells->slots[at]->id != cell->id
                                             : cells->slots[at]->position != cell->position))
        at = (at + 1) & cells->mask;
    return &cells->slots[at];
}

/* A large table misses the cache twice for each id: at its slot, and at the cell in that slot. */
__attribute__((always_inline)) static inline void
look_ahead(const table *cells, const hem_id_cells *all, const hem_id_cell *cell)
{
    enum { AHEAD = 16 };
    if (all->at + all->count - cell <= AHEAD)
        return;
    __builtin_prefetch(&cells->slots[scramble(cell[AHEAD].id) & cells->mask]);
    __builtin_prefetch(cells->slots[scramble(cell[AHEAD / 2].id) & cells->mask]);
}

typedef struct {
    const char *name;
    const int64_t *ids, *positions;
    size_t count, first_position;
} id_list;

static hem_status check_list(const id_list *list)
{
    if (list->count > (size_t)HEM_MAX_POSITION || (list->count > 0 && !list->ids))
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s_count is %zu: give that many ids, and at most 2^40",
                        list->name, list->count);
    return HEM_OK;
}

static hem_status read_list(const id_list *list, int rank, int size, hem_id_cells *cells,
                            int64_t *length)
{
    if (!HEM_RESERVE(*cells, list->count))
        return HEM_NO_MEMORY("the ids");
    for (size_t i = 0; i < list->count; i++) {
        const int64_t at =
            list->positions ? list->positions[i] : (int64_t)(list->first_position + i);
        if (at < 0 || at >= HEM_MAX_POSITION)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "%s_positions[%zu] is %" PRId64 ": give 0 to 2^40 - 1", list->name, i,
                            at);
        const int keeper = (int)((scramble(list->ids[i]) >> 32) * (uint64_t)size >> 32);
        cells->at[cells->count++] = (hem_id_cell){keeper, rank, list->ids[i], at};
        *length = HEM_GREATER(*length, at + 1);
    }
    return HEM_OK;
}

/* A needed cell whose place already holds that id needs nothing more, and is dropped. */
static hem_status take_places(const table *places, hem_id_cells *cells, bool drop_repeats)
{
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const hem_id_cell cell = cells->at[i], **const place = table_find(places, &cell);
        if (*place && (*place)->id != cell.id)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "ids %" PRId64 " and %" PRId64 " are both at position %" PRId64
                            ": give each a place of its own",
                            (*place)->id, cell.id, cell.position);
        if (*place && drop_repeats)
            continue;
        cells->at[kept] = cell;
        *place = &cells->at[kept++];
    }
    cells->count = kept;
    return HEM_OK;
}

hem_status hem_ids_read(const hem_id_grid_options *options, int rank, int size, hem_id_cells *owned,
                        hem_id_cells *needed, int64_t *length)
{
    const id_list lists[] = {
        {"owned", options->owned, options->owned_positions, options->owned_count, 0},
        {"needed", options->needed, options->needed_positions, options->needed_count,
         options->owned_count}};
    HEM_TRY(check_list(&lists[0]));
    HEM_TRY(check_list(&lists[1]));
    /* Each cell is held here and, on its way to its keeper, once more. */
    if (!hem_can_have(2 * (lists[0].count + lists[1].count) * sizeof(hem_id_cell)))
        return HEM_FAIL(HEM_ERR_MEMORY,
                        "out of memory for %zu owned and %zu needed ids: check the counts, or "
                        "spread the cells over more ranks",
                        lists[0].count, lists[1].count);
    HEM_TRY(read_list(&lists[0], rank, size, owned, length));
    HEM_TRY(read_list(&lists[1], rank, size, needed, length));
    if (!options->owned_positions && !options->needed_positions)
        return HEM_OK;
    table places;
    HEM_TRY(table_create(&places, owned->count + needed->count, false));
    hem_status status = take_places(&places, owned, false);
    if (status == HEM_OK)
        status = take_places(&places, needed, true);
    free(places.slots);
    return status;
}

static hem_status introduce(const table *owners, const hem_id_cells *owned,
                            const hem_id_cells *needed, bool all, hem_id_matches *matches)
{
    HEM_EACH (cell, *owned) {
        look_ahead(owners, owned, cell);
        const hem_id_cell **const known = table_find(owners, cell);
        if (*known)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "id %" PRId64 " is owned twice, by rank %d and by rank %d: give every "
                            "id one owner",
                            cell->id, (*known)->rank, cell->rank);
        *known = cell;
    }
    HEM_EACH (cell, *needed) {
        look_ahead(owners, needed, cell);
        const hem_id_cell *const owner = *table_find(owners, cell);
        if (!owner && all)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "rank %d needs id %" PRId64 ", which no rank owns: give it an owner, "
                            "or leave it out",
                            cell->rank, cell->id);
        if (!owner)
            continue;
        hem_id_match match = {cell->rank, cell->rank, owner->rank, cell->position, owner->position};
        HEM_PUSH(*matches, match);
        match.to = owner->rank;
        if (owner->rank != cell->rank)
            HEM_PUSH(*matches, match);
        if (matches->failed)
            return HEM_NO_MEMORY("the list of ghosts");
    }
    return HEM_OK;
}

static hem_status send_to_keepers(hem_team *team, hem_call call, const hem_id_cells *cells,
                                  hem_id_cells *kept)
{
    if (cells->count > 0 && HEM_RESERVE(*kept, cells->count)) {
        memcpy(kept->at, cells->at, cells->count * sizeof *cells->at);
        kept->count = cells->count;
    }
    return HEM_ROUTE(team, call, *kept);
}

static int compare_matches(const void *left, const void *right)
{
    const hem_id_match *const a = left, *const b = right;
    if (a->wanter != b->wanter)
        return HEM_COMPARE(a->wanter, b->wanter);
    return a->owner != b->owner ? HEM_COMPARE(a->owner, b->owner)
                                : HEM_COMPARE(a->wanter_position, b->wanter_position);
}

hem_status hem_ids_match(hem_team *team, hem_call call, const hem_id_cells *owned,
                         const hem_id_cells *needed, bool all, hem_id_matches *matches)
{
    hem_id_cells kept_owned = {0}, kept_needed = {0};
    table owners = {0};
    hem_status sent = send_to_keepers(team, call, owned, &kept_owned);
    if (sent == HEM_OK)
        sent = send_to_keepers(team, call, needed, &kept_needed);
    hem_status status = sent == HEM_OK ? table_create(&owners, kept_owned.count, true) : sent;
    if (status == HEM_OK)
        status = introduce(&owners, &kept_owned, &kept_needed, all, matches);
    free(owners.slots);
    free(kept_owned.at);
    free(kept_needed.at);
    HEM_TRY(sent);
    HEM_TRY(hem_team_agree(team, call, status));
    HEM_TRY(HEM_ROUTE(team, call, *matches));
    HEM_SORT(*matches, compare_matches);
    return HEM_OK;
}
