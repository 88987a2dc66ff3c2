/* The walk over UCT's components, memory domains, transports and devices. */
#ifndef HEM_DISCOVER_SURVEY_H
#define HEM_DISCOVER_SURVEY_H

#include "base/error.h"

/* Says whether to open a resource's interface. That is slow, and a TCP one listens while open. */
typedef bool hem_survey_filter(const hem_resource *resource, const hem_resource *arg);

/* Lists every resource, with the attributes of those that opens accepts; NULL accepts none. What
   UCT refuses to open is listed with its problem. Free the list with hem_discover_free. */
hem_status hem_survey(hem_survey_filter *opens, const hem_resource *arg, hem_domain **domains);

#endif
