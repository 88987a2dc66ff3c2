/* Links, which open on first use; what UCX has chosen for one, and whether that will do. */
#ifndef HEM_PROGRESS_LINK_H
#define HEM_PROGRESS_LINK_H

#include "progress/net.h"

HEM_COLD hem_link *hem_link_open(hem_net *net, int rank);
/* Only for the news of a fault that has been noted. It may do nothing. */
void hem_link_open_for_news(hem_net *net, int rank);
void hem_links_free(hem_net *net);

/* Fills in all but struct_size. */
hem_status hem_link_describe(const hem_link *link, hem_path *path);
/* Fails if the path to a rank falls short of the `require` option. */
hem_status hem_path_judge(const hem_net *net, int rank, const hem_path *path);
/* With the report option, also logs each route the first time. */
void hem_link_note_gpu_route(hem_link *link, hem_gpu_route route);

/* Callbacks may use it. NULL if a fault has been noted. */
static inline hem_link *hem_link_find(hem_net *net, int rank)
{
    hem_link *const link = net->peers[rank].link;
    return link ? link : hem_link_open(net, rank);
}

#endif
