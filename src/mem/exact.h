/* Sums of doubles and of their products with no rounding until the end. A sum is one long
   fixed-point number. All arithmetic is on integers, so neither the processor's floating-point
   modes nor the compiler's flags can change a bit. Nothing here communicates. */
#ifndef HEM_MEM_EXACT_H
#define HEM_MEM_EXACT_H

#include "base/public.h"

/* Digit i counts units of 2^(32 i - 2163). Each range has room for 2^20 ranks: the first for 2^53
   doubles from each, the second for 2^64 products. */
enum { HEM_EXACT_VALUE_DIGITS = 67, HEM_EXACT_DIGITS = 134, HEM_EXACT_MARKS = 4 };

typedef enum { HEM_EXACT_VALUES, HEM_EXACT_PRODUCTS } hem_exact_range;

struct hem_accumulator {
    size_t first, count; /* the digits in use */
    size_t uncarried;    /* terms since the last carry */
    unsigned marks;      /* what digits cannot tell: infinities, and the sign of a zero */
    /* Far wider than their spacing, so that a term goes into one of them and carries can wait. */
    __int128 digits[HEM_EXACT_DIGITS];
};

/* A sum in the form in which it travels. Up to 2^20 of one range may be added word by word. */
typedef struct {
    size_t first, count;
    int64_t words[HEM_EXACT_MARKS + HEM_EXACT_DIGITS]; /* count of them: marks, then digits */
} hem_exact_share;

void hem_exact_clear(hem_accumulator *sum, hem_exact_range range);
void hem_exact_add(hem_accumulator *sum, const double *values, size_t count);
/* Needs the range HEM_EXACT_PRODUCTS. */
void hem_exact_add_products(hem_accumulator *sum, const double *x, const double *y, size_t count);
void hem_exact_export(const hem_accumulator *sum, hem_exact_share *share);
/* To nearest, ties to even. Spoils the share. */
void hem_exact_round(hem_exact_share *share, double *result);

#endif
