/* Random halo, reverse and redistribution plans against the oracle.
   TEST_SEED is the first case and TEST_CASES their number; each case has the next seed.
   TEST_MEMORY is host, device, or mixed: each rank then chooses for each plan. */
#include "oracle.h"
#include "support/device.h"
#include "support/job.h"
#include "support/value.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FIELDS = 3, MOST_PLANS = 3, MOST_GRIDS = 2 * MOST_FIELDS * MOST_PLANS };
enum { LARGE_EVERY = 16, LONGEST_CHUNK = 256 << 10, RUNS = 2, SPARE_BYTE = 0x5a };

/* This rank's share of a model field. */
typedef struct {
    model_field model;
    hem_field shape;
    size_t block_count;
    const model_array **arrays;
    char **stores, **spares; /* the plan is bound to the first, and must leave the second alone */
} field;

typedef struct {
    enum { HALO, REVERSE, REDISTRIBUTE } kind;
    hem_op op;
    bool update_ghosts, bound;
    size_t count, field_count; /* a redistribution has its targets after its sources */
    field fields[2 * MOST_FIELDS];
    hem_plan *plan;
} trial;

static uint64_t seed;
static uint64_t own_state; /* for what each rank decides alone */
static model_grid *grids[MOST_GRIDS];
static size_t grid_count, longest_transfer;

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *const text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static hem_memory choose_memory(void)
{
    const char *const kind = getenv("TEST_MEMORY");
    const bool heads = draw(&own_state, 2);
    if (!kind || strcmp(kind, "host") == 0)
        return heads ? HEM_HOST : HEM_MEMORY_AUTO;
    return heads || strcmp(kind, "mixed") != 0 ? HEM_CUDA : HEM_HOST;
}

static size_t bytes_of(const field *one, size_t block)
{
    return one->arrays[block]->length * type_bytes(one->shape.type);
}

static field field_from(model_field model, hem_memory memory)
{
    const size_t most = model.grid->block_count;
    field one = {model, model.shapes[my_rank], .arrays = model_new(most, sizeof(void *)),
                 .stores = model_new(most, sizeof(char *)),
                 .spares = model_new(most, sizeof(char *))};
    one.shape.memory = memory;
    for (size_t i = 0; i < most; i++) {
        if (model.grid->blocks[i].rank != my_rank)
            continue;
        const size_t block = one.block_count++;
        one.arrays[block] = &model.arrays[i];
        const size_t bytes = bytes_of(&one, block);
        one.stores[block] = memory == HEM_CUDA ? device_new(bytes) : model_new(bytes, 1);
        one.spares[block] = memory == HEM_CUDA ? device_new(bytes) : model_new(bytes, 1);
    }
    return one;
}

static void **first_cells(const field *one)
{
    void **const cells = model_new(one->block_count, sizeof *cells);
    for (size_t i = 0; i < one->block_count; i++)
        if (one->arrays[i]->length > 0)
            cells[i] = one->stores[i] + one->arrays[i]->origin * type_bytes(one->shape.type);
    return cells;
}

static void make_plan(trial *test)
{
    hem_field shapes[2 * MOST_FIELDS];
    test->bound = draw(&own_state, 4) > 0;
    for (size_t i = 0; i < test->field_count; i++) {
        shapes[i] = test->fields[i].shape;
        if (shapes[i].components == 1)
            shapes[i].components = draw(&own_state, 2);
        if (test->bound && test->fields[i].block_count == 1)
            shapes[i].data = *first_cells(&test->fields[i]);
        else if (test->bound)
            shapes[i].blocks = first_cells(&test->fields[i]);
    }
    if (test->kind == HALO)
        ASSERT_OK(hem_halo_plan(world, shapes, test->count, &test->plan));
    else if (test->kind == REVERSE)
        ASSERT_OK(hem_reverse_plan(world, shapes, test->count, test->op, test->update_ghosts,
                                   &test->plan));
    else
        ASSERT_OK(hem_redistribute_plan(world, shapes, shapes + test->count, test->count, test->op,
                                        &test->plan));
}

