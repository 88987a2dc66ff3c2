/* Ways to copy a span on the host. All give the same result. */
#ifndef HEM_MEM_COPY_H
#define HEM_MEM_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A core waits for about 24 lines at once, so a copy of more takes a second trip. */
enum { HEM_SHORT_COPY = 256, HEM_ONE_TRIP_COPY = 1536, HEM_LONG_COPY = 4096 };

/* Both for HEM_SHORT_COPY bytes or more. The second is for what another core has just written. */
void hem_copy_lines(char *to, const char *from, size_t bytes);
void hem_copy_from_peer(char *to, const char *from, size_t bytes);

/* Two ways to fill lines that another core has read. Streaming stores go by way of memory: twice as
   fast between the L3 caches of a Zen 3, and half as fast within one. A virtual machine does not
   know which it has, so the writer times both now and then. All zero at first. */
typedef struct {
    float cost; /* of a byte by plain stores, at the last trial */
    int copies; /* since then */
    int votes;  /* for streaming */
} hem_stores;

/* For more than HEM_ONE_TRIP_COPY bytes. A release store that follows publishes them, as after
   memcpy. */
void hem_copy_to_peer(hem_stores *stores, char *to, const char *from, size_t bytes);
/* Whether the next such copy gains if its lines are taken first: it neither streams nor is timed.
 */
bool hem_stores_want_lines(const hem_stores *stores);

/* A word or two is the commonest length by far, and not worth a call. */
static inline bool hem_copy_if_short(char *to, const char *from, size_t bytes)
{
    const size_t word = sizeof(uint64_t);
    if (bytes - word <= word) {
        memcpy(to, from, word);
        memcpy(to + bytes - word, from + bytes - word, word);
    } else if (bytes < HEM_SHORT_COPY) {
        memcpy(to, from, bytes);
    }
    return bytes < HEM_SHORT_COPY;
}

static inline void hem_copy(char *to, const char *from, size_t bytes)
{
    if (!hem_copy_if_short(to, from, bytes))
        hem_copy_lines(to, from, bytes);
}

/* Out of a chunk of a transfer. */
static inline void hem_copy_in(char *to, const char *chunk, size_t bytes)
{
    if (!hem_copy_if_short(to, chunk, bytes))
        hem_copy_from_peer(to, chunk, bytes);
}

#endif
