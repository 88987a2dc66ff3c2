/* What UCX has chosen for a link, and whether that will do. */
#ifndef HEM_PROGRESS_PATH_H
#define HEM_PROGRESS_PATH_H

#include "progress/net.h"

/* Fills in all but struct_size. */
hem_status hem_link_describe(const hem_link *link, hem_path *path);
/* Fails if the path to a rank falls short of the `require` option. */
hem_status hem_path_judge(const hem_net *net, int rank, const hem_path *path);
/* With the report option, also logs each route the first time. */
void hem_link_note_gpu_route(hem_link *link, hem_gpu_route route);

#endif
