/* Every loop that this processor can run, against an oracle that takes numbers apart into sign,
   exponent and fraction and shares nothing with the library. Values are little-endian. */
#include "mem/reduce.h"
#include "base/vec.h"

#include <check.h>
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a type, or of one part of a complex type. An integer has no fraction. */
typedef struct {
    int bits, fraction, parts;
    bool is_signed;
} format;

static const format formats[] = {[HEM_I8] = {8, 0, 1, true},
                                 [HEM_I16] = {16, 0, 1, true},
                                 [HEM_I32] = {32, 0, 1, true},
                                 [HEM_I64] = {64, 0, 1, true},
                                 [HEM_U8] = {8, 0, 1, false},
                                 [HEM_U16] = {16, 0, 1, false},
                                 [HEM_U32] = {32, 0, 1, false},
                                 [HEM_U64] = {64, 0, 1, false},
                                 [HEM_F16] = {16, 10, 1, true},
                                 [HEM_BF16] = {16, 7, 1, true},
                                 [HEM_F32] = {32, 23, 1, true},
                                 [HEM_F64] = {64, 52, 1, true},
                                 [HEM_COMPLEX_F32] = {32, 23, 2, true},
                                 [HEM_COMPLEX_F64] = {64, 52, 2, true}};

/* ---- The oracle ------------------------------------------------------------------------------ */

static uint64_t sign_bit(format f)
{
    return UINT64_C(1) << (f.bits - 1);
}

static uint64_t unit(format f)
{
    return UINT64_C(1) << f.fraction;
}

static uint64_t infinity(format f)
{
    return sign_bit(f) - unit(f);
}

static int bias(format f)
{
    return (int)(infinity(f) / unit(f) / 2);
}

static double decode(format f, uint64_t bits)
{
    const uint64_t size = bits & (sign_bit(f) - 1), fraction = size % unit(f);
    const int exponent = (int)(size / unit(f));
    const double sign = bits & sign_bit(f) ? -1 : 1;
    if (size >= infinity(f))
        return fraction ? NAN : sign * INFINITY;
    const uint64_t digits = exponent ? unit(f) + fraction : fraction;
    return sign * ldexp((double)digits, (exponent ? exponent : 1) - bias(f) - f.fraction);
}

/* A double has more than twice the digits of the shorter types, so rounding twice does no harm. */
static uint64_t encode(format f, double value)
{
    const uint64_t sign = signbit(value) ? sign_bit(f) : 0;
    if (isnan(value))
        return infinity(f) + unit(f) / 2;
    if (value == 0)
        return sign;
    if (ilogb(value) > bias(f))
        return sign | infinity(f);
    const int exponent = ilogb(value) > -bias(f) ? ilogb(value) : 1 - bias(f);
    const uint64_t digits = (uint64_t)rint(ldexp(fabs(value), f.fraction - exponent));
    return sign | ((uint64_t)(exponent + bias(f) - 1) * unit(f) + digits);
}

static bool is_nan(format f, uint64_t a)
{
    return f.fraction && isnan(decode(f, a));
}

static bool less(format f, uint64_t a, uint64_t b)
{
    const uint64_t flip = f.is_signed ? sign_bit(f) : 0;
    return f.fraction ? decode(f, a) < decode(f, b) : (a ^ flip) < (b ^ flip);
}

static uint64_t integer_result(format f, hem_op op, uint64_t a, uint64_t b)
{
    const uint64_t results[] = {[HEM_SUM] = a + b,
                                [HEM_PRODUCT] = a * b,
                                [HEM_MIN] = less(f, a, b) ? a : b,
                                [HEM_MAX] = less(f, a, b) ? b : a,
                                [HEM_BIT_AND] = a & b,
                                [HEM_BIT_OR] = a | b,
                                [HEM_BIT_XOR] = a ^ b,
                                [HEM_LOGICAL_AND] = a && b,
                                [HEM_LOGICAL_OR] = a || b,
                                [HEM_LOGICAL_XOR] = !a != !b};
    return results[op];
}

static uint64_t real_result(format f, hem_op op, uint64_t a, uint64_t b)
{
    const double x = decode(f, a), y = decode(f, b);
    if (op == HEM_SUM || op == HEM_PRODUCT)
        return encode(f, op == HEM_SUM ? x + y : x * y);
    if (isnan(x) || isnan(y))
        return encode(f, NAN);
    const bool a_is_lower = x < y || (x == y && signbit(x));
    return a_is_lower == (op == HEM_MIN) ? a : b;
}

