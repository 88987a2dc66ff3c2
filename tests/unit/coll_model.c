/* Predicted costs, for docs/costs.md and for judging the table's thresholds. */
#include "coll_trial.h"

#include <stdio.h>

enum { RANKS_PER_NODE = 32 };
static const replay_network NETWORK = {.latency = {0.2e-6, 1.5e-6},
                                       .per_byte = {1 / 10e9, 1 / 12.5e9}};

static trial modelled(const machine *ranks, hem_collective_kind kind, size_t bytes)
{
    trial test = {.machine = ranks,
                  .kind = kind,
                  .op = BYTE_SUM,
                  .count_only = true,
                  .lazy = true,
                  .network = &NETWORK};
    test.count = bytes / trial_unit(&test);
    return test;
}

static double microseconds(const trial *test)
{
    const outcome result = trial_play(test);
    if (result.played.problem)
        abort();
    return result.played.seconds * 1e6;
}

int print_model(void)
{
    static const int sizes[] = {8, 32, 256, 1024, 4096};
    static const struct {
        hem_collective_kind kind;
        size_t bytes;
    } lines[] = {{HEM_BARRIER, 0},
                 {HEM_BCAST, 24},
                 {HEM_BCAST, 6000000},
                 {HEM_REDUCE, 24},
                 {HEM_REDUCE, 6000000},
                 {HEM_ALLREDUCE, 24},
                 {HEM_ALLREDUCE, 6000000},
                 {HEM_SCAN, 24},
                 {HEM_SCAN, 6000000},
                 {HEM_REDUCE_SCATTER, 24},
                 {HEM_REDUCE_SCATTER, 60000},
                 {HEM_GATHER, 24},
                 {HEM_GATHER, 60000},
                 {HEM_ALLGATHER, 24},
                 {HEM_ALLGATHER, 60000},
                 {HEM_ALLTOALL, 24},
                 {HEM_ALLTOALL, 60000}};
    printf("| Call | Bytes |");
    for (size_t i = 0; i < HEM_LENGTH(sizes); i++)
        printf(" %d ranks |", sizes[i]);
    printf("\n|---|--:|--:|--:|--:|--:|--:|\n");
    for (size_t line = 0; line < HEM_LENGTH(lines); line++) {
        printf("| `%s` | %zu |", hem_call_name((hem_call)lines[line].kind), lines[line].bytes);
        for (size_t i = 0; i < HEM_LENGTH(sizes); i++) {
            machine ranks = machine_make(sizes[i], EQUAL_BLOCKS, RANKS_PER_NODE);
            const trial test = modelled(&ranks, lines[line].kind, lines[line].bytes);
            const double time = microseconds(&test);
            printf(" %.*f %s |", time < 100, time, hem_algorithm_name(trial_algorithm(&test)));
            machine_release(&ranks);
        }
        printf("\n");
    }
    return 0;
}

static void print_best_rival(trial test, size_t bytes)
{
    const hem_algorithm picked = trial_algorithm(&test);
    const double time = microseconds(&test);
    hem_algorithm best = picked;
    double least = time;
    for (test.forced = HEM_ALGORITHM_AUTO + 1; test.forced <= HEM_ALGORITHM_MULTI_LEADER;
         test.forced++) {
        if (test.forced == picked || trial_algorithm(&test) != test.forced)
            continue;
        const double rival = microseconds(&test);
        best = rival < least ? test.forced : best;
        least = HEM_LESSER(rival, least);
    }
    if (time > 1.5 * least)
        printf("%s, %d ranks, %d a node, %zu bytes: %s %.1f us, %.1f times %s\n",
               hem_call_name((hem_call)test.kind), test.machine->size, test.machine->width, bytes,
               hem_algorithm_name(picked), time, time / least, hem_algorithm_name(best));
}

int print_rivals(void)
{
    static const int machines[][2] = {{4, 32}, {8, 32}, {12, 32}, {24, 32},  {32, 32},
                                      {8, 1},  {64, 1}, {64, 32}, {120, 24}, {256, 32}};
    for (hem_collective_kind kind = HEM_BCAST; kind <= HEM_ALLTOALL; kind++)
        for (size_t i = 0; i < HEM_LENGTH(machines); i++) {
            machine ranks = machine_make(machines[i][0], EQUAL_BLOCKS, machines[i][1]);
            for (size_t bytes = 24; bytes < 8 << 20; bytes *= 4)
                print_best_rival(modelled(&ranks, kind, bytes), bytes);
            machine_release(&ranks);
        }
    return 0;
}
