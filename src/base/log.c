#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void hem_log(const hem_options *options, const char *format, ...)
{
    char text[2 * HEM_TEXT_BYTES];
    const int used = snprintf(text, sizeof text, "hem, rank %d: ", options->rank);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    va_end(arguments);
    if (options->log)
        options->log(text, options->log_arg);
    else
        fprintf(stderr, "%s\n", text);
}
