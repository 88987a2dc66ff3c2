/* What the libFuzzer targets share. tests/fuzz/run.sh builds and runs them. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

/* A block of its own, so that reading past its end is caught. The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t bytes)
{
    char *const text = strndup((const char *)data, bytes);
    REQUIRE(text);
    return text;
}

#endif
