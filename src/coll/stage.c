#include "coll/stage.h"

static int index_in(const int *ranks, int count, int rank)
{
    for (int i = 0; i < count; i++)
        if (ranks[i] == rank)
            return i;
    return -1;
}

static hem_coll stage_of(hem_coll coll, const int *members, size_t size)
{
    coll.nodes = NULL;
    coll.varied = false;
    coll.send_spans = coll.recv_spans = NULL;
    coll.members = members;
    coll.size = (int)size;
    return coll;
}

hem_coll hem_stage_inside(hem_coll coll, hem_collective_kind kind)
{
    hem_coll stage = stage_of(coll, coll.nodes->local.at, coll.nodes->local.count);
    stage.kind = kind;
    stage.one_node = coll.nodes;
    stage.rank = index_in(stage.members, stage.size, coll.rank);
    stage.root = HEM_GREATER(index_in(stage.members, stage.size, coll.root), 0);
    stage.root_member = stage.members[stage.root];
    return stage;
}

hem_coll hem_stage_among(hem_coll coll, const int *leaders)
{
    hem_coll stage = stage_of(coll, leaders, coll.nodes->lowest.count);
    stage.rank = coll.nodes->own;
    stage.root = hem_nodes_find(coll.nodes, coll.root);
    stage.root_member = leaders[stage.root];
    return stage;
}

hem_coll hem_stage_between(hem_coll coll)
{
    hem_coll stage = hem_stage_among(coll, coll.nodes->lowest.at);
    stage.root_member = coll.root;
    return stage;
}
