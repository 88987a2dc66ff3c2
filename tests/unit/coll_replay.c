/* Every algorithm of every collective, played in one process against a serial oracle.

   --long    also what takes minutes: p rounds on thousands of ranks, and more variants
   --caches  prints the lines that the tree moves between caches, for docs/costs.md
   --nodes   prints what goes between 64 nodes of 128 ranks, and between uneven ones, for the same
   --model   prints the table of docs/costs.md
   --rivals  prints where the model finds an algorithm 1.5 times as fast as the one picked */
#include "coll_trial.h"

#include <malloc.h>
#include <stdio.h>

enum { MOST_FAILURES = 20, ALL_VARIANTS_UP_TO = 9, BRIEFLY_UP_TO = 17, EVERY_SIZE_UP_TO = 130 };

static bool thorough;
static size_t trials, failures;

/* Wherever the ranks are bound, the tree must group values as the binomial one does. */
static const char *other_bits(trial test, const outcome *result)
{
    if (result->algorithm != HEM_ALGORITHM_TREE || test.op != SCRAMBLE)
        return NULL;
    test.kind = HEM_REDUCE;
    test.forced = HEM_ALGORITHM_BINOMIAL;
    return trial_play(&test).digest == result->digest ? NULL
                                                      : "other bits than the binomial tree's";
}

static void judge(const trial *test)
{
    const outcome result = trial_play(test);
    const char *problem =
        result.played.problem ? result.played.problem : broken_claim(test, &result);
    problem = problem ? problem : other_bits(*test, &result);
    trials++;
    if (!problem)
        return;
    printf("%s: %s by %s, %d ranks in layout %d of width %d, count %zu, root %d, op %d, placing "
           "%d, permuted %d, seed %lu\n",
           problem, hem_call_name((hem_call)test->kind), hem_algorithm_name(result.algorithm),
           test->machine->size, test->machine->layout, test->machine->width, test->count,
           test->root, test->op, test->placing, test->permuted, test->seed);
    if (++failures == MOST_FAILURES)
        exit(1);
}

/* False if the table has no such row. The operator commutes where the row needs that. */
static bool fit(trial *test)
{
    if (test->forced == HEM_ALGORITHM_AUTO || trial_algorithm(test) == test->forced)
        return true;
    test->op = BYTE_SUM;
    return trial_algorithm(test) == test->forced;
}

static size_t draw(uint64_t *state, size_t choices)
{
    *state = mix(*state, 0);
    return *state % choices;
}

static size_t draw_count(const trial *test, uint64_t *state, bool may_be_empty)
{
    const size_t size = (size_t)test->machine->size;
    if (may_be_empty && draw(state, 8) == 0)
        return 0;
    if (test->kind == HEM_REDUCE_SCATTER || test->kind >= HEM_GATHER)
        return 1 + draw(state, size > EVERY_SIZE_UP_TO ? 2 : 5);
    /* Long enough for several of a ring's segments, and for the table's later rows. */
    if (size <= ALL_VARIANTS_UP_TO && draw(state, 24) == 0)
        return 70001;
    return draw(state, 2) ? 1 + draw(state, size) : 2 * (size + draw(state, 4)) + 1;
}

static trial variant(trial test, int number)
{
    const int size = test.machine->size;
    uint64_t state = test.seed =
        mix(mix(test.kind, test.forced),
            mix((uint64_t)size * LAYOUTS + test.machine->layout, (uint64_t)number));
    test.count = test.kind == HEM_BARRIER ? 0 : draw_count(&test, &state, number > 0);
    if (hem_call_has_root((hem_call)test.kind))
        test.root = size <= ALL_VARIANTS_UP_TO ? number % size : (int)draw(&state, (size_t)size);
    test.op =
        (trial_op)draw(&state, test.kind == HEM_ALLREDUCE && number > 0 ? OPERATORS : SCRAMBLE);
    test.placing = (placing)draw(&state, PLACINGS);
    /* Bruck's allgather then has p steps in a round, which thousands of ranks cannot hold. */
    test.permuted = draw(&state, 2) && (size <= 1000 || test.forced != HEM_ALGORITHM_BRUCK);
    return test;
}

/* Whether all ranks together have some p * p steps, or list entries. */
static bool is_quadratic(const trial *test)
{
    const hem_algorithm algorithm = trial_algorithm(test);
    const bool linear = algorithm == HEM_ALGORITHM_RING || algorithm == HEM_ALGORITHM_PAIRWISE ||
                        (algorithm == HEM_ALGORITHM_MULTI_LEADER && test->kind > HEM_ALLREDUCE);
    return !hem_call_has_root((hem_call)test->kind) && (linear || test->kind == HEM_ALLGATHERV);
}

static bool is_staged(hem_algorithm algorithm)
{
    return algorithm == HEM_ALGORITHM_TWO_STAGE || algorithm == HEM_ALGORITHM_MULTI_LEADER;
}

