/* Whether a job starts here, found by trying. */
#ifndef DEV_QUERY_START_H
#define DEV_QUERY_START_H

#include "check.h"

/* It forks, so call it before UCX has started any thread. */
finding check_start(void);

#endif
