/* Plays the schedules of any number of ranks against each other in one process. A transfer happens
   only while both ends are in its round, so a schedule that leans on buffering deadlocks here. */
#ifndef TESTS_REPLAY_H
#define TESTS_REPLAY_H

#include "plan/schedule.h"

typedef struct replay_rank {
    hem_schedule schedule; /* sealed */
    char **buffers;        /* NULL on every rank: move no data, and only count */
    int node;              /* less than the number of ranks */
    int cache, package;    /* the L3 cache and the package, within the node */
    /* NULL, or a flag for each rank: whether word of it has come, directly or through others. */
    bool *heard;
    /* NULL, or it replaces a schedule that has been played by the rank's next rounds, if any. */
    void (*refill)(struct replay_rank *rank);
} replay_rank;

/* Seconds, inside a node and between nodes. */
typedef struct {
    double latency[2], per_byte[2];
} replay_network;

typedef struct {
    const char *problem; /* NULL, or the rule that was broken; static */
    /* Each is the most of any rank. Rounds without a transfer are not counted. */
    size_t rounds, transfers_sent, bytes_sent;
    size_t bytes_between_nodes; /* of all ranks */
    size_t bytes_of_a_node,
        transfers_for_a_pair; /* the most that one node sends, and to one other */
    /* Of all ranks, inside nodes: a transfer moves its cell, and its slot's lines if it needs one.
     */
    size_t lines_between_caches, lines_between_packages;
    /* The most transfers in a row of which each waits for the one before; and the same, counting
       only those that leave their L3 cache, or their node. */
    size_t chain, chain_between_caches, chain_between_nodes;
    /* A round lasts from when the last of its peers is in it, for a latency and then the longer of
       all that the rank sends and all that it receives. The whole takes at least as long as the
       busiest node's one link needs for its bytes in one direction. */
    double seconds;
} replay_result;

/* network may be NULL. */
replay_result replay(replay_rank *ranks, int size, const replay_network *network);
/* Zeroed, and never NULL. */
void *replay_allocate(size_t bytes);

#endif
