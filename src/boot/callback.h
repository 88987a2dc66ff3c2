/* The host's own allgather. */
#ifndef HEM_BOOT_CALLBACK_H
#define HEM_BOOT_CALLBACK_H

#include "base/error.h"

/* Collective. Fails on all ranks if one's rank or size is not what the allgather shows. */
hem_status hem_callback_open(const hem_options *options);
hem_status hem_callback_allgather(const void *mine, void *all, size_t bytes,
                                  const hem_options *options);

#endif
