/* Choosing from a list of domains by name. Nothing here calls UCX. */
#ifndef HEM_DISCOVER_NAMES_H
#define HEM_DISCOVER_NAMES_H

#include "base/error.h"

typedef bool hem_interface_filter(const char *interface, const void *arg);

/* The resource that a user means, one without a problem if there is a choice. If there is none,
   the error text lists the valid pairs. */
hem_status hem_names_find(const hem_domain *domains, const char *device, const char *transport,
                          const hem_resource **resource);
/* What hem_discover_devices gives on a machine that has these domains. */
hem_status hem_names_devices(const hem_domain *domains, hem_interface_filter *wants,
                             const void *arg, char **names);

#endif
