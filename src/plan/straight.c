/* The fast path beside the executor. Where every transfer is one chunk on a shared lane, a round
   needs no state: send all, move locally, receive all. So the program becomes one list of strokes.
   Sending first cannot deadlock, because a lane always has room for one chunk once the peer has
   read the earlier ones. */
#include "plan/program.h"

#include "lane/shared.h"

#include <stdio.h>

enum { FETCH_BYTES = 2048 };

static hem_address address_of(const hem_program *program, int buffer, ptrdiff_t offset)
{
    return (hem_address){&program->buffers[buffer], offset};
}

static void add_stroke(hem_program *program, const hem_stream *stream, const hem_passage *passage)
{
    if (stream->first == stream->end)
        return;
    const hem_move *const move = &stream->first->move;
    hem_stroke stroke = {.kind = stream->first->kind, .bytes = stream->bytes};
    if (passage) {
        stroke.lane = passage->lane;
        stroke.signature = (stroke.kind == HEM_STEP_SEND ? passage->out : passage->in).signature;
    }
    if (stream->end - stream->first > 1 || move->dims > 0 || (move->reducer && !passage)) {
        stroke.steps = stream;
    } else {
        stroke.to = address_of(program, move->to.buffer, move->to.offset);
        stroke.from = move->reducer ? address_of(program, move->with.buffer, move->with.offset)
                                    : address_of(program, move->from.buffer, move->from.offset);
        stroke.reducer = move->reducer;
        stroke.source_first = move->source_first;
    }
    HEM_PUSH(program->strokes, stroke);
}

void hem_program_straighten(hem_program *program)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    program->strokes.count = 0;
    HEM_EACH (round, program->schedule.rounds) {
        for (size_t i = round->first; i < round->end; i++)
            add_stroke(program, &exchanges[i].out, &program->passages.at[i]);
        add_stroke(program, &round->locals, NULL);
        for (size_t i = round->first; i < round->end; i++)
            add_stroke(program, &exchanges[i].in, &program->passages.at[i]);
    }
}

static hem_motion look_for_room(void *arg)
{
    const hem_stroke *const stroke = arg;
    return hem_shared_refresh((hem_shared_end *)stroke->lane, stroke->bytes) ? HEM_READY
                                                                             : HEM_STILL;
}

static hem_motion look_for_chunk(void *arg)
{
    return hem_shared_has_chunk(arg) ? HEM_READY : HEM_STILL;
}

static void describe_room(const void *stroke, char *text, size_t bytes)
{
    snprintf(text, bytes, "rank %d to take its data",
             ((const hem_stroke *)stroke)->lane->link->rank);
}

static void describe_chunk(const void *lane, char *text, size_t bytes)
{
    snprintf(text, bytes, "rank %d to send its data", ((const hem_lane_end *)lane)->link->rank);
}

static hem_awaited awaited_for_chunk(const void *lane, unsigned turn)
{
    (void)turn;
    return (hem_awaited){.rank = ((const hem_lane_end *)lane)->link->rank};
}

static hem_awaited awaited_for_room(const void *stroke, unsigned turn)
{
    return awaited_for_chunk(((const hem_stroke *)stroke)->lane, turn);
}

__attribute__((noinline)) static hem_status await_room(hem_net *net, hem_stroke *stroke)
{
    static const hem_condition room = {look_for_room, describe_room, awaited_for_room,
                                       .in_shared_memory = true};
    return hem_wait_for(net, &room, stroke);
}

__attribute__((noinline)) static hem_status await_chunk(hem_net *net, hem_lane_end *lane)
{
    static const hem_condition chunk = {look_for_chunk, describe_chunk, awaited_for_chunk,
                                        .in_shared_memory = true};
    return hem_wait_for(net, &chunk, lane);
}

__attribute__((noinline)) static void run_steps(char *const *buffers, const hem_stream *stream,
                                                const char *chunk)
{
    for (const hem_step *step = stream->first; step < stream->end; step++) {
        const hem_job job = hem_step_job(step, buffers, chunk, 0, 0, step->move.bytes);
        hem_job_run(&job);
    }
}

/* Unpacking short runs asks for few lines at a time, and each comes from another core. */
static inline const char *fetched(const char *chunk, size_t bytes)
{
    for (size_t offset = HEM_LINE; offset < HEM_LESSER(bytes, FETCH_BYTES); offset += HEM_LINE)
        __builtin_prefetch(chunk + offset);
    return chunk;
}

static inline char *at(hem_address address)
{
    return *address.buffer + address.offset;
}

static inline hem_status send_chunk(const hem_program *program, hem_stroke *stroke)
{
    const size_t bytes = stroke->bytes;
    if (!hem_shared_has_room((hem_shared_end *)stroke->lane, bytes))
        HEM_TRY(await_room(program->team->net, stroke));
    char *const chunk = hem_shared_room((hem_shared_end *)stroke->lane, bytes);
    if (stroke->steps)
        run_steps(program->buffers, stroke->steps, chunk);
    else if (bytes > 0)
        hem_shared_copy((hem_shared_end *)stroke->lane, chunk, at(stroke->from), bytes);
    hem_shared_post(stroke->lane, bytes, stroke->signature);
    return HEM_OK;
}

static inline hem_status receive_chunk(const hem_program *program, const hem_stroke *stroke)
{
    hem_shared_end *const lane = (hem_shared_end *)stroke->lane;
    const size_t bytes = stroke->bytes;
    if (!hem_shared_has_chunk(lane))
        HEM_TRY(await_chunk(program->team->net, stroke->lane));
    uint64_t signature;
    const char *const chunk = hem_shared_chunk(lane, bytes, &signature);
    if (signature != stroke->signature) {
        hem_program_report_mismatch(program, stroke->lane, stroke->signature, signature);
        return hem_net_collapse(program->team->net);
    }
    if (stroke->steps)
        run_steps(program->buffers, stroke->steps, fetched(chunk, bytes));
    else if (stroke->reducer)
        hem_reduce_pair(stroke->reducer, stroke->source_first, at(stroke->to), chunk,
                        at(stroke->from), bytes);
    else if (bytes > 0)
        hem_copy(at(stroke->to), chunk, bytes);
    hem_shared_release(stroke->lane);
    return HEM_OK;
}

hem_status hem_program_run_straight(const hem_program *program)
{
    hem_stroke *stroke = program->strokes.at;
    for (size_t left = program->strokes.count; left > 0; left--, stroke++) {
        if (stroke->kind == HEM_STEP_SEND)
            HEM_TRY(send_chunk(program, stroke));
        else if (stroke->kind == HEM_STEP_RECEIVE)
            HEM_TRY(receive_chunk(program, stroke));
        else if (stroke->steps)
            run_steps(program->buffers, stroke->steps, "");
        else if (stroke->bytes > 0)
            hem_copy(at(stroke->to), at(stroke->from), stroke->bytes);
    }
    return HEM_OK;
}