static model_grid *keep(model_grid *grid)
{
    return grids[grid_count++] = grid;
}

static void free_grids(void)
{
    while (grid_count > 0)
        ASSERT_OK(hem_grid_free(grids[--grid_count]->grid));
}

/* Type 0 means any. */
static void draw_fields(trial *test, hem_type type, bool large)
{
    const hem_memory memory = choose_memory();
    test->count = 1 + (size_t)model_draw(large ? 2 : MOST_FIELDS);
    test->field_count = test->count * (test->kind == REDISTRIBUTE ? 2 : 1);
    for (size_t i = 0; i < test->count; i++) {
        /* A small field goes before the large one, which may then start at an odd place. */
        const bool is_large = large && i + 1 == test->count;
        const model_grid *const grid = !is_large && grid_count > 0 && model_draw(2)
                                           ? grids[model_draw((int64_t)grid_count)]
                                           : keep(model_grid_new(is_large));
        const model_field model = model_field_new(grid, type);
        test->fields[i] = field_from(model, memory);
        if (test->kind == REDISTRIBUTE)
            test->fields[test->count + i] =
                field_from(model_field_like(keep(model_grid_like(grid)), &model), memory);
    }
}

static void draw_trial(trial *test, bool large)
{
    *test = (trial){.kind = (unsigned)model_draw(3)};
    static const hem_op ops[] = {HEM_SUM, HEM_SUM, HEM_MIN, HEM_MAX};
    test->op = ops[model_draw(COUNT(ops))];
    if (test->kind == REDISTRIBUTE && model_draw(2))
        test->op = HEM_REPLACE;
    test->update_ghosts = model_draw(2);
    draw_fields(test, 0, large);
    make_plan(test);
}

static void swap_arrays(hem_plan *plan, size_t number, field *one)
{
    char **const old = one->stores;
    one->stores = one->spares;
    one->spares = old;
    if (one->block_count == 1)
        ASSERT_OK(hem_plan_bind(plan, number, *first_cells(one)));
    else
        ASSERT_OK(hem_plan_bind_blocks(plan, number, first_cells(one)));
}

static void load(trial *test)
{
    for (size_t number = 0; number < test->field_count; number++) {
        field *const one = &test->fields[number];
        if (!test->bound || draw(&own_state, 3) == 0)
            swap_arrays(test->plan, number, one);
        model_field_fill(&one->model);
        for (size_t block = 0; block < one->block_count; block++) {
            void *const store = device_view(one->stores[block]);
            for (size_t i = 0; i < one->arrays[block]->length; i++)
                value_store(store, i, one->shape.type, one->arrays[block]->values[i]);
            memset(device_view(one->spares[block]), SPARE_BYTE, bytes_of(one, block));
        }
    }
    test->bound = true;
}

static void predict(const trial *test)
{
    for (size_t i = 0; i < test->count; i++) {
        const model_field *const model = &test->fields[i].model;
        size_t bytes = 0;
        if (test->kind == REVERSE)
            oracle_reverse(model, test->op);
        if (test->kind == REDISTRIBUTE)
            bytes = oracle_redistribute(model, &test->fields[test->count + i].model, test->op);
        else if (test->kind == HALO || test->update_ghosts)
            bytes = oracle_halo(model);
        longest_transfer = bytes > longest_transfer ? bytes : longest_transfer;
    }
}

static void verify_block(const trial *test, size_t number, size_t block)
{
    static const char *const names[] = {"halo", "reverse", "redistribution"};
    const field *const one = &test->fields[number];
    const model_array *const array = one->arrays[block];
    const char *const store = device_view(one->stores[block]);
    const char *const spare = device_view(one->spares[block]);
    for (size_t i = 0; i < array->length; i++)
        if (!value_equals(store, i, one->shape.type, array->values[i]))
            ck_abort_msg("%s plan, op %d, field %zu, block %zu: value %td is not %d",
                         names[test->kind], test->op, number, block,
                         (ptrdiff_t)i - (ptrdiff_t)array->origin, array->values[i]);
    for (size_t i = 0; i < bytes_of(one, block); i++)
        if (spare[i] != SPARE_BYTE)
            ck_abort_msg("field %zu, block %zu: an array that is not bound changed", number, block);
}

