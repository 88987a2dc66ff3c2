/* The fast path beside the executor. Where every transfer is one chunk on a shared lane, a round
   needs no state: send all, move locally, receive all. Sending first cannot deadlock, because a
   lane always has room for one chunk once the peer has read the earlier ones. */
#include "plan/program.h"

#include "lane/shared.h"

#include <stdio.h>

typedef struct {
    hem_lane_end *lane;
    size_t bytes;
    const char *chunk;
    uint64_t signature;
} turn;

static hem_motion look_for_room(void *arg)
{
    turn *const next = arg;
    if (!next->chunk)
        next->chunk = hem_shared_claim(next->lane, next->bytes);
    return next->chunk ? HEM_READY : HEM_STILL;
}

static hem_motion look_for_chunk(void *arg)
{
    turn *const next = arg;
    next->chunk = hem_shared_peek(next->lane, next->bytes, &next->signature);
    return next->chunk ? HEM_READY : HEM_STILL;
}

static void describe_room(const void *next, char *text, size_t bytes)
{
    snprintf(text, bytes, "rank %d to take its data", ((const turn *)next)->lane->link->rank);
}

static void describe_chunk(const void *next, char *text, size_t bytes)
{
    snprintf(text, bytes, "rank %d to send its data", ((const turn *)next)->lane->link->rank);
}

__attribute__((always_inline)) static inline void
run_stream(const hem_program *program, const hem_stream *stream, const char *chunk)
{
    for (const hem_step *step = stream->first; step < stream->end; step++) {
        const hem_job job = hem_step_job(step, program->buffers, chunk, 0, 0, step->move.bytes);
        hem_job_run(&job);
    }
}

static hem_status send_chunk(const hem_program *program, const hem_stream *out,
                             const hem_passage *passage)
{
    static const hem_condition room = {look_for_room, describe_room, .in_shared_memory = true};
    turn next = {.lane = passage->lane, .bytes = out->bytes};
    if (look_for_room(&next) != HEM_READY)
        HEM_TRY(hem_wait_for(program->team->net, &room, &next));
    run_stream(program, out, next.chunk);
    hem_shared_post(next.lane, next.chunk, next.bytes, passage->out.signature);
    return HEM_OK;
}

static hem_status receive_chunk(const hem_program *program, const hem_stream *in,
                                const hem_passage *passage)
{
    static const hem_condition chunk = {look_for_chunk, describe_chunk, .in_shared_memory = true};
    turn next = {.lane = passage->lane, .bytes = in->bytes};
    HEM_TRY(hem_wait_for(program->team->net, &chunk, &next));
    if (next.signature != passage->in.signature) {
        hem_program_report_mismatch(program, passage, next.signature);
        return hem_net_collapse(program->team->net);
    }
    run_stream(program, in, next.chunk);
    hem_shared_release(next.lane);
    return HEM_OK;
}

hem_status hem_program_run_straight(const hem_program *program)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    HEM_EACH (round, program->schedule.rounds) {
        for (size_t i = round->first; i < round->end; i++)
            if (exchanges[i].out.first < exchanges[i].out.end)
                HEM_TRY(send_chunk(program, &exchanges[i].out, &program->passages.at[i]));
        run_stream(program, &round->locals, "");
        for (size_t i = round->first; i < round->end; i++)
            if (exchanges[i].in.first < exchanges[i].in.end)
                HEM_TRY(receive_chunk(program, &exchanges[i].in, &program->passages.at[i]));
    }
    return HEM_OK;
}
