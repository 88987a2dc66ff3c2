/* Rank, size and one allgather: all that hem asks of whoever started it. */
#ifndef HEM_BOOT_BOOT_H
#define HEM_BOOT_BOOT_H

#include "base/error.h"

typedef struct {
    int rank, size;
    /* Blocking and collective. bytes is the same on every rank. */
    hem_status (*allgather)(const void *mine, void *all, size_t bytes, const hem_options *options);
} hem_boot;

/* Asks the options' callback, else the innermost launcher; with none, this process is the only
   rank. It may be called any number of times in a process, and leaves nothing to release. */
hem_status hem_boot_open(const hem_options *options, hem_boot *boot);

/* These let hem_run name the rank that caused a failure, which is seldom the first to end. The rank
   on which a failure begins calls the first, before it tells any other. A rank that learns of
   another's failure or death calls the second, before its call returns. The first word since
   the last hem_init counts. Any
   thread may call them, they never block, and under other launchers they do nothing. */
void hem_boot_tell_failure(void);
void hem_boot_tell_bystander(void);

#endif
