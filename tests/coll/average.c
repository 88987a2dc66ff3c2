/* HEM_AVERAGE. Rank r gives 2 (r + 1) times a factor of 1 to 3, so n ranks' mean is n + 1 times
 * that. */
#include "suites.h"
#include "support/device.h"

/* Of a whole number from 1 to 255, which every real type holds. */
static void store(void *place, hem_type real, int whole)
{
    const float single = (float)whole;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    if (real == HEM_F64)
        *(double *)place = whole;
    else if (real == HEM_F32)
        *(float *)place = single;
    else
        *(uint16_t *)place = (uint16_t)(real == HEM_BF16 ? bits >> 16 : (bits >> 13) - (112 << 10));
}

static int ranks_under(hem_collective_kind kind)
{
    return kind == HEM_SCAN     ? my_rank + 1
           : kind == HEM_EXSCAN ? my_rank
           : kind == HEM_REDUCE ? (my_rank == 0) * world_size
                                : world_size;
}

/* Complex values are pairs of the real type. */
static void try_average(hem_collective call, hem_type real, size_t width, calling manner)
{
    const size_t values = call.count * (call.type == real ? 1 : 2);
    const size_t blocks = call.kind == HEM_REDUCE_SCATTER ? (size_t)world_size : 1;
    void *(*const allocate)(size_t) = call.memory == HEM_CUDA ? device_new : buffer_new;
    call.send = allocate(blocks * values * width);
    call.recv = allocate(values * width);
    for (size_t i = 0; i < blocks * values; i++)
        store((char *)device_view(call.send) + i * width, real,
              (my_rank + 1) * (int)(i % values % 3 + 1) * 2);
    trial_perform(world, &call, manner);
    for (size_t i = 0; ranks_under(call.kind) > 0 && i < values; i++) {
        _Alignas(8) char expected[8];
        store(expected, real, (ranks_under(call.kind) + 1) * (int)(i % 3 + 1));
        if (memcmp((char *)device_view(call.recv) + i * width, expected, width) != 0)
            ck_abort_msg("value %zu of kind %d and type %d is wrong", i, call.kind, call.type);
    }
    device_free_all();
}

START_TEST(every_reduction_of_every_real_type)
{
    static const struct {
        hem_type type, real;
        size_t width;
    } types[] = {{HEM_F16, HEM_F16, 2},         {HEM_BF16, HEM_BF16, 2},
                 {HEM_F32, HEM_F32, 4},         {HEM_F64, HEM_F64, 8},
                 {HEM_COMPLEX_F32, HEM_F32, 4}, {HEM_COMPLEX_F64, HEM_F64, 8}};
    static const size_t counts[] = {1, 7, 9, 11, 13, 15, 20000};
    uint64_t state = 1;
    device_install(world);
    for (hem_collective_kind kind = HEM_REDUCE; kind <= HEM_EXSCAN; kind++)
        for (size_t t = 0; t < COUNT(types); t++)
            for (size_t c = 0; c < COUNT(counts); c++)
                try_average((hem_collective){.kind = kind,
                                             .count = counts[c],
                                             .type = types[t].type,
                                             .op = HEM_AVERAGE,
                                             .memory = draw(&state, 8) ? HEM_HOST : HEM_CUDA},
                            types[t].real, types[t].width, (calling)draw(&state, BY_PLAN + 1));
}

START_TEST(integers_and_fields_have_none)
{
    int32_t value = 1;
    ASSERT_STATUS(hem_allreduce(world, &value, &value, 1, HEM_I32, HEM_AVERAGE), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("HEM_AVERAGE does not apply to HEM_I32: use a real or complex type");
    hem_grid *grid = NULL;
    hem_plan *plan = NULL;
    ASSERT_OK(hem_grid_create(world, &(hem_grid_options){.ndims = 1, .cells = {20}}, &grid));
    ASSERT_STATUS(hem_reverse_plan(world, &(hem_field){.grid = grid, .type = HEM_F64}, 1,
                                   HEM_AVERAGE, false, &plan),
                  HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_grid_free(grid));
}

Suite *average_suite(void)
{
    return JOB_SUITE("average", every_reduction_of_every_real_type, integers_and_fields_have_none);
}
