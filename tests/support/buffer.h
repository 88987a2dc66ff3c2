/* Guarded buffers, and contents that tell where each byte came from. */
#ifndef TESTS_BUFFER_H
#define TESTS_BUFFER_H

#include <check.h>
#include <stddef.h>

/* One length from each range that takes a path of its own, and then those around the borders. */
enum { INLINE_BYTES = 13, EAGER_BYTES = 1001, RENDEZVOUS_BYTES = 300007, HUGE_BYTES = 3145739 };
enum { LENGTHS = 16 };
extern const size_t lengths[LENGTHS];

/* Holds the pattern of seed BLANK, and lasts until the test ends. A buffer is aligned only as well
   as its length is, so odd lengths also try odd addresses. */
enum { BLANK = -1 };
void *buffer_new(size_t bytes);
void *buffer_with(size_t bytes, int seed);
/* Frees them all, and fails if a byte before or after one has changed. */
void buffers_free(void);

void pattern_fill(void *data, size_t bytes, int seed);
/* How many bytes at the start are those of the pattern. */
size_t pattern_span(const void *data, size_t bytes, int seed);

#define ASSERT_PATTERN(data, bytes, seed)                                                          \
    do {                                                                                           \
        const size_t span_ = pattern_span(data, bytes, seed);                                      \
        if (span_ != (bytes))                                                                      \
            ck_abort_msg("byte %zu of %zu in %s is not of pattern %d", span_, (size_t)(bytes),     \
                         #data, seed);                                                             \
    } while (0)

#endif
