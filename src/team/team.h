/* An ordered set of ranks. Above this layer a rank is always a team's own number for it. */
#ifndef HEM_TEAM_TEAM_H
#define HEM_TEAM_TEAM_H

#include "base/need.h"
#include "progress/collapse.h"

/* Something made from a team that goes with it unless the user frees it first. */
typedef struct hem_owned {
    hem_list node;
    /* For when it goes with the team. Also takes it off the list. */
    void (*release)(struct hem_owned *owned);
    bool busy; /* the user has yet to wait for it */
} hem_owned;

enum { HEM_MAX_TEAMS = 1024 };

typedef struct {
    uint64_t words[HEM_MAX_TEAMS / 64];
} hem_team_ids;

struct hem_team {
    hem_net *net;
    int rank, size;
    unsigned id;      /* in tags */
    uint64_t own_tag; /* of this rank's user messages, less the user's part */
    /* Rank i is the world's first + i * stride, or else members[i]. */
    int first, stride;
    int *members;
    hem_team *world;
    hem_owned in_world; /* unless it is the world */
    hem_list owned;
    bool joined; /* with several threads: one is in a collective call */
    pthread_t joined_by;
    unsigned callers; /* with several threads: calls under way */
    bool closing;     /* hem_team_free has found none, and lets no other begin */
    int64_t grids_made, windows_made;
    int64_t unreceived; /* the user's messages that this rank has sent, less those it has taken */
    enum { HEM_UNSURVEYED, HEM_ALL_NEAR, HEM_SOME_FAR } spread; /* of its ranks */
    /* The world's, for this layer and the others. */
    hem_team_ids *ids_taken;
    struct hem_operators *operators;
    struct hem_windows *windows;
    struct hem_mailbox *mailbox;
    struct hem_lanes *lanes;
    /* This team's collectives, and the last of each kind if it may run again as it is. */
    struct hem_coll_cache *collectives;
    struct hem_cached *repeatable[HEM_ALLTOALLV + 1];
    /* Those that do not block. The function is set while any has yet to end, and waits for all. */
    struct hem_coll_queue *started;
    hem_status (*await_started)(hem_team *team);
    unsigned started_moves;
};

/* Collective, also where `mine` is a failure. */
hem_status hem_team_divide(hem_team *team, hem_status mine, int color, int key, hem_team **part);
/* Collective over the listed ranks alone. */
hem_status hem_team_select(hem_team *team, const int *ranks, int count, hem_team **part);
void hem_team_release_owned(hem_team *team);
/* Of a team that is not the world. */
void hem_team_destroy(hem_team *team);

/* A user or set-up tag: 2 bits of class, 10 of team, 20 of source, 32 for the sender. */
enum { HEM_TAG_TEAM_SHIFT = 52, HEM_TAG_SOURCE_SHIFT = 32 };
#define HEM_TAG_SOURCE_MASK ((uint64_t)(HEM_MAX_RANKS - 1) << HEM_TAG_SOURCE_SHIFT)
#define HEM_TAG_VALUE_MASK ((uint64_t)UINT32_MAX)

static inline uint64_t hem_team_tag(const hem_team *team, hem_tag_class class, int source,
                                    uint32_t value)
{
    return (uint64_t) class << HEM_TAG_CLASS_SHIFT | (uint64_t)team->id << HEM_TAG_TEAM_SHIFT |
           (uint64_t)source << HEM_TAG_SOURCE_SHIFT | value;
}

static inline void hem_team_set_rank(hem_team *team, int rank)
{
    team->rank = rank;
    team->own_tag = hem_team_tag(team, HEM_TAG_USER, rank, 0);
}

static inline int hem_world_rank(const hem_team *team, int rank)
{
    return team->members ? team->members[rank] : team->first + rank * team->stride;
}

static inline hem_status hem_need_rank(const hem_team *team, int rank, const char *name)
{
    if ((unsigned)rank < (unsigned)team->size)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is %d: give a rank from 0 to %d", name, rank,
                    team->size - 1);
}

static inline hem_status hem_team_link(const hem_team *team, int rank, hem_link **link)
{
    return hem_link_to(team->net, hem_world_rank(team, rank), link);
}

/* Before anything else that is collective, so that all ranks keep one order. */
static inline hem_status hem_team_await_started(hem_team *team)
{
    return team->await_started ? team->await_started(team) : HEM_OK;
}

static inline void hem_team_own(hem_team *team, hem_owned *owned, void (*release)(hem_owned *owned))
{
    owned->release = release;
    owned->busy = false;
    hem_list_append(&team->owned, &owned->node);
}

#endif