static void verify(const trial *test)
{
    for (size_t number = 0; number < test->field_count; number++)
        for (size_t block = 0; block < test->fields[number].block_count; block++)
            verify_block(test, number, block);
}

static void finish(const trial *test)
{
    const int way = draw(&own_state, 3); /* wait, test, or both */
    for (bool done = way == 0; !done; sched_yield())
        ASSERT_OK(hem_plan_test(test->plan, &done));
    if (way != 1)
        ASSERT_OK(hem_plan_wait(test->plan));
    verify(test);
}

static void in_own_order(const trial *tests, size_t count, void (*act)(const trial *test))
{
    const size_t first = (size_t)draw(&own_state, (int)count);
    const size_t step = draw(&own_state, 2) ? 1 : count - 1;
    for (size_t i = 0; i < count; i++)
        act(&tests[(first + i * step) % count]);
}

static void start(const trial *test)
{
    ASSERT_OK(hem_plan_start(test->plan));
}

static void run_trials(bool large)
{
    const size_t count = large ? 1 : 1 + (size_t)model_draw(MOST_PLANS);
    trial tests[MOST_PLANS];
    for (size_t i = 0; i < count; i++)
        draw_trial(&tests[i], large);
    for (int run = 0; run < RUNS; run++) {
        for (size_t i = 0; i < count; i++) {
            load(&tests[i]);
            predict(&tests[i]);
        }
        /* hem_plan_run has a path of its own, which must suit peers that start and wait. */
        if (count == 1 && draw(&own_state, 2)) {
            ASSERT_OK(hem_plan_run(tests->plan));
            verify(tests);
        } else {
            in_own_order(tests, count, start);
            in_own_order(tests, count, finish);
        }
    }
    for (size_t i = 0; i < count; i++)
        ASSERT_OK(hem_plan_free(tests[i].plan));
}

/* Most large plans still fit one of UCP's chunks, so on few ranks they are drawn until one doesn't.
 */
static void compare_with_oracle(void)
{
    const bool large = seed % LARGE_EVERY == 0;
    longest_transfer = 0;
    do {
        free_grids();
        run_trials(large);
    } while (large && (world_size == 2 || world_size == 3) && longest_transfer <= LONGEST_CHUNK);
}

/* The checks below need no oracle. They see a rank's arrays as one vector of 8-byte values. */

static size_t copy_vector(const trial *test, uint64_t *out, const uint64_t *in)
{
    size_t length = 0;
    for (const field *one = test->fields; one < test->fields + test->field_count; one++)
        for (size_t block = 0; block < one->block_count; block++) {
            if (in)
                memcpy(device_view(one->stores[block]), in + length, bytes_of(one, block));
            if (out)
                memcpy(out + length, device_view(one->stores[block]), bytes_of(one, block));
            length += one->arrays[block]->length;
        }
    return length;
}

/* Random in all but the bits given; with those of 1.0 set and cleared, doubles from 1 to 2. */
static uint64_t *random_vector(size_t length, uint64_t set, uint64_t cleared)
{
    uint64_t *const vector = model_new(length, sizeof *vector);
    for (size_t i = 0; i < length; i++) {
        const uint64_t high = (uint64_t)draw(&own_state, INT32_MAX);
        vector[i] = ((high << 31 | (uint64_t)draw(&own_state, INT32_MAX)) | set) & ~cleared;
    }
    return vector;
}

