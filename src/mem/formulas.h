/* The operators as functions that reduce value i of two arrays, for the host's loops and for a
   GPU's threads. A formula is such a function's number. */
#ifndef HEM_MEM_FORMULAS_H
#define HEM_MEM_FORMULAS_H

#include "mem/operators.h"

#include <stddef.h>

#define HEM_DEFINE_FOR_VALUES(name, type, result)                                                  \
    HEM_PER_VALUE void hem_##name(void *out, const void *left, const void *right, size_t i)        \
    {                                                                                              \
        const type a = ((const type *)left)[i], b = ((const type *)right)[i];                      \
        ((type *)out)[i] = (type)(result);                                                         \
    }

#define HEM_DEFINE_FOR_COMPLEX(name, type, real, imaginary)                                        \
    HEM_PER_VALUE void hem_##name(void *out, const void *left, const void *right, size_t i)        \
    {                                                                                              \
        const type a = ((const type *)left)[2 * i], b = ((const type *)left)[2 * i + 1];           \
        const type c = ((const type *)right)[2 * i], d = ((const type *)right)[2 * i + 1];         \
        ((type *)out)[2 * i] = (real);                                                             \
        ((type *)out)[2 * i + 1] = (imaginary);                                                    \
    }

typedef struct {
    uint64_t value;
    int64_t location;
} __attribute__((may_alias)) hem_pair;
enum { HEM_PAIR_BYTES = sizeof(hem_pair) };

#define HEM_DEFINE_FOR_PAIRS(name, type, order)                                                    \
    HEM_PER_VALUE void hem_##name(void *out, const void *left, const void *right, size_t i)        \
    {                                                                                              \
        const hem_pair *const x = (const hem_pair *)left + i, *const y =                           \
                                                                  (const hem_pair *)right + i;     \
        const type a = *(const type *)(const void *)x, b = *(const type *)(const void *)y;         \
        const int lead = (order);                                                                  \
        ((hem_pair *)out)[i] = (lead ? lead > 0 : y->location < x->location) ? *y : *x;            \
    }

HEM_VALUE_OPERATORS(HEM_DEFINE_FOR_VALUES)
HEM_COMPLEX_PRODUCTS(HEM_DEFINE_FOR_COMPLEX)
HEM_PAIR_OPERATORS(HEM_DEFINE_FOR_PAIRS)

#define HEM_FORMULAS(X) HEM_VALUE_OPERATORS(X) HEM_COMPLEX_PRODUCTS(X) HEM_PAIR_OPERATORS(X)
#define HEM_NUMBER_FORMULA(name, ...) HEM_FORMULA_##name,
enum { HEM_NO_FORMULA, HEM_FORMULAS(HEM_NUMBER_FORMULA) };

#endif
