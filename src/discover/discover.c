#include "discover/discover.h"

#include "base/environment.h"
#include "base/on_error.h"

static hem_status discover(hem_domain **domains)
{
    if (!domains)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "hem_discover: domains is NULL: pass a place for the list");
    hem_domain *found;
    HEM_TRY(hem_survey(&(hem_resource){0}, &found));
    const hem_status status = HEM_IN_PLAIN_ENV(hem_ports_add(&found));
    if (status == HEM_OK)
        *domains = found;
    else
        hem_discover_free(found);
    return status;
}

hem_status hem_discover(hem_domain **domains)
{
    return hem_conclude(NULL, NULL, discover(domains));
}

/* The caller's list may be old, so the interface is looked up and opened afresh. */
static hem_status open_again(const hem_resource *wanted)
{
    hem_domain *now;
    HEM_TRY(hem_survey(wanted, &now));
    const hem_resource *opened;
    hem_status status = hem_names_find(now, wanted->device, wanted->transport, &opened);
    if (status == HEM_OK && opened->problem)
        status = HEM_FAIL(HEM_ERR_TRANSPORT,
                          "UCX cannot open %s on %s (%s): UCX_LOG_LEVEL=debug shows why",
                          wanted->transport, wanted->device, opened->problem);
    hem_discover_free(now);
    return status;
}

static hem_status find_and_open(const hem_domain *domains, const char *device,
                                const char *transport, const hem_resource **resource)
{
    if (!device || !transport || !resource)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "hem_discover_open: device, transport or resource is "
                                          "NULL: pass two names and a place for the result");
    const hem_resource *found;
    HEM_TRY(HEM_IN_PLAIN_ENV(hem_names_find(domains, device, transport, &found)));
    HEM_TRY(open_again(found));
    *resource = found;
    return HEM_OK;
}

hem_status hem_discover_open(const hem_domain *domains, const char *device, const char *transport,
                             const hem_resource **resource)
{
    return hem_conclude(NULL, NULL, find_and_open(domains, device, transport, resource));
}

hem_status hem_discover_devices(hem_interface_filter *wants, const void *arg, char **names)
{
    hem_domain *domains;
    HEM_TRY(hem_survey(NULL, &domains));
    const hem_status status = hem_names_devices(domains, wants, arg, names);
    hem_discover_free(domains);
    return status;
}
