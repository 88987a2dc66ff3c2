#include "ucx/log.h"

#include "base/environment.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <ucs/debug/log_def.h>

static _Thread_local bool is_hushed;
static _Thread_local const hem_options *log_owner;
static _Thread_local char *kept_error;
static _Thread_local bool is_starved, told_of_shortage;

atomic_bool hem_ucx_ever_starved;

void hem_keep_ucx_error(char *text)
{
    kept_error = text;
}

void hem_route_ucx_log(const hem_options *options)
{
    log_owner = options;
}

void hem_hush_ucx(bool hushed)
{
    is_hushed = hushed;
}

bool hem_ucx_starved(void)
{
    const bool was_starved = is_starved;
    is_starved = false;
    return was_starved;
}

/* True for all but the first complaint about memory, which UCX repeats at every poll. */
static bool note_shortage(const char *text, ucs_log_level_t level)
{
    if (level > UCS_LOG_LEVEL_WARN || !(strstr(text, "allocate") || strstr(text, "memory pool")))
        return false;
    /* These are about one way of allocating, and UCX goes on to the next. */
    is_starved |=
        level == UCS_LOG_LEVEL_ERROR && !strstr(text, " bytes") && !strstr(text, "shmget");
    if (is_starved)
        atomic_store_explicit(&hem_ucx_ever_starved, true, memory_order_relaxed);
    const bool told_before = told_of_shortage;
    told_of_shortage |= !is_hushed;
    return told_before;
}

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
on_log(const char *file, unsigned line, const char *function, ucs_log_level_t level,
       const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)function;
    if (level == UCS_LOG_LEVEL_FATAL)
        return UCS_LOG_FUNC_RC_CONTINUE;
    /* UCX gives each handler its own copy of the arguments. */
    char text[4 * HEM_TEXT_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    const bool is_kept = kept_error && level == UCS_LOG_LEVEL_ERROR;
    if (is_kept && !kept_error[0])
        snprintf(kept_error, HEM_COMPLAINT_BYTES, "%.*s", HEM_COMPLAINT_BYTES - 1, text);
    if (!kept_error && note_shortage(text, level))
        return UCS_LOG_FUNC_RC_STOP;
    if (getenv("UCX_LOG_FILE"))
        return UCS_LOG_FUNC_RC_CONTINUE;
    /* UCX 1.13 objects to hem's keys for a transport wherever that is left out. */
    const bool noise =
        is_hushed || is_kept ||
        (strstr(text, "invalid configuration") && (strstr(text, ": MM_") || strstr(text, ": UD_")));
    if (noise && component->log_level <= UCS_LOG_LEVEL_WARN)
        return UCS_LOG_FUNC_RC_STOP;
    char whole[sizeof text + HEM_TEXT_BYTES];
    snprintf(whole, sizeof whole, "UCX %s %s:%u: %s", ucs_log_level_names[level], basename(file),
             line, text);
    if (log_owner)
        hem_env_log(log_owner, whole);
    else
        fprintf(stderr, "%s\n", whole);
    return UCS_LOG_FUNC_RC_STOP;
}

void hem_take_ucx_log(void)
{
    ucs_log_push_handler(on_log);
}
