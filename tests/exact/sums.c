/* Exact sums against MPFR. Every rank draws the same terms, and adds a random share of them. */
#include "mem/exact.h"
#include "support/allocations.h"
#include "support/job.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <mpfr.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { MOST_TERMS = 140001, MOST_RANKS = 1 << 20, ORACLE_BITS = 4400 };

static double x[MOST_TERMS], y[MOST_TERMS];
static uint64_t state;

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void assert_same(double got, double expected, const char *what, int count)
{
    if (isnan(expected) ? !isnan(got) : bits_of(got) != bits_of(expected))
        ck_abort_msg("%s of %d terms from %a, %a is %a, not %a", what, count, x[0], y[0], got,
                     expected);
}

/* The sum of the first x, and of the first x * y, as asked, `times` over. */
static double oracle(int count, bool values, bool products, unsigned long times)
{
    mpfr_t sum, term;
    mpfr_init2(sum, ORACLE_BITS);
    mpfr_init2(term, 2L * DBL_MANT_DIG);
    mpfr_set_zero(sum, count > 0 ? -1 : 1);
    int inexact = 0;
    for (int i = 0; i < count; i++) {
        inexact |= mpfr_set_d(term, x[i], MPFR_RNDN);
        if (values)
            inexact |= mpfr_add(sum, sum, term, MPFR_RNDN);
        if (products) {
            inexact |= mpfr_mul_d(term, term, y[i], MPFR_RNDN);
            inexact |= mpfr_add(sum, sum, term, MPFR_RNDN);
        }
    }
    inexact |= mpfr_mul_ui(sum, sum, times, MPFR_RNDN);
    if (inexact)
        ck_abort_msg("the oracle has rounded");
    const double result = mpfr_get_d(sum, MPFR_RNDN);
    mpfr_clears(sum, term, NULL);
    return result;
}

/* Shares are uneven, and often empty. */
static void draw_share(int count, size_t *start, size_t *length)
{
    for (int rank = 0, next = 0; rank < world_size; rank++) {
        int share = count - next;
        if (rank < world_size - 1)
            share = draw(&state, 4) ? draw(&state, share + 1) : 0;
        if (rank == my_rank)
            *start = (size_t)next, *length = (size_t)share;
        next += share;
    }
}

static void enter_odd_modes(void)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fesetround(modes[draw(&state, COUNT(modes))]);
#ifdef __x86_64__
    enum { FLUSH_SUBNORMALS_IN_AND_OUT = 0x8040 };
    if (draw(&state, 2))
        _mm_setcsr(_mm_getcsr() | FLUSH_SUBNORMALS_IN_AND_OUT);
#endif
}

/* Puts the first terms of x and y through every call. One rank, in turn, asks the oracle. */
static void try_terms(int count)
{
    size_t start = 0, length = 0;
    draw_share(count, &start, &length);
    hem_accumulator *pieces;
    ASSERT_OK(hem_accumulator_create(&pieces));
    double got[4];
    enter_odd_modes();
    ASSERT_OK(hem_sum_exact(world, length ? x + start : NULL, length, &got[0]));
    ASSERT_OK(hem_dot_exact(world, x + start, y + start, length, &got[1]));
    for (size_t done = 0, piece = 0; done < length; done += piece) {
        piece = done + 1 < length - done ? done + 1 : length - done;
        ASSERT_OK(hem_accumulator_add(pieces, x + start + done, piece));
    }
    ASSERT_OK(hem_accumulator_total(world, pieces, &got[2]));
    ASSERT_OK(hem_accumulator_add_products(pieces, x + start, y + start, length));
    ASSERT_OK(hem_accumulator_total(world, pieces, &got[3]));
    fesetenv(FE_DFL_ENV);
    hem_accumulator_free(pieces);

    if (draw(&state, world_size) != my_rank)
        return;
    const double sum = oracle(count, true, false, 1);
    assert_same(got[0], sum, "the sum", count);
    assert_same(got[1], oracle(count, false, true, 1), "the dot product", count);
    assert_same(got[2], sum, "the sum in pieces", count);
    assert_same(got[3], oracle(count, true, true, 1), "the sum of both kinds", count);
}

/* One rank, which waits for nobody, can afford many more. */
static int cases(int alone)
{
    return world_size == 1 ? alone : alone / 100;
}

/* Either sign and 53 random bits, times 2^low to 2^high. */
static double draw_double(int low, int high)
{
    const double upper = draw(&state, 1 << 26), lower = draw(&state, 1 << 26);
    const double value =
        ldexp(1 + upper * 0x1p-26 + lower * 0x1p-52, low + draw(&state, high - low + 1));
    return draw(&state, 2) ? value : -value;
}

