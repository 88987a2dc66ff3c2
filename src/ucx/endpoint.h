/* Opening an endpoint, and what UCX has chosen for it. */
#ifndef HEM_UCX_ENDPOINT_H
#define HEM_UCX_ENDPOINT_H

#include "ucx/ucx.h"

/* Its ucx and rank are set, and the complaint is empty. UCS_ERR_UNREACHABLE: no transport fits. */
ucs_status_t hem_endpoint_open(hem_endpoint *endpoint, const void *address,
                               char complaint[HEM_COMPLAINT_BYTES]);
/* Fills in the transports and devices. */
hem_status hem_endpoint_describe(const hem_endpoint *endpoint, hem_path *path);

#endif
