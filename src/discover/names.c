/* Choosing from a list of domains by name. Nothing here calls UCX. */
#include "discover/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_MEANINGS 5
#define NO_MATCH (2 * (MAX_MEANINGS + 1))

/* UCX knows these only in UCX_TLS, not in UCT. The meanings stand in order of preference. */
static const struct {
    const char *name, *meanings[MAX_MEANINGS];
} aliases[] = {
    {"mm", {"posix", "sysv", "xpmem"}},
    {"sm", {"posix", "sysv", "xpmem", "cma", "knem"}},
    {"shm", {"posix", "sysv", "xpmem", "cma", "knem"}},
    {"ib", {"rc_mlx5", "rc_verbs", "dc_mlx5", "ud_mlx5", "ud_verbs"}},
    {"rc", {"rc_mlx5", "rc_verbs"}},
    {"rc_v", {"rc_verbs"}},
    {"rc_x", {"rc_mlx5"}},
    {"ud", {"ud_mlx5", "ud_verbs"}},
    {"ud_v", {"ud_verbs"}},
    {"ud_x", {"ud_mlx5"}},
    {"dc", {"dc_mlx5"}},
    {"dc_x", {"dc_mlx5"}},
    {"ugni", {"ugni_smsg", "ugni_udt", "ugni_rdma"}},
    {"cuda", {"cuda_copy", "cuda_ipc", "gdr_copy"}},
    {"rocm", {"rocm_copy", "rocm_ipc", "rocm_gdr"}},
};

static bool same_word(const char *one, const char *other)
{
    return other && strcasecmp(one, other) == 0;
}

/* 0 for the transport's own name, more for each step down an alias's meanings. */
static int transport_distance(const hem_resource *resource, const char *name)
{
    if (same_word(resource->transport, name))
        return 0;
    for (size_t a = 0; a < sizeof aliases / sizeof *aliases; a++)
        for (int m = 0; m < MAX_MEANINGS && same_word(aliases[a].name, name); m++)
            if (same_word(resource->transport, aliases[a].meanings[m]))
                return m + 1;
    return NO_MATCH;
}

/* UCX's versions have called the host's memory "memory", "memory0", or after the transport. */
static bool is_device(const hem_resource *resource, const char *name)
{
    if (same_word(resource->device, name))
        return true;
    return (resource->device_type == HEM_DEVICE_SHARED_MEMORY ||
            resource->device_type == HEM_DEVICE_SELF) &&
           (same_word("memory", name) || same_word("memory0", name) ||
            same_word(resource->transport, name));
}

static hem_status unknown_pair(const hem_domain *domains, const char *device, const char *transport)
{
    /* The names are cut and the list is marked where it is cut, so that all fits the error text. */
    char valid[HEM_TEXT_BYTES - 256] = "none";
    size_t used = 0;
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_resource *r = domain->resources; r && used < sizeof valid; r = r->next)
            used += (size_t)snprintf(valid + used, sizeof valid - used, "%s%s %s", used ? ", " : "",
                                     r->device, r->transport);
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "no device '%.64s' has a transport '%.64s'; the valid pairs are: %s%s", device,
                    transport, valid, used < sizeof valid ? "" : "... (ucx_dev_query lists all)");
}

hem_status hem_names_find(const hem_domain *domains, const char *device, const char *transport,
                          const hem_resource **resource)
{
    int least = NO_MATCH;
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_resource *r = domain->resources; r; r = r->next) {
            const int distance = transport_distance(r, transport) + (r->problem ? NO_MATCH / 2 : 0);
            if (distance < least && is_device(r, device)) {
                least = distance;
                *resource = r;
            }
        }
    return least < NO_MATCH ? HEM_OK : unknown_pair(domains, device, transport);
}

/* A port has several transports, and is named for the first alone. */
static bool names_network_device(const hem_domain *domain, const hem_resource *resource)
{
    for (const hem_resource *r = domain->resources; r != resource; r = r->next)
        if (strcmp(r->device, resource->device) == 0)
            return false;
    return resource->device_type == HEM_DEVICE_NETWORK;
}

hem_status hem_names_devices(const hem_domain *domains, hem_interface_filter *wants,
                             const void *arg, char **names)
{
    size_t capacity = 1, used = 0;
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_resource *r = domain->resources; r; r = r->next)
            capacity += strlen(r->device) + 1;
    char *list = calloc(capacity, 1);
    if (!list)
        return HEM_NO_MEMORY("the list of network devices");
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_resource *r = domain->resources; r; r = r->next)
            if (names_network_device(domain, r) &&
                (strcmp(r->transport, "tcp") != 0 || strcmp(r->device, "lo") == 0 ||
                 wants(r->device, arg)))
                used += (size_t)snprintf(list + used, capacity - used, "%s%s", used ? "," : "",
                                         r->device);
    *names = list;
    return HEM_OK;
}
