/* What each operator makes of two values. There are no loops here and nothing that only a host can
   do, so that every processor and device may compute from this one text.

   Ranks may have different processors and must still get the same bits. So no result depends on
   the order of its operands or on which NaN the hardware prefers, and no product is fused with a
   sum.

   The caller may have floating-point traps on, and `<` traps on a quiet NaN. Compilers turn even
   isless() into it when they vectorise, so reals are ordered by their bits. */
#ifndef HEM_MEM_OPERATORS_H
#define HEM_MEM_OPERATORS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* A device compiler adds its own qualifiers. */
#ifndef HEM_PER_VALUE
#define HEM_PER_VALUE static inline __attribute__((always_inline))
#endif

/* ---- float and double ------------------------------------------------------------------------ */

#define HEM_REAL_FUNCTIONS(name, real, word)                                                       \
    HEM_PER_VALUE word hem_##name##_bits(real value)                                               \
    {                                                                                              \
        word bits;                                                                                 \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return bits;                                                                               \
    }                                                                                              \
    HEM_PER_VALUE real hem_##name##_of_bits(word bits)                                             \
    {                                                                                              \
        real value;                                                                                \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }                                                                                              \
    /* The value, with one NaN for all. */                                                         \
    HEM_PER_VALUE real hem_##name##_result(real value)                                             \
    {                                                                                              \
        return isnan(value) ? (real)NAN : value;                                                   \
    }                                                                                              \
    /* A product that no sum can be fused with. gcc 12 fuses even under -ffp-contract=off, so the  \
       product passes through an integer step, which changes only a NaN's payload. */              \
    HEM_PER_VALUE real hem_##name##_times(real a, real b)                                          \
    {                                                                                              \
        const real product = a * b;                                                                \
        return hem_##name##_of_bits(hem_##name##_bits(product) | -(word)isunordered(a, b));        \
    }

HEM_REAL_FUNCTIONS(f32, float, uint32_t)
HEM_REAL_FUNCTIONS(f64, double, uint64_t)

/* ---- Half and bfloat16 ----------------------------------------------------------------------- */

