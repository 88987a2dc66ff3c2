/* Arithmetic that C lacks. */
#ifndef HEM_BASE_MACROS_H
#define HEM_BASE_MACROS_H

#include <stddef.h>

#define HEM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define HEM_LESSER(a, b) ((a) < (b) ? (a) : (b))
#define HEM_GREATER(a, b) ((a) > (b) ? (a) : (b))
#define HEM_LENGTH(array) (sizeof(array) / sizeof(*(array)))

static inline size_t hem_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

#endif
