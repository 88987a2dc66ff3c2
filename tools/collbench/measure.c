#include "measure.h"

#include "buffer.h"
#include "tool.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>

#define WARM_UP_SECONDS 0.005
#define TIMED_SECONDS 0.1
#define FEWEST_ITERATIONS 10

/* What a collective does. */
enum {
    REDUCES = 1,
    SPLITS = 2,   /* a rank sends a block of its own to each rank */
    COLLECTS = 4, /* a rank receives a block from each rank */
    FROM_ROOT = 8,
    TO_ROOT = 16
};

static const unsigned traits[] = {
    [HEM_BARRIER] = 0,
    [HEM_BCAST] = FROM_ROOT,
    [HEM_REDUCE] = REDUCES | TO_ROOT,
    [HEM_ALLREDUCE] = REDUCES,
    [HEM_REDUCE_SCATTER] = REDUCES | SPLITS,
    [HEM_SCAN] = REDUCES,
    [HEM_EXSCAN] = REDUCES,
    [HEM_GATHER] = COLLECTS | TO_ROOT,
    [HEM_SCATTER] = SPLITS | FROM_ROOT,
    [HEM_ALLGATHER] = COLLECTS,
    [HEM_ALLTOALL] = SPLITS | COLLECTS,
    [HEM_REDUCE_SCATTERV] = REDUCES | SPLITS,
    [HEM_GATHERV] = COLLECTS | TO_ROOT,
    [HEM_SCATTERV] = SPLITS | FROM_ROOT,
    [HEM_ALLGATHERV] = COLLECTS,
    [HEM_ALLTOALLV] = SPLITS | COLLECTS,
};

/* The blocks that a rank sends, or those that it receives. */
typedef struct {
    buffer memory; /* in place, both sides have the same */
    size_t first, blocks;
} side;

typedef struct {
    hem_team *world;
    const collbench_task *task;
    int rank;
    bool in_place;
    value_set values;
    size_t unit, count; /* bytes in a value, and values in a block */
    side send, recv;
    hem_collective call;
    hem_plan *plan;
} bench;

bool collbench_reduces(hem_collective_kind kind)
{
    return traits[kind] & REDUCES;
}

bool collbench_has_root(hem_collective_kind kind)
{
    return traits[kind] & (FROM_ROOT | TO_ROOT);
}

static value_set values_of(const collbench_task *task)
{
    return collbench_reduces(task->kind) ? (value_set){.type = task->type, .op = task->op}
                                         : (value_set){.type = HEM_U8};
}

size_t collbench_unit(const collbench_task *task)
{
    const value_set values = values_of(task);
    return values_bytes(&values);
}

static bool does(const bench *self, unsigned trait)
{
    return traits[self->task->kind] & trait;
}

static side make_side(const bench *self, unsigned for_each_rank, unsigned only_root)
{
    side made = {.blocks = does(self, for_each_rank) ? (size_t)self->values.ranks : 1};
    if (self->in_place && !does(self, for_each_rank) && does(self, SPLITS | COLLECTS))
        made.first = (size_t)self->rank;
    if (does(self, only_root) && self->rank != self->task->root)
        made.blocks = 0;
    return made;
}

static void make_buffers(bench *self)
{
    const size_t bytes = self->task->bytes;
    const bool on_gpu = self->task->on_gpu;
    self->send = make_side(self, SPLITS, FROM_ROOT);
    self->recv = make_side(self, COLLECTS, TO_ROOT);
    if (self->task->kind == HEM_EXSCAN && self->rank == 0)
        self->recv.blocks = 0;
    if (self->in_place) {
        const size_t blocks = does(self, SPLITS | COLLECTS) ? (size_t)self->values.ranks : 1;
        self->send.memory = self->recv.memory = buffer_create(blocks * bytes, on_gpu);
    } else {
        self->send.memory = buffer_create(self->send.blocks * bytes, on_gpu);
        self->recv.memory =
            buffer_create((self->recv.blocks ? self->recv.blocks : 1) * bytes, on_gpu);
    }
}

static uint8_t *value_at(const bench *self, const side *in, size_t index)
{
    return in->memory.host + (in->first * self->count + index) * self->unit;
}

/* Writes what the index-th value that this rank receives must be. */
static void expect(const bench *self, size_t index, uint8_t *out)
{
    int first = 0, last = self->values.ranks - 1;
    if (does(self, FROM_ROOT))
        first = last = self->task->root;
    else if (does(self, COLLECTS))
        first = last = (int)(index / self->count);
    else if (self->task->kind == HEM_SCAN || self->task->kind == HEM_EXSCAN)
        last = self->rank - (self->task->kind == HEM_EXSCAN);
    const size_t block = does(self, SPLITS) ? (size_t)self->rank : 0;
    values_write(&self->values, first, last, block * self->count + index % self->count, out);
}

