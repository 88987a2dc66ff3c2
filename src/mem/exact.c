#include "mem/exact.h"

#include <string.h>

#define FRACTION_BITS 52
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)
#define SIGN_BIT (UINT64_C(1) << 63)
#define INFINITY_BITS (UINT64_C(0x7ff) << FRACTION_BITS)
#define NAN_BITS (INFINITY_BITS | HIDDEN_BIT >> 1)

#define DIGIT_BITS 32
#define DIGIT_MASK INT64_C(0xffffffff)

/* A place is a bit's index in the long number. A double is its significand times 2^(e - 1075),
   where e is its exponent field, and the digits are laid out so that e's low bits are a shift. */
enum {
    FIRST_VALUE_DIGIT = 34,
    VALUE_PLACE = FIRST_VALUE_DIGIT * DIGIT_BITS, /* plus e */
    PRODUCT_PLACE = VALUE_PLACE - 1075,           /* plus both e */
    LEAST_PLACE = VALUE_PLACE + 1                 /* of the smallest subnormal */
};

/* A term is below 2^84, so a digit stays near 2^100 at most, and an exported word below 2^38. */
#define TERMS_PER_CARRY ((size_t)1 << 16)
/* From this length on, a second set of digits repays its clearing and merging. */
#define LONG_RUN 256

/* A NaN marks both infinities. */
enum { PLUS_INFINITY = 1, MINUS_INFINITY = 2, ANY_TERM = 4, PLUS_SIGN = 8 };

void hem_exact_clear(hem_accumulator *sum, hem_exact_range range)
{
    sum->first = range == HEM_EXACT_VALUES ? FIRST_VALUE_DIGIT : 0;
    sum->count = range == HEM_EXACT_VALUES ? HEM_EXACT_VALUE_DIGITS : HEM_EXACT_DIGITS;
    sum->uncarried = 0;
    sum->marks = 0;
    memset(sum->digits + sum->first, 0, sum->count * sizeof *sum->digits);
}

static inline uint64_t bits_at(const double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}

/* A subnormal has no hidden bit and is doubled, since its e is one too low. This takes no branch,
   which scattered zeros would defeat. */
static inline uint64_t significand_of(uint64_t magnitude)
{
    return (magnitude & (HIDDEN_BIT - 1)) + (magnitude < HIDDEN_BIT ? magnitude : HIDDEN_BIT);
}

/* Adds up to 53 bits at a place, with the sign bit of `sign`. Multiplying by a power of two from a
   table takes fewer instructions than a 128-bit shift. */
static inline void add_term(__int128 *digits, uint64_t term, uint64_t place, uint64_t sign)
{
#define FOUR_FROM(shift)                                                                           \
    INT64_C(1) << (shift), INT64_C(2) << (shift), INT64_C(4) << (shift), INT64_C(8) << (shift)
    static const int64_t powers[DIGIT_BITS] = {FOUR_FROM(0),  FOUR_FROM(4),  FOUR_FROM(8),
                                               FOUR_FROM(12), FOUR_FROM(16), FOUR_FROM(20),
                                               FOUR_FROM(24), FOUR_FROM(28)};
    const int64_t minus = (int64_t)sign >> 63;
    digits[place / DIGIT_BITS] +=
        (__int128)(((int64_t)term ^ minus) - minus) * powers[place % DIGIT_BITS];
}

static inline unsigned marks_of_nonfinite(bool is_nan, uint64_t sign)
{
    if (is_nan)
        return PLUS_INFINITY | MINUS_INFINITY;
    return sign & SIGN_BIT ? MINUS_INFINITY : PLUS_INFINITY;
}

/* digits begins at FIRST_VALUE_DIGIT. */
static inline void add_value(__int128 *digits, uint64_t bits, unsigned *marks)
{
    const uint64_t magnitude = bits & ~SIGN_BIT;
    if (__builtin_expect(magnitude >= INFINITY_BITS, 0))
        *marks |= marks_of_nonfinite(magnitude > INFINITY_BITS, bits);
    else
        add_term(digits, significand_of(magnitude), magnitude >> FRACTION_BITS, bits);
}

