/* The two forms of the report. used is the resource that was opened, or NULL. */
#ifndef DEV_QUERY_REPORT_H
#define DEV_QUERY_REPORT_H

#include "check.h"

#include <hem.h>
#include <jansson.h>

void report_text(const hem_domain *domains, const hem_resource *used, bool verbose);
/* NULL if memory runs out. */
json_t *report_json(const hem_domain *domains, const hem_resource *used);

void findings_text(const finding findings[CHECKS]);
json_t *findings_json(const finding findings[CHECKS]);

static inline const char *verdict_name(check_verdict verdict)
{
    static const char *const names[] = {[FINE] = "ok", [NOTE] = "note", [PROBLEM] = "problem"};
    return names[verdict];
}

static inline const char *device_type_name(hem_device_type type)
{
    static const char *const names[] = {[HEM_DEVICE_NETWORK] = "network",
                                        [HEM_DEVICE_SHARED_MEMORY] = "shared_memory",
                                        [HEM_DEVICE_ACCELERATOR] = "accelerator",
                                        [HEM_DEVICE_SELF] = "self"};
    return names[type];
}

#endif
