#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void hem_log(const hem_options *options, const char *format, ...)
{
    char text[HEM_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "hem, rank %d: %s\n", options->rank, text);
}
