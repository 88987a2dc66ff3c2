/* Ways to copy a span on the host. All give the same result. */
#ifndef HEM_MEM_COPY_H
#define HEM_MEM_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { HEM_LONG_COPY = 4096 };

/* True if such a copy's source and target would take half of the last cache. */
bool hem_floods_cache(size_t bytes);
/* For HEM_LONG_COPY bytes or more. A copy that nontemporal writes past the caches where it can. */
void hem_copy_long(char *to, const char *from, size_t bytes, bool nontemporal);

/* A word or two is the commonest length by far, and not worth a call. */
static inline void hem_copy(char *to, const char *from, size_t bytes)
{
    const size_t word = sizeof(uint64_t);
    if (bytes - word <= word) {
        memcpy(to, from, word);
        memcpy(to + bytes - word, from + bytes - word, word);
    } else if (bytes < HEM_LONG_COPY) {
        memcpy(to, from, bytes);
    } else {
        hem_copy_long(to, from, bytes, false);
    }
}

#endif
