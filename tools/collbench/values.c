/* Inputs are whole numbers, so small that every partial result is exact in every type. The right
   answer then does not depend on the algorithm's order, and integer arithmetic finds it. */
#include "values.h"

#include "tool.h"

#include <math.h>
#include <string.h>

/* bfloat16 counts exactly only to 256. So at each index at most this many ranks, which change with
   the index, give something other than the operator's neutral value. */
#define ACTIVE_RANKS 8
#define LOCATION_OFFSET 8

/* In two's complement. */
typedef struct {
    uint64_t real, imaginary, location;
} number;

static const size_t type_bytes[] = {
    [HEM_I8] = 1,  [HEM_I16] = 2, [HEM_I32] = 4,         [HEM_I64] = 8,         [HEM_U8] = 1,
    [HEM_U16] = 2, [HEM_U32] = 4, [HEM_U64] = 8,         [HEM_F16] = 2,         [HEM_BF16] = 2,
    [HEM_F32] = 4, [HEM_F64] = 8, [HEM_COMPLEX_F32] = 8, [HEM_COMPLEX_F64] = 16};

static bool has_location(const value_set *set)
{
    return set->op == HEM_MINLOC || set->op == HEM_MAXLOC;
}

size_t values_bytes(const value_set *set)
{
    return has_location(set) ? VALUES_MAX_BYTES : type_bytes[set->type];
}

static number input(const value_set *set, int rank, size_t index)
{
    const uint64_t place = tool_scramble(index + (set->seed << 48));
    const uint64_t bits = tool_scramble(place + (uint64_t)rank);
    const bool active = (place / 2 + (uint64_t)rank) % (uint64_t)set->ranks < ACTIVE_RANKS;
    const bool is_complex = set->type == HEM_COMPLEX_F32 || set->type == HEM_COMPLEX_F64;
    static const int64_t factors[] = {-2, -1, 2};
    switch (set->op) {
    case HEM_SUM:
        return (number){active ? 1 + bits % 32 : 0, active ? bits >> 59 : 0, 0};
    case HEM_PRODUCT:
        return (number){active ? (uint64_t)factors[bits % 3] : 1,
                        active && is_complex ? bits >> 62 : 0, 0};
    case HEM_MIN:
    case HEM_MAX:
    case HEM_MINLOC:
    case HEM_MAXLOC:
        return (number){bits % 128, 0, bits >> 32};
    case HEM_BIT_AND:
        return (number){.real = active ? bits | tool_scramble(bits) : UINT64_MAX};
    case HEM_BIT_OR:
        return (number){.real = active ? bits & tool_scramble(bits) : 0};
    case HEM_LOGICAL_AND:
        return (number){.real = active ? bits % 8 : 1};
    case HEM_LOGICAL_OR:
    case HEM_LOGICAL_XOR:
        return (number){.real = active && bits % 4 == 0 ? 1 + (bits >> 60) : 0};
    default:
        return (number){.real = bits};
    }
}

static number combine(hem_op op, number a, number b)
{
    const number lower_location = a.location < b.location ? a : b;
    switch (op) {
    case HEM_SUM:
        return (number){a.real + b.real, a.imaginary + b.imaginary, 0};
    case HEM_PRODUCT:
        return (number){a.real * b.real - a.imaginary * b.imaginary,
                        a.real * b.imaginary + a.imaginary * b.real, 0};
    case HEM_MIN:
    case HEM_MINLOC:
        return a.real == b.real ? lower_location : a.real < b.real ? a : b;
    case HEM_MAX:
    case HEM_MAXLOC:
        return a.real == b.real ? lower_location : a.real > b.real ? a : b;
    case HEM_BIT_AND:
        return (number){.real = a.real & b.real};
    case HEM_BIT_OR:
        return (number){.real = a.real | b.real};
    case HEM_BIT_XOR:
        return (number){.real = a.real ^ b.real};
    case HEM_LOGICAL_AND:
        return (number){.real = a.real && b.real};
    case HEM_LOGICAL_OR:
        return (number){.real = a.real || b.real};
    default:
        return (number){.real = !a.real != !b.real};
    }
}

/* The bits of a 16-bit floating-point number, for a whole number that it holds exactly. */
static uint16_t short_float(double whole, int fraction_bits)
{
    if (whole == 0)
        return 0;
    const int exponent = ilogb(whole), bias = (1 << (14 - fraction_bits)) - 1;
    const int fraction = (int)ldexp(fabs(whole), fraction_bits - exponent) - (1 << fraction_bits);
    return (uint16_t)((whole < 0) << 15 | (exponent + bias) << fraction_bits | fraction);
}

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
} encoding;

static encoding encode(hem_type type, number value)
{
    const double real = (double)(int64_t)value.real, imaginary = (double)(int64_t)value.imaginary;
    switch (type) {
    case HEM_I8:
    case HEM_U8:
        return (encoding){.u8 = (uint8_t)value.real};
    case HEM_I16:
    case HEM_U16:
        return (encoding){.u16 = (uint16_t)value.real};
    case HEM_I32:
    case HEM_U32:
        return (encoding){.u32 = (uint32_t)value.real};
    case HEM_I64:
    case HEM_U64:
        return (encoding){.u64 = value.real};
    case HEM_F16:
    case HEM_BF16:
        return (encoding){.u16 = short_float(real, type == HEM_F16 ? 10 : 7)};
    case HEM_F32:
    case HEM_COMPLEX_F32:
        return (encoding){.f32 = {(float)real, (float)imaginary}};
    default:
        return (encoding){.f64 = {real, imaginary}};
    }
}

void values_write(const value_set *set, int first, int last, size_t index, uint8_t *out)
{
    number result = input(set, first, index);
    for (int rank = first + 1; rank <= last; rank++)
        result = combine(set->op, result, input(set, rank, index));
    const encoding encoded = encode(set->type, result);
    memcpy(out, &encoded, type_bytes[set->type]);
    if (has_location(set))
        memcpy(out + LOCATION_OFFSET, &result.location, sizeof result.location);
}

/* A pair's padding may hold anything, and a complex product may have a zero of either sign. */
bool values_equal(const value_set *set, const uint8_t *a, const uint8_t *b)
{
    const size_t bytes = type_bytes[set->type];
    if (has_location(set) && memcmp(a + LOCATION_OFFSET, b + LOCATION_OFFSET, sizeof(int64_t)) != 0)
        return false;
    if (set->type != HEM_COMPLEX_F32 && set->type != HEM_COMPLEX_F64)
        return memcmp(a, b, bytes) == 0;
    encoding x, y;
    memcpy(&x, a, bytes);
    memcpy(&y, b, bytes);
    return set->type == HEM_COMPLEX_F32 ? x.f32[0] == y.f32[0] && x.f32[1] == y.f32[1]
                                        : x.f64[0] == y.f64[0] && x.f64[1] == y.f64[1];
}
