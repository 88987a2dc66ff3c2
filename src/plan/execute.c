/* The executor: it runs any program over any lanes, a chunk at a time, and never waits itself. */
#include "plan/program.h"

#include "progress/credit.h"
#include "progress/watch.h"

#include <stdio.h>

static void run_job(const hem_program *program, const hem_job *job)
{
    if (program->engine)
        hem_engine_queue(program->engine, job);
    else
        hem_job_run(job);
}

static void run_locals(const hem_program *program, const hem_steps *locals)
{
    for (const hem_step *step = locals->first; step < locals->end; step++) {
        const hem_job job = hem_step_job(step, program->buffers, NULL, 0, 0, step->move.bytes);
        run_job(program, &job);
    }
}

/* Packs or unpacks the next chunk of a transfer. */
static void run_chunk(const hem_program *program, const hem_steps *steps, hem_cursor *cursor,
                      const char *chunk, size_t bytes)
{
    const size_t end = cursor->position + bytes;
    for (; cursor->step < steps->end; cursor->step++) {
        const size_t first = hem_step_position(cursor->step),
                     last = first + cursor->step->move.bytes;
        const size_t from = HEM_GREATER(first, cursor->position), to = HEM_LESSER(last, end);
        if (from < to) {
            const hem_job job = hem_step_job(cursor->step, program->buffers, chunk,
                                             cursor->position, from - first, to - from);
            run_job(program, &job);
        }
        if (last > end)
            return;
    }
}

static void open_cursor(hem_cursor *cursor, const hem_steps *steps)
{
    cursor->step = steps->first;
    cursor->position = 0;
    cursor->open = cursor->direct.buffer || steps->first < steps->end;
}

static size_t next_chunk(const hem_exchange_state *state, const hem_steps *steps,
                         const hem_cursor *cursor)
{
    return HEM_LESSER(steps->bytes - cursor->position, state->chunk_bytes);
}

/* Once the chunk in hand has been packed or unpacked. */
static void pass_on(const hem_steps *steps, hem_exchange_state *state, hem_cursor *cursor)
{
    hem_lane_end *const lane = state->lane;
    const size_t bytes = next_chunk(state, steps, cursor);
    if (cursor == &state->out)
        lane->ops->post(lane, cursor->held, bytes, cursor->signature);
    else
        lane->ops->release(lane);
    cursor->held = NULL;
    cursor->position += bytes;
    cursor->open = cursor->position < steps->bytes;
}

static bool end_if_lent(hem_cursor *cursor, hem_motion motion)
{
    cursor->open = motion != HEM_READY;
    return motion != HEM_STILL;
}

static bool lend(const hem_exchange *exchange, hem_exchange_state *state)
{
    hem_cursor *const out = &state->out;
    return end_if_lent(out, hem_direct_send((hem_shared_end *)state->lane, &state->loan,
                                            hem_resolve(out->direct), exchange->out.bytes,
                                            out->signature));
}

/* The first chunk tells whether the transfer is lent. */
static bool borrow(const hem_exchange *exchange, hem_exchange_state *state)
{
    hem_shared_end *const lane = (hem_shared_end *)state->lane;
    hem_cursor *const in = &state->in;
    if (!hem_shared_has_chunk(lane))
        return false;
    if (!hem_shared_lends(lane, in->signature))
        return state->loan.declined = true;
    return end_if_lent(
        in, hem_direct_receive(lane, &state->loan, hem_resolve(in->direct), exchange->in.bytes));
}

static bool push(const hem_program *program, const hem_exchange *exchange,
                 hem_exchange_state *state)
{
    hem_cursor *const cursor = &state->out;
    if (!state->loan.declined)
        return cursor->open && lend(exchange, state);
    const size_t bytes = next_chunk(state, &exchange->out, cursor);
    if (!cursor->open || !(cursor->held = state->lane->ops->claim(state->lane, bytes)))
        return false;
    if (cursor->direct.buffer)
        cursor->held = hem_resolve(cursor->direct) + cursor->position;
    else
        run_chunk(program, &exchange->out, cursor, cursor->held, bytes);
    if (!program->engine)
        pass_on(&exchange->out, state, cursor);
    return true;
}

