/* The walk over UCT's components, memory domains, transports and devices. */
#include "discover/discover.h"

#include "base/environment.h"
#include "base/interpose.h"

#include <stdlib.h>
#include <string.h>
#include <ucs/async/async_fwd.h>
#include <uct/api/uct.h>

/* Each list entry is one allocation: the public struct, then what it points to. */
typedef struct {
    hem_resource shown;
    uct_tl_resource_desc_t names;
    const char *atomics32[2 * UCT_ATOMIC_OP_LAST + 1], *atomics64[2 * UCT_ATOMIC_OP_LAST + 1];
} resource_entry;

typedef struct {
    hem_domain shown;
    uct_component_attr_t component;
    uct_md_resource_desc_t names;
    const char *memory_types[UCS_MEMORY_TYPE_LAST + 1];
} domain_entry;

typedef struct {
    const hem_resource *opens;
    const hem_domain **end; /* where the next domain goes */
} survey;

static const char *problem_of(ucs_status_t status)
{
    return status == UCS_OK ? NULL : ucs_status_string(status);
}

/* Some transports say "no limit" as SIZE_MAX less a header; no object can be that long. */
static size_t limit_if(uint64_t supported, size_t bytes)
{
    if (!supported)
        return 0;
    return bytes >= PTRDIFF_MAX ? SIZE_MAX : bytes;
}

/* UCT gives am, put and get fields of the same names in structs of different types. */
#define LIMITS(flags, op, OP)                                                                      \
    ((hem_limits){limit_if((flags)&UCT_IFACE_FLAG_##OP##_SHORT, (op).max_short),                   \
                  limit_if((flags)&UCT_IFACE_FLAG_##OP##_BCOPY, (op).max_bcopy),                   \
                  limit_if((flags)&UCT_IFACE_FLAG_##OP##_ZCOPY, (op).max_zcopy)})

/* Appends the name of each set bit, and returns the list's new end. */
static const char **name_bits(const char **list, uint64_t bits, const char *const *names, int count)
{
    for (int bit = 0; bit < count; bit++)
        if (bits >> bit & 1)
            *list++ = names[bit];
    return list;
}

static void name_atomics(const char **list, uint64_t posted, uint64_t fetching)
{
    static const char *const names[][UCT_ATOMIC_OP_LAST] = {
        {"add", "and", "or", "xor", "swap", "cswap"},
        {"fetch_add", "fetch_and", "fetch_or", "fetch_xor", "swap", "cswap"}};
    list = name_bits(list, posted, names[0], UCT_ATOMIC_OP_LAST);
    name_bits(list, fetching, names[1], UCT_ATOMIC_OP_LAST);
}

static ucs_status_t read_interface(resource_entry *entry, uct_iface_h iface)
{
    uct_iface_attr_t attr;
    const ucs_status_t status = uct_iface_query(iface, &attr);
    if (status != UCS_OK)
        return status;
    entry->shown.latency = attr.latency.c;
    entry->shown.overhead = attr.overhead;
    entry->shown.bandwidth = attr.bandwidth.dedicated + attr.bandwidth.shared;
    entry->shown.am = LIMITS(attr.cap.flags, attr.cap.am, AM);
    entry->shown.put = LIMITS(attr.cap.flags, attr.cap.put, PUT);
    entry->shown.get = LIMITS(attr.cap.flags, attr.cap.get, GET);
    name_atomics(entry->atomics32, attr.cap.atomic32.op_flags, attr.cap.atomic32.fop_flags);
    name_atomics(entry->atomics64, attr.cap.atomic64.op_flags, attr.cap.atomic64.fop_flags);
    return UCS_OK;
}

static ucs_status_t open_interface(resource_entry *entry, uct_md_h md, uct_worker_h worker)
{
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = entry->names.tl_name, .dev_name = entry->names.dev_name}};
    uct_iface_config_t *config;
    ucs_status_t status = uct_md_iface_config_read(md, entry->names.tl_name, NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    uct_iface_h iface;
    status = uct_iface_open(md, worker, &params, config, &iface);
    uct_config_release(config);
    if (status != UCS_OK)
        return status;
    status = read_interface(entry, iface);
    uct_iface_close(iface);
    return status;
}

static ucs_status_t measure_resource(resource_entry *entry, uct_md_h md)
{
    ucs_async_context_t *async;
    ucs_status_t status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async);
    if (status != UCS_OK)
        return status;
    uct_worker_h worker;
    status = uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker);
    if (status == UCS_OK) {
        status = open_interface(entry, md, worker);
        uct_worker_destroy(worker);
    }
    ucs_async_context_destroy(async);
    return status;
}

static hem_device_type device_type_of(uct_device_type_t type)
{
    static const hem_device_type types[] = {[UCT_DEVICE_TYPE_NET] = HEM_DEVICE_NETWORK,
                                            [UCT_DEVICE_TYPE_SHM] = HEM_DEVICE_SHARED_MEMORY,
                                            [UCT_DEVICE_TYPE_ACC] = HEM_DEVICE_ACCELERATOR,
                                            [UCT_DEVICE_TYPE_SELF] = HEM_DEVICE_SELF};
    return type <= UCT_DEVICE_TYPE_SELF ? types[type] : HEM_DEVICE_ACCELERATOR;
}

static bool is_meant(const hem_resource *resource, const hem_resource *wanted)
{
    return !wanted->device || (strcmp(resource->device, wanted->device) == 0 &&
                               strcmp(resource->transport, wanted->transport) == 0);
}

static hem_status add_resources(const survey *walk, hem_domain *domain, uct_md_h md)
{
    uct_tl_resource_desc_t *found;
    unsigned count;
    domain->problem = problem_of(uct_md_query_tl_resources(md, &found, &count));
    if (domain->problem)
        return HEM_OK;
    const hem_resource **end = &domain->resources;
    unsigned added = 0;
    for (; added < count; added++) {
        resource_entry *entry = calloc(1, sizeof *entry);
        if (!entry)
            break;
        entry->names = found[added];
        entry->shown = (hem_resource){.transport = entry->names.tl_name,
                                      .device = entry->names.dev_name,
                                      .device_type = device_type_of(entry->names.dev_type),
                                      .atomics32 = entry->atomics32,
                                      .atomics64 = entry->atomics64};
        if (walk->opens && is_meant(&entry->shown, walk->opens))
            entry->shown.problem = problem_of(measure_resource(entry, md));
        *end = &entry->shown;
        end = &entry->shown.next;
    }
    uct_release_tl_resource_list(found);
    return added == count ? HEM_OK : HEM_NO_MEMORY("the list of transports");
}

static ucs_status_t read_domain(domain_entry *entry, uct_md_h md)
{
    uct_md_attr_t attr;
    const ucs_status_t status = uct_md_query(md, &attr);
    if (status != UCS_OK)
        return status;
    entry->shown.max_allocation = limit_if(attr.cap.flags & UCT_MD_FLAG_ALLOC, attr.cap.max_alloc);
    entry->shown.max_registration = limit_if(attr.cap.flags & UCT_MD_FLAG_REG, attr.cap.max_reg);
    name_bits(entry->memory_types,
              attr.cap.access_mem_types | attr.cap.alloc_mem_types | attr.cap.reg_mem_types,
              ucs_memory_type_names, UCS_MEMORY_TYPE_LAST);
    return UCS_OK;
}

static hem_status fill_domain(const survey *walk, domain_entry *entry, uct_component_h component)
{
    uct_md_config_t *config;
    entry->shown.problem = problem_of(uct_md_config_read(component, NULL, NULL, &config));
    if (entry->shown.problem)
        return HEM_OK;
    uct_md_h md;
    entry->shown.problem = problem_of(uct_md_open(component, entry->names.md_name, config, &md));
    uct_config_release(config);
    if (entry->shown.problem)
        return HEM_OK;
    entry->shown.problem = problem_of(read_domain(entry, md));
    const hem_status status =
        entry->shown.problem ? HEM_OK : add_resources(walk, &entry->shown, md);
    uct_md_close(md);
    return status;
}

static hem_status add_domain(survey *walk, uct_component_h component,
                             const uct_component_attr_t *attr, unsigned index)
{
    domain_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return HEM_NO_MEMORY("the list of memory domains");
    entry->component = *attr;
    entry->names = attr->md_resources[index];
    entry->shown = (hem_domain){.component = entry->component.name,
                                .name = entry->names.md_name,
                                .memory_types = entry->memory_types};
    *walk->end = &entry->shown;
    walk->end = &entry->shown.next;
    return fill_domain(walk, entry, component);
}

static hem_status listing_status(ucs_status_t status)
{
    if (status == UCS_OK)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_TRANSPORT,
                    "UCX cannot list its components (%s): UCX_LOG_LEVEL=debug shows why",
                    ucs_status_string(status));
}

static hem_status add_component(survey *walk, uct_component_h component)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME |
                                               UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};
    HEM_TRY(listing_status(uct_component_query(component, &attr)));
    if (attr.md_resource_count == 0)
        return HEM_OK;
    uct_md_resource_desc_t *found = calloc(attr.md_resource_count, sizeof *found);
    if (!found)
        return HEM_NO_MEMORY("the list of memory domains");
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = found;
    hem_status status = listing_status(uct_component_query(component, &attr));
    for (unsigned i = 0; status == HEM_OK && i < attr.md_resource_count; i++)
        status = add_domain(walk, component, &attr, i);
    free(found);
    return status;
}

