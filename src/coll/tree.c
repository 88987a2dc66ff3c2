/* A tree inside one node, for short messages. Ranks are grouped by package, NUMA node and L3 cache,
   and by eights where there are more. A group's head is the root if it has it, or else its first
   rank. Values are gathered up to the heads and released down from them, so each L3 cache but one
   is left once and entered once. Where the top has two heads, they exchange instead.

   The bits of a reduction must not depend on where ranks are bound. So its groups are of
   consecutive ranks, and values join as in the binomial tree, whatever the groups: a head passes on
   one value for each aligned block of 2^k ranks in its group.

   With D levels, at most 4 ceil(log8 p): D rounds each way, (p - 1) n bytes sent up and 7 D n down,
   and p n of scratch. */
#include "coll/algorithm.h"

typedef struct {
    int first, end;
} range;

/* The reduction of a block, which is kept under its first rank. */
typedef struct {
    int end;
    hem_ref at;
} partial;

/* All ranges and numbers count members, in the order of that list. */
typedef struct {
    hem_coll coll;
    const hem_sort_key *members;
    int self, root;
    partial *partials;
} tree;

typedef struct {
    range at[HEM_TREE_RADIX], own;
    int count;
} parts;

enum { RANK_LEVEL = -1 };

static bool begins_run(const tree *t, range group, int member, int level)
{
    return member == group.first || level == RANK_LEVEL ||
           (t->members[member].key ^ t->members[member - 1].key) >> level != 0;
}

static int count_runs(const tree *t, range group, int level)
{
    int runs = 0;
    for (int member = group.first; member < group.end; member++)
        runs += begins_run(t, group, member, level);
    return runs;
}

/* NUMA nodes would only lengthen the chain where one head can read all the caches' heads. */
static int level_of(const tree *t, range group)
{
    const int caches = count_runs(t, group, HEM_L3_LEVEL);
    if (count_runs(t, group, HEM_PACKAGE_LEVEL) > 1)
        return HEM_PACKAGE_LEVEL;
    if (caches > HEM_TREE_RADIX && count_runs(t, group, HEM_NUMA_LEVEL) > 1)
        return HEM_NUMA_LEVEL;
    return caches > 1 ? HEM_L3_LEVEL : RANK_LEVEL;
}

static parts split(const tree *t, range group)
{
    const int level = level_of(t, group), runs = count_runs(t, group, level);
    int runs_each = 1;
    while (runs_each * HEM_TREE_RADIX < runs)
        runs_each *= HEM_TREE_RADIX;
    parts found = {.count = 0};
    int own = 0;
    for (int member = group.first, run = 0; member < group.end; member++) {
        if (begins_run(t, group, member, level) && run++ % runs_each == 0)
            found.at[found.count++].first = member;
        found.at[found.count - 1].end = member + 1;
        own = member == t->self ? found.count - 1 : own;
    }
    found.own = found.at[own];
    return found;
}

/* As a rank. */
static int head_of(const tree *t, range group)
{
    return t->members[group.first <= t->root && t->root < group.end ? t->root : group.first].index;
}

static bool heads(const tree *t, range group)
{
    return head_of(t, group) == t->coll.rank;
}

/* The end of the longest aligned block from `first` on in the group. The last rank cuts a block
   short. A barrier's empty values need no blocks. */
static int block_end(const tree *t, range group, int first)
{
    int width = 1;
    while (!(first & width) && first + width < group.end &&
           HEM_LESSER(first + 2 * width, t->coll.size) <= group.end)
        width *= 2;
    return t->coll.bytes == 0 ? group.end : HEM_LESSER(first + width, group.end);
}

static void send_blocks(const tree *t, range group, int peer)
{
    for (int first = group.first; first < group.end; first = block_end(t, group, first))
        hem_coll_send(&t->coll, peer, t->partials[first].at, t->coll.bytes);
}

static void receive_blocks(tree *t, range group)
{
    for (int first = group.first; first < group.end; first = t->partials[first].end) {
        t->partials[first] =
            (partial){block_end(t, group, first), hem_coll_scratch(&t->coll, t->coll.bytes)};
        hem_coll_receive(&t->coll, head_of(t, group), t->partials[first].at, t->coll.bytes);
    }
}

