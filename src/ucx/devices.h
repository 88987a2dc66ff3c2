/* Which network devices and transports UCX is given. Left alone it takes every interface, and
   believes that any two reach each other. */
#ifndef HEM_UCX_DEVICES_H
#define HEM_UCX_DEVICES_H

#include "node/node.h"

#include <net/if.h>

typedef struct {
    hem_host_addresses addresses;
    char names[HEM_MOST_INTERFACES][IF_NAMESIZE];
    bool twinned[HEM_MOST_INTERFACES]; /* another host has the same address */
    bool other_hosts;
} hem_interfaces;

hem_interfaces hem_interfaces_find(void);
/* Takes note of another host of the job. */
void hem_interfaces_meet(hem_interfaces *mine, const hem_host_addresses *theirs);

/* Gives hem's value for UCX_NET_DEVICES, which the caller frees. If the user has set one, it checks
   that instead, and gives NULL. */
hem_status hem_devices_choose(const hem_interfaces *interfaces, char **devices);
/* Gives what UCX is told in place of the value of UCX_TLS, or "" if that is to stand. */
hem_status hem_devices_choose_transports(const char *given, char transports[HEM_TEXT_BYTES]);
/* For when UCX_TLS has left UCX with no transport. Always fails, listing the valid ones. */
hem_status hem_devices_refuse_transports(const char *given);

#endif
