/* Collectives against the serial oracle, and reductions against the host's bits. */
#include "suites.h"

#include "coll/trial.h"

static void try_trial(uint64_t *state, hem_collective_kind kind, size_t bytes, which_ranks who,
                      calling manner)
{
    recipe drawn = recipe_draw(state, world, kind, bytes, NULL);
    drawn.on_device = who;
    if (manner != BY_NAME) {
        trial_run(world, drawn, manner);
        return;
    }
    /* Nothing is stated, so hem must tell by the addresses. */
    drawn.operation = kind_reduces(kind) ? drawn.operation : NULL;
    trial named = trial_new(world, drawn, drawn.seed);
    ASSERT_OK(trial_call_by_name(&named));
    trial_end(&named);
}

START_TEST(every_collective_in_every_manner)
{
    uint64_t state = (uint64_t)world_size;
    device_install(world);
    for (hem_collective_kind kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++)
        for (calling manner = BY_NAME; manner <= BY_PLAN; manner++) {
            try_trial(&state, kind, 100, ALL_RANKS, manner);
            try_trial(&state, kind, 9000, SOME_RANKS, manner);
            device_free_all();
        }
}

START_TEST(a_long_blocking_collective_is_staged)
{
    const size_t count = (size_t)scaled(5 << 16);
    hem_team *const fresh = job_reversed_world((hem_options){0});
    device_install(fresh);
    uint64_t *const words = device_new(2 * count * sizeof *words), *seen = device_view(words);
    for (size_t i = 0; i < 2 * count; i++)
        seen[i] = i * (uint64_t)(my_rank + 1);
    ASSERT_OK(hem_allreduce(fresh, words, words, 2 * count, HEM_U64, HEM_SUM));
    seen = device_view(words);
    for (size_t i = 0; i < 2 * count; i++)
        if (seen[i] != i * (uint64_t)(world_size * (world_size + 1) / 2))
            ck_abort_msg("sum %zu is wrong", i);
    if (hem_rank(fresh) == 0)
        assert_route(fresh, 1 % world_size, "staged");
    ASSERT_OK(hem_finalize(fresh));
    device_free_all();
}

/* Whatever the width, these top bytes give zeros, subnormals, numbers near 1, infinities and NaNs.
 */
static void draw_awkward(uint64_t *state, unsigned char *data, size_t bytes, size_t width)
{
    static const unsigned char tops[] = {0, 0x80, 0x3c, 0x3f, 0xbf, 0x40, 0x7c, 0x7f, 0xff};
    static const unsigned char seconds[] = {0, 0x80, 0xf0};
    for (unsigned char *value = data; value < data + bytes; value += width) {
        const bool round = draw(state, 3) == 0;
        for (size_t i = 0; i < width; i++)
            value[i] = round ? 0 : (unsigned char)draw(state, 256);
        if (width > 1 && draw(state, 2))
            value[width - 2] = seconds[draw(state, COUNT(seconds))];
        if (draw(state, 8))
            value[width - 1] = tops[draw(state, COUNT(tops))];
    }
}

START_TEST(every_type_and_operator_gives_the_hosts_bits)
{
    enum { VALUES = 1000, BYTES = 16 * VALUES, VALID = 8 * 14 + 4 * 8 + 2 * 2 };
    static const size_t widths[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 4, 8};
    unsigned char *const host = buffer_new(BYTES), *const gpu = gpu_with(BYTES, BLANK);
    uint64_t state = (uint64_t)my_rank + 1;
    int tried = 0;
    for (hem_type type = HEM_I8; type <= HEM_COMPLEX_F64; type++) {
        const hem_op last = type <= HEM_U64   ? HEM_LOGICAL_XOR
                            : type <= HEM_F64 ? HEM_MAXLOC
                                              : HEM_PRODUCT;
        for (hem_op op = HEM_SUM; op <= HEM_MAXLOC32; op++) {
            if (op > last && (op < HEM_MINLOC32 || type > HEM_F64))
                continue;
            tried++;
            draw_awkward(&state, host, BYTES, widths[type]);
            memcpy(device_view(gpu), host, BYTES);
            ASSERT_OK(hem_allreduce(world, host, host, VALUES, type, op));
            ASSERT_OK(hem_allreduce(world, gpu, gpu, VALUES, type, op));
            if (memcmp(device_view(gpu), host, BYTES) != 0)
                ck_abort_msg("type %d with operator %d differs from the host's", type, op);
        }
    }
    ck_assert_int_eq(tried, VALID);
}

/* Each rank's large terms cancel, and would swallow the small ones in any rounded sum. */
START_TEST(exact_sums_take_the_gpus_terms)
{
    enum { TRIPLES = 50001, TERMS = 3 * TRIPLES, BYTES = TERMS * sizeof(double) };
    for (mix who = ALL_ON_GPU; who < MIXES; who++) {
        double *const x = memory_with(who, BYTES, BLANK);
        double *const y = memory_with((who + 1) % MIXES, BYTES, BLANK);
        double *const xs = device_view(x), *const ys = device_view(y), sum = 0, dot = 0;
        for (int i = 0; i < TERMS; i++) {
            const int triple = i / 3;
            xs[i] = i % 3 == 0 ? 1e200 : i % 3 == 1 ? triple : -1e200;
            ys[i] = i % 3 == 1 ? 2 : triple;
        }
        ASSERT_OK(hem_sum_exact(world, x, TERMS, &sum));
        ASSERT_OK(hem_dot_exact(world, x, y, TERMS, &dot));
        ck_assert_double_eq(sum, 0.5 * world_size * TRIPLES * (TRIPLES - 1));
        ck_assert_double_eq(dot, 2 * sum);
        device_free_all();
    }
}

Suite *collectives_suite(void)
{
    return JOB_SUITE("collectives", every_collective_in_every_manner,
                     a_long_blocking_collective_is_staged,
                     every_type_and_operator_gives_the_hosts_bits, exact_sums_take_the_gpus_terms);
}
