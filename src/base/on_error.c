#include "base/on_error.h"

#include "base/settings.h"

#include <stdatomic.h>
#include <stdio.h>

/* Neither orders anything. */
static _Atomic hem_on_error without_world;
static atomic_bool is_ending;

void hem_on_error_set_default(hem_on_error on_error)
{
    atomic_store_explicit(&without_world, on_error, memory_order_relaxed);
}

static hem_on_error choice(const hem_options *options)
{
    hem_on_error on_error =
        options ? options->on_error : atomic_load_explicit(&without_world, memory_order_relaxed);
    char text[HEM_TEXT_BYTES];
    snprintf(text, sizeof text, "%s", hem_last_error());
    /* A wrong value is for hem_init to report. */
    if (!options && hem_settings_complete_on_error(&on_error) != HEM_OK)
        hem_set_error("%s", text);
    return on_error;
}

/* Calls that exit handlers make, and those of other threads meanwhile, return. */
bool hem_on_error_ends(const hem_options *options, hem_status status)
{
    if (status == HEM_OK || status == HEM_ERR_CANCELED)
        return false;
    const hem_on_error on_error = choice(options);
    return (on_error == HEM_ON_ERROR_EXIT || on_error == HEM_ON_ERROR_ABORT) &&
           !atomic_load_explicit(&is_ending, memory_order_relaxed);
}

hem_status hem_conclude(const hem_options *options, const char *call, hem_status status)
{
    if (status != HEM_OK && call)
        hem_set_error("%s: %s", call, hem_last_error());
    if (!hem_on_error_ends(options, status) ||
        atomic_exchange_explicit(&is_ending, true, memory_order_relaxed))
        return status;
    if (options)
        hem_log(options, "%s: %s", hem_status_name(status), hem_last_error());
    else
        fprintf(stderr, "hem: %s: %s\n", hem_status_name(status), hem_last_error());
    if (choice(options) == HEM_ON_ERROR_ABORT)
        abort();
    exit(EXIT_FAILURE);
}

hem_status hem_set_last_error(hem_status status, const char *text)
{
    return hem_conclude(NULL, NULL, HEM_FAIL(status, "%s", text ? text : ""));
}
