/* Several nodes on one machine. */
#ifndef TESTS_COLL_NODES_H
#define TESTS_COLL_NODES_H

#include <hem.h>

typedef enum { REAL_NODES, EVEN_NODES, UNEVEN_NODES, ROUND_ROBIN_NODES } node_shape;

/* Cuts a new world's nodes into smaller ones, before its first collective. */
void nodes_pretend(hem_team *new_world, node_shape shape);
/* Likewise gives its ranks packages and caches, in groups that are not aligned. */
void nodes_pretend_caches(hem_team *new_world);
bool nodes_same_cache(const hem_team *team, int rank, int other);
bool nodes_same(const hem_team *team, int rank, int other);

#endif
