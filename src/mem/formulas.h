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

/* C pads a pair to two halves, each as wide as its wider member. The halves are copied as they are,
   so that ranks agree even in the padding, of which nothing else is read. */
#define HEM_DEFINE_FOR_PAIRS(name, type, location, order)                                          \
    typedef struct {                                                                               \
        __typeof__((type)0 + (location)0) halves[2];                                               \
    } __attribute__((may_alias)) hem_##name##_pair;                                                \
    HEM_PER_VALUE void hem_##name(void *out, const void *left, const void *right, size_t i)        \
    {                                                                                              \
        const hem_##name##_pair *const x = (const hem_##name##_pair *)left + i;                    \
        const hem_##name##_pair *const y = (const hem_##name##_pair *)right + i;                   \
        type a, b;                                                                                 \
        location at_a, at_b;                                                                       \
        memcpy(&a, &x->halves[0], sizeof a);                                                       \
        memcpy(&b, &y->halves[0], sizeof b);                                                       \
        memcpy(&at_a, &x->halves[1], sizeof at_a);                                                 \
        memcpy(&at_b, &y->halves[1], sizeof at_b);                                                 \
        const int lead = (order);                                                                  \
        ((hem_##name##_pair *)out)[i] = (lead ? lead > 0 : at_b < at_a) ? *y : *x;                 \
    }

HEM_VALUE_OPERATORS(HEM_DEFINE_FOR_VALUES)
HEM_COMPLEX_PRODUCTS(HEM_DEFINE_FOR_COMPLEX)
HEM_PAIR_OPERATORS(HEM_DEFINE_FOR_PAIRS)

#define HEM_FORMULAS(X) HEM_VALUE_OPERATORS(X) HEM_COMPLEX_PRODUCTS(X) HEM_PAIR_OPERATORS(X)
#define HEM_NUMBER_FORMULA(name, ...) HEM_FORMULA_##name,
enum { HEM_NO_FORMULA, HEM_FORMULAS(HEM_NUMBER_FORMULA) };

#endif
