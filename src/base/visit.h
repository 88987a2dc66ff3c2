/* A visit is a cold call into UCX or PMIx, which are written for a process in its default state.
   While it lasts, this thread has the C locale and no floating-point traps, a file that outgrows
   ulimit -f is an error and no signal, and descriptors 0 to 2 are not to be had. Afterwards all is
   as the host left it. Other signals are not held back, since such a call may hang. */
#ifndef HEM_BASE_VISIT_H
#define HEM_BASE_VISIT_H

#include "base/public.h"

#include <fenv.h>
#include <locale.h>

typedef struct {
    fenv_t arithmetic;
    locale_t locale;
    unsigned plugged; /* a bit for each of descriptors 0 to 2 */
    bool blocked_size_signal;
} hem_visit;

/* Visits may nest. No callback of the host's may run in one, except through hem_visit_log. */
void hem_visit_begin(hem_visit *visit);
void hem_visit_end(hem_visit *visit);

/* Gives what the expression gives, having evaluated it in a visit. */
#define HEM_VISIT(expression)                                                                      \
    __extension__({                                                                                \
        hem_visit visit_;                                                                          \
        hem_visit_begin(&visit_);                                                                  \
        const __typeof__(expression) result_ = (expression);                                       \
        hem_visit_end(&visit_);                                                                    \
        result_;                                                                                   \
    })

/* As hem_log, but it steps out of this thread's visit, if there is one. */
void hem_visit_log(const hem_options *options, const char *text);

#endif
