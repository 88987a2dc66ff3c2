/* What the rest of the library asks of discovery. */
#ifndef HEM_DISCOVER_DISCOVER_H
#define HEM_DISCOVER_DISCOVER_H

#include "base/error.h"

/* A value for UCX's NET_DEVICES that names every network device except the TCP interfaces other
   than loopback; "" if there is none. It opens no interface. The caller frees it. */
hem_status hem_discover_local_devices(char **names);

#endif
