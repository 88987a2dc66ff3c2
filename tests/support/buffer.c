#include "support/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 64, GUARD_SEED = -2 };

const size_t lengths[LENGTHS] = {
    0,    1,     8,     INLINE_BYTES,     39,        40, 41, 64, 65, EAGER_BYTES, 8191,
    8257, 65536, 65537, RENDEZVOUS_BYTES, HUGE_BYTES};

typedef struct buffer {
    struct buffer *next;
    size_t bytes;
    unsigned char *data;
    unsigned char storage[];
} buffer;

static buffer *buffers;

/* No two words of a pattern are equal, so that a chunk in the wrong place shows. */
static uint64_t pattern_word(size_t offset, int seed)
{
    const uint64_t word = (offset + 1) * 0x9e3779b97f4a7c15U + (uint64_t)seed * 0xc2b2ae3d27d4eb4fU;
    return word ^ word >> 32;
}

static unsigned char pattern_byte(size_t offset, int seed)
{
    const uint64_t word = pattern_word(offset - offset % 8, seed);
    return ((const unsigned char *)&word)[offset % 8];
}

void pattern_fill(void *data, size_t bytes, int seed)
{
    unsigned char *const at = data;
    size_t i = 0;
    for (; i + 8 <= bytes; i += 8)
        memcpy(at + i, &(uint64_t){pattern_word(i, seed)}, 8);
    for (; i < bytes; i++)
        at[i] = pattern_byte(i, seed);
}

size_t pattern_span(const void *data, size_t bytes, int seed)
{
    const unsigned char *const at = data;
    size_t i = 0;
    for (uint64_t word; i + 8 <= bytes; i += 8) {
        memcpy(&word, at + i, 8);
        if (word != pattern_word(i, seed))
            break;
    }
    while (i < bytes && at[i] == pattern_byte(i, seed))
        i++;
    return i;
}

void *buffer_with(size_t bytes, int seed)
{
    const size_t offset = GUARD_BYTES + bytes % 8;
    buffer *made = malloc(sizeof *made + offset + bytes + GUARD_BYTES);
    if (!made)
        ck_abort_msg("no memory for %zu bytes", bytes);
    *made = (buffer){.next = buffers, .bytes = bytes, .data = made->storage + offset};
    buffers = made;
    pattern_fill(made->data - GUARD_BYTES, GUARD_BYTES, GUARD_SEED);
    pattern_fill(made->data, bytes, seed);
    pattern_fill(made->data + bytes, GUARD_BYTES, GUARD_SEED);
    return made->data;
}

void *buffer_new(size_t bytes)
{
    return buffer_with(bytes, BLANK);
}

void buffers_free(void)
{
    while (buffers) {
        buffer *last = buffers;
        buffers = last->next;
        if (pattern_span(last->data - GUARD_BYTES, GUARD_BYTES, GUARD_SEED) < GUARD_BYTES ||
            pattern_span(last->data + last->bytes, GUARD_BYTES, GUARD_SEED) < GUARD_BYTES)
            ck_abort_msg("something wrote outside a buffer of %zu bytes", last->bytes);
        free(last);
    }
}