/* Reduces a block from the partials that cover it. The caller's own value is only read. */
static void join(const tree *t, int first, int end)
{
    partial *const left = &t->partials[first];
    while (t->coll.bytes > 0 && left->end < end) {
        const partial *const right = &t->partials[left->end];
        join(t, left->end, HEM_LESSER(2 * left->end - first, end));
        const bool is_own = hem_ref_same(left->at, t->coll.send);
        const hem_ref into = is_own ? right->at : left->at, from = is_own ? left->at : right->at;
        hem_coll_step(&t->coll, HEM_STEP_LOCAL, 0,
                      &(hem_move){.run = t->coll.bytes,
                                  .to = hem_ref_place(into, 0),
                                  .from = hem_ref_place(from, 0),
                                  .reducer = t->coll.reducer,
                                  .source_first = is_own,
                                  .with = {into.buffer, (ptrdiff_t)into.offset}});
        *left = (partial){right->end, into};
    }
}

/* Leaves the group's blocks with its head; or, if `mutual`, with the heads of all its parts. */
static void gather(tree *t, range group, bool mutual)
{
    const parts below = split(t, group);
    if (below.count > 1)
        gather(t, below.own, false);
    if (below.count == 1 || !heads(t, below.own))
        return;
    const bool collects = mutual || heads(t, group);
    for (const range *part = below.at; part < below.at + below.count; part++) {
        if (!heads(t, *part) && (mutual || head_of(t, *part) == head_of(t, group)))
            send_blocks(t, below.own, head_of(t, *part));
        if (!heads(t, *part) && collects)
            receive_blocks(t, *part);
    }
    hem_coll_next_round(&t->coll);
    for (int first = group.first; collects && first < group.end; first = block_end(t, group, first))
        join(t, first, block_end(t, group, first));
    hem_coll_next_round(&t->coll);
}

static void release(const tree *t, range group)
{
    const parts below = split(t, group);
    for (const range *part = below.at; part < below.at + below.count; part++)
        if (heads(t, group) && !heads(t, *part))
            hem_coll_send(&t->coll, head_of(t, *part), t->coll.recv, t->coll.bytes);
    if (heads(t, below.own) && !heads(t, group))
        hem_coll_receive(&t->coll, head_of(t, group), t->coll.recv, t->coll.bytes);
    hem_coll_next_round(&t->coll);
    if (below.count > 1)
        release(t, below.own);
}

static tree tree_of(hem_coll coll)
{
    const bool reduces = coll.kind != HEM_BCAST && coll.bytes > 0;
    tree t = {.coll = coll,
              .members = reduces ? coll.one_node->by_rank.at : coll.one_node->by_locality.at};
    for (int member = 0; member < coll.size; member++) {
        t.self = t.members[member].index == coll.rank ? member : t.self;
        t.root = t.members[member].index == coll.root ? member : t.root;
    }
    return t;
}

void hem_bcast_tree(hem_coll coll)
{
    const tree t = tree_of(coll);
    release(&t, (range){0, coll.size});
}

/* Also an allreduce, and a barrier, whose vector is empty. */
void hem_reduce_tree(hem_coll coll)
{
    tree t = tree_of(coll);
    if (!(t.partials = hem_coll_list(&coll, (size_t)coll.size, sizeof *t.partials)))
        return;
    t.partials[t.self] = (partial){t.self + 1, coll.send};
    const range all = {0, coll.size};
    const parts top = split(&t, all);
    const bool mutual = coll.kind != HEM_REDUCE && top.count == 2;
    gather(&t, all, mutual);
    if (heads(&t, mutual ? top.own : all))
        hem_coll_copy(&coll, coll.recv, t.partials[0].at, coll.bytes);
    hem_coll_next_round(&coll);
    if (coll.kind != HEM_REDUCE)
        release(&t, mutual ? top.own : all);
    free(t.partials);
}
