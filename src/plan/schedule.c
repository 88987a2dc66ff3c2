#include "plan/schedule.h"

#include "base/room.h"

#include <unistd.h>

hem_move *hem_schedule_append(hem_schedule *schedule, hem_step_kind kind, int peer)
{
    if (!HEM_RESERVE(schedule->steps, 1))
        return NULL;
    hem_step *const step = &schedule->steps.at[schedule->steps.count];
    *step = (hem_step){.kind = kind,
                       .peer = peer,
                       .round = schedule->round,
                       .order = (unsigned)schedule->steps.count++};
    return &step->move;
}

void hem_schedule_add(hem_schedule *schedule, hem_step_kind kind, int peer, const hem_move *move)
{
    hem_move *const added = hem_schedule_next(schedule, kind, kind == HEM_STEP_LOCAL ? -1 : peer);
    if (!added)
        return;
    *added = *move;
    if (kind == HEM_STEP_SEND)
        added->reducer = NULL;
    if (kind != HEM_STEP_LOCAL) {
        hem_place *const dense = kind == HEM_STEP_SEND ? &added->to : &added->from;
        size_t stride = move->run;
        *dense = (hem_place){0};
        for (int axis = 0; axis < move->dims; stride *= move->count[axis++])
            dense->stride[axis] = (ptrdiff_t)stride;
    }
    hem_move_simplify(added);
}

void hem_schedule_add_between(hem_schedule *schedule, int rank, int from, int to,
                              const hem_move *move)
{
    if (from == to)
        hem_schedule_add(schedule, HEM_STEP_LOCAL, rank, move);
    else if (from == rank)
        hem_schedule_add(schedule, HEM_STEP_SEND, to, move);
    else
        hem_schedule_add(schedule, HEM_STEP_RECEIVE, from, move);
}

/* A vector is hundreds of times as long as its steps. So one whose steps take this share of the
   node is longer than the node's memory, and so might be the steps of all its ranks together. */
static size_t most_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 128;
}

bool hem_schedule_expect(hem_schedule *schedule, size_t steps)
{
    const size_t bytes = steps * (sizeof(hem_step) + sizeof(hem_exchange) + sizeof(hem_round));
    if (bytes >= HEM_SMALL_BYTES && (bytes > most_bytes() || !hem_can_have(bytes))) {
        schedule->refused_bytes = bytes;
        schedule->steps.failed = true;
    }
    return !schedule->steps.failed;
}

void *hem_schedule_keep(hem_schedule *schedule, size_t bytes)
{
    void *const memory =
        hem_can_have(bytes) && HEM_RESERVE(schedule->kept, 1)
            ? hem_aligned(HEM_SCRATCH_ALIGNMENT, hem_round_up(bytes, HEM_SCRATCH_ALIGNMENT))
            : NULL;
    if (memory)
        HEM_PUSH(schedule->kept, memory);
    schedule->steps.failed |= !memory;
    return memory;
}

static int compare_steps(const void *left, const void *right)
{
    const hem_step *const a = left, *const b = right;
    if (a->round != b->round)
        return HEM_COMPARE(a->round, b->round);
    if (a->peer != b->peer)
        return HEM_COMPARE(a->peer, b->peer);
    return a->kind != b->kind ? HEM_COMPARE(a->kind, b->kind) : HEM_COMPARE(a->order, b->order);
}

/* Takes the steps at *next that belong to one transfer. */
static hem_steps take_steps(hem_step **next, const hem_step *last, unsigned round, int peer,
                            hem_step_kind kind)
{
    hem_step *const first = *next, *step = first;
    while (step <= last && step->round == round && step->peer == peer && step->kind == kind)
        step++;
    return (hem_steps){.first = first, .end = *next = step};
}