static uint64_t load(format f, const char *value, int part)
{
    uint64_t bits = 0;
    memcpy(&bits, value + part * f.bits / 8, (size_t)f.bits / 8);
    return bits;
}

static void store(format f, char *value, int part, uint64_t bits)
{
    memcpy(value + part * f.bits / 8, &bits, (size_t)f.bits / 8);
}

static bool on_pairs(hem_op op)
{
    return op == HEM_MINLOC || op == HEM_MAXLOC || op == HEM_MINLOC32 || op == HEM_MAXLOC32;
}

static format location_of(hem_op op)
{
    return formats[op >= HEM_MINLOC32 ? HEM_I32 : HEM_I64];
}

/* Where the location lies, and the alignment of a pair, which is twice as long. */
static size_t half_pair(format f, hem_op op)
{
    return (size_t)HEM_GREATER(f.bits, location_of(op).bits) / 8;
}

static const char *winning_pair(format f, hem_op op, const char *left, const char *right)
{
    const format at = location_of(op);
    const size_t half = half_pair(f, op);
    const uint64_t a = load(f, left, 0), b = load(f, right, 0);
    if (is_nan(f, a) != is_nan(f, b))
        return is_nan(f, a) ? left : right;
    if (less(f, a, b) || less(f, b, a))
        return less(f, a, b) == (op == HEM_MINLOC || op == HEM_MINLOC32) ? left : right;
    return less(at, load(at, right + half, 0), load(at, left + half, 0)) ? right : left;
}

static void predict(format f, hem_op op, char *out, const char *left, const char *right)
{
    if (on_pairs(op)) {
        memcpy(out, winning_pair(f, op, left, right), 2 * half_pair(f, op));
    } else if (f.parts == 2 && op == HEM_PRODUCT) {
        uint64_t p[4]; /* ac, ad, bc, bd */
        for (int i = 0; i < 4; i++)
            p[i] = real_result(f, op, load(f, left, i / 2), load(f, right, i % 2));
        store(f, out, 0, real_result(f, HEM_SUM, p[0], p[3] ^ sign_bit(f)));
        store(f, out, 1, real_result(f, HEM_SUM, p[1], p[2]));
    } else {
        for (int i = 0; i < f.parts; i++)
            store(f, out, i,
                  (f.fraction ? real_result : integer_result)(f, op, load(f, left, i),
                                                              load(f, right, i)));
    }
}

static bool is_valid(format f, hem_op op)
{
    return op <= HEM_PRODUCT || (!f.fraction && op != HEM_REPLACE) ||
           (f.parts == 1 && (op <= HEM_MAX || on_pairs(op)));
}

/* ---- Samples --------------------------------------------------------------------------------- */

enum { MOST = 1 << 16, SPECIALS = 24, LONGEST = 200, GUARD = 128 };

typedef struct {
    hem_type type;
    hem_op op;
    size_t size, count;
    _Alignas(16) char left[2 * MOST], right[2 * MOST], expected[2 * MOST], out[2 * MOST];
} sample;

static uint64_t draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

/* For integers, these are the ends of the signed and the unsigned range. */
static uint64_t special(format f, size_t index)
{
    const uint64_t one = (uint64_t)bias(f) * unit(f), top = infinity(f);
    const uint64_t sizes[SPECIALS / 2] = {
        0,   1,       3,       unit(f) - 1, unit(f), one - unit(f),
        one, one + 1, top - 1, top,         top + 1, sign_bit(f) - 1};
    return sizes[index / 2 % HEM_LENGTH(sizes)] | index % 2 * sign_bit(f);
}

/* First every special value meets every other. After that, half of the right operands are near
   their left ones, so that sums have to round. Locations and padding are random. */
static void draw_operands(format f, size_t index, char *left, char *right)
{
    for (int part = 0; part < f.parts; part++) {
        const bool specials = index < (size_t)SPECIALS * SPECIALS;
        const uint64_t a = specials ? special(f, part ? draw() : index) : draw();
        const uint64_t b = draw() % 2 ? draw() : a ^ draw() % (16 * unit(f));
        store(f, left, part, a);
        store(f, right, part, specials ? special(f, part ? draw() : index / SPECIALS) : b);
    }
}

