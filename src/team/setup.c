#include "team/setup.h"

#include "progress/wait.h"
#include "progress/watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* By the world's ranks, so that some of a team can use its tags under numbers of their own. */
static uint64_t tag_from(const hem_team *team, int rank, hem_call call)
{
    return hem_team_tag(team, HEM_TAG_SETUP, hem_world_rank(team, rank), call);
}

hem_status hem_swap_begin(hem_swap *swap)
{
    const hem_team *const team = swap->team;
    HEM_TRY(hem_net_check(team->net));
    swap->answered = swap->sent = 0;
    swap->receiving = false;
    for (hem_sendrecv_op *op = swap->ops; op < swap->ops + swap->count; op++) {
        hem_link *link;
        /* The link to the rank that is waited for is what notices its death. */
        HEM_TRY(hem_team_link(team, op->from, &link));
        HEM_TRY(hem_team_link(team, op->to, &link));
        hem_post_send(&op->post, &link->endpoint, op->data, op->bytes,
                      tag_from(team, team->rank, swap->call));
    }
    return HEM_OK;
}

/* False until the answer has come, and after a fault. */
static bool begin_receive(hem_swap *swap, const hem_sendrecv_op *op)
{
    hem_net *const net = swap->team->net;
    const int source = hem_world_rank(swap->team, op->from);
    ucp_tag_recv_info_t found;
    if (!ucp_tag_probe_nb(net->ucx.worker, tag_from(swap->team, op->from, 0), ~HEM_TAG_VALUE_MASK,
                          0, &found))
        return false;
    const hem_call theirs = (hem_call)(found.sender_tag & HEM_TAG_VALUE_MASK);
    if (theirs != swap->call || (op->answer && found.length != op->bytes)) {
        hem_net_fail(net, HEM_ERR_MISMATCH,
                     "rank %d is in %s and rank %d in %s: every rank must make the same collective "
                     "calls in the same order",
                     net->options.rank, hem_call_name(swap->call), source, hem_call_name(theirs));
        return false;
    }
    char *into = op->answer;
    if (!into && HEM_RESERVE(*op->more, found.length + 1)) {
        into = op->more->at + op->more->count;
        op->more->count += found.length;
    }
    if (!into && !op->may_drop) {
        hem_net_fail_here(net, HEM_NO_MEMORY("a set-up message"));
        return false;
    }
    hem_post_receive_tag(&swap->receive, &net->ucx, into, into ? found.length : 0, found.sender_tag,
                         false);
    if (found.length > HEM_LONG_TRANSFER)
        hem_watch_begin_arrival(net, source, HEM_ACCEPTED);
    return swap->receiving = true;
}

hem_motion hem_swap_look(void *arg)
{
    hem_swap *const swap = arg;
    hem_net *const net = swap->team->net;
    const size_t before = swap->answered + swap->sent;
    for (; swap->answered < swap->count && net->fault.status == HEM_OK; swap->answered++) {
        const hem_sendrecv_op *const op = &swap->ops[swap->answered];
        if ((!swap->receiving && !begin_receive(swap, op)) || swap->receive.pending)
            break;
        if (swap->receive.bytes > HEM_LONG_TRANSFER)
            hem_watch_end_arrival(net, hem_world_rank(swap->team, op->from), HEM_ACCEPTED);
        swap->receiving = false;
    }
    while (swap->sent < swap->answered && !swap->ops[swap->sent].post.pending)
        swap->sent++;
    return swap->sent == swap->count               ? HEM_READY
           : swap->answered + swap->sent != before ? HEM_MOVED
                                                   : HEM_STILL;
}

hem_awaited hem_swap_awaited(const void *arg, unsigned turn)
{
    (void)turn;
    const hem_swap *const swap = arg;
    const int rank = swap->answered < swap->count ? swap->ops[swap->answered].from
                     : swap->sent < swap->count   ? swap->ops[swap->sent].to
                                                  : swap->team->rank;
    return (hem_awaited){.rank = hem_world_rank(swap->team, rank)};
}

