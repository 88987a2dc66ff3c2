/* The `on_error` option: the one place where hem may end the process. */
#ifndef HEM_BASE_ON_ERROR_H
#define HEM_BASE_ON_ERROR_H

#include "base/error.h"

/* Makes it the choice for calls that have no world. */
void hem_on_error_set_default(hem_on_error on_error);

bool hem_on_error_ends(const hem_options *options, hem_status status);
/* The last thing that a public call does, with no lock held. Puts the call's name, if there is one,
   before the text of a failure, and returns the status unless the options, which may be NULL for a
   call that has no world, end the process. */
hem_status hem_conclude(const hem_options *options, const char *call, hem_status status);

#endif
