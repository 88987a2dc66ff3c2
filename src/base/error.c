#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[HEM_TEXT_BYTES];

void hem_set_error(const char *format, ...)
{
    char text[HEM_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
}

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

const char *hem_last_error(void)
{
    return last_error;
}

const char *hem_status_name(hem_status status)
{
    static const char *const names[] = {"HEM_OK",
                                        "HEM_ERR_ARGUMENT",
                                        "HEM_ERR_MEMORY",
                                        "HEM_ERR_UNSUPPORTED",
                                        "HEM_ERR_BOOTSTRAP",
                                        "HEM_ERR_TRANSPORT",
                                        "HEM_ERR_TRUNCATED",
                                        "HEM_ERR_MISMATCH",
                                        "HEM_ERR_PEER",
                                        "HEM_ERR_TIMEOUT",
                                        "HEM_ERR_CANCELED",
                                        "HEM_ERR_ABORTED"};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "not a hem_status";
}

const char *hem_version(void)
{
    return PACKAGE_VERSION;
}