/* Gives new inputs, and makes every bit of the result wrong that is not also an input. */
static void fill(bench *self)
{
    self->values.seed++;
    for (size_t i = 0; i < self->recv.blocks * self->count; i++)
        expect(self, i, value_at(self, &self->recv, i));
    for (size_t i = 0; i < self->recv.memory.bytes; i++)
        self->recv.memory.host[i] ^= UINT8_MAX;
    for (size_t i = 0; i < self->send.blocks * self->count; i++)
        values_write(&self->values, self->rank, self->rank, i, value_at(self, &self->send, i));
    buffer_upload(&self->recv.memory);
    buffer_upload(&self->send.memory);
}

static void verify(const bench *self)
{
    buffer_download(&self->recv.memory);
    const size_t count = self->recv.blocks * self->count;
    for (size_t i = 0; i < count; i++) {
        uint8_t expected[VALUES_MAX_BYTES];
        expect(self, i, expected);
        if (!values_equal(&self->values, value_at(self, &self->recv, i), expected))
            tool_fail("wrong data from %s of %zu bytes: value %zu of %zu", self->task->name,
                      self->task->bytes, i, count);
    }
}

/* Returns this rank's mean seconds for a call. The barriers keep calls from overlapping. */
static double time_calls(const bench *self, size_t iterations)
{
    double seconds = 0;
    for (size_t i = 0; i < iterations; i++) {
        tool_check(hem_barrier(self->world));
        const double start = tool_now();
        const hem_status status =
            self->plan ? hem_plan_run(self->plan) : hem_collective_run(self->world, &self->call);
        seconds += tool_now() - start;
        tool_check(status);
    }
    return seconds / (double)iterations;
}

static double over_ranks(const bench *self, double value, hem_op op)
{
    tool_check(hem_allreduce(self->world, &value, &value, 1, HEM_F64, op));
    return value;
}

/* Returns the seconds that an iteration takes, with its barrier. */
static double warm_up(const bench *self)
{
    for (size_t iterations = 2;; iterations *= 4) {
        const double start = tool_now();
        time_calls(self, iterations);
        const double seconds = over_ranks(self, tool_now() - start, HEM_MIN);
        const size_t asked = self->task->iterations;
        if (seconds >= WARM_UP_SECONDS || (asked && 4 * iterations > asked))
            return seconds / (double)iterations;
    }
}

static void check_one_call(bench *self)
{
    fill(self);
    time_calls(self, 1);
    verify(self);
}

static collbench_result run(bench *self)
{
    collbench_result result = {.iterations = self->task->iterations};
    tool_check(hem_collective_algorithm(self->world, &self->call, &result.algorithm));
    check_one_call(self);
    const double fitting = fmax(TIMED_SECONDS / warm_up(self), FEWEST_ITERATIONS);
    if (!result.iterations)
        result.iterations = (size_t)fitting;

    fill(self);
    const double seconds = time_calls(self, result.iterations);
    /* In place, each of the timed calls has worked on the result of the one before. */
    if (self->task->in_place)
        check_one_call(self);
    else
        verify(self);

    result.avg = over_ranks(self, seconds, HEM_SUM) / self->values.ranks;
    result.min = over_ranks(self, seconds, HEM_MIN);
    result.max = over_ranks(self, seconds, HEM_MAX);
    return result;
}

collbench_result collbench_measure(hem_team *world, const collbench_task *task)
{
    bench self = {.world = world,
                  .task = task,
                  .rank = hem_rank(world),
                  .in_place = task->in_place || task->kind == HEM_BCAST,
                  .values = values_of(task),
                  .unit = collbench_unit(task)};
    self.values.ranks = hem_size(world);
    self.count = task->bytes / self.unit;
    make_buffers(&self);
    size_t *counts = tool_alloc((size_t)hem_size(world) * sizeof *counts, "the counts");
    for (int rank = 0; rank < hem_size(world); rank++)
        counts[rank] = self.count;
    self.call = (hem_collective){.struct_size = sizeof self.call,
                                 .kind = task->kind,
                                 .send = self.send.memory.data,
                                 .recv = self.recv.memory.data,
                                 .count = self.count,
                                 .type = self.values.type,
                                 .op = self.values.op,
                                 .root = task->root,
                                 .send_counts = counts,
                                 .recv_counts = counts,
                                 .memory = task->on_gpu ? HEM_CUDA : HEM_HOST};
    if (task->plan)
        tool_check(hem_collective_plan(world, &self.call, &self.plan));

    const collbench_result result = run(&self);

    tool_check(hem_plan_free(self.plan));
    free(counts);
    buffer_free(&self.recv.memory);
    if (!self.in_place)
        buffer_free(&self.send.memory);
    return result;
}
