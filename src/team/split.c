/* Making teams, and ending them. */
#include "base/handle.h"
#include "team/setup.h"

#include <string.h>

typedef struct {
    int color, key, rank;
} applicant;

static int compare_applicants(const void *left, const void *right)
{
    const applicant *const a = left, *const b = right;
    return a->key != b->key ? HEM_COMPARE(a->key, b->key) : HEM_COMPARE(a->rank, b->rank);
}

/* Keeps a list of members only where they are not evenly spaced. */
static hem_status enrol(const hem_team *team, hem_bytes *all, int color, hem_team *part)
{
    applicant *const chosen = (void *)all->at;
    part->size = 0;
    for (int i = 0; i < team->size; i++)
        if (chosen[i].color == color)
            chosen[part->size++] = chosen[i];
    qsort(chosen, (size_t)part->size, sizeof *chosen, compare_applicants);
    part->first = hem_world_rank(team, chosen[0].rank);
    part->stride = part->size > 1 ? hem_world_rank(team, chosen[1].rank) - part->first : 0;
    bool even = true;
    for (int i = 0; i < part->size; i++) {
        even &= hem_world_rank(team, chosen[i].rank) == part->first + (int64_t)i * part->stride;
        if (chosen[i].rank == team->rank)
            hem_team_set_rank(part, i);
    }
    if (!even && !(part->members = calloc((size_t)part->size, sizeof *part->members)))
        return HEM_NO_MEMORY("a team");
    for (int i = 0; !even && i < part->size; i++)
        part->members[i] = hem_world_rank(team, chosen[i].rank);
    return HEM_OK;
}

static void merge_ids(void *state, const void *other)
{
    hem_team_ids *const mine = state;
    const hem_team_ids *const theirs = other;
    for (size_t i = 0; i < HEM_LENGTH(mine->words); i++)
        mine->words[i] |= theirs->words[i];
}

static bool has_id(const hem_team_ids *ids, unsigned id)
{
    return ids->words[id / 64] >> id % 64 & 1;
}

static void flip_id(hem_team_ids *ids, unsigned id)
{
    ids->words[id / 64] ^= (uint64_t)1 << id % 64;
}

/* The lowest, so that ranks with different pasts leave the same ones free. After a clash it
   searches from a place that differs between teams and between attempts. */
static unsigned first_free(const hem_team_ids *taken, unsigned team_id, unsigned attempt)
{
    const unsigned start = (2 * team_id + 1) * attempt * 0x9e3779b1U >> 16;
    for (unsigned i = 0; i < HEM_MAX_TEAMS; i++) {
        const unsigned id = (start + i) % HEM_MAX_TEAMS;
        if (id != 0 && !has_id(taken, id))
            return id;
    }
    return 0;
}

/* The parts of one split have no rank in common, so they can all have the same id. Another thread,
   splitting another team, may take it first on some rank; then all try again. */
static hem_status take_id(hem_team *team, bool joins, unsigned *id)
{
    for (unsigned attempt = 0;; attempt++) {
        hem_team_ids taken = joins ? *team->ids_taken : (hem_team_ids){0}, spare;
        HEM_TRY(hem_team_merge(team, HEM_CALL_TEAM_SPLIT, &taken, &spare, sizeof taken, merge_ids));
        if ((*id = first_free(&taken, team->id, attempt)) == 0)
            return HEM_FAIL(
                HEM_ERR_UNSUPPORTED,
                "between them these ranks are in %d teams, which is the limit: a new team needs a "
                "number that is free on all, so free some with hem_team_free",
                HEM_MAX_TEAMS);
        const bool holds = joins && !has_id(team->ids_taken, *id);
        hem_team_ids lost = {0};
        if (joins)
            flip_id(holds ? team->ids_taken : &lost, *id);
        HEM_TRY(hem_team_merge(team, HEM_CALL_TEAM_SPLIT, &lost, &spare, sizeof lost, merge_ids));
        if (!has_id(&lost, *id))
            return HEM_OK;
        if (holds)
            flip_id(team->ids_taken, *id);
    }
}

void hem_team_release_owned(hem_team *team)
{
    while (!hem_list_empty(&team->owned)) {
        hem_owned *const owned = HEM_CONTAINER(team->owned.previous, hem_owned, node);
        owned->release(owned);
    }
}

