/* UCX and PMIx are written for a process in its default state. So during a cold call into them this
   thread has the C locale and no floating-point traps, a file that outgrows ulimit -f is an error
   and no signal, and descriptors 0 to 2 are not to be had. Afterwards all is as the host left it.
   Other signals are not held back, since such a call may hang. */
#ifndef HEM_BASE_ENVIRONMENT_H
#define HEM_BASE_ENVIRONMENT_H

#include "base/public.h"

#include <fenv.h>
#include <locale.h>

typedef struct {
    fenv_t arithmetic;
    locale_t locale;
    unsigned plugged; /* a bit for each of descriptors 0 to 2 */
    bool blocked_size_signal;
} hem_saved_env;

/* Such pairs may nest. No callback of the host's may run between the two, except through
   hem_env_log. */
void hem_env_save(hem_saved_env *saved);
void hem_env_restore(hem_saved_env *saved);

/* Gives what the expression gives, having evaluated it between the two. */
#define HEM_IN_PLAIN_ENV(expression)                                                               \
    __extension__({                                                                                \
        hem_saved_env saved_;                                                                      \
        hem_env_save(&saved_);                                                                     \
        const __typeof__(expression) result_ = (expression);                                       \
        hem_env_restore(&saved_);                                                                  \
        result_;                                                                                   \
    })

/* As hem_log, but in the host's own environment. */
void hem_env_log(const hem_options *options, const char *text);

#endif