/* With ?: the compiler moves float arithmetic into a branch, and then does not vectorise. */
HEM_PER_VALUE uint32_t hem_choose(int condition, uint32_t yes, uint32_t no)
{
    const uint32_t mask = 0U - (uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

enum { HEM_F16_REBIAS = (127 - 15) << 23, HEM_F16_INFINITY = 0x7c00, HEM_BF16_INFINITY = 0x7f80 };

HEM_PER_VALUE float hem_f16_value(uint32_t half)
{
    const int32_t size = (int32_t)(half & 0x7fff);
    const uint32_t normal = ((uint32_t)size << 13) + HEM_F16_REBIAS;
    const uint32_t large = hem_choose(size < HEM_F16_INFINITY, normal, normal + HEM_F16_REBIAS);
    const uint32_t subnormal = hem_f32_bits((float)size * 0x1p-24F);
    return hem_f32_of_bits((half & 0x8000) << 16 | hem_choose(size < 0x400, subnormal, large));
}

/* Drops the low `count` bits, to nearest even. A carry goes on into the exponent. */
HEM_PER_VALUE uint32_t hem_round_off(uint32_t bits, int count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

HEM_PER_VALUE uint16_t hem_f16_result(float value)
{
    const float size = fabsf(value);
    const uint32_t normal = hem_round_off(hem_f32_bits(size) - HEM_F16_REBIAS, 13);
    const uint32_t large = normal < HEM_F16_INFINITY ? normal : (uint32_t)HEM_F16_INFINITY;
    /* Floats next to 0.5 are as far apart as subnormal halves, so this sum does the rounding. */
    const uint32_t subnormal = hem_f32_bits(size + 0.5F) - hem_f32_bits(0.5F);
    const uint32_t sign = hem_f32_bits(value) >> 16 & 0x8000;
    const int is_tiny = (int32_t)hem_f32_bits(size) < (int32_t)hem_f32_bits(0x1p-14F);
    const uint32_t number = sign | hem_choose(is_tiny, subnormal, large);
    return (uint16_t)hem_choose(isunordered(value, value), 0x7e00, number);
}

HEM_PER_VALUE float hem_bf16_value(uint32_t bits)
{
    return hem_f32_of_bits(bits << 16);
}

HEM_PER_VALUE uint16_t hem_bf16_result(float value)
{
    return (uint16_t)hem_round_off(hem_f32_bits(hem_f32_result(value)), 16);
}

/* ---- The order of reals ---------------------------------------------------------------------- */

/* hem_less is negative if the number with the bits a is the lesser, with -0 less than +0, and may
   be if the two are the same. Where the signs differ a's decides, and elsewhere also that of the
   difference. hem_extreme gives the lesser or the greater. Neither compares, which SSE2 cannot do
   on 64 bits. */
#define HEM_ORDER_FUNCTIONS(bits, word)                                                            \
    HEM_PER_VALUE int##bits##_t hem_less##bits(word a, word b)                                     \
    {                                                                                              \
        return (int##bits##_t)(a ^ ((a - b) & ~(a ^ b)));                                          \
    }                                                                                              \
    HEM_PER_VALUE word hem_extreme##bits(word a, word b, int greater)                              \
    {                                                                                              \
        return (word)((greater ? a : b) ^ ((a ^ b) & (word)(hem_less##bits(a, b) >> ((bits)-1)))); \
    }                                                                                              \
    /* Negative if a wins, positive if b does. A NaN wins over every number, and zeros tie. */     \
    HEM_PER_VALUE int hem_winner##bits(word a, word b, word infinity, int greater)                 \
    {                                                                                              \
        const word x = a & INT##bits##_MAX, y = b & INT##bits##_MAX;                               \
        if (__builtin_expect(x > infinity || y > infinity, 0))                                     \
            return (y > infinity) - (x > infinity);                                                \
        if (__builtin_expect(a == b || (x | y) == 0, 0))                                           \
            return 0;                                                                              \
        return (hem_less##bits(a, b) < 0) != greater ? -1 : 1;                                     \
    }

HEM_ORDER_FUNCTIONS(16, uint16_t)
HEM_ORDER_FUNCTIONS(32, uint32_t)
HEM_ORDER_FUNCTIONS(64, uint64_t)

#define HEM_LONG_EXTREME(name, real, bits)                                                         \
    HEM_PER_VALUE real hem_##name##_extreme(real a, real b, int greater)                           \
    {                                                                                              \
        const real number = hem_##name##_of_bits(                                                  \
            hem_extreme##bits(hem_##name##_bits(a), hem_##name##_bits(b), greater));               \
        return isunordered(a, b) ? (real)NAN : number;                                             \
    }

#define HEM_SHORT_EXTREME(name, infinity)                                                          \
    HEM_PER_VALUE uint16_t hem_##name##_extreme(uint16_t a, uint16_t b, int greater)               \
    {                                                                                              \
        const int16_t x = (int16_t)(a & 0x7fff), y = (int16_t)(b & 0x7fff);                        \
        const uint16_t number = hem_extreme16(a, b, greater);                                      \
        return (x > y ? x : y) > (infinity) ? hem_##name##_result(NAN) : number;                   \
    }

HEM_LONG_EXTREME(f32, float, 32)
HEM_LONG_EXTREME(f64, double, 64)
HEM_SHORT_EXTREME(f16, HEM_F16_INFINITY)
HEM_SHORT_EXTREME(bf16, HEM_BF16_INFINITY)

/* ---- The operators --------------------------------------------------------------------------- */

/* Each list calls X(name, type, expression) for each of its operators. */

/* Signed types share the unsigned operators wherever the bits are the same. */
#define HEM_INTEGER_OPERATORS(X, bits)                                                             \
    X(sum_u##bits, uint##bits##_t, a + b)                                                          \
    X(product_u##bits, uint##bits##_t, (1U * a * b))                                               \
    X(min_u##bits, uint##bits##_t, b < a ? b : a)                                                  \
    X(max_u##bits, uint##bits##_t, b > a ? b : a)                                                  \
    X(min_i##bits, int##bits##_t, b < a ? b : a)                                                   \
    X(max_i##bits, int##bits##_t, b > a ? b : a)                                                   \
    X(bit_and_u##bits, uint##bits##_t, (a & b))                                                    \
    X(bit_or_u##bits, uint##bits##_t, a | b)                                                       \
    X(bit_xor_u##bits, uint##bits##_t, a ^ b)                                                      \
    X(logical_and_u##bits, uint##bits##_t, (a != 0) & (b != 0))                                    \
    X(logical_or_u##bits, uint##bits##_t, (a | b) != 0)                                            \
    X(logical_xor_u##bits, uint##bits##_t, (a != 0) ^ (b != 0))

#define HEM_REAL_OPERATORS(X, name, type, x, y)                                                    \
    X(sum_##name, type, hem_##name##_result((x) + (y)))                                            \
    X(product_##name, type, hem_##name##_result((x) * (y)))                                        \
    X(min_##name, type, hem_##name##_extreme(a, b, 0))                                             \
    X(max_##name, type, hem_##name##_extreme(a, b, 1))

/* The expression is the result for the values a and b. A complex sum is that of its parts. */
#define HEM_VALUE_OPERATORS(X)                                                                     \
    HEM_INTEGER_OPERATORS(X, 8)                                                                    \
    HEM_INTEGER_OPERATORS(X, 16)                                                                   \
    HEM_INTEGER_OPERATORS(X, 32)                                                                   \
    HEM_INTEGER_OPERATORS(X, 64)                                                                   \
    HEM_REAL_OPERATORS(X, f16, uint16_t, hem_f16_value(a), hem_f16_value(b))                       \
    HEM_REAL_OPERATORS(X, bf16, uint16_t, hem_bf16_value(a), hem_bf16_value(b))                    \
    HEM_REAL_OPERATORS(X, f32, float, a, b)                                                        \
    HEM_REAL_OPERATORS(X, f64, double, a, b)

/* Both parts are sums. Given a difference, a vector would compute both for each part and drop one,
   which may have overflowed. */
#define HEM_COMPLEX_PRODUCT(X, name, type)                                                         \
    X(product_complex_##name, type,                                                                \
      hem_##name##_result(hem_##name##_times(a, c) + hem_##name##_times(-b, d)),                   \
      hem_##name##_result(hem_##name##_times(a, d) + hem_##name##_times(b, c)))

/* Two expressions: the parts of (a + bi)(c + di). */
#define HEM_COMPLEX_PRODUCTS(X)                                                                    \
    HEM_COMPLEX_PRODUCT(X, f32, float)                                                             \
    HEM_COMPLEX_PRODUCT(X, f64, double)

/* For HEM_AVERAGE: the sum a over the number n of its terms. */
#define HEM_QUOTIENTS(X)                                                                           \
    X(quotient_f16, uint16_t, hem_f16_result(hem_f16_value(a) / (float)n))                         \
    X(quotient_bf16, uint16_t, hem_bf16_result(hem_bf16_value(a) / (float)n))                      \
    X(quotient_f32, float, hem_f32_result(a / (float)n))                                           \
    X(quotient_f64, double, hem_f64_result(a / (double)n))

#define HEM_SIGN_OPERATORS_OF(X, name, type, negation, difference)                                 \
    X(negation_##name, type, ((void)a, negation))                                                  \
    X(difference_##name, type, difference)

/* For a vector across a seam: forwards and back. */
#define HEM_SIGN_OPERATORS(X)                                                                      \
    HEM_SIGN_OPERATORS_OF(X, u8, uint8_t, 0U - b, a - b)                                           \
    HEM_SIGN_OPERATORS_OF(X, u16, uint16_t, 0U - b, a - b)                                         \
    HEM_SIGN_OPERATORS_OF(X, u32, uint32_t, 0U - b, a - b)                                         \
    HEM_SIGN_OPERATORS_OF(X, u64, uint64_t, 0U - b, a - b)                                         \
    HEM_SIGN_OPERATORS_OF(X, f16, uint16_t, b ^ 0x8000,                                            \
                          hem_f16_result(hem_f16_value(a) - hem_f16_value(b)))                     \
    HEM_SIGN_OPERATORS_OF(X, bf16, uint16_t, b ^ 0x8000,                                           \
                          hem_bf16_result(hem_bf16_value(a) - hem_bf16_value(b)))                  \
    HEM_SIGN_OPERATORS_OF(X, f32, float, -b, hem_f32_result(a - b))                                \
    HEM_SIGN_OPERATORS_OF(X, f64, double, -b, hem_f64_result(a - b))

#define HEM_ORDER(a, b) ((a) < (b) ? -1 : (a) > (b))

/* For each width of a location. */
#define HEM_LOCATORS(X, name, type, rising, falling)                                               \
    X(minloc_##name, type, int64_t, rising)                                                        \
    X(maxloc_##name, type, int64_t, falling)                                                       \
    X(minloc32_##name, type, int32_t, rising)                                                      \
    X(maxloc32_##name, type, int32_t, falling)

#define HEM_INTEGER_LOCATORS(X, name, type)                                                        \
    HEM_LOCATORS(X, name, type, HEM_ORDER(a, b), HEM_ORDER(b, a))

#define HEM_REAL_LOCATORS(X, name, bits, infinity)                                                 \
    HEM_LOCATORS(X, name, uint##bits##_t, hem_winner##bits(a, b, infinity, 0),                     \
                 hem_winner##bits(a, b, infinity, 1))

/* The expression is negative if the pair with the value a wins, positive if that with b does, and
   0 if the lower location does. The location's type comes before it. */
#define HEM_PAIR_OPERATORS(X)                                                                      \
    HEM_INTEGER_LOCATORS(X, i8, int8_t)                                                            \
    HEM_INTEGER_LOCATORS(X, i16, int16_t)                                                          \
    HEM_INTEGER_LOCATORS(X, i32, int32_t)                                                          \
    HEM_INTEGER_LOCATORS(X, i64, int64_t)                                                          \
    HEM_INTEGER_LOCATORS(X, u8, uint8_t)                                                           \
    HEM_INTEGER_LOCATORS(X, u16, uint16_t)                                                         \
    HEM_INTEGER_LOCATORS(X, u32, uint32_t)                                                         \
    HEM_INTEGER_LOCATORS(X, u64, uint64_t)                                                         \
    HEM_REAL_LOCATORS(X, f16, 16, HEM_F16_INFINITY)                                                \
    HEM_REAL_LOCATORS(X, bf16, 16, HEM_BF16_INFINITY)                                              \
    HEM_REAL_LOCATORS(X, f32, 32, 0x7f800000)                                                      \
    HEM_REAL_LOCATORS(X, f64, 64, 0x7ff0000000000000)

/* ---- Functions that reduce value i of two arrays; a formula is the number of one ------------- */

#define HEM_DEFINE_FOR_VALUES(name, type, result)                                                  \
    HEM_PER_VALUE void hem_##name(void *out, const void *left, const void *right, size_t i)        \
    {                                                                                              \
        const type a = ((const type *)left)[i], b = ((const type *)right)[i];                      \
        ((type *)out)[i] = (type)(result);                                                         \
    }

#define HEM_DEFINE_QUOTIENT(name, type, result)                                                    \
    HEM_PER_VALUE void hem_##name(void *values, int n, size_t i)                                   \
    {                                                                                              \
        const type a = ((const type *)values)[i];                                                  \
        ((type *)values)[i] = (result);                                                            \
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
HEM_QUOTIENTS(HEM_DEFINE_QUOTIENT)
HEM_SIGN_OPERATORS(HEM_DEFINE_FOR_VALUES)

#define HEM_FORMULAS(X)                                                                            \
    HEM_VALUE_OPERATORS(X)                                                                         \
    HEM_COMPLEX_PRODUCTS(X) HEM_PAIR_OPERATORS(X) HEM_QUOTIENTS(X) HEM_SIGN_OPERATORS(X)
#define HEM_NUMBER_FORMULA(name, ...) HEM_FORMULA_##name,
enum { HEM_NO_FORMULA, HEM_FORMULAS(HEM_NUMBER_FORMULA) };

#endif
