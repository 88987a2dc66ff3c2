/* The executor: it runs any program over any lanes, a chunk at a time, and never waits itself. */
#include "plan/program.h"

#include <stdio.h>

enum { PIECE_BYTES = 32 << 10 };

static void run_job(const hem_program *program, const hem_job *job)
{
    if (program->engine)
        hem_engine_queue(program->engine, job);
    else
        hem_job_run(job);
}

static void run_locals(const hem_program *program, const hem_stream *locals)
{
    for (const hem_step *step = locals->first; step < locals->end; step++) {
        const hem_job job = hem_step_job(step, program->buffers, NULL, 0, 0, step->move.bytes);
        run_job(program, &job);
    }
}

/* Packs or unpacks the next chunk of a transfer. */
static void run_chunk(const hem_program *program, const hem_stream *stream, hem_flow *flow,
                      const char *chunk, size_t bytes)
{
    const size_t end = flow->position + bytes;
    for (; flow->step < stream->end; flow->step++) {
        const size_t first = hem_step_position(flow->step), last = first + flow->step->move.bytes;
        const size_t from = HEM_GREATER(first, flow->position), to = HEM_LESSER(last, end);
        if (from < to) {
            const hem_job job = hem_step_job(flow->step, program->buffers, chunk, flow->position,
                                             from - first, to - from);
            run_job(program, &job);
        }
        if (last > end)
            return;
    }
}

static char *direct_place(const hem_program *program, const hem_exchange *exchange,
                          const hem_stream *stream, const hem_lane_end *lane)
{
    if (!lane->ops->direct || program->engine || (exchange->in_place && !lane->ops->copies) ||
        stream->end - stream->first != 1)
        return NULL;
    const hem_move *const move = &stream->first->move;
    const hem_place *const place = stream == &exchange->out ? &move->from : &move->to;
    if (move->dims > 0 || move->reducer || move->bytes == 0)
        return NULL;
    return program->buffers[place->buffer] + place->offset;
}

static void open_flow(hem_flow *flow, const hem_stream *stream, char *direct)
{
    flow->step = stream->first;
    flow->position = 0;
    flow->open = stream->first < stream->end;
    flow->direct = direct;
}

static size_t next_chunk(const hem_passage *passage, const hem_stream *stream, const hem_flow *flow)
{
    return HEM_LESSER(stream->bytes - flow->position, passage->chunk_bytes);
}

/* Once the chunk in hand has been packed or unpacked. */
static void pass_on(const hem_stream *stream, hem_passage *passage, hem_flow *flow)
{
    hem_lane_end *const lane = passage->lane;
    const size_t bytes = next_chunk(passage, stream, flow);
    if (flow == &passage->out)
        lane->ops->post(lane, flow->held, bytes, flow->signature);
    else
        lane->ops->release(lane);
    flow->held = NULL;
    flow->position += bytes;
    flow->open = flow->position < stream->bytes;
}

static bool push(const hem_program *program, const hem_exchange *exchange, hem_passage *passage)
{
    hem_flow *const flow = &passage->out;
    const size_t bytes = next_chunk(passage, &exchange->out, flow);
    if (!flow->open || !(flow->held = passage->lane->ops->claim(passage->lane, bytes)))
        return false;
    if (flow->direct)
        flow->held = flow->direct + flow->position;
    else
        run_chunk(program, &exchange->out, flow, flow->held, bytes);
    if (!program->engine)
        pass_on(&exchange->out, passage, flow);
    return true;
}

static bool pull(const hem_program *program, const hem_exchange *exchange, hem_passage *passage)
{
    hem_flow *const flow = &passage->in;
    const size_t bytes = next_chunk(passage, &exchange->in, flow);
    /* Nothing is overwritten before it has been sent. */
    if (!flow->open ||
        (exchange->in_place && passage->out.open && passage->out.position < flow->position + bytes))
        return false;
    uint64_t signature;
    const char *const chunk = passage->lane->ops->peek(passage->lane, bytes, &signature);
    if (!chunk)
        return false;
    if (signature != flow->signature) {
        hem_program_report_mismatch(program, passage->lane, flow->signature, signature);
        return false;
    }
    flow->held = chunk;
    if (!flow->direct || chunk != flow->direct + flow->position)
        run_chunk(program, &exchange->in, flow, chunk, bytes);
    if (!program->engine)
        pass_on(&exchange->in, passage, flow);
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
        hem_passage *const passage = &program->passages.at[i];
        if (idle && passage->out.held)
            pass_on(&exchange->out, passage, &passage->out);
        if (idle && passage->in.held)
            pass_on(&exchange->in, passage, &passage->in);
        /* Earlier chunks travel meanwhile. */
        if (!idle)
            passage->lane->ops->drained(passage->lane);
    }
    return idle;
}

/* A long local copy, as in an allgather, can go piece by piece in the gaps of an exchange, and then
   finds in the cache what has just been sent. */
