/* Links open on first use. */
#ifndef HEM_PROGRESS_LINK_H
#define HEM_PROGRESS_LINK_H

#include "progress/net.h"

HEM_COLD hem_link *hem_link_open(hem_net *net, int rank);
void hem_links_free(hem_net *net);

/* Callbacks may use it. NULL if a fault has been noted. */
static inline hem_link *hem_link_find(hem_net *net, int rank)
{
    hem_link *const link = net->peers[rank].link;
    return link ? link : hem_link_open(net, rank);
}

#endif
