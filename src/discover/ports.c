/* The ports of RDMA devices, from libibverbs: UCX hides those that are down. */
#include "discover/discover.h"

#ifdef HAVE_VERBS

#include "base/macros.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One allocation. After `gids` come the texts that it points to. */
typedef struct {
    hem_port shown;
    char name[IBV_SYSFS_NAME_MAX + sizeof ":255"];
    const char *gids[];
} port_entry;

typedef struct {
    hem_domain shown;
    char name[IBV_SYSFS_NAME_MAX];
} domain_entry;

/* The number that starts one of the device's files in sysfs. strtod would obey the locale. */
static double read_number(const struct ibv_device *device, const char *name, double otherwise)
{
    char path[PATH_MAX], text[32], *end = text;
    snprintf(path, sizeof path, "%s/%s", device->ibdev_path, name);
    FILE *const file = fopen(path, "re");
    if (!file)
        return otherwise;
    const long whole = fgets(text, sizeof text, file) ? strtol(text, &end, 10) : 0;
    fclose(file);
    return end == text ? otherwise : (double)whole + (*end == '.' ? (end[1] - '0') / 10.0 : 0);
}

static const char *state_name(enum ibv_port_state state)
{
    static const char *const names[] = {
        [IBV_PORT_NOP] = "unknown",   [IBV_PORT_DOWN] = "down",
        [IBV_PORT_INIT] = "init",     [IBV_PORT_ARMED] = "armed",
        [IBV_PORT_ACTIVE] = "active", [IBV_PORT_ACTIVE_DEFER] = "deferred"};
    return names[state < HEM_LENGTH(names) ? state : IBV_PORT_NOP];
}

/* An unused entry on InfiniBand keeps the subnet's prefix. */
static void read_gids(port_entry *entry, struct ibv_context *context, uint8_t number, int slots)
{
    const char **list = entry->gids;
    char *text = (char *)(list + slots + 1);
    for (int slot = 0; slot < slots; slot++, text += INET6_ADDRSTRLEN) {
        union ibv_gid gid;
        if (ibv_query_gid(context, number, slot, &gid) == 0 && gid.global.interface_id != 0)
            *list++ = inet_ntop(AF_INET6, gid.raw, text, INET6_ADDRSTRLEN);
    }
}

static hem_port *new_port(struct ibv_context *context, uint8_t number)
{
    struct ibv_port_attr attr;
    if (ibv_query_port(context, number, &attr) != 0)
        attr = (struct ibv_port_attr){.state = IBV_PORT_NOP};
    port_entry *const entry = calloc(1, sizeof *entry + ((size_t)attr.gid_tbl_len + 1) *
                                                            (sizeof(char *) + INET6_ADDRSTRLEN));
    if (!entry)
        return NULL;
    snprintf(entry->name, sizeof entry->name, "%s:%u", context->device->name, number);
    read_gids(entry, context, number, attr.gid_tbl_len);
    /* From sysfs, because each generation of links has a new code in libibverbs. */
    char rate[sizeof "ports/255/rate"];
    snprintf(rate, sizeof rate, "ports/%u/rate", number);
    entry->shown = (hem_port){
        .name = entry->name,
        .state = state_name(attr.state),
        .link_layer = attr.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand",
        .rate = read_number(context->device, rate, 0) * 1e9,
        .mtu = attr.active_mtu ? (size_t)256 << (attr.active_mtu - IBV_MTU_256) : 0,
        .lid = attr.lid,
        .gids = entry->gids,
        .numa_node = (int)read_number(context->device, "device/numa_node", -1)};
    return &entry->shown;
}

static hem_status add_ports(hem_domain *domain, struct ibv_context *context)
{
    struct ibv_device_attr attr;
    if (ibv_query_device(context, &attr) != 0)
        return HEM_OK;
    for (uint8_t number = attr.phys_port_cnt; number > 0; number--) {
        hem_port *const port = new_port(context, number);
        if (!port)
            return HEM_NO_MEMORY("the list of ports");
        port->next = domain->ports;
        domain->ports = port;
    }
    return HEM_OK;
}

static hem_domain *domain_of(hem_domain **domains, const struct ibv_device *device)
{
    static const char *const no_names[] = {NULL};
    const hem_domain **end = (const hem_domain **)domains;
    for (; *end; end = &((hem_domain *)*end)->next)
        if (strcmp((*end)->name, device->name) == 0)
            return (hem_domain *)*end;
    domain_entry *const entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    entry->shown = (hem_domain){.component = "verbs",
                                .name = memcpy(entry->name, device->name, sizeof entry->name),
                                .problem = "UCX does not list it",
                                .memory_types = no_names};
    *end = &entry->shown;
    return &entry->shown;
}

static hem_status add_device(hem_domain **domains, struct ibv_device *device)
{
    hem_domain *const domain = domain_of(domains, device);
    if (!domain)
        return HEM_NO_MEMORY("the list of memory domains");
    struct ibv_context *const context = ibv_open_device(device);
    if (!context)
        return HEM_OK;
    const hem_status status = add_ports(domain, context);
    ibv_close_device(context);
    return status;
}

hem_status hem_ports_add(hem_domain **domains)
{
    /* A kernel without RDMA gives no list at all. */
    struct ibv_device **const devices = ibv_get_device_list(NULL);
    if (!devices)
        return HEM_OK;
    hem_status status = HEM_OK;
    for (struct ibv_device **device = devices; status == HEM_OK && *device; device++)
        status = add_device(domains, *device);
    ibv_free_device_list(devices);
    return status;
}

#else

hem_status hem_ports_add(hem_domain **domains)
{
    (void)domains;
    return HEM_OK;
}

#endif