static inline void add_product(hem_accumulator *sum, uint64_t x, uint64_t y)
{
    const uint64_t a = x & ~SIGN_BIT, b = y & ~SIGN_BIT;
    if (__builtin_expect(a >= INFINITY_BITS || b >= INFINITY_BITS, 0)) {
        const bool is_nan = a > INFINITY_BITS || b > INFINITY_BITS || a == 0 || b == 0;
        sum->marks |= marks_of_nonfinite(is_nan, x ^ y);
        return;
    }
    const unsigned __int128 product = (unsigned __int128)significand_of(a) * significand_of(b);
    const uint64_t place = PRODUCT_PLACE + (a >> FRACTION_BITS) + (b >> FRACTION_BITS);
    add_term(sum->digits, (uint64_t)product & (2 * HIDDEN_BIT - 1), place, x ^ y);
    add_term(sum->digits, (uint64_t)(product >> 53), place + 53, x ^ y);
}

/* Books some terms, given the AND of their sign bits. */
static inline void note_terms(hem_accumulator *sum, size_t count, uint64_t signs)
{
    sum->marks |= signs & SIGN_BIT ? ANY_TERM : ANY_TERM | PLUS_SIGN;
    sum->uncarried += count;
    if (sum->uncarried < TERMS_PER_CARRY)
        return;
    sum->uncarried = 0;
    for (size_t i = sum->first; i + 1 < sum->first + sum->count; i++) {
        sum->digits[i + 1] += sum->digits[i] >> DIGIT_BITS;
        sum->digits[i] &= DIGIT_MASK;
    }
}

/* Values of like size meet in one digit, where each would wait for the last one's store. So every
   other value goes into a second set of digits. count is even. */
static void add_long_run(hem_accumulator *sum, const double *values, size_t count)
{
    __int128 *const digits = sum->digits + FIRST_VALUE_DIGIT, others[HEM_EXACT_VALUE_DIGITS] = {0};
    uint64_t signs = SIGN_BIT;
    for (size_t i = 0; i < count; i += 2) {
        const uint64_t even = bits_at(values + i), odd = bits_at(values + i + 1);
        add_value(digits, even, &sum->marks);
        add_value(others, odd, &sum->marks);
        signs &= even & odd;
    }
    for (size_t i = 0; i < HEM_EXACT_VALUE_DIGITS; i++)
        digits[i] += others[i];
    note_terms(sum, count, signs);
}

void hem_exact_add(hem_accumulator *sum, const double *values, size_t count)
{
    while (count >= LONG_RUN) {
        const size_t run = count < TERMS_PER_CARRY ? count - count % 2 : TERMS_PER_CARRY;
        add_long_run(sum, values, run);
        values += run;
        count -= run;
    }
    if (count == 0)
        return;
    uint64_t signs = SIGN_BIT;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = bits_at(values + i);
        add_value(sum->digits + FIRST_VALUE_DIGIT, bits, &sum->marks);
        signs &= bits;
    }
    note_terms(sum, count, signs);
}

void hem_exact_add_products(hem_accumulator *sum, const double *x, const double *y, size_t count)
{
    for (size_t start = 0; start < count; start += TERMS_PER_CARRY) {
        const size_t end = count - start < TERMS_PER_CARRY ? count : start + TERMS_PER_CARRY;
        uint64_t signs = SIGN_BIT;
        for (size_t i = start; i < end; i++) {
            const uint64_t a = bits_at(x + i), b = bits_at(y + i);
            add_product(sum, a, b);
            signs &= a ^ b;
        }
        note_terms(sum, end - start, signs);
    }
}