static void predict_all(sample *s)
{
    for (size_t at = 0; at < s->count * s->size; at += s->size)
        predict(formats[s->type], s->op, s->expected + at, s->left + at, s->right + at);
}

static sample *make_sample(hem_type type, hem_op op, size_t count)
{
    const format f = formats[type];
    sample *const s = malloc(sizeof *s);
    s->type = type;
    s->op = op;
    s->size = on_pairs(op) ? 2 * half_pair(f, op) : (size_t)(f.parts * f.bits / 8);
    s->count = count;
    for (size_t at = 0; at < count * s->size; at++) {
        s->left[at] = (char)draw();
        s->right[at] = (char)draw();
    }
    for (size_t i = 0; i < count; i++)
        draw_operands(f, i, s->left + i * s->size, s->right + i * s->size);
    predict_all(s);
    return s;
}

/* ---- Tests ----------------------------------------------------------------------------------- */

static void expect(const sample *s, hem_loops loops, bool holds, const char *how, size_t count)
{
    if (!holds)
        ck_abort_msg("%s on %s, loops %d: wrong %s, with %zu values", hem_op_name(s->op),
                     hem_type_name(s->type), (int)loops, how, count);
}

/* Pieces of one value take the short path, and the whole sample takes the vector loop. */
static void check_pieces(sample *s, hem_loops loops, size_t piece)
{
    const hem_reducer *const reducer = hem_loops_reducer(loops, s->type, s->op);
    const size_t bytes = s->count * s->size;
    ck_assert(reducer->size == s->size && !reducer->ordered);
    memset(s->out, 0x5a, bytes);
    for (size_t at = 0; at < bytes; at += piece * s->size)
        reducer->apply(s->out + at, s->left + at, s->right + at, piece * s->size, reducer);
    expect(s, loops, memcmp(s->out, s->expected, bytes) == 0, "in pieces", piece);
}

/* The result goes to buffer 0 (the left operand), 1 (the right) or 2. No other byte may change. */
static void check_placed(const sample *s, hem_loops loops, size_t count, int target)
{
    const hem_reducer *const reducer = hem_loops_reducer(loops, s->type, s->op);
    const size_t align = on_pairs(s->op) ? s->size / 2 : (size_t)formats[s->type].bits / 8;
    const size_t bytes = count * s->size, from = draw() % (s->count - count) * s->size;
    const size_t room = (bytes / GUARD + 3) * GUARD;
    _Alignas(64) char buffers[3 * (LONGEST * 16 + 3 * GUARD)], expected[sizeof buffers];
    size_t at[3];
    for (size_t i = 0; i < 3; i++)
        at[i] = i * room + GUARD / 2 + draw() % (64 / align) * align;
    memset(buffers, 0x5a, 3 * room);
    memcpy(buffers + at[0], s->left + from, bytes);
    memcpy(buffers + at[1], s->right + from, bytes);
    memcpy(expected, buffers, 3 * room);
    memcpy(expected + at[target], s->expected + from, bytes);
    reducer->apply(buffers + at[target], buffers + at[0], buffers + at[1], bytes, reducer);
    expect(s, loops, memcmp(buffers, expected, 3 * room) == 0, "among guards", count);
}

START_TEST(every_loop_agrees_with_the_oracle)
{
    for (hem_op op = HEM_SUM; op <= HEM_MAXLOC32; op++) {
        if (!is_valid(formats[_i], op))
            continue;
        sample *const s = make_sample((hem_type)_i, op, 4096);
        for (hem_loops loops = HEM_LOOPS_PLAIN; loops <= hem_best_loops(); loops++) {
            check_pieces(s, loops, 1);
            check_pieces(s, loops, s->count);
            for (size_t count = 0; count <= LONGEST; count++)
                for (int round = 0; round < 6; round++)
                    check_placed(s, loops, count, round % 3);
        }
        free(s);
    }
}
END_TEST

START_TEST(every_short_real_is_converted)
{
    for (int round = 0; round < 8; round++) {
        sample *const s = make_sample((hem_type)_i, (hem_op)(HEM_SUM + round % 4), MOST);
        for (int bits = 0; bits < MOST; bits++)
            store(formats[_i], round < 4 ? s->left : s->right, bits, (uint64_t)bits);
        predict_all(s);
        for (hem_loops loops = HEM_LOOPS_PLAIN; loops <= hem_best_loops(); loops++)
            check_pieces(s, loops, MOST);
        free(s);
    }
}
END_TEST

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

