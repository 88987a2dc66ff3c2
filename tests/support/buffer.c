#include "support/buffer.h"

#include <stdlib.h>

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

/* Has no short period, so that a chunk in the wrong place shows. */
static unsigned char pattern_byte(size_t index, int seed)
{
    return (unsigned char)(((uint32_t)index * 0x9e3779b1U + (uint32_t)seed * 0x85ebca6bU) >> 24);
}

void pattern_fill(void *data, size_t bytes, int seed)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)data)[i] = pattern_byte(i, seed);
}

size_t pattern_span(const void *data, size_t bytes, int seed)
{
    size_t i = 0;
    while (i < bytes && ((const unsigned char *)data)[i] == pattern_byte(i, seed))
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

size_t type_bytes(hem_type type)
{
    return type == HEM_I32 || type == HEM_F32 ? 4 : 8;
}

void value_store(void *array, size_t index, hem_type type, int64_t value)
{
    if (type == HEM_I32)
        ((int32_t *)array)[index] = (int32_t)value;
    else if (type == HEM_I64)
        ((int64_t *)array)[index] = value;
    else if (type == HEM_F32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = (double)value;
}

bool value_equals(const void *array, size_t index, hem_type type, int64_t value)
{
    if (type == HEM_I32)
        return ((const int32_t *)array)[index] == value;
    if (type == HEM_I64)
        return ((const int64_t *)array)[index] == value;
    if (type == HEM_F32)
        return ((const float *)array)[index] == (float)value;
    return ((const double *)array)[index] == (double)value;
}