void hem_swap_describe(const void *swap, char *text, size_t bytes)
{
    hem_rank_wait_describe(&(hem_rank_wait){hem_swap_awaited(swap, 0), "make the same call"}, text,
                           bytes);
}

hem_status hem_swap_await(hem_swap *swap)
{
    static const hem_condition swapped = {hem_swap_look, hem_swap_describe,
                                          .awaited = hem_swap_awaited};
    return hem_wait_for(swap->team->net, &swapped, swap);
}

hem_status hem_team_sendrecv(hem_team *team, hem_call call, hem_sendrecv_op op)
{
    hem_swap swap = {.team = team, .call = call, .ops = &op, .count = 1};
    HEM_TRY(hem_net_check(team->net));
    HEM_TRY(hem_team_await_started(team));
    HEM_TRY(hem_swap_begin(&swap));
    return hem_swap_await(&swap);
}

static hem_status shift(hem_team *team, hem_call call, int distance, hem_sendrecv_op op)
{
    op.to = (team->rank + distance) % team->size;
    op.from = (team->rank + team->size - distance) % team->size;
    return hem_team_sendrecv(team, call, op);
}

hem_status hem_team_merge(hem_team *team, hem_call call, void *state, void *spare, size_t bytes,
                          void (*merge)(void *state, const void *other))
{
    for (int distance = 1; distance < team->size; distance *= 2) {
        HEM_TRY(shift(team, call, distance,
                      (hem_sendrecv_op){.data = state, .bytes = bytes, .answer = spare}));
        merge(state, spare);
    }
    return HEM_OK;
}

static void keep_greater(void *state, const void *other)
{
    *(uint64_t *)state = HEM_GREATER(*(uint64_t *)state, *(const uint64_t *)other);
}

hem_status hem_team_greatest(hem_team *team, hem_call call, uint64_t *value)
{
    return hem_team_merge(team, call, value, &(uint64_t){0}, sizeof *value, keep_greater);
}

hem_status hem_team_collect(hem_team *team, hem_call call, const void *record, size_t bytes,
                            hem_bytes *all)
{
    if (!HEM_RESERVE(*all, (size_t)team->size * bytes))
        return hem_net_give_up(team->net, HEM_NO_MEMORY("a set-up message"));
    memcpy(all->at, record, bytes);
    all->count = bytes;
    for (int distance = 1; distance < team->size; distance *= 2) {
        const size_t more = (size_t)HEM_LESSER(distance, team->size - distance) * bytes;
        HEM_TRY(shift(
            team, call, distance,
            (hem_sendrecv_op){.data = all->at, .bytes = more, .answer = all->at + all->count}));
        all->count += more;
    }
    return HEM_OK;
}

typedef struct {
    int rank;
    hem_status status;
    char text[HEM_TEXT_BYTES / 2];
} verdict;

static void keep_first_failure(void *state, const void *other)
{
    verdict *const mine = state;
    const verdict *const theirs = other;
    if (theirs->status != HEM_OK && (mine->status == HEM_OK || theirs->rank < mine->rank))
        *mine = *theirs;
}

hem_status hem_team_agree(hem_team *team, hem_call call, hem_status mine)
{
    HEM_TRY(hem_net_check(team->net));
    verdict first = {.rank = team->net->options.rank, .status = mine}, spare;
    if (mine != HEM_OK)
        strncat(first.text, hem_last_error(), sizeof first.text - 1);
    HEM_TRY(hem_team_merge(team, call, &first, &spare, sizeof first, keep_first_failure));
    if (mine != HEM_OK || first.status == HEM_OK)
        return mine;
    return HEM_FAIL(first.status, "it failed on rank %d: %s", first.rank, first.text);
}

void hem_facts_add(hem_facts *facts, const char *name, int index, int64_t value)
{
    HEM_PUSH(*facts, (hem_fact){.name = name, .index = index, .value = value});
}

