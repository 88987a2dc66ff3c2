/* The loops of every type and operator. */
#include "mem/operators.h"
#include "mem/reduce.h"

/* ---- Loops ----------------------------------------------------------------------------------- */

/* The static analyser is slow here, and learns nothing from reading the same text three times. */
#if defined __x86_64__ && !defined __clang_analyzer__
#define X86_LOOPS
#endif

/* Every aarch64 processor has NEON, so there the plain loops are the vector ones. */
#define TARGET_plain
#define TARGET_avx2 __attribute__((target("avx2")))
#define TARGET_avx512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))

/* `omp simd` allows out to be an input, as a step reads only the place that it writes. A lone value
   is what a caller waits for most often, so it skips the vector loop's preparations. That loop
   takes whole groups, and the rest go alone: gcc would end a complex loop with half a vector, and
   the other half, which holds values out of place, could trap. */
#define LOOP(target, name, size, group)                                                            \
    TARGET_##target __attribute__((noinline)) static void name##_##target(                         \
        void *out, const void *left, const void *right, size_t bytes, const hem_reducer *self)     \
    {                                                                                              \
        if (__builtin_expect_with_probability(bytes == (size), 1, 0.6)) {                          \
            hem_##name(out, left, right, 0);                                                       \
            return;                                                                                \
        }                                                                                          \
        const size_t count = bytes / (size), grouped = count - count % (group);                    \
        _Pragma("omp simd") for (size_t i = 0; i < grouped; i++) hem_##name(out, left, right, i);  \
        for (size_t at = grouped * (size); at < count * (size); at += (size))                      \
            name##_##target((char *)out + at, (const char *)left + at, (const char *)right + at,   \
                            size, self);                                                           \
    }

#ifdef X86_LOOPS
#define LOOPS(...) LOOP(plain, __VA_ARGS__) LOOP(avx2, __VA_ARGS__) LOOP(avx512, __VA_ARGS__)
#else
#define LOOPS(...) LOOP(plain, __VA_ARGS__)
#endif

#define VALUE_LOOPS(name, type, ...) LOOPS(name, sizeof(type), 1)
#define COMPLEX_LOOPS(name, type, ...) LOOPS(name, 2 * sizeof(type), 4)

