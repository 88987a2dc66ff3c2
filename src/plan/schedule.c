#include "plan/schedule.h"

#include "base/room.h"

#include <unistd.h>

void hem_schedule_add(hem_schedule *schedule, hem_step_kind kind, int peer, const hem_move *move)
{
    if (!HEM_RESERVE(schedule->steps, 1))
        return;
    hem_step *const step = &schedule->steps.at[schedule->steps.count];
    *step = (hem_step){.kind = kind,
                       .peer = kind == HEM_STEP_LOCAL ? -1 : peer,
                       .round = schedule->round,
                       .order = (unsigned)schedule->steps.count++,
                       .move = *move};
    if (kind == HEM_STEP_SEND)
        step->move.reducer = NULL;
    if (kind != HEM_STEP_LOCAL) {
        hem_place *const dense = kind == HEM_STEP_SEND ? &step->move.to : &step->move.from;
        size_t stride = move->run;
        *dense = (hem_place){0};
        for (int axis = 0; axis < move->dims; stride *= move->count[axis++])
            dense->stride[axis] = (ptrdiff_t)stride;
    }
    hem_move_simplify(&step->move);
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

/* Takes the steps at *next that belong to one transfer, and gives them their positions. */
static hem_steps take_steps(hem_step **next, const hem_step *last, unsigned round, int peer,
                            hem_step_kind kind)
{
    hem_steps steps = {.first = *next};
    hem_step *step = *next;
    for (; step <= last && step->round == round && step->peer == peer && step->kind == kind;
         step++) {
        steps.bytes = hem_round_up(steps.bytes, HEM_GREATER(step->move.align, 1));
        if (kind != HEM_STEP_LOCAL)
            (kind == HEM_STEP_SEND ? &step->move.to : &step->move.from)->offset =
                (ptrdiff_t)steps.bytes;
        steps.bytes += step->move.bytes;
    }
    steps.end = *next = step;
    return steps;
}

static hem_exchange take_exchange(hem_step **next, const hem_step *last, unsigned round)
{
    hem_exchange exchange = {.peer = (*next)->peer};
    exchange.out = take_steps(next, last, round, exchange.peer, HEM_STEP_SEND);
    exchange.in = take_steps(next, last, round, exchange.peer, HEM_STEP_RECEIVE);
    for (const hem_step *step = exchange.in.first; step < exchange.in.end; step++)
        exchange.reduces |= step->move.reducer != NULL;
    if (exchange.out.bytes > 0 && exchange.in.bytes > 0 && exchange.out.first->move.dims == 0) {
        const hem_place *const from = &exchange.out.first->move.from;
        const hem_place *const to = &exchange.in.first->move.to;
        exchange.in_place = from->buffer == to->buffer && from->offset == to->offset;
    }
    return exchange;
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
    const hem_step *const last = &schedule->steps.at[schedule->steps.count - 1];
    for (hem_step *next = schedule->steps.at; next <= last;) {
        const unsigned number = next->round;
        hem_round round = {.first = schedule->exchanges.count};
        round.locals = take_steps(&next, last, number, -1, HEM_STEP_LOCAL);
        while (next <= last && next->round == number) {
            const hem_exchange exchange = take_exchange(&next, last, number);
            HEM_PUSH(schedule->exchanges, exchange);
        }
        round.end = schedule->exchanges.count;
        HEM_PUSH(schedule->rounds, round);
        if (schedule->exchanges.failed || schedule->rounds.failed)
            return HEM_NO_MEMORY("a schedule");
    }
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
    schedule->round = 0;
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
