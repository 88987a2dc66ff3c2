/* Prints the time of exact sums beside that of plain loops, as medians of alternating batches.
   Run: tests/bench/exact */
#include <hem.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST = 1000000, BATCHES = 21, CALLS_IN_SHORT_BATCH = 1000 };

static hem_team *world;
static hem_accumulator *accumulator;
static double x[LONGEST], y[LONGEST];
static volatile double sink;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "%s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double plain_sum(size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i];
    return sum;
}

static double plain_dot(size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

static double exact_sum(size_t count)
{
    double sum;
    check(hem_sum_exact(world, x, count, &sum));
    return sum;
}

static double exact_dot(size_t count)
{
    double dot;
    check(hem_dot_exact(world, x, y, count, &dot));
    return dot;
}

static double add_singly(size_t count)
{
    for (size_t i = 0; i < count; i++)
        check(hem_accumulator_add(accumulator, &x[i], 1));
    return 0;
}

/* The pointer is volatile so that no call is inlined and then hoisted out of the loop. */
static double seconds_per_call(double (*volatile method)(size_t), size_t count)
{
    const int calls = count < LONGEST ? CALLS_IN_SHORT_BATCH : 2;
    const double began = now();
    for (int call = 0; call < calls; call++)
        sink = method(count);
    return (now() - began) / calls;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const char *name, double (*plain)(size_t), double (*exact)(size_t), size_t count)
{
    double times[2][BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        times[0][batch] = seconds_per_call(plain, count);
        times[1][batch] = seconds_per_call(exact, count);
    }
    qsort(times[0], BATCHES, sizeof(double), compare_times);
    qsort(times[1], BATCHES, sizeof(double), compare_times);
    const double base = times[0][BATCHES / 2], cost = times[1][BATCHES / 2];
    if (hem_rank(world) == 0)
        printf("| %-32s | %7zu | %9.3f | %9.3f | %5.2f |\n", name, count, 1e6 * base, 1e6 * cost,
               cost / base);
}

int main(void)
{
    check(hem_init(NULL, &world));
    check(hem_accumulator_create(&accumulator));
    if (hem_rank(world) == 0)
        printf("| %-32s |  Values | Plain, us | Exact, us | Ratio |\n|---|---|---|---|---|\n",
               "Case");
    for (size_t i = 0; i < LONGEST; i++)
        x[i] = drand48(), y[i] = 2 * drand48() - 1;
    report("Sum, uniform in 0 to 1", plain_sum, exact_sum, LONGEST);
    report("Sum, uniform in 0 to 1", plain_sum, exact_sum, 1000);
    report("Sum, uniform in 0 to 1", plain_sum, exact_sum, 10);
    report("Accumulator, a value at a time", plain_sum, add_singly, LONGEST);
    report("Dot product, uniform", plain_dot, exact_dot, LONGEST);
    for (size_t i = 0; i < LONGEST; i++)
        x[i] = ldexp(y[i], (int)(lrand48() % 2098) - 1074);
    report("Sum, every exponent and sign", plain_sum, exact_sum, LONGEST);
    for (size_t i = 0; i < LONGEST; i++)
        x[i] = lrand48() % 2 ? y[i] : 0;
    report("Sum, half zeros", plain_sum, exact_sum, LONGEST);
    for (size_t i = 0; i < LONGEST; i++)
        x[i] = 0.1;
    report("Sum, all equal", plain_sum, exact_sum, LONGEST);
    hem_accumulator_free(accumulator);
    check(hem_finalize(world));
    return 0;
}