void hem_exact_export(const hem_accumulator *sum, hem_exact_share *share)
{
    share->first = sum->first;
    share->count = HEM_EXACT_MARKS + sum->count;
    for (unsigned i = 0; i < HEM_EXACT_MARKS; i++)
        share->words[i] = sum->marks >> i & 1;
    /* Each digit is cut in three and its upper parts move up. The words overlap by a few bits,
       which there is room for, and no word waits for a carry from the one below. */
    const __int128 *const digits = sum->digits + sum->first;
    int64_t *const words = share->words + HEM_EXACT_MARKS;
    const size_t top = sum->count - 1;
    int64_t next = 0, after_next = 0;
    for (size_t i = 0; i < top; i++) {
        const uint64_t low = (uint64_t)digits[i];
        words[i] = (int64_t)(low & DIGIT_MASK) + next;
        next = (int64_t)(low >> DIGIT_BITS) + after_next;
        after_next = (int64_t)(digits[i] >> 64);
    }
    /* No term reaches the two top digits, so the lower of them holds no more than carries. */
    words[top] = (int64_t)digits[top] + next;
}

/* Multiplies by 1 or -1, and brings every digit but the top one into 0 .. 2^32 - 1. */
static void normalize(int64_t *digits, size_t top, int64_t sign)
{
    int64_t carry = 0;
    for (size_t i = 0; i < top; i++) {
        carry += sign * digits[i];
        digits[i] = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    digits[top] = sign * digits[top] + carry;
}

/* The bits of the double nearest to normalized digits, the lead one being the highest but zeros. */
static uint64_t round_magnitude(const int64_t *digits, int first, int lead)
{
    const int lead_place = (first + lead) * DIGIT_BITS;
    const int highest = lead_place + 63 - __builtin_clzll((uint64_t)digits[lead]);
    if (highest < LEAST_PLACE - 1)
        return 0;
    const int lowest =
        highest - FRACTION_BITS > LEAST_PLACE ? highest - FRACTION_BITS : LEAST_PLACE;
    const uint64_t exponent = (uint64_t)(lowest - LEAST_PLACE);
    if (exponent >= 0x7fe)
        return INFINITY_BITS;

    /* Three digits hold the 53 bits and at least 12 more. The last tells if any below is set. */
    unsigned __int128 window = 0;
    for (int i = lead; i > lead - 3; i--)
        window = window << DIGIT_BITS | (uint64_t)(i >= 0 ? digits[i] : 0);
    for (int i = lead - 3; i >= 0 && !(window & 1); i--)
        window |= digits[i] != 0;
    const int dropped = lowest - (lead_place - 2 * DIGIT_BITS);
    const unsigned __int128 half = (unsigned __int128)1 << (dropped - 1);
    window += half - 1 + (window >> dropped & 1);
    /* The hidden bit, and a carry out of the fraction, each add one to the exponent. */
    return (exponent << FRACTION_BITS) + (uint64_t)(window >> dropped);
}

static uint64_t rounded_bits(hem_exact_share *share)
{
    unsigned marks = 0;
    for (unsigned i = 0; i < HEM_EXACT_MARKS; i++)
        marks |= (unsigned)(share->words[i] != 0) << i;
    if (marks & PLUS_INFINITY)
        return marks & MINUS_INFINITY ? NAN_BITS : INFINITY_BITS;
    if (marks & MINUS_INFINITY)
        return SIGN_BIT | INFINITY_BITS;

    int64_t *const digits = share->words + HEM_EXACT_MARKS;
    const size_t top = share->count - HEM_EXACT_MARKS - 1;
    normalize(digits, top, 1);
    const uint64_t sign = digits[top] < 0 ? SIGN_BIT : 0;
    if (sign)
        normalize(digits, top, -1);
    for (int lead = (int)top; lead >= 0; lead--)
        if (digits[lead] != 0)
            return sign | round_magnitude(digits, (int)share->first, lead);
    /* Terms that all have a minus sign and add up to zero are all -0. */
    return marks == ANY_TERM ? SIGN_BIT : 0;
}

void hem_exact_round(hem_exact_share *share, double *result)
{
    const uint64_t bits = rounded_bits(share);
    memcpy(result, &bits, sizeof bits);
}
