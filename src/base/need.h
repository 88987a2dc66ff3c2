/* Checks of the caller's pointers. */
#ifndef HEM_BASE_NEED_H
#define HEM_BASE_NEED_H

#include "base/error.h"
#include "base/vec.h"

/* The longest buffer. A length beyond it is some negative number, and sums of lengths stay safe. */
#define HEM_MAX_BYTES ((size_t)1 << 56)
/* A tag has so many bits for its source. */
enum { HEM_MAX_RANKS = 1 << 20 };

static inline hem_status hem_need(const void *pointer, const char *name)
{
    return pointer ? HEM_OK : HEM_FAIL(HEM_ERR_ARGUMENT, "%s is NULL: give an address", name);
}

static inline hem_status hem_need_buffer(const void *data, size_t bytes, const char *name)
{
    if (bytes > HEM_MAX_BYTES)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is said to hold %zu bytes: the limit is 2^56", name,
                        bytes);
    return bytes > 0 ? hem_need(data, name) : HEM_OK;
}

static inline bool hem_are_apart(const void *one, size_t one_bytes, const void *other,
                                 size_t other_bytes)
{
    const uintptr_t a = (uintptr_t)one, b = (uintptr_t)other;
    return (b - a >= one_bytes && a - b >= other_bytes) || one_bytes == 0 || other_bytes == 0;
}

static inline hem_status hem_need_apart(const void *send, size_t send_bytes, const void *recv,
                                        size_t recv_bytes)
{
    if (hem_are_apart(send, send_bytes, recv, recv_bytes))
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "the send and receive buffers overlap: give separate ones");
}

#endif
