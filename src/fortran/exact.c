/* Exact sums and accumulators. */
#include "fortran/glue.h"

static bool read_factors(const CFI_cdesc_t *x, const CFI_cdesc_t *y, hem_f_buffer *factors)
{
    return hem_f_read_buffer(x, HEM_F_READ, &factors[0]) &&
           hem_f_read_buffer(y, HEM_F_READ, &factors[1]) &&
           (factors[0].count == factors[1].count ||
            hem_f_refuse("x has %zu elements and y has %zu: give the same number", factors[0].count,
                         factors[1].count));
}

void hem_f_sum_exact(hem_team *const *team, const CFI_cdesc_t *values, double *sum, int *stat)
{
    hem_f_buffer terms;
    HEM_F_CALL(hem_f_read_buffer(values, HEM_F_READ, &terms),
               hem_sum_exact(*team, terms.data, terms.count, sum));
}

void hem_f_dot_exact(hem_team *const *team, const CFI_cdesc_t *x, const CFI_cdesc_t *y, double *dot,
                     int *stat)
{
    hem_f_buffer factors[2];
    HEM_F_CALL(read_factors(x, y, factors),
               hem_dot_exact(*team, factors[0].data, factors[1].data, factors[0].count, dot));
}

void hem_f_accumulator_create(hem_accumulator **accumulator, int *stat)
{
    HEM_F_CALL(true, hem_accumulator_create(accumulator));
}

void hem_f_accumulator_add(hem_accumulator *const *accumulator, const CFI_cdesc_t *values,
                           int *stat)
{
    hem_f_buffer terms;
    HEM_F_CALL(hem_f_read_buffer(values, HEM_F_READ, &terms),
               hem_accumulator_add(*accumulator, terms.data, terms.count));
}

void hem_f_accumulator_add_products(hem_accumulator *const *accumulator, const CFI_cdesc_t *x,
                                    const CFI_cdesc_t *y, int *stat)
{
    hem_f_buffer factors[2];
    HEM_F_CALL(read_factors(x, y, factors),
               hem_accumulator_add_products(*accumulator, factors[0].data, factors[1].data,
                                            factors[0].count));
}

void hem_f_accumulator_total(hem_team *const *team, hem_accumulator *const *accumulator,
                             double *sum, int *stat)
{
    HEM_F_CALL(true, hem_accumulator_total(*team, *accumulator, sum));
}

void hem_f_accumulator_reset(hem_accumulator *const *accumulator, int *stat)
{
    HEM_F_CALL(true, hem_accumulator_reset(*accumulator));
}

void hem_f_accumulator_free(hem_accumulator **accumulator, int *stat)
{
    hem_accumulator_free(*accumulator);
    *accumulator = NULL;
    HEM_F_CALL(true, HEM_OK);
}
