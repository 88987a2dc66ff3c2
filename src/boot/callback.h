/* The host's own allgather. */
#ifndef HEM_BOOT_CALLBACK_H
#define HEM_BOOT_CALLBACK_H

#include "base/error.h"

/* One round's records, each behind its length. */
typedef struct {
    char *records; /* NULL if memory ran out */
    size_t stride, longest;
} hem_gathered;

/* Collective. Fails on all ranks if one's rank or size is not what the allgather shows. */
hem_status hem_callback_open(const hem_options *options);
/* Collective. Replaces *all. A process that is alone needs no callback. */
hem_status hem_callback_gather(const hem_options *options, int size, const void *record,
                               size_t bytes, hem_gathered *all);
hem_status hem_callback_fetch(const hem_gathered *all, int rank, void *record, size_t *bytes);

#endif
