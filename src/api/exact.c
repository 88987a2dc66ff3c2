#include "mem/exact.h"
#include "api/enter.h"
#include "coll/cache.h"

#include <stdlib.h>

enum { PIECE_TERMS = 1 << 17 };

static hem_status need_doubles(const double *array, size_t count, const char *name)
{
    if (count > HEM_MAX_BYTES / sizeof *array)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "count is %zu: the limit is 2^53", count);
    return hem_need_buffer(array, count * sizeof *array, name);
}

static hem_status add(hem_accumulator *accumulator, const double *values, size_t count)
{
    HEM_TRY(hem_need(accumulator, "accumulator"));
    HEM_TRY(need_doubles(values, count, "values"));
    hem_exact_add(accumulator, values, count);
    return HEM_OK;
}

static hem_status add_products(hem_accumulator *accumulator, const double *x, const double *y,
                               size_t count)
{
    HEM_TRY(hem_need(accumulator, "accumulator"));
    HEM_TRY(need_doubles(x, count, "x"));
    HEM_TRY(need_doubles(y, count, "y"));
    hem_exact_add_products(accumulator, x, y, count);
    return HEM_OK;
}

static hem_status total(hem_team *team, const hem_accumulator *accumulator, double *result)
{
    HEM_TRY(hem_coll_admit(team, hem_need(accumulator, "accumulator")));
    HEM_TRY(hem_coll_admit(team, hem_need(result, "the result")));
    hem_exact_share share;
    hem_exact_export(accumulator, &share);
    const hem_collective call = {.kind = HEM_ALLREDUCE,
                                 .send = share.words,
                                 .recv = share.words,
                                 .count = share.count,
                                 .type = HEM_I64,
                                 .op = HEM_SUM,
                                 .memory = HEM_HOST};
    HEM_TRY(hem_coll_run(team, &call));
    hem_exact_round(&share, result);
    return HEM_OK;
}

/* y is NULL for a plain sum. A GPU's terms come to the host piece by piece. */
static hem_status add_from_gpu(hem_gpu *gpu, hem_accumulator *sum, const double *x, const double *y,
                               size_t count)
{
    const size_t most = HEM_LESSER(count, PIECE_TERMS);
    double *const piece = malloc(2 * most * sizeof *piece);
    hem_status status = piece ? HEM_OK : HEM_NO_MEMORY("the host's copy of some terms");
    for (size_t at = 0; status == HEM_OK && at < count; at += most) {
        const size_t terms = HEM_LESSER(count - at, most);
        status = hem_gpu_copy(gpu, piece, x + at, terms * sizeof *x);
        if (status == HEM_OK && y)
            status = hem_gpu_copy(gpu, piece + most, y + at, terms * sizeof *y);
        if (status == HEM_OK)
            status = y ? add_products(sum, piece, piece + most, terms) : add(sum, piece, terms);
    }
    free(piece);
    return status;
}

static hem_status add_terms(hem_team *team, hem_accumulator *sum, const double *x, const double *y,
                            size_t count)
{
    hem_gpu *const gpu = &team->net->gpu;
    bool x_on_gpu, y_on_gpu;
    HEM_TRY(hem_gpu_holds(gpu, x, count, &x_on_gpu));
    HEM_TRY(hem_gpu_holds(gpu, y, count, &y_on_gpu));
    if (x_on_gpu || y_on_gpu)
        return add_from_gpu(gpu, sum, x, y, count);
    return y ? add_products(sum, x, y, count) : add(sum, x, count);
}

static hem_status sum_terms(hem_team *team, hem_exact_range range, const double *x, const double *y,
                            size_t count, double *result)
{
    const bool products = range == HEM_EXACT_PRODUCTS;
    hem_accumulator mine;
    hem_exact_clear(&mine, range);
    HEM_TRY(hem_coll_admit(team, need_doubles(x, count, products ? "x" : "values")));
    HEM_TRY(products ? hem_coll_admit(team, need_doubles(y, count, "y")) : HEM_OK);
    HEM_TRY(hem_coll_admit(team, add_terms(team, &mine, x, y, count)));
    return total(team, &mine, result);
}

hem_status hem_sum_exact(hem_team *team, const double *values, size_t count, double *sum)
{
    HEM_RETURN(team, HEM_JOINS, sum_terms(team, HEM_EXACT_VALUES, values, NULL, count, sum));
}

hem_status hem_dot_exact(hem_team *team, const double *x, const double *y, size_t count,
                         double *dot)
{
    HEM_RETURN(team, HEM_JOINS, sum_terms(team, HEM_EXACT_PRODUCTS, x, y, count, dot));
}

static hem_status reset(hem_accumulator *accumulator)
{
    HEM_TRY(hem_need(accumulator, "accumulator"));
    hem_exact_clear(accumulator, HEM_EXACT_PRODUCTS);
    return HEM_OK;
}

static hem_status create(hem_accumulator **accumulator)
{
    HEM_TRY(hem_need(accumulator, "accumulator"));
    hem_accumulator *const made = malloc(sizeof *made);
    if (!made)
        return HEM_NO_MEMORY("an accumulator");
    *accumulator = made;
    return reset(made);
}

hem_status hem_accumulator_create(hem_accumulator **accumulator)
{
    return hem_report(__func__, create(accumulator));
}

hem_status hem_accumulator_add(hem_accumulator *accumulator, const double *values, size_t count)
{
    return hem_report(__func__, add(accumulator, values, count));
}

hem_status hem_accumulator_add_products(hem_accumulator *accumulator, const double *x,
                                        const double *y, size_t count)
{
    return hem_report(__func__, add_products(accumulator, x, y, count));
}

hem_status hem_accumulator_total(hem_team *team, const hem_accumulator *accumulator, double *sum)
{
    HEM_RETURN(team, HEM_JOINS, total(team, accumulator, sum));
}

hem_status hem_accumulator_reset(hem_accumulator *accumulator)
{
    return hem_report(__func__, reset(accumulator));
}

void hem_accumulator_free(hem_accumulator *accumulator)
{
    free(accumulator);
}
