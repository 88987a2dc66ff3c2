#include "ucx/devices.h"

#include "base/macros.h"
#include "discover/discover.h"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These lead to a host's containers and virtual machines. An address alone does not give them away
   where only one host has them, or each has a subnet of its own. */
static bool is_container_bridge(const char *interface)
{
    static const char *const patterns[] = {"docker*",   "podman*",  "virbr*",         "cni*",
                                           "lx[cd]br*", "flannel*", "br-????????????"};
    for (size_t i = 0; i < HEM_LENGTH(patterns); i++)
        if (fnmatch(patterns[i], interface, 0) == 0)
            return true;
    return false;
}

/* The interface's place in the list, or else the first free one, or else HEM_MOST_INTERFACES. */
static size_t place_of(const hem_interfaces *interfaces, const char *name)
{
    size_t i = 0;
    while (i < HEM_MOST_INTERFACES && interfaces->names[i][0] &&
           strcmp(interfaces->names[i], name) != 0)
        i++;
    return i;
}

hem_interfaces hem_interfaces_find(void)
{
    hem_interfaces found = {0};
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return found;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const size_t i = place_of(&found, one->ifa_name);
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET || i == HEM_MOST_INTERFACES ||
            found.names[i][0])
            continue;
        snprintf(found.names[i], IF_NAMESIZE, "%s", one->ifa_name);
        found.addresses.of[i] =
            ((const struct sockaddr_in *)(void *)one->ifa_addr)->sin_addr.s_addr;
    }
    freeifaddrs(all);
    return found;
}

void hem_interfaces_meet(hem_interfaces *mine, const hem_host_addresses *theirs)
{
    mine->other_hosts = true;
    for (size_t i = 0; i < HEM_MOST_INTERFACES && mine->addresses.of[i]; i++)
        for (size_t j = 0; j < HEM_MOST_INTERFACES; j++)
            mine->twinned[i] |= mine->addresses.of[i] == theirs->of[j];
}

static bool leads_to_others(const char *interface, const void *arg)
{
    const hem_interfaces *const interfaces = arg;
    const size_t i = place_of(interfaces, interface);
    return interfaces->other_hosts && !is_container_bridge(interface) &&
           (i == HEM_MOST_INTERFACES || !interfaces->twinned[i]);
}

static bool is_any(const char *interface, const void *unused)
{
    (void)interface, (void)unused;
    return true;
}

/* Whether a list with commas has the first `length` characters of `name` as a whole item. */
static bool is_listed(const char *list, const char *name, size_t length)
{
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == length && strncmp(list, name, length) == 0)
            return true;
    return false;
}

/* UCX would only warn, and go on with what is left. Negations and ranges are its own affair, and so
   is everything if the user has told it not to mind. */
static hem_status check_devices(const char *given)
{
    const char *const minds = getenv("UCX_WARN_INVALID_CONFIG");
    if (strcmp(given, "all") == 0 || strpbrk(given, "^[*") || (minds && strpbrk(minds, "nN0")))
        return HEM_OK;
    char *valid;
    HEM_TRY(hem_discover_devices(is_any, NULL, &valid));
    hem_status status = HEM_OK;
    for (const char *name = given; status == HEM_OK && *name; name += *name == ',') {
        const size_t length = strcspn(name, ",");
        if (length > 0 && !is_listed(valid, name, length))
            status = HEM_FAIL(HEM_ERR_ARGUMENT,
                              "UCX_NET_DEVICES names \"%.*s\", which this host lacks or which is "
                              "down; the valid devices are: %s",
                              (int)HEM_LESSER(length, 64), name, *valid ? valid : "none");
        name += length;
    }
    free(valid);
    return status;
}

hem_status hem_devices_choose(const hem_interfaces *interfaces, char **devices)
{
    const char *const given = getenv("UCX_NET_DEVICES");
    *devices = NULL;
    return given ? check_devices(given)
                 : hem_discover_devices(leads_to_others, interfaces, devices);
}

static void append(char list[HEM_TEXT_BYTES], const char *name, size_t length)
{
    const size_t used = strlen(list);
    snprintf(list + used, HEM_TEXT_BYTES - used, "%s%.*s", used ? "," : "", (int)length, name);
}

static hem_status list_transports(char valid[HEM_TEXT_BYTES])
{
    hem_domain *domains;
    HEM_TRY(hem_survey(NULL, &domains));
    valid[0] = '\0';
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_resource *r = domain->resources; r; r = r->next)
            if (!is_listed(valid, r->transport, strlen(r->transport)))
                append(valid, r->transport, strlen(r->transport));
    hem_discover_free(domains);
    return HEM_OK;
}

/* Replaces the aliases for shared memory by their other meanings: those that this host has, since
   UCX would warn of the rest. */
static hem_status spell_out_without_posix(const char *given, char transports[HEM_TEXT_BYTES])
{
    static const struct {
        const char *transport, *aliases;
    } meanings[] = {
        {"sysv", "mm,sm,shm"}, {"xpmem", "mm,sm,shm"}, {"cma", "sm,shm"}, {"knem", "sm,shm"}};
    char valid[HEM_TEXT_BYTES];
    HEM_TRY(list_transports(valid));
    for (const char *name = given; *name; name += strcspn(name, ","), name += *name == ',') {
        const size_t length = strcspn(name, ",");
        if (!is_listed("mm,sm,shm", name, length))
            append(transports, name, length);
        for (size_t i = 0; i < HEM_LENGTH(meanings); i++) {
            const char *const meant = meanings[i].transport;
            if (is_listed(meanings[i].aliases, name, length) &&
                is_listed(valid, meant, strlen(meant)))
                append(transports, meant, strlen(meant));
        }
    }
    return HEM_OK;
}

/* posix adds nothing to sysv, and it fails between user namespaces and under ulimit -f, needs room
   in /dev/shm, and leaves a file there if it is killed at the wrong moment. So it stays only for a
   user who names it or rules out sysv. */
hem_status hem_devices_choose_transports(const char *given, char transports[HEM_TEXT_BYTES])
{
    transports[0] = '\0';
    if (strcmp(given, "all") == 0)
        snprintf(transports, HEM_TEXT_BYTES, "^posix");
    else if (strstr(given, "posix") || strlen(given) > HEM_TEXT_BYTES / 4)
        return HEM_OK;
    else if (given[0] != '^')
        return spell_out_without_posix(given, transports);
    else if (!strstr(given, "sysv"))
        snprintf(transports, HEM_TEXT_BYTES, "%s,posix", given);
    return HEM_OK;
}

hem_status hem_devices_refuse_transports(const char *given)
{
    char valid[HEM_TEXT_BYTES];
    HEM_TRY(list_transports(valid));
    return HEM_FAIL(HEM_ERR_TRANSPORT,
                    "UCX_TLS is \"%.64s\", which leaves no transport on the devices in use; the "
                    "valid transports are: %.256s",
                    given, valid);
}