/* One step in the type's own arithmetic. Only the flags that it raises matter. */
static double plain_step(format f, char sign, double a, double b)
{
    volatile double x = a, y = b;
    const volatile double wide = sign == '*' ? x * y : x + y;
    const volatile float narrow = f.bits < 64 ? (float)wide : 0;
    return f.bits < 64 ? narrow : wide;
}

/* Whether a program's own sum or product would trap. To compare quiet NaNs it has fmax(). */
static bool would_trap(format f, hem_op op, const char *left, const char *right)
{
    double x[2] = {0}, y[2] = {0};
    for (int part = 0; part < f.parts; part++) {
        x[part] = decode(f, load(f, left, part));
        y[part] = decode(f, load(f, right, part));
    }
    feclearexcept(TRAPS);
    if (op == HEM_PRODUCT && f.parts == 2) {
        plain_step(f, '+', plain_step(f, '*', x[0], y[0]), -plain_step(f, '*', x[1], y[1]));
        plain_step(f, '+', plain_step(f, '*', x[0], y[1]), plain_step(f, '*', x[1], y[0]));
    } else if (op <= HEM_PRODUCT) {
        for (int part = 0; part < f.parts; part++)
            plain_step(f, op == HEM_SUM ? '+' : '*', x[part], y[part]);
    }
    return fetestexcept(TRAPS);
}

/* Quiet, and for complex types also such that a product's terms overflow only in the wrong sum. */
static void draw_harmless(format f, hem_op op, char *left, char *right)
{
    const uint64_t large = infinity(f) - unit(f) + unit(f) / 2, one = (uint64_t)bias(f) * unit(f);
    do {
        const bool near_overflow = draw() % 4 == 0;
        for (int i = 0; i < 2 * f.parts; i++) {
            uint64_t bits = draw() % 4 ? special(f, draw()) : draw() >> (64 - f.bits);
            if (near_overflow)
                bits = (i % 2 ? one - draw() % 2 * unit(f) : large) | draw() % 2 * sign_bit(f);
            store(f, i % 2 ? right : left, i / 2, bits | (is_nan(f, bits) ? unit(f) / 2 : 0));
        }
    } while (would_trap(f, op, left, right));
}

static void check_quiet(sample *s, hem_loops loops, size_t piece)
{
    const hem_reducer *const reducer = hem_loops_reducer(loops, s->type, s->op);
    feclearexcept(TRAPS);
    for (size_t at = 0; at + piece <= s->count; at += piece)
        reducer->apply(s->out + at * s->size, s->left + at * s->size, s->right + at * s->size,
                       piece * s->size, reducer);
    expect(s, loops, !fetestexcept(TRAPS), "floating-point flags", piece);
}

START_TEST(no_loop_traps_where_plain_arithmetic_would_not)
{
    for (hem_op op = HEM_SUM; op <= HEM_MAXLOC32; op++) {
        if (!is_valid(formats[_i], op))
            continue;
        sample *const s = make_sample((hem_type)_i, op, 4096);
        for (size_t at = 0; at < s->count * s->size; at += s->size)
            draw_harmless(formats[_i], op, s->left + at, s->right + at);
        for (hem_loops loops = HEM_LOOPS_PLAIN; loops <= hem_best_loops(); loops++)
            for (size_t piece = 1; piece <= 130; piece++)
                check_quiet(s, loops, piece);
        free(s);
    }
}
END_TEST

START_TEST(the_oracle_knows_the_formats)
{
    ck_assert_uint_eq(encode(formats[HEM_F16], 65519), 0x7bff);
    ck_assert_uint_eq(encode(formats[HEM_F16], 65520), 0x7c00);
    ck_assert_uint_eq(encode(formats[HEM_F16], 0x1p-25), 0);
    ck_assert_uint_eq(encode(formats[HEM_F16], -0x3p-25), 0x8002);
    ck_assert_uint_eq(encode(formats[HEM_BF16], 257), 0x4380);
    ck_assert_uint_eq(encode(formats[HEM_BF16], 259), 0x4382);
}
END_TEST