static int variants_of(const trial *test)
{
    const int size = test->machine->size;
    const bool staged = is_staged(trial_algorithm(test));
    if (size <= ALL_VARIANTS_UP_TO)
        return 18;
    if (test->forced == HEM_ALGORITHM_TREE && test->machine->layout == ONE_NODE)
        return size > EVERY_SIZE_UP_TO ? 1 : 4;
    /* Other algorithms do not look at the nodes, and take the layouts in turn. */
    if (!staged && (int)test->machine->layout != size % LAYOUTS)
        return 0;
    if (staged && size > (thorough ? EVERY_SIZE_UP_TO : BRIEFLY_UP_TO) &&
        (int)test->machine->layout !=
            EQUAL_BLOCKS + (size + (int)test->kind) % (RANK_PER_NODE - EQUAL_BLOCKS))
        return 0;
    if (size > EVERY_SIZE_UP_TO) {
        const bool blocks = test->kind == HEM_REDUCE_SCATTER || test->kind >= HEM_GATHER;
        return test->forced != HEM_ALGORITHM_AUTO &&
               (thorough || !(is_quadratic(test) || (blocks && size > 1000)));
    }
    if (test->forced == HEM_ALGORITHM_AUTO)
        return !is_quadratic(test) && (thorough || !staged);
    if (!thorough && is_quadratic(test) && test->kind >= HEM_REDUCE_SCATTERV)
        return size % 3 == 0;
    return (is_quadratic(test) || staged ? 1 : 2) * (thorough ? 2 : 1);
}

static void play_variants(trial test)
{
    trial probe = test;
    const int count = fit(&probe) ? variants_of(&probe) : 0;
    test.lazy = count > 0 && test.machine->size > EVERY_SIZE_UP_TO && is_quadratic(&probe);
    for (int number = 0; number < count; number++) {
        trial next = variant(test, number);
        while (!fit(&next) && next.count > 1)
            next.count--;
        judge(&next);
    }
}

static void play_slices(trial test)
{
    const bool sliced =
        test.kind >= HEM_BCAST && test.kind <= HEM_EXSCAN &&
        (test.kind != HEM_REDUCE_SCATTER || test.forced == HEM_ALGORITHM_MULTI_LEADER);
    const bool staged = is_staged(test.forced);
    if (!sliced || test.forced == HEM_ALGORITHM_AUTO ||
        test.machine->layout != (staged ? EQUAL_BLOCKS : ONE_NODE))
        return;
    test.count = (size_t)HEM_SLICE_BYTES * (thorough ? 2 : 1) / trial_unit(&test) + 1001;
    test.root = hem_call_has_root((hem_call)test.kind) ? test.machine->size - 1 : 0;
    test.placing = MIXED;
    if ((thorough || (test.kind != HEM_BCAST && test.kind != HEM_ALLREDUCE)) && fit(&test))
        judge(&test);
}

static void count_huge(trial test)
{
    if (test.machine->layout > EQUAL_BLOCKS)
        return;
    test.count = test.kind == HEM_BARRIER ? 0 : ((size_t)1 << 33) / trial_unit(&test) + 1;
    test.op = BYTE_SUM;
    test.count_only = true;
    if (fit(&test))
        judge(&test);
}

/* In turn: unbound; in blocks of odd lengths; and at random. */
static void bind_ranks(const machine *ranks)
{
    const uint64_t in_cache = (uint64_t)ranks->width / 2 + 1;
    for (int rank = 0; ranks->size % 3 != 2 && rank < ranks->size; rank++) {
        const uint64_t cache =
            ranks->size % 3 == 0 ? (uint64_t)rank / in_cache : mix(2, (uint64_t)rank) % 24;
        ranks->cores[rank].locality =
            cache / 11 << HEM_PACKAGE_LEVEL | cache / 3 << HEM_NUMA_LEVEL | cache << HEM_L3_LEVEL;
    }
}

static void for_every_row(int size, void (*play)(trial test))
{
    const int width =
        size > EVERY_SIZE_UP_TO ? 32 : 2 + (int)(mix(1, (uint64_t)size) % (uint64_t)(1 + size / 5));
    for (layout shape = ONE_NODE; shape < LAYOUTS; shape++) {
        machine ranks = machine_make(size, shape, width);
        bind_ranks(&ranks);
        for (hem_collective_kind kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++)
            for (hem_algorithm forced = HEM_ALGORITHM_AUTO; forced <= HEM_ALGORITHM_MULTI_LEADER;
                 forced++)
                play((trial){.machine = &ranks, .kind = kind, .forced = forced});
        machine_release(&ranks);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *const mode = argc > 1 ? argv[1] : "";
    /* Giving memory back after each trial would take a third of the time. */
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    if (strcmp(mode, "--caches") == 0)
        return count_cache_lines(true) > 0;
    if (strcmp(mode, "--nodes") == 0)
        return count_network_traffic(true) > 0;
    if (strcmp(mode, "--model") == 0)
        return print_model();
    if (strcmp(mode, "--rivals") == 0)
        return print_rivals();
    thorough = strcmp(mode, "--long") == 0;
    if (argc > 1 + thorough) {
        fprintf(stderr, "usage: %s [--long | --caches | --nodes | --model | --rivals]\n", argv[0]);
        return 2;
    }
    const char *const effort = getenv("TEST_EFFORT");
    const bool brief = effort && strcmp(effort, "brief") == 0;
    failures += count_cache_lines(false) + count_network_traffic(false);
    for (int size = 1; size <= (brief ? BRIEFLY_UP_TO : EVERY_SIZE_UP_TO); size++)
        for_every_row(size, play_variants);
    for_every_row(thorough ? 5 : 4, play_slices);
    for_every_row(thorough ? 33 : 7, count_huge);
    if (!brief) {
        for_every_row(1000, play_variants);
        for_every_row(4096, play_variants);
    }
    printf("%zu trials, %zu failed\n", trials, failures);
    return failures > 0;
}
