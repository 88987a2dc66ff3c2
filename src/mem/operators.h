/* What each operator makes of two values. There are no loops here and nothing that only a host can
   do, so that every processor and device may compute from this one text.

   Ranks may have different processors and must still get the same bits. So no result depends on
   the order of its operands or on which NaN the hardware prefers, and no product is fused with a
   sum. */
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
    }                                                                                              \
    /* The two choices differ only for a NaN and for zeros; joined, they give a NaN and -0. */     \
    HEM_PER_VALUE real hem_##name##_min(real a, real b)                                            \
    {                                                                                              \
        return hem_##name##_of_bits(hem_##name##_bits(a < b ? a : b) |                             \
                                    hem_##name##_bits(b < a ? b : a));                             \
    }

HEM_REAL_FUNCTIONS(f32, float, uint32_t)
HEM_REAL_FUNCTIONS(f64, double, uint64_t)

/* Negative if a comes first, positive if b does. A NaN comes before every number. */
HEM_PER_VALUE int hem_real_order(double a, double b)
{
    return isunordered(a, b) ? !isnan(a) - !isnan(b) : a < b ? -1 : a > b;
}

/* ---- Half and bfloat16 ----------------------------------------------------------------------- */

/* With ?: the compiler moves float arithmetic into a branch, and then does not vectorise. */
HEM_PER_VALUE uint32_t hem_choose(int condition, uint32_t yes, uint32_t no)
{
    const uint32_t mask = 0U - (uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

enum { HEM_F16_REBIAS = (127 - 15) << 23, HEM_F16_INFINITY = 0x7c00 };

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
    const uint32_t number = sign | hem_choose(size < 0x1p-14F, subnormal, large);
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

#define HEM_REAL_OPERATORS(X, name, type, wide, x, y)                                              \
    X(sum_##name, type, hem_##name##_result((x) + (y)))                                            \
    X(product_##name, type, hem_##name##_result((x) * (y)))                                        \
    X(min_##name, type, hem_##name##_result(hem_##wide##_min(x, y)))                               \
    X(max_##name, type, hem_##name##_result(-hem_##wide##_min(-(x), -(y))))

/* The expression is the result for the values a and b. A complex sum is that of its parts. */
#define HEM_VALUE_OPERATORS(X)                                                                     \
    HEM_INTEGER_OPERATORS(X, 8)                                                                    \
    HEM_INTEGER_OPERATORS(X, 16)                                                                   \
    HEM_INTEGER_OPERATORS(X, 32)                                                                   \
    HEM_INTEGER_OPERATORS(X, 64)                                                                   \
    HEM_REAL_OPERATORS(X, f16, uint16_t, f32, hem_f16_value(a), hem_f16_value(b))                  \
    HEM_REAL_OPERATORS(X, bf16, uint16_t, f32, hem_bf16_value(a), hem_bf16_value(b))               \
    HEM_REAL_OPERATORS(X, f32, float, f32, a, b)                                                   \
    HEM_REAL_OPERATORS(X, f64, double, f64, a, b)

#define HEM_COMPLEX_PRODUCT(X, name, type)                                                         \
    X(product_complex_##name, type,                                                                \
      hem_##name##_result(hem_##name##_times(a, c) - hem_##name##_times(b, d)),                    \
      hem_##name##_result(hem_##name##_times(a, d) + hem_##name##_times(b, c)))

/* Two expressions: the parts of (a + bi)(c + di). */
#define HEM_COMPLEX_PRODUCTS(X)                                                                    \
    HEM_COMPLEX_PRODUCT(X, f32, float)                                                             \
    HEM_COMPLEX_PRODUCT(X, f64, double)

#define HEM_INTEGER_LOCATORS(X, name, type)                                                        \
    X(minloc_##name, type, a<b ? -1 : a> b)                                                        \
    X(maxloc_##name, type, a > b ? -1 : a < b)

#define HEM_REAL_LOCATORS(X, name, type, x, y)                                                     \
    X(minloc_##name, type, hem_real_order(x, y))                                                   \
    X(maxloc_##name, type, hem_real_order(-(x), -(y)))

/* The expression is negative if the pair with the value a wins, positive if that with b does, and
   0 if the lower location does. */
#define HEM_PAIR_OPERATORS(X)                                                                      \
    HEM_INTEGER_LOCATORS(X, i8, int8_t)                                                            \
    HEM_INTEGER_LOCATORS(X, i16, int16_t)                                                          \
    HEM_INTEGER_LOCATORS(X, i32, int32_t)                                                          \
    HEM_INTEGER_LOCATORS(X, i64, int64_t)                                                          \
    HEM_INTEGER_LOCATORS(X, u8, uint8_t)                                                           \
    HEM_INTEGER_LOCATORS(X, u16, uint16_t)                                                         \
    HEM_INTEGER_LOCATORS(X, u32, uint32_t)                                                         \
    HEM_INTEGER_LOCATORS(X, u64, uint64_t)                                                         \
    HEM_REAL_LOCATORS(X, f16, uint16_t, hem_f16_value(a), hem_f16_value(b))                        \
    HEM_REAL_LOCATORS(X, bf16, uint16_t, hem_bf16_value(a), hem_bf16_value(b))                     \
    HEM_REAL_LOCATORS(X, f32, float, a, b)                                                         \
    HEM_REAL_LOCATORS(X, f64, double, a, b)

#endif
