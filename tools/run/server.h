/* The PMI-1 server: a store of keys and a barrier, over one socket for each rank. */
#ifndef RUN_SERVER_H
#define RUN_SERVER_H

#include "blame.h"

typedef struct server server;

/* What ranks say of failures goes to verdict. */
server *server_create(int ranks, blame *verdict);
/* Returns the rank's end of its socket, which the caller closes. */
int server_add_rank(server *pmi, int rank);
/* A descriptor that is readable while there are requests, and the call that then reads once from
   each rank that has any. */
int server_descriptor(const server *pmi);
void server_serve(server *pmi);
/* From now on no barrier can complete, so each one fails, naming the first rank that left. */
void server_rank_gone(server *pmi, int rank);
void server_free(server *pmi);

#endif
