#include "fortran/glue.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char reason[512], text[1024];

bool hem_f_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return false;
}

void hem_f_report_refusal(const char *function)
{
    snprintf(text, sizeof text, "hem_%s: %s", function + strlen("hem_f_"), reason);
    hem_set_last_error(HEM_ERR_ARGUMENT, text);
}

void hem_f_finish(const char *function, int status, int *stat)
{
    hem_f_return_copies();
    if (status == HEM_F_REFUSED) {
        hem_f_report_refusal(function);
        status = HEM_ERR_ARGUMENT;
    } else if (status != HEM_OK) {
        snprintf(text, sizeof text, "%s", hem_last_error());
    }
    if (stat) {
        *stat = status;
    } else if (status != HEM_OK) {
        fprintf(stderr, "%s: %s\n", hem_status_name((hem_status)status), text);
        exit(EXIT_FAILURE);
    }
}

const char *hem_f_last_error(void)
{
    return text;
}

/* For the calls that hem.F90 makes to libhem itself. */
void hem_f_conclude(int status, int *stat)
{
    hem_f_finish(__func__, status, stat);
}
