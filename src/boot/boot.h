/* Rank, size and one allgather: all that hem asks of whoever started it. */
#ifndef HEM_BOOT_BOOT_H
#define HEM_BOOT_BOOT_H

#include "base/error.h"

typedef struct {
    int rank, size;
    /* Blocking and collective. bytes is the same on every rank. */
    hem_status (*allgather)(const void *mine, void *all, size_t bytes, const hem_options *options);
} hem_boot;

/* Asks the options' callback, else PMIx, else PMI-1; with none, this process is the only rank.
   It may be called any number of times in a process, and leaves nothing to release. */
hem_status hem_boot_open(const hem_options *options, hem_boot *boot);

#endif