static void shuffle(int count)
{
    for (int i = count - 1; i > 0; i--) {
        const int j = draw(&state, i + 1);
        const double a = x[i], b = y[i];
        x[i] = x[j], y[i] = y[j];
        x[j] = a, y[j] = b;
    }
}

/* Hides the first terms among pairs of any size that cancel. Returns the new count. */
static int bury(int count, int pairs)
{
    for (int pair = 0; pair < pairs; pair++, count += 2) {
        x[count] = draw_double(-1074, 1023);
        x[count + 1] = -x[count];
        y[count] = y[count + 1] = draw_double(-1074, 1023);
    }
    shuffle(count);
    return count;
}

START_TEST(ill_conditioned)
{
    for (int left = cases(2000); left > 0; left--) {
        const int count = 1 + draw(&state, 20), low = -1080 + draw(&state, 2040);
        for (int i = 0; i < count; i++)
            x[i] = draw_double(low, low + 63), y[i] = draw_double(-70, 70);
        try_terms(bury(count, draw(&state, left % 10 ? 20 : 1000)));
    }
}
END_TEST

/* Half a unit in the last place, alone or tipped by a crumb that may lie far below all doubles. */
START_TEST(ties)
{
    for (int left = cases(6000); left > 0; left--) {
        const int exponent = left % 4 ? -1022 + draw(&state, 2046) : -1080 + draw(&state, 64);
        x[0] = draw_double(exponent, exponent), y[0] = 1;
        x[1] = ldexp(draw(&state, 2) ? 1 : -1, exponent - 53), y[1] = 1;
        if (x[1] == 0)
            x[1] = DBL_TRUE_MIN, y[1] = 0.5;
        x[2] = ldexp(draw(&state, 3) - 1, exponent - 54 - draw(&state, 200));
        y[2] = ldexp(1, -draw(&state, 1075));
        try_terms(bury(3, draw(&state, 3)));
    }
}
END_TEST

START_TEST(special_values)
{
    static const double special[] = {0,       DBL_TRUE_MIN, DBL_MIN,  0.5,      1,  0x1p969,
                                     0x1p970, DBL_MAX,      0x1p-537, INFINITY, NAN};
    try_terms(0);
    for (int left = cases(8000); left > 0; left--) {
        const int count = 1 + draw(&state, 4), kinds = 1 + draw(&state, COUNT(special));
        for (int i = 0; i < count; i++) {
            x[i] = copysign(special[draw(&state, kinds)], draw(&state, 2) - 0.5);
            y[i] = copysign(special[draw(&state, kinds)], draw(&state, 2) - 0.5);
        }
        try_terms(count);
    }
}
END_TEST

START_TEST(one_special_value_in_a_long_array)
{
    enum { LENGTH = 1001 };
    static const double special[] = {-0.0, 0.0, DBL_TRUE_MIN, INFINITY, -INFINITY, NAN};
    static const int places[] = {0, 1, LENGTH - 1};
    for (size_t each = 0; each < COUNT(special) * COUNT(places); each++) {
        for (int i = 0; i < LENGTH; i++)
            x[i] = -0.0, y[i] = 1;
        x[places[each % COUNT(places)]] = special[each / COUNT(places)];
        try_terms(LENGTH);
    }
}
END_TEST

START_TEST(long_arrays_carry)
{
    for (int i = 0; i < MOST_TERMS; i++)
        x[i] = draw_double(-40, 40), y[i] = draw_double(-40, 40);
    try_terms(MOST_TERMS);
    for (int i = 0; i < MOST_TERMS; i++)
        x[i] = i <= MOST_TERMS / 2 ? -DBL_MAX : DBL_MAX, y[i] = i > 0 ? DBL_MAX : 0.5;
    try_terms(MOST_TERMS);
}
END_TEST

/* As if each of the most ranks that a world can have gave the same share. */
static double sum_on_most_ranks(size_t count, int repeats)
{
    hem_accumulator sum;
    hem_exact_share share;
    hem_exact_clear(&sum, HEM_EXACT_VALUES);
    for (int i = 0; i < repeats; i++)
        hem_exact_add(&sum, x, count);
    hem_exact_export(&sum, &share);
    for (size_t i = 0; i < share.count; i++)
        if (__builtin_mul_overflow(share.words[i], MOST_RANKS, &share.words[i]))
            ck_abort_msg("word %zu overflows", i);
    double result;
    hem_exact_round(&share, &result);
    return result;
}