START_TEST(only_pairs_that_make_sense_are_given)
{
    const hem_type type = (hem_type)_i;
    const hem_reducer *reducer;
    ck_assert_int_eq((int)hem_type_size(type), formats[type].parts * formats[type].bits / 8);
    for (hem_op op = HEM_SUM; op <= HEM_MAXLOC32; op++) {
        hem_reducer found;
        ck_assert_int_eq(hem_reducer_for(type, op, &reducer) == HEM_OK,
                         is_valid(formats[type], op) && !on_pairs(op));
        const hem_status status = hem_operator_find(NULL, type, op, &found);
        ck_assert_int_eq(status, is_valid(formats[type], op) ? HEM_OK : HEM_ERR_ARGUMENT);
        if (status == HEM_OK)
            ck_assert(found.apply == hem_loops_reducer(hem_best_loops(), type, op)->apply);
        else if (op != HEM_REPLACE)
            ck_assert(strstr(hem_last_error(), hem_type_name(type)) &&
                      strstr(hem_last_error(), hem_op_name(op)));
    }
}
END_TEST

START_TEST(refusals_name_a_remedy)
{
    const hem_reducer *reducer;
    const int types[] = {-1, 0, HEM_COMPLEX_F64 + 1}, ops[] = {-1, 0, HEM_AVERAGE + 1};
    for (size_t i = 0; i < HEM_LENGTH(types); i++) {
        ck_assert_int_eq(hem_reducer_for((hem_type)types[i], HEM_SUM, &reducer), HEM_ERR_ARGUMENT);
        ck_assert_int_eq(hem_reducer_for(HEM_I8, (hem_op)ops[i], &reducer), HEM_ERR_ARGUMENT);
    }
    ck_assert_int_eq(hem_reducer_for(HEM_BF16, HEM_BIT_OR, &reducer), HEM_ERR_ARGUMENT);
    ck_assert(strstr(hem_last_error(), "HEM_BIT_OR does not apply to HEM_BF16: use an integer"));
    ck_assert_int_eq(hem_reducer_for(HEM_COMPLEX_F32, HEM_MAX, &reducer), HEM_ERR_ARGUMENT);
    ck_assert(strstr(hem_last_error(), "use HEM_SUM or HEM_PRODUCT"));
}
END_TEST

static void do_nothing(void *out, const void *left, const void *right, size_t count, void *arg)
{
    (void)out, (void)left, (void)right, (void)count, (void)arg;
}

START_TEST(operators_stay_apart_while_others_are_freed)
{
    enum { MADE = 24, STEP = 7 };
    hem_operators operators = {0};
    hem_op ops[MADE];
    bool freed[MADE] = {false};
    for (size_t i = 0; i < MADE; i++) {
        const hem_reducer own = {.size = i + 1, .function = do_nothing};
        ck_assert(hem_operator_add(&operators, own, &ops[i]) == HEM_OK);
    }
    for (size_t turn = 0; turn < MADE; turn++) {
        const size_t gone = turn * STEP % MADE;
        ck_assert(hem_operator_remove(&operators, ops[gone]) == HEM_OK);
        freed[gone] = true;
        ck_assert_uint_le(operators.own.count, 2 * (MADE - 1 - turn));
        for (size_t i = 0; i < MADE; i++) {
            hem_reducer found = {0};
            const hem_status status = hem_operator_find(&operators, HEM_U8, ops[i], &found);
            ck_assert(freed[i] ? status == HEM_ERR_ARGUMENT : found.size == i + 1);
        }
    }
    free(operators.own.at);
}
END_TEST

int main(void)
{
    Suite *const suite = suite_create("reduce");
    TCase *const cases = tcase_create("types and operators");
    tcase_add_test(cases, the_oracle_knows_the_formats);
    tcase_add_loop_test(cases, every_loop_agrees_with_the_oracle, HEM_I8, HEM_COMPLEX_F64 + 1);
    tcase_add_loop_test(cases, every_short_real_is_converted, HEM_F16, HEM_BF16 + 1);
    tcase_add_loop_test(cases, no_loop_traps_where_plain_arithmetic_would_not, HEM_F16,
                        HEM_COMPLEX_F64 + 1);
    tcase_add_loop_test(cases, only_pairs_that_make_sense_are_given, HEM_I8, HEM_COMPLEX_F64 + 1);
    tcase_add_test(cases, refusals_name_a_remedy);
    tcase_add_test(cases, operators_stay_apart_while_others_are_freed);
    suite_add_tcase(suite, cases);
    SRunner *const runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