static bool pull(const hem_program *program, const hem_exchange *exchange,
                 hem_exchange_state *state)
{
    hem_cursor *const cursor = &state->in;
    if (!state->loan.declined)
        return cursor->open && borrow(exchange, state);
    const size_t bytes = next_chunk(state, &exchange->in, cursor);
    /* Nothing is overwritten before it has been sent. */
    if (!cursor->open ||
        (exchange->in_place && state->out.open && state->out.position < cursor->position + bytes))
        return false;
    uint64_t signature;
    const char *const chunk = state->lane->ops->peek(state->lane, bytes, &signature);
    if (!chunk)
        return false;
    if (signature != cursor->signature) {
        hem_program_report_mismatch(program, state->lane, cursor->signature, signature);
        return false;
    }
    cursor->held = chunk;
    if (!cursor->direct.buffer)
        run_chunk(program, &exchange->in, cursor,
                  exchange->reduces || program->engine ? chunk : hem_fetched(chunk, bytes), bytes);
    else if (chunk != hem_resolve(cursor->direct) + cursor->position)
        hem_copy_in(hem_resolve(cursor->direct) + cursor->position, chunk, bytes);
    if (!program->engine)
        pass_on(&exchange->in, state, cursor);
    return true;
}

/* An engine takes a sweep's jobs as one batch, and their chunks wait for it. */
static bool settle(const hem_program *program, const hem_round *round)
{
    hem_net *const net = program->team->net;
    const bool idle = hem_engine_is_idle(program->engine);
    if (program->engine->problem)
        hem_net_fail(net, HEM_ERR_TRANSPORT,
                     "the GPU of rank %d failed (%s): check the arrays' sizes, or run under "
                     "compute-sanitizer",
                     net->options.rank, program->engine->problem);
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange *const exchange = &program->schedule.exchanges.at[i];
        hem_exchange_state *const state = &program->states.at[i];
        if (idle && state->out.held)
            pass_on(&exchange->out, state, &state->out);
        if (idle && state->in.held)
            pass_on(&exchange->in, state, &state->in);
        /* Earlier chunks travel meanwhile. */
        if (!idle)
            state->lane->ops->drained(state->lane);
    }
    return idle;
}

/* Where both ranks send, both are busy copying anyway. A loan needs both inside hem, so what fits
   the slots goes there, and a rank that has started it holds up nobody. */
static inline bool may_lend(const hem_exchange *exchange, const hem_exchange_state *state)
{
    const size_t bytes = exchange->in.bytes + exchange->out.bytes;
    return bytes > HEM_LONGEST_EAGER && state->lane->ops == &hem_shared_ops &&
           state->in.open != state->out.open &&
           (state->in.direct.buffer || state->out.direct.buffer) &&
           bytes > (((const hem_shared_end *)state->lane)->most_held - 1) * state->chunk_bytes;
}

static inline void open_exchange(const hem_exchange *exchange, hem_exchange_state *state)
{
    hem_cursor *const in = &state->in;
    char *const place = in->direct.buffer ? hem_resolve(in->direct) : NULL;
    open_cursor(&state->out, &exchange->out);
    open_cursor(in, &exchange->in);
    state->loan = (hem_direct){.declined = !may_lend(exchange, state)};
    if (in->open)
        state->lane->ops->expect(
            state->lane,
            &(hem_expected){exchange->in.bytes, state->chunk_bytes, place, in->signature});
}

/* One chunk each way for every peer: what was just read is written while it is in the cache. */
static hem_motion sweep(hem_program *program, const hem_round *round)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    bool moved = false, done = true, may_reduce = true;
    if (program->engine && !settle(program, round))
        return HEM_STILL;
    for (size_t i = round->first; i < round->end; i++)
        moved |= push(program, &exchanges[i], &program->states.at[i]);
    for (size_t i = round->first; i < round->end; i++) {
        hem_exchange_state *const state = &program->states.at[i];
        if (may_reduce || !exchanges[i].reduces)
            moved |= pull(program, &exchanges[i], state);
        may_reduce &= !(exchanges[i].reduces && state->in.open);
        done &= !state->out.open && !state->in.open && state->lane->ops->drained(state->lane);
    }
    if (done)
        return HEM_READY;
    return moved ? HEM_MOVED : HEM_STILL;
}

/* The root of a long scatter would leave its peers idle while it copies its own block, and so would
   that of a gather once their slots are full. An allgather sends what it copies, and so reads it
   only once. */
enum { PIECE_BYTES = 32 << 10, FULL_SLOTS_BYTES = 1 << 20 };

static bool copies_in_pieces(const hem_program *program, const hem_round *round)
{
    const hem_move *const move = &round->locals.first->move;
    if (move->bytes <= PIECE_BYTES || move->dims > 0 || move->reducer || program->engine ||
        round->locals.first + 1 != round->locals.end)
        return false;
    bool gains = false;
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange *const exchange = &program->schedule.exchanges.at[i];
        /* A receive may reduce into the copy. */
        if (exchange->reduces)
            return false;
        gains |= exchange->out.bytes > PIECE_BYTES || exchange->in.bytes > FULL_SLOTS_BYTES;
    }
    return gains;
}