static hem_status report_difference(const hem_team *team, const hem_fact *fact, int64_t theirs)
{
    const char *const mark = strchrnul(fact->name, '%');
    char index[16] = "", values[2][32];
    if (*mark)
        snprintf(index, sizeof index, "%d", (int)fact->index);
    for (int side = 0; side < 2; side++)
        if (fact->spell)
            snprintf(values[side], sizeof values[0], "%s",
                     fact->spell(side ? fact->value : theirs));
        else
            snprintf(values[side], sizeof values[0], "%" PRId64, side ? fact->value : theirs);
    return HEM_FAIL(HEM_ERR_MISMATCH,
                    "%.*s%s%s is %s on rank %d and %s on rank %d: give the same on every rank",
                    (int)(mark - fact->name), fact->name, index, *mark ? mark + 2 : "", values[0],
                    hem_world_rank(team, (team->rank + team->size - 1) % team->size), values[1],
                    team->net->options.rank);
}

/* An earlier fact fixes how many follow, so unequal lists differ before either ends. */
static hem_status find_difference(const hem_team *team, const hem_facts *facts,
                                  const hem_bytes *answer)
{
    const hem_fact *const theirs = (const void *)answer->at;
    for (size_t i = 0; i < HEM_LESSER(facts->count, answer->count / sizeof *theirs); i++)
        if (facts->at[i].value != theirs[i].value)
            return report_difference(team, &facts->at[i], theirs[i].value);
    return HEM_OK;
}

/* If ranks differ at all, then some rank differs from the one before it. */
hem_status hem_team_compare(hem_team *team, hem_call call, hem_status mine, hem_facts *facts)
{
    if (mine == HEM_OK && facts->failed)
        mine = HEM_NO_MEMORY("the arguments to compare");
    hem_bytes answer = {0};
    const hem_sendrecv_op op = {.data = facts->at,
                                .bytes = mine == HEM_OK ? facts->count * sizeof *facts->at : 0,
                                .more = &answer};
    const hem_status swapped = team->size > 1 ? shift(team, call, 1, op) : HEM_OK;
    if (swapped == HEM_OK && mine == HEM_OK)
        mine = find_difference(team, facts, &answer);
    free(answer.at);
    free(facts->at);
    return hem_team_agree(team, call, mine);
}

/* Moves the records whose remaining way holds this power of two from `kept` to `leaving`. */
static void sort_out(const hem_team *team, int distance, size_t record_bytes, hem_bytes *kept,
                     hem_bytes *leaving)
{
    const size_t all = kept->count;
    kept->count = leaving->count = 0;
    for (size_t at = 0; at < all; at += record_bytes) {
        int to;
        memcpy(&to, kept->at + at, sizeof to);
        const int way = to >= team->rank ? to - team->rank : to - team->rank + team->size;
        hem_bytes *const pile = way & distance ? leaving : kept;
        memmove(pile->at + pile->count, kept->at + at, record_bytes);
        pile->count += record_bytes;
    }
}

hem_status hem_team_route(hem_team *team, hem_call call, void **records, size_t *count,
                          size_t record_bytes, bool failed)
{
    hem_bytes kept = {*records, *count * record_bytes, *count * record_bytes, failed},
              leaving = {0};
    hem_status status = HEM_OK;
    for (int distance = 1; status == HEM_OK && distance < team->size; distance *= 2) {
        leaving.count = 0;
        /* A rank that has failed goes on with no records, since the others wait for its ops. */
        kept.failed = kept.failed || !HEM_RESERVE(leaving, kept.count);
        if (kept.failed)
            kept.count = 0;
        sort_out(team, distance, record_bytes, &kept, &leaving);
        status =
            shift(team, call, distance,
                  (hem_sendrecv_op){
                      .data = leaving.at, .bytes = leaving.count, .more = &kept, .may_drop = true});
    }
    free(leaving.at);
    *records = kept.at;
    *count = kept.count / record_bytes;
    HEM_TRY(status);
    return hem_team_agree(team, call,
                          kept.failed ? HEM_NO_MEMORY("the lists that ranks exchange") : HEM_OK);
}
