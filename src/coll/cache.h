/* Blocking collectives: a team keeps its latest programs, which share its standing lanes. */
#ifndef HEM_COLL_CACHE_H
#define HEM_COLL_CACHE_H

#include "plan/program.h"

hem_status hem_coll_run(hem_team *team, const hem_purpose *purpose, const void *send, void *recv);

#endif