static hem_status walk_components(const hem_resource *opens, hem_domain **domains)
{
    uct_component_h *components;
    unsigned count;
    HEM_TRY(listing_status(uct_query_components(&components, &count)));
    const hem_domain *first = NULL;
    survey walk = {.opens = opens, .end = &first};
    hem_status status = HEM_OK;
    for (unsigned i = 0; status == HEM_OK && i < count; i++)
        status = add_component(&walk, components[i]);
    uct_release_component_list(components);
    if (status == HEM_OK)
        *domains = (hem_domain *)first;
    else
        hem_discover_free((hem_domain *)first);
    return status;
}

hem_status hem_survey(const hem_resource *opens, hem_domain **domains)
{
    hem_interpose_unnamed_shm(true);
    const hem_status status = HEM_IN_PLAIN_ENV(walk_components(opens, domains));
    hem_interpose_unnamed_shm(false);
    return status;
}

void hem_discover_free(hem_domain *domains)
{
    for (const hem_domain *domain = domains, *next_domain; domain; domain = next_domain) {
        for (const hem_resource *resource = domain->resources, *next; resource; resource = next) {
            next = resource->next;
            free((void *)resource);
        }
        for (const hem_port *port = domain->ports, *next; port; port = next) {
            next = port->next;
            free((void *)port);
        }
        next_domain = domain->next;
        free((void *)domain);
    }
}
