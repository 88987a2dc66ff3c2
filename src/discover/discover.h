/* What this machine offers, as a list of domains that hem_discover_free frees. */
#ifndef HEM_DISCOVER_DISCOVER_H
#define HEM_DISCOVER_DISCOVER_H

#include "base/error.h"

/* Walks UCT, and lists every resource; one that UCT refuses to open, with its problem. Opening an
   interface to read its attributes is slow, and a TCP one listens meanwhile. So only the device and
   transport of `opens` are opened: all if it names none, and none if it is NULL. */
hem_status hem_survey(const hem_resource *opens, hem_domain **domains);
/* Gives each RDMA device's ports to the domain of its name, which is appended if UCX has none.
   Whatever the result, the list can be freed. A build without libibverbs adds nothing. */
hem_status hem_ports_add(hem_domain **domains);

/* The resource that a user means, one without a problem if there is a choice. If there is none,
   the error text lists the valid pairs. */
hem_status hem_names_find(const hem_domain *domains, const char *device, const char *transport,
                          const hem_resource **resource);

typedef bool hem_interface_filter(const char *interface, const void *arg);

/* A value for UCX's NET_DEVICES that names loopback, the TCP interfaces that `wants` accepts, and
   all other network devices; "" if there is none. The caller frees it. */
hem_status hem_names_devices(const hem_domain *domains, hem_interface_filter *wants,
                             const void *arg, char **names);
/* The same for this machine. It opens no interface. */
hem_status hem_discover_devices(hem_interface_filter *wants, const void *arg, char **names);

#endif
