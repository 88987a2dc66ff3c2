/* The two forms of the report. used is the resource that was opened, or NULL. */
#ifndef DEV_QUERY_REPORT_H
#define DEV_QUERY_REPORT_H

#include <hem.h>
#include <jansson.h>

void report_text(const hem_domain *domains, const hem_resource *used, bool verbose);
/* NULL if memory runs out. */
json_t *report_json(const hem_domain *domains, const hem_resource *used);

static inline const char *device_type_name(hem_device_type type)
{
    static const char *const names[] = {[HEM_DEVICE_NETWORK] = "network",
                                        [HEM_DEVICE_SHARED_MEMORY] = "shared_memory",
                                        [HEM_DEVICE_ACCELERATOR] = "accelerator",
                                        [HEM_DEVICE_SELF] = "self"};
    return names[type];
}

#endif
