/* The ports of RDMA devices, from libibverbs: UCX hides those that are down. */
#ifndef HEM_DISCOVER_PORTS_H
#define HEM_DISCOVER_PORTS_H

#include "base/error.h"

/* Gives each device's ports to the domain of its name, which is appended if UCX has none. Whatever
   the result, hem_discover_free frees the list. A build without libibverbs adds nothing. */
hem_status hem_ports_add(hem_domain **domains);

#endif