void hem_team_destroy(hem_team *team)
{
    hem_team_release_owned(team);
    hem_list_remove(&team->in_world.node);
    flip_id(team->ids_taken, team->id);
    free(team->members);
    hem_handle_free(team);
}

static void release(hem_owned *owned)
{
    hem_team *const team = HEM_CONTAINER(owned, hem_team, in_world);
    hem_handle_outlive(team);
    hem_team_destroy(team);
}

static hem_status create(hem_team *team, hem_bytes *all, int color, unsigned id, hem_team **made)
{
    hem_team *const part = *made = hem_handle_new(team->world, sizeof *part);
    if (!part) {
        flip_id(team->ids_taken, id);
        return HEM_NO_MEMORY("a team");
    }
    *part = (hem_team){.net = team->net,
                       .id = id,
                       .world = team->world,
                       .ids_taken = team->ids_taken,
                       .operators = team->operators,
                       .windows = team->windows,
                       .mailbox = team->mailbox,
                       .lanes = team->lanes};
    hem_list_init(&part->owned);
    hem_team_own(team->world, &part->in_world, release);
    return enrol(team, all, color, part);
}

hem_status hem_team_divide(hem_team *team, hem_status mine, int color, int key, hem_team **part)
{
    HEM_TRY(hem_team_agree(team, HEM_CALL_TEAM_SPLIT, mine));
    const applicant own = {color, key, team->rank};
    hem_bytes all = {0};
    hem_team *made = NULL;
    unsigned id = 0;
    hem_status status = hem_team_collect(team, HEM_CALL_TEAM_SPLIT, &own, sizeof own, &all);
    if (status == HEM_OK)
        status = take_id(team, color >= 0, &id);
    if (status == HEM_OK && color >= 0)
        status = create(team, &all, color, id, &made);
    free(all.at);
    status = hem_team_agree(team, HEM_CALL_TEAM_SPLIT, status);
    if (status == HEM_OK)
        *part = made;
    else if (made)
        hem_team_destroy(made);
    return status;
}

static int compare_ranks(const void *left, const void *right)
{
    return HEM_COMPARE(*(const int *)left, *(const int *)right);
}

/* Gives `chosen`, which has room for its members, this rank's place and the world's numbers. */
static hem_status read_members(const hem_team *team, const int *ranks, hem_team *chosen)
{
    int *const members = memcpy(chosen->members, ranks, (size_t)chosen->size * sizeof *ranks);
    qsort(members, (size_t)chosen->size, sizeof *members, compare_ranks);
    for (int i = 0; i < chosen->size; i++) {
        HEM_TRY(hem_need_rank(team, members[i], "one of the ranks"));
        if (i > 0 && members[i] == members[i - 1])
            return HEM_FAIL(HEM_ERR_ARGUMENT, "rank %d is listed twice: list each once",
                            members[i]);
    }
    for (int i = 0; i < chosen->size; i++) {
        members[i] = hem_world_rank(team, ranks[i]);
        chosen->rank = ranks[i] == team->rank ? i : chosen->rank;
    }
    if (chosen->rank >= 0)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "this rank, %d, is not in the list: call only on its members",
                    team->rank);
}

static hem_status compare_members(hem_team *chosen)
{
    uint32_t digest = 0;
    hem_facts facts = {0};
    for (int i = 0; i < chosen->size; i++)
        digest = (digest + (uint32_t)chosen->members[i] + 1) * 0x9e3779b1U;
    hem_facts_add(&facts, "the digest of the list of ranks", 0, digest);
    return hem_team_compare(chosen, HEM_CALL_TEAM_SPLIT, HEM_OK, &facts);
}

/* The members act as a team already, on the tags of the one that they are from. */
hem_status hem_team_select(hem_team *team, const int *ranks, int count, hem_team **part)
{
    if (count < 1 || count > team->size)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "count is %d: list from 1 to %d ranks", count,
                        team->size);
    HEM_TRY(hem_team_await_started(team));
    hem_team chosen = *team;
    chosen.rank = -1;
    chosen.size = count;
    if (!(chosen.members = calloc((size_t)count, sizeof *chosen.members)))
        return hem_net_give_up(team->net, HEM_NO_MEMORY("a team"));
    hem_status status = read_members(team, ranks, &chosen);
    if (status == HEM_OK)
        status = compare_members(&chosen);
    if (status == HEM_OK)
        status = hem_team_divide(&chosen, HEM_OK, 0, 0, part);
    free(chosen.members);
    return status;
}