static uint64_t *apply(trial *test, const uint64_t *vector, int late_rank)
{
    make_plan(test);
    for (size_t i = 0; !test->bound && i < test->field_count; i++)
        ASSERT_OK(hem_plan_bind_blocks(test->plan, i, first_cells(&test->fields[i])));
    uint64_t *const result = model_new(copy_vector(test, NULL, vector), sizeof *result);
    if (my_rank == late_rank)
        dawdle(3);
    ASSERT_OK(hem_plan_run(test->plan));
    ASSERT_OK(hem_plan_free(test->plan));
    copy_vector(test, result, NULL);
    return result;
}

/* <F x, y> == <x, R y> modulo 2^64, where x counts as 0 in the ghosts: the cells that F changed. */
static void check_adjoint(void)
{
    trial test = {.kind = HALO, .op = HEM_SUM};
    draw_fields(&test, HEM_I64, false);
    const size_t length = copy_vector(&test, NULL, NULL);
    const uint64_t *const x = random_vector(length, 0, 0), *const y = random_vector(length, 0, 0);
    const uint64_t *const forward = apply(&test, x, HEM_NO_RANK);
    test.kind = REVERSE;
    const uint64_t *const reverse = apply(&test, y, HEM_NO_RANK);
    uint64_t products[2] = {0};
    for (size_t i = 0; i < length; i++) {
        products[0] += forward[i] * y[i];
        products[1] += forward[i] == x[i] ? x[i] * reverse[i] : 0;
    }
    ASSERT_OK(hem_allreduce(world, products, products, 2, HEM_I64, HEM_SUM));
    ck_assert_uint_eq(products[0], products[1]);
}

/* These sums round, so their bits tell their order, which must not be that of arrival. */
static void check_fixed_order(void)
{
    trial test = {.kind = REVERSE, .op = HEM_SUM, .update_ghosts = model_draw(2)};
    draw_fields(&test, HEM_F64, false);
    const size_t length = copy_vector(&test, NULL, NULL);
    const uint64_t *const x = random_vector(length, (uint64_t)0x3ff << 52, (uint64_t)3 << 62);
    const uint64_t *const first = apply(&test, x, 0), *const second =
                                                          apply(&test, x, world_size - 1);
    ck_assert_msg(memcmp(first, second, length * sizeof *x) == 0, "two runs gave different sums");
}

static void run_cases(void (*check)(void), uint64_t every)
{
    const uint64_t first = setting("TEST_SEED", 1), end = first + setting("TEST_CASES", 16);
    for (seed = first; seed < end; seed++) {
        if (seed % every != 0)
            continue;
        /* Told beforehand, since a crash or a hang must name its case too. */
        printf("rank %d begins seed %" PRIu64 "\n", my_rank, seed);
        fflush(stdout);
        model_reset(seed);
        own_state = (seed << 20 | (uint64_t)my_rank) * 0xd1342543de82ef95;
        check();
        free_grids();
        device_free_all();
    }
    model_reset(0);
}

START_TEST(every_value_is_the_oracles)
{
    device_install(world);
    run_cases(compare_with_oracle, 1);
}
END_TEST

START_TEST(reverse_is_the_adjoint_of_forward)
{
    device_install(world);
    run_cases(check_adjoint, 5);
}
END_TEST

START_TEST(sums_are_the_same_on_every_run)
{
    device_install(world);
    run_cases(check_fixed_order, 7);
}
END_TEST

static int signal_from_touching(volatile char *data, bool writes)
{
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        if (writes)
            *data = 0;
        _exit(writes ? 0 : *data);
    }
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

START_TEST(touching_the_device_faults)
{
    char *const data = device_new(1);
    for (int writes = 0; writes < 2; writes++) {
        ck_assert_int_eq(signal_from_touching(data, writes), SIGSEGV);
        ck_assert_int_eq(signal_from_touching(device_view(data), writes), 0);
    }
}
END_TEST

int main(void)
{
    Suite *const suites[] = {
        JOB_SUITE("property", every_value_is_the_oracles, reverse_is_the_adjoint_of_forward,
                  sums_are_the_same_on_every_run),
        JOB_SUITE("device", touching_the_device_faults),
    };
    return job_run(suites, COUNT(suites));
}