START_TEST(a_million_ranks)
{
    enum { TERMS = 300 };
    for (int left = cases(200); left > 0; left--) {
        const int low = left % 2 ? 960 : -1074 + draw(&state, 2000);
        for (int i = 0; i < TERMS; i++)
            x[i] = draw_double(low, low + draw(&state, 40) + left % 25);
        assert_same(sum_on_most_ranks(TERMS, 1), oracle(TERMS, true, false, MOST_RANKS), "the sum",
                    TERMS);
    }
    if (world_size > 1)
        return;
    /* So many of the term that fills a digit fastest that, without carries, a word overflows. */
    for (int i = 0; i < MOST_TERMS; i++)
        x[i] = 0x1.fffffffffffffp0;
    assert_same(sum_on_most_ranks(MOST_TERMS, 64),
                oracle(MOST_TERMS, true, false, 64UL * MOST_RANKS), "the sum", MOST_TERMS);
}
END_TEST

START_TEST(reuse_allocates_nothing)
{
    hem_accumulator *pieces;
    ASSERT_OK(hem_accumulator_create(&pieces));
    const double mine = my_rank + 1, spoiler[] = {NAN, 7};
    size_t allocated = 0;
    for (int round = 0; round < 2; round++) {
        const size_t before = allocations;
        double sum, dot, total;
        ASSERT_OK(hem_sum_exact(world, &mine, 1, &sum));
        ASSERT_OK(hem_dot_exact(world, &mine, &spoiler[1], 1, &dot));
        ASSERT_OK(hem_accumulator_add(pieces, spoiler, 2));
        ASSERT_OK(hem_accumulator_reset(pieces));
        ASSERT_OK(hem_accumulator_add(pieces, &mine, 1));
        ASSERT_OK(hem_accumulator_total(world, pieces, &total));
        allocated = allocations - before;
        ck_assert(2 * sum == world_size * (world_size + 1) && dot == 7 * sum && total == sum);
    }
    ck_assert_uint_eq(allocated, 0);
    hem_accumulator_free(pieces);
}
END_TEST

#define ASSERT_REFUSED(call, part)                                                                 \
    do {                                                                                           \
        ASSERT_STATUS(call, HEM_ERR_ARGUMENT);                                                     \
        ASSERT_ERROR_SAYS(part);                                                                   \
    } while (0)

START_TEST(refusals)
{
    double result = 7;
    hem_accumulator *pieces = NULL;
    failing_allocation = allocations + 1;
    ASSERT_STATUS(hem_accumulator_create(&pieces), HEM_ERR_MEMORY);
    hem_accumulator_free(pieces);
    ASSERT_OK(hem_accumulator_create(&pieces));
    ASSERT_REFUSED(hem_sum_exact(NULL, x, 1, &result), "hem_sum_exact: its handle is NULL");
    ASSERT_REFUSED(hem_sum_exact(world, NULL, 1, &result), "values is NULL");
    ASSERT_REFUSED(hem_sum_exact(world, x, SIZE_MAX / 8 + 2, &result), "the limit is 2^53");
    ASSERT_REFUSED(hem_sum_exact(world, x, 1, NULL), "the result is NULL");
    ASSERT_REFUSED(hem_dot_exact(world, NULL, y, 1, &result), "hem_dot_exact: x is NULL");
    ASSERT_REFUSED(hem_dot_exact(world, x, NULL, 1, &result), "y is NULL");
    ASSERT_REFUSED(hem_accumulator_create(NULL), "hem_accumulator_create: accumulator is NULL");
    ASSERT_REFUSED(hem_accumulator_add(NULL, x, 1), "accumulator is NULL");
    ASSERT_REFUSED(hem_accumulator_add(pieces, NULL, 1), "hem_accumulator_add: values is NULL");
    ASSERT_REFUSED(hem_accumulator_add_products(NULL, x, y, 1), "accumulator is NULL");
    ASSERT_REFUSED(hem_accumulator_total(world, NULL, &result), "accumulator is NULL");
    ASSERT_REFUSED(hem_accumulator_reset(NULL), "accumulator is NULL");
    ck_assert(result == 7);
    hem_accumulator_free(pieces);
}
END_TEST

int main(void)
{
    Suite *const suite =
        JOB_SUITE("exact", ill_conditioned, ties, special_values, one_special_value_in_a_long_array,
                  long_arrays_carry, a_million_ranks, reuse_allocates_nothing, refusals);
    return job_run(&suite, 1);
}