static void copy_in_pieces(hem_program *program, const hem_round *round)
{
    const hem_step *const step = round->locals.first;
    for (size_t at = 0; at < step->move.bytes; at += PIECE_BYTES) {
        const hem_job job = hem_step_job(step, program->buffers, NULL, 0, at,
                                         HEM_LESSER(step->move.bytes - at, PIECE_BYTES));
        hem_job_run(&job);
        sweep(program, round);
    }
}

/* Receives are posted first, and the local moves run while the first chunks travel. */
static void enter_round(hem_program *program, const hem_round *round)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    const bool has_locals = round->locals.first < round->locals.end;
    for (size_t i = round->first; i < round->end; i++)
        open_exchange(&exchanges[i], &program->states.at[i]);
    for (size_t i = round->first; has_locals && i < round->end; i++)
        push(program, &exchanges[i], &program->states.at[i]);
    if (has_locals && copies_in_pieces(program, round))
        copy_in_pieces(program, round);
    else
        run_locals(program, &round->locals);
}

void hem_program_begin(hem_program *program)
{
    program->round = 0;
    program->entered = false;
    if (program->engine)
        hem_engine_follow(program->engine);
}

hem_motion hem_program_advance(hem_program *program)
{
    hem_motion result = HEM_STILL;
    while (program->round < program->schedule.rounds.count) {
        const hem_round *const round = &program->schedule.rounds.at[program->round];
        if (!program->entered)
            enter_round(program, round);
        const hem_motion motion = sweep(program, round);
        program->entered = motion != HEM_READY;
        program->round += motion == HEM_READY;
        if (motion == HEM_STILL)
            return result;
        result = HEM_MOVED;
    }
    return HEM_READY;
}

static hem_motion look(void *program)
{
    return hem_program_advance(program);
}

/* Gives the exchange of the round that is the index-th to be late, or NULL, and counts them all. */
static const hem_exchange_state *find_late(const hem_program *program, size_t index, size_t *count)
{
    const hem_exchange_state *late = NULL;
    *count = 0;
    /* Another thread's look, or a poll, may have ended the last round. */
    if (program->round == program->schedule.rounds.count)
        return NULL;
    const hem_round *const round = &program->schedule.rounds.at[program->round];
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange_state *const state = &program->states.at[i];
        uint64_t signature;
        hem_lane_end *const lane = state->lane;
        /* A chunk that only waits its turn to be reduced is not the sender's fault. */
        if (((state->in.open && !state->in.held && !lane->ops->peek(lane, 0, &signature)) ||
             state->out.open || !lane->ops->drained(lane)) &&
            (*count)++ == index)
            late = state;
    }
    return late;
}

hem_awaited hem_program_awaited(const void *arg, unsigned turn)
{
    const hem_program *const program = arg;
    size_t count;
    find_late(program, 0, &count);
    const hem_exchange_state *const late =
        count > 0 ? find_late(program, turn % count, &count) : NULL;
    const bool own_work = !late || (program->engine && program->engine->busy);
    return own_work ? (hem_awaited){.rank = program->team->net->options.rank}
                    : hem_lane_awaited(late->lane);
}

void hem_program_describe(const void *arg, char *text, size_t bytes)
{
    const hem_program *const program = arg;
    size_t count;
    const hem_exchange_state *const late = find_late(program, 0, &count);
    if (!late || (program->engine && program->engine->busy)) {
        snprintf(text, bytes, "its GPU to get through earlier kernels and its own copies");
        return;
    }
    const int used = snprintf(text, bytes, "rank %d to %s its data", late->lane->link->rank,
                              late->in.open ? "send" : "take");
    if (count > 1)
        snprintf(text + used, bytes - (size_t)used, ", and for %zu more", count - 1);
}

hem_status hem_program_finish(hem_program *program)
{
    static const hem_condition in_memory = {look, hem_program_describe, hem_program_awaited,
                                            .in_shared_memory = true};
    static const hem_condition on_ucp = {look, hem_program_describe, hem_program_awaited,
                                         .in_shared_memory = false};
    hem_net *const net = program->team->net;
    return program->all_shared ? hem_wait_for(net, &in_memory, program)
                               : hem_wait_for(net, &on_ucp, program);
}

void hem_program_watch_test(const hem_program *program, hem_tester *tester)
{
    static const hem_condition ended = {.describe = hem_program_describe,
                                        .awaited = hem_program_awaited};
    hem_watch_test(program->team->net, tester, &ended, program);
}
