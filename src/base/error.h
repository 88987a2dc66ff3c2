/* A failure is worded once, where it is understood; callers only pass its status up. */
#ifndef HEM_BASE_ERROR_H
#define HEM_BASE_ERROR_H

#include "base/public.h"

#define HEM_TEXT_BYTES 1024
#define HEM_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define HEM_COLD __attribute__((cold, noinline))

/* Sets the thread's error text. An argument may be hem_last_error() itself. */
HEM_COLD HEM_PRINTF(1) void hem_set_error(const char *format, ...);
/* One line about something that is not a call's failure. options->rank names the writer. */
HEM_COLD HEM_PRINTF(2) void hem_log(const hem_options *options, const char *format, ...);

/* A macro, so that the compiler and the analyzer see which status comes back. */
#define HEM_FAIL(status, ...) (hem_set_error(__VA_ARGS__), (hem_status)(status))
#define HEM_NO_MEMORY(what)                                                                        \
    HEM_FAIL(HEM_ERR_MEMORY, "out of memory for %s: free some, or raise the process's limit", what)

/* Only for functions that hold nothing to release. */
#define HEM_TRY(call)                                                                              \
    do {                                                                                           \
        const hem_status tried_ = (call);                                                          \
        if (__builtin_expect(tried_ != HEM_OK, 0))                                                 \
            return tried_;                                                                         \
    } while (0)

#endif