static bool copies_in_pieces(const hem_program *program, const hem_round *round)
{
    const hem_stream *const locals = &round->locals;
    if (locals->bytes < PIECE_BYTES || !program->all_shared || round->first == round->end ||
        locals->end - locals->first != 1 || locals->first->move.dims > 0 ||
        locals->first->move.reducer)
        return false;
    for (size_t i = round->first; i < round->end; i++)
        if (program->schedule.exchanges.at[i].reduces)
            return false;
    return true;
}

static bool copy_piece(hem_program *program, const hem_stream *locals)
{
    const size_t left = program->uncopied, bytes = left / 2 < PIECE_BYTES ? left : PIECE_BYTES;
    if (left == 0)
        return false;
    const hem_move *const move = &locals->first->move;
    const size_t done = locals->bytes - left;
    hem_copy_long(program->buffers[move->to.buffer] + move->to.offset + done,
                  program->buffers[move->from.buffer] + move->from.offset + done, bytes,
                  hem_floods_cache(locals->bytes));
    program->uncopied -= bytes;
    return true;
}

/* Receives are posted first, and the local moves run while the first chunks travel. */
static void enter_round(hem_program *program, const hem_round *round)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    const bool has_locals = round->locals.first < round->locals.end;
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange *const exchange = &exchanges[i];
        hem_passage *const passage = &program->passages.at[i];
        hem_lane_end *const lane = passage->lane;
        open_flow(&passage->out, &exchange->out,
                  direct_place(program, exchange, &exchange->out, lane));
        open_flow(&passage->in, &exchange->in,
                  direct_place(program, exchange, &exchange->in, lane));
        if (passage->in.open)
            lane->ops->expect(lane, &(hem_expected){exchange->in.bytes, passage->chunk_bytes,
                                                    passage->in.direct, passage->in.signature});
    }
    program->uncopied = copies_in_pieces(program, round) ? round->locals.bytes : 0;
    if (program->uncopied > 0)
        return;
    for (size_t i = round->first; has_locals && i < round->end; i++)
        push(program, &exchanges[i], &program->passages.at[i]);
    run_locals(program, &round->locals);
}

/* One chunk each way for every peer: what was just read is then written while it is in the cache.
 */
static hem_motion sweep(hem_program *program, const hem_round *round)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    bool moved = false, done = true, may_reduce = true;
    if (program->engine && !settle(program, round))
        return HEM_STILL;
    for (size_t i = round->first; i < round->end; i++)
        moved |= push(program, &exchanges[i], &program->passages.at[i]);
    moved |= copy_piece(program, &round->locals);
    done = program->uncopied == 0;
    for (size_t i = round->first; i < round->end; i++) {
        hem_passage *const passage = &program->passages.at[i];
        if (may_reduce || !exchanges[i].reduces)
            moved |= pull(program, &exchanges[i], passage);
        may_reduce &= !(exchanges[i].reduces && passage->in.open);
        done &=
            !passage->out.open && !passage->in.open && passage->lane->ops->drained(passage->lane);
    }
    if (done)
        return HEM_READY;
    return moved ? HEM_MOVED : HEM_STILL;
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

/* Gives the passage of the round that is the index-th to be late, or NULL, and counts them all. */
static const hem_passage *find_late(const hem_program *program, size_t index, size_t *count)
{
    const hem_passage *late = NULL;
    *count = 0;
    /* Another thread's look, or a poll, may have ended the last round. */
    if (program->round == program->schedule.rounds.count)
        return NULL;
    const hem_round *const round = &program->schedule.rounds.at[program->round];
    for (size_t i = round->first; i < round->end; i++) {
        const hem_passage *const passage = &program->passages.at[i];
        uint64_t signature;
        hem_lane_end *const lane = passage->lane;
        /* A chunk that only waits its turn to be reduced is not the sender's fault. */
        if (((passage->in.open && !passage->in.held && !lane->ops->peek(lane, 0, &signature)) ||
             passage->out.open || !lane->ops->drained(lane)) &&
            (*count)++ == index)
            late = passage;
    }
    return late;
}

static hem_awaited awaited(const void *arg, unsigned turn)
{
    const hem_program *const program = arg;
    size_t count;
    find_late(program, 0, &count);
    const hem_passage *const late = count > 0 ? find_late(program, turn % count, &count) : NULL;
    const bool own_work = !late || (program->engine && program->engine->busy);
    return (hem_awaited){.rank =
                             own_work ? program->team->net->options.rank : late->lane->link->rank};
}

static void describe(const void *arg, char *text, size_t bytes)
{
    const hem_program *const program = arg;
    size_t count;
    const hem_passage *const late = find_late(program, 0, &count);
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
    static const hem_condition in_memory = {look, describe, awaited, .in_shared_memory = true};
    static const hem_condition on_ucp = {look, describe, awaited, .in_shared_memory = false};
    hem_net *const net = program->team->net;
    return program->all_shared ? hem_wait_for(net, &in_memory, program)
                               : hem_wait_for(net, &on_ucp, program);
}