/* A pair fills a small vector by itself, so one loop serves every processor. */
#define PAIR_LOOP(name, ...)                                                                       \
    static void name##_any(void *out, const void *left, const void *right, size_t bytes,           \
                           const hem_reducer *self)                                                \
    {                                                                                              \
        (void)self;                                                                                \
        for (size_t i = 0; i < bytes / sizeof(hem_##name##_pair); i++)                             \
            hem_##name(out, left, right, i);                                                       \
    }

/* It works in place, and a divider is no faster in wider vectors. */
#define QUOTIENT_LOOP(name, type, ...)                                                             \
    static void name##_any(void *out, const void *left, const void *right, size_t bytes,           \
                           const hem_reducer *self)                                                \
    {                                                                                              \
        (void)left, (void)right;                                                                   \
        const int n = self->divisor;                                                               \
        _Pragma("omp simd") for (size_t i = 0; i < bytes / sizeof(type); i++)                      \
            hem_##name(out, n, i);                                                                 \
    }

#define SIGN_LOOP(name, type, ...) LOOP(plain, name, sizeof(type), 1)

HEM_QUOTIENTS(QUOTIENT_LOOP)
HEM_SIGN_OPERATORS(SIGN_LOOP)
HEM_VALUE_OPERATORS(VALUE_LOOPS)
HEM_COMPLEX_PRODUCTS(COMPLEX_LOOPS)
HEM_PAIR_OPERATORS(PAIR_LOOP)

/* ---- Which loop serves which type and operator ----------------------------------------------- */

#define USE(op, name, target, bytes)                                                               \
    [HEM_##op] = {.apply = name##_##target, .size = (bytes), .formula = HEM_FORMULA_##name}

#define ARITHMETIC(target, sum, product, bytes)                                                    \
    USE(SUM, sum_##sum, target, bytes), USE(PRODUCT, product_##product, target, bytes)

#define LOCATE(op, name) USE(op, name, any, sizeof(hem_##name##_pair))

#define ORDER(target, name, bytes)                                                                 \
    USE(MIN, min_##name, target, bytes), USE(MAX, max_##name, target, bytes),                      \
        LOCATE(MINLOC, minloc_##name), LOCATE(MAXLOC, maxloc_##name),                              \
        LOCATE(MINLOC32, minloc32_##name), LOCATE(MAXLOC32, maxloc32_##name)

#define AVERAGE(target, name, bytes) USE(AVERAGE, sum_##name, target, bytes)

#define REAL(target, name, bytes)                                                                  \
    ARITHMETIC(target, name, name, bytes), ORDER(target, name, bytes), AVERAGE(target, name, bytes)

#define INTEGER(target, name, word, bytes)                                                         \
    ARITHMETIC(target, word, word, bytes), ORDER(target, name, bytes),                             \
        USE(BIT_AND, bit_and_##word, target, bytes), USE(BIT_OR, bit_or_##word, target, bytes),    \
        USE(BIT_XOR, bit_xor_##word, target, bytes),                                               \
        USE(LOGICAL_AND, logical_and_##word, target, bytes),                                       \
        USE(LOGICAL_OR, logical_or_##word, target, bytes),                                         \
        USE(LOGICAL_XOR, logical_xor_##word, target, bytes)

/* clang-format off */
#define TYPES(target)                                                                              \
    [HEM_I8] = {INTEGER(target, i8, u8, 1)},    [HEM_U8] = {INTEGER(target, u8, u8, 1)},           \
    [HEM_I16] = {INTEGER(target, i16, u16, 2)}, [HEM_U16] = {INTEGER(target, u16, u16, 2)},        \
    [HEM_I32] = {INTEGER(target, i32, u32, 4)}, [HEM_U32] = {INTEGER(target, u32, u32, 4)},        \
    [HEM_I64] = {INTEGER(target, i64, u64, 8)}, [HEM_U64] = {INTEGER(target, u64, u64, 8)},        \
    [HEM_F16] = {REAL(target, f16, 2)},         [HEM_BF16] = {REAL(target, bf16, 2)},              \
    [HEM_F32] = {REAL(target, f32, 4)},         [HEM_F64] = {REAL(target, f64, 8)},                \
    [HEM_COMPLEX_F32] = {ARITHMETIC(target, f32, complex_f32, 8), AVERAGE(target, f32, 8)},        \
    [HEM_COMPLEX_F64] = {ARITHMETIC(target, f64, complex_f64, 16), AVERAGE(target, f64, 16)}
/* clang-format on */

static const hem_reducer reducers[][HEM_COMPLEX_F64 + 1][HEM_LAST_OP + 1] = {
    [HEM_LOOPS_PLAIN] = {TYPES(plain)},
#ifdef X86_LOOPS
    [HEM_LOOPS_AVX2] = {TYPES(avx2)},
    [HEM_LOOPS_AVX512] = {TYPES(avx512)},
#endif
};

hem_loops hem_best_loops(void)
{
#ifdef X86_LOOPS
    /* These only read what the compiler's runtime found when the library was loaded. */
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return HEM_LOOPS_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return HEM_LOOPS_AVX2;
#endif
    return HEM_LOOPS_PLAIN;
}

const hem_reducer *hem_loops_reducer(hem_loops loops, hem_type type, hem_op op)
{
    const hem_reducer *const reducer = &reducers[loops][type][op];
    return reducer->apply ? reducer : NULL;
}

#define DIVIDE(type, name, bytes)                                                                  \
    [HEM_##type] = {                                                                               \
        .apply = quotient_##name##_any, .size = (bytes), .formula = HEM_FORMULA_quotient_##name}

hem_reducer hem_divider(hem_type type, int divisor)
{
    static const hem_reducer dividers[] = {
        DIVIDE(F16, f16, 2), DIVIDE(BF16, bf16, 2),       DIVIDE(F32, f32, 4),
        DIVIDE(F64, f64, 8), DIVIDE(COMPLEX_F32, f32, 4), DIVIDE(COMPLEX_F64, f64, 8)};
    hem_reducer divider = dividers[type];
    divider.divisor = divisor;
    return divider;
}

#define SIGNS(type, name, bytes)                                                                   \
    [HEM_##type] = {USE(SUM, difference_##name, plain, bytes),                                     \
                    USE(PRODUCT, negation_##name, plain, bytes)}

/* A sum with, and a product by, what is negative. A complex value goes as its parts. */
static const hem_reducer signs[][HEM_PRODUCT + 1] = {
    SIGNS(I8, u8, 1),           SIGNS(I16, u16, 2),        SIGNS(I32, u32, 4), SIGNS(I64, u64, 8),
    SIGNS(F16, f16, 2),         SIGNS(BF16, bf16, 2),      SIGNS(F32, f32, 4), SIGNS(F64, f64, 8),
    SIGNS(COMPLEX_F32, f32, 4), SIGNS(COMPLEX_F64, f64, 8)};

const hem_reducer *hem_negator(hem_type type)
{
    return signs[type][HEM_PRODUCT].apply ? &signs[type][HEM_PRODUCT] : NULL;
}

const hem_reducer *hem_subtracter(hem_type type)
{
    return signs[type][HEM_SUM].apply ? &signs[type][HEM_SUM] : NULL;
}
