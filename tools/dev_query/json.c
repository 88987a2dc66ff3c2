/* json_pack fails if one of its values is NULL, so a lack of memory anywhere reaches the top. */
#include "report.h"

#include "cli.h"
#include "gpus.h"

/* Takes over both; NULL if either is NULL. */
static json_t *appended(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *names_json(const char *const *names)
{
    json_t *array = json_array();
    for (; *names; names++)
        array = appended(array, cli_json_text(*names));
    return array;
}

/* Many readers of JSON cannot hold SIZE_MAX exactly. */
static json_t *limit_json(size_t bytes)
{
    return bytes == SIZE_MAX ? json_null() : json_integer((json_int_t)bytes);
}

static json_t *limits_json(const hem_limits *limits)
{
    return json_pack("{so so so}", "max_short_bytes", limit_json(limits->max_short),
                     "max_bcopy_bytes", limit_json(limits->max_bcopy), "max_zcopy_bytes",
                     limit_json(limits->max_zcopy));
}

static json_t *resource_json(const hem_resource *resource)
{
    /* clang-format off */
    return json_pack("{so so ss so sf sf sf so so so so so}",
                     "device", cli_json_text(resource->device),
                     "transport", cli_json_text(resource->transport),
                     "device_type", device_type_name(resource->device_type),
                     "problem", cli_json_text(resource->problem),
                     "latency_seconds", resource->latency,
                     "overhead_seconds", resource->overhead,
                     "bandwidth_bytes_per_second", resource->bandwidth,
                     "am", limits_json(&resource->am),
                     "put", limits_json(&resource->put),
                     "get", limits_json(&resource->get),
                     "atomics32", names_json(resource->atomics32),
                     "atomics64", names_json(resource->atomics64));
    /* clang-format on */
}

static json_t *port_json(const hem_port *port)
{
    /* clang-format off */
    return json_pack("{so ss ss sf sI si so so}",
                     "name", cli_json_text(port->name),
                     "state", port->state,
                     "link_layer", port->link_layer,
                     "rate_bits_per_second", port->rate,
                     "mtu_bytes", (json_int_t)port->mtu,
                     "lid", (int)port->lid,
                     "gids", names_json(port->gids),
                     "numa_node", port->numa_node < 0 ? json_null() : json_integer(port->numa_node));
    /* clang-format on */
}

static json_t *domain_json(const hem_domain *domain)
{
    json_t *resources = json_array();
    for (const hem_resource *resource = domain->resources; resource; resource = resource->next)
        resources = appended(resources, resource_json(resource));
    json_t *ports = json_array();
    for (const hem_port *port = domain->ports; port; port = port->next)
        ports = appended(ports, port_json(port));
    /* clang-format off */
    return json_pack("{so so so so so so so so}",
                     "component", cli_json_text(domain->component),
                     "name", cli_json_text(domain->name),
                     "problem", cli_json_text(domain->problem),
                     "memory_types", names_json(domain->memory_types),
                     "max_allocation_bytes", limit_json(domain->max_allocation),
                     "max_registration_bytes", limit_json(domain->max_registration),
                     "resources", resources,
                     "ports", ports);
    /* clang-format on */
}

static json_t *gpus_json(const hem_domain *domains)
{
    json_t *list = json_array();
    gpu_facts gpu;
    for (int number = 0; gpus_describe(number, &gpu); number++)
        list =
            appended(list, json_pack("{si so sI sb}", "number", number, "name",
                                     cli_json_text(gpu.name), "memory_bytes", (json_int_t)gpu.bytes,
                                     "reached_by_ucx", gpus_reached_by_ucx(domains)));
    return list;
}

json_t *report_json(const hem_domain *domains, const hem_resource *used)
{
    json_t *list = json_array();
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        list = appended(list, domain_json(domain));
    json_t *report = json_pack("{ss ss so so so}", "hem_version", hem_version(), "ucx_version",
                               hem_ucx_version(), "domains", list, "gpus", gpus_json(domains),
                               "using", used ? resource_json(used) : json_null());
    if (json_array_size(json_object_get(report, "gpus")) == 0)
        json_object_del(report, "gpus");
    return report;
}

json_t *findings_json(const finding findings[CHECKS])
{
    json_t *list = json_array();
    for (const finding *one = findings; one < findings + CHECKS; one++)
        list = appended(list, json_pack("{ss ss so ss?}", "check", one->check, "verdict",
                                        verdict_name(one->verdict), "text",
                                        cli_json_text(one->text), "remedy", one->remedy));
    return json_pack("{ss ss so}", "hem_version", hem_version(), "ucx_version", hem_ucx_version(),
                     "findings", list);
}
