#ifndef HEM_BASE_LOG_H
#define HEM_BASE_LOG_H

#include "base/error.h"

/* One line about something that is not a call's failure. options->rank names the writer. */
HEM_COLD HEM_PRINTF(2) void hem_log(const hem_options *options, const char *format, ...);

#endif
