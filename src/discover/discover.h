/* What the rest of the library asks of discovery. */
#ifndef HEM_DISCOVER_DISCOVER_H
#define HEM_DISCOVER_DISCOVER_H

#include "discover/names.h"

/* A value for UCX's NET_DEVICES that names loopback, the TCP interfaces that `wants` accepts, and
   all other network devices; "" if there is none. It opens no interface. The caller frees it. */
hem_status hem_discover_devices(hem_interface_filter *wants, const void *arg, char **names);

#endif