/* Gives a transfer its length, and its steps their positions. Returns whether any reduces. */
static inline bool measure_steps(hem_steps *steps, hem_step_kind kind)
{
    size_t bytes = 0;
    bool reduces = false;
    for (hem_step *step = (hem_step *)steps->first; step < steps->end; step++) {
        if (step->move.align > 1)
            bytes = hem_round_up(bytes, step->move.align);
        if (kind != HEM_STEP_LOCAL)
            (kind == HEM_STEP_SEND ? &step->move.to : &step->move.from)->offset = (ptrdiff_t)bytes;
        bytes += step->move.bytes;
        reduces |= step->move.reducer != NULL;
    }
    steps->bytes = bytes;
    return reduces;
}

static inline bool is_in_place(const hem_exchange *exchange)
{
    if (exchange->out.bytes == 0 || exchange->in.bytes == 0 || exchange->out.first->move.dims > 0)
        return false;
    const hem_place *const from = &exchange->out.first->move.from;
    const hem_place *const to = &exchange->in.first->move.to;
    return from->buffer == to->buffer && from->offset == to->offset;
}

void hem_schedule_measure(hem_schedule *schedule)
{
    HEM_EACH (round, schedule->rounds)
        measure_steps(&round->locals, HEM_STEP_LOCAL);
    HEM_EACH (exchange, schedule->exchanges) {
        measure_steps(&exchange->out, HEM_STEP_SEND);
        exchange->reduces = measure_steps(&exchange->in, HEM_STEP_RECEIVE);
        exchange->in_place = is_in_place(exchange);
    }
}

hem_status hem_schedule_seal(hem_schedule *schedule)
{
    if (schedule->refused_bytes > 0)
        return HEM_FAIL(HEM_ERR_MEMORY,
                        "out of memory for a schedule of %zu MiB: check the count, or reduce or "
                        "send the data in parts",
                        schedule->refused_bytes >> 20);
    if (schedule->steps.failed)
        return HEM_NO_MEMORY("a schedule");
    if (schedule->steps.count == 0)
        return HEM_OK;
    HEM_SORT(schedule->steps, compare_steps);
    for (unsigned i = 0; i < schedule->steps.count; i++)
        schedule->steps.at[schedule->steps.at[i].order].sorted_to = i;
    const hem_step *const last = &schedule->steps.at[schedule->steps.count - 1];
    for (hem_step *next = schedule->steps.at; next <= last;) {
        const unsigned number = next->round;
        hem_round round = {.first = schedule->exchanges.count};
        round.locals = take_steps(&next, last, number, -1, HEM_STEP_LOCAL);
        while (next <= last && next->round == number) {
            hem_exchange exchange = {.peer = next->peer};
            exchange.out = take_steps(&next, last, number, exchange.peer, HEM_STEP_SEND);
            exchange.in = take_steps(&next, last, number, exchange.peer, HEM_STEP_RECEIVE);
            HEM_PUSH(schedule->exchanges, exchange);
        }
        round.end = schedule->exchanges.count;
        HEM_PUSH(schedule->rounds, round);
        if (schedule->exchanges.failed || schedule->rounds.failed)
            return HEM_NO_MEMORY("a schedule");
    }
    hem_schedule_measure(schedule);
    return HEM_OK;
}

void hem_schedule_drop_steps(hem_schedule *schedule)
{
    static const hem_step none;
    HEM_EACH (exchange, schedule->exchanges)
        exchange->out.first = exchange->out.end = exchange->in.first = exchange->in.end = &none;
    HEM_EACH (round, schedule->rounds)
        round->locals.first = round->locals.end = &none;
    free(schedule->steps.at);
    schedule->steps = (__typeof__(schedule->steps)){0};
}

void hem_schedule_clear(hem_schedule *schedule)
{
    schedule->steps.count = schedule->exchanges.count = schedule->rounds.count = 0;
    schedule->steps.failed = schedule->exchanges.failed = schedule->rounds.failed = false;
    schedule->round = schedule->reopened = 0;
    schedule->scratch_bytes = schedule->refused_bytes = 0;
}

void hem_schedule_release(hem_schedule *schedule)
{
    HEM_EACH (memory, schedule->kept)
        free(*memory);
    free(schedule->kept.at);
    free(schedule->steps.at);
    free(schedule->exchanges.at);
    free(schedule->rounds.at);
    *schedule = (hem_schedule){0};
}
