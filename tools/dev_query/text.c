#include "report.h"

#include "gpus.h"

#include <stdio.h>
#include <string.h>

#define DOMAIN_INDENT 4
#define RESOURCE_INDENT 8

static void print_label(int parent_indent, const char *label)
{
    printf("%*s%-14s", parent_indent + 2, "", label);
}

static void print_names(int indent, const char *label, const char *const *names)
{
    print_label(indent, label);
    if (!*names)
        printf("none");
    for (; *names; names++)
        printf("%s%s", *names, names[1] ? " " : "");
    putchar('\n');
}

/* In the largest unit that keeps the number exact. */
static void print_size(const char *before, size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes == 0 || bytes == SIZE_MAX) {
        printf("%s%s", before, bytes ? "unlimited" : "none");
        return;
    }
    int unit = 0;
    for (; bytes % 1024 == 0; bytes /= 1024)
        unit++;
    printf("%s%zu %s", before, bytes, units[unit]);
}

static void print_limits(const char *label, const hem_limits *limits)
{
    print_label(RESOURCE_INDENT, label);
    print_size("short ", limits->max_short);
    print_size(", bcopy ", limits->max_bcopy);
    print_size(", zcopy ", limits->max_zcopy);
    putchar('\n');
}

static void print_resource_attributes(const hem_resource *resource)
{
    print_label(RESOURCE_INDENT, "device type:");
    puts(device_type_name(resource->device_type));
    print_label(RESOURCE_INDENT, "estimates:");
    printf("latency %.0f ns, overhead %.0f ns, bandwidth %.1f MB/s\n", resource->latency * 1e9,
           resource->overhead * 1e9, resource->bandwidth / 1e6);
    print_limits("am:", &resource->am);
    print_limits("put:", &resource->put);
    print_limits("get:", &resource->get);
    print_names(RESOURCE_INDENT, "atomics32:", resource->atomics32);
    print_names(RESOURCE_INDENT, "atomics64:", resource->atomics64);
}

static void print_domain_attributes(const hem_domain *domain)
{
    print_names(DOMAIN_INDENT, "memory types:", domain->memory_types);
    print_label(DOMAIN_INDENT, "limits:");
    print_size("allocation ", domain->max_allocation);
    print_size(", registration ", domain->max_registration);
    putchar('\n');
}

static void end_heading(const char *problem)
{
    if (problem)
        printf(" (does not open: %s)", problem);
    putchar('\n');
}

static void print_domain(const hem_domain *domain, bool verbose)
{
    printf("%*s%s", DOMAIN_INDENT, "", domain->component);
    if (strcmp(domain->component, domain->name) != 0)
        printf("/%s", domain->name);
    end_heading(domain->problem);
    if (verbose && !domain->problem)
        print_domain_attributes(domain);
    for (const hem_resource *resource = domain->resources; resource; resource = resource->next) {
        printf("%*s%s/%s", RESOURCE_INDENT, "", resource->device, resource->transport);
        end_heading(resource->problem);
        if (verbose && !resource->problem)
            print_resource_attributes(resource);
    }
}

static void print_port(const hem_port *port, bool verbose)
{
    printf("%*s%s %s, %s, %g Gb/s, MTU %zu", DOMAIN_INDENT, "", port->name, port->state,
           port->link_layer, port->rate / 1e9, port->mtu);
    if (port->lid)
        printf(", LID %u", port->lid);
    else if (port->gids[0])
        printf(", GID %s", port->gids[0]);
    if (port->numa_node >= 0)
        printf(", NUMA node %d", port->numa_node);
    putchar('\n');
    if (verbose)
        print_names(DOMAIN_INDENT, "gids:", port->gids);
}

static void print_ports(const hem_domain *domains, bool verbose)
{
    int printed = 0;
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_port *port = domain->ports; port; port = port->next) {
            if (printed++ == 0)
                puts("Ports:");
            print_port(port, verbose);
        }
}

static void print_gpus(const hem_domain *domains)
{
    gpu_facts gpu;
    for (int number = 0; gpus_describe(number, &gpu); number++) {
        if (number == 0)
            puts("GPUs:");
        printf("%*s%d %s, %zu MiB, UCX %s reach it\n", DOMAIN_INDENT, "", number, gpu.name,
               gpu.bytes >> 20, gpus_reached_by_ucx(domains) ? "can" : "cannot");
    }
}

void report_text(const hem_domain *domains, const hem_resource *used, bool verbose)
{
    puts("Resources:");
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        print_domain(domain, verbose);
    print_ports(domains, verbose);
    print_gpus(domains);
    if (used)
        printf("Using %s/%s\n", used->transport, used->device);
}

void findings_text(const finding findings[CHECKS])
{
    for (const finding *one = findings; one < findings + CHECKS; one++) {
        printf("%-8s %s: %s\n", verdict_name(one->verdict), one->check, one->text);
        if (one->remedy)
            printf("%-8s To mend: %s\n", "", one->remedy);
    }
}
