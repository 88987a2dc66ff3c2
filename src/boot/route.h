/* Which launcher started this process, when launchers within launchers have each left variables. */
#ifndef HEM_BOOT_ROUTE_H
#define HEM_BOOT_ROUTE_H

#include "boot/launcher.h"

/* Gives the innermost launcher's protocol, or NULL for a process that is alone. It fails if that
   launcher offers none, or cannot be told: N jobs of one rank each would look like success. */
hem_status hem_route_find(const hem_launcher **launcher);

#endif
