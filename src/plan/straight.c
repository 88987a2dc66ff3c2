/* The fast path beside the executor. Where every transfer is one chunk on a shared lane, a round
   needs no state: send all, move locally, receive all. So the program becomes one list of
   instructions. Sending first cannot deadlock, because a lane always has room for one chunk once
   the peer has read the earlier ones. Exchanges on other lanes are delegated to the executor, which
   posts them first and finishes them last. */
#include "plan/program.h"

#include "lane/shared.h"

static hem_address address_of(const hem_program *program, int buffer, ptrdiff_t offset)
{
    return (hem_address){&program->buffers[buffer], offset};
}

static inline void take_span(const hem_program *program, hem_instruction *instruction,
                             const hem_move *move)
{
    instruction->to = address_of(program, move->to.buffer, move->to.offset);
    instruction->from = move->reducer ? address_of(program, move->with.buffer, move->with.offset)
                                      : address_of(program, move->from.buffer, move->from.offset);
    instruction->reducer = move->reducer;
    instruction->source_first = move->source_first;
}

static void add_instruction(hem_program *program, const hem_steps *steps,
                            const hem_exchange_state *state)
{
    if (steps->first == steps->end || (state && state->delegated))
        return;
    const hem_move *const move = &steps->first->move;
    hem_instruction instruction = {.kind = (uint8_t)steps->first->kind, .bytes = steps->bytes};
    if (state) {
        instruction.lane = state->lane;
        instruction.signature =
            (instruction.kind == HEM_STEP_SEND ? state->out : state->in).signature;
    }
    if (steps->end - steps->first > 1 || move->dims > 0 || (move->reducer && !state)) {
        instruction.steps = steps;
    } else {
        instruction.step = (unsigned)(steps->first - program->schedule.steps.at);
        take_span(program, &instruction, move);
    }
    HEM_PUSH(program->instructions, instruction);
}

/* Receives reduce by rising peer, so those after a delegated one are delegated too. */
static bool delegate(hem_program *program, const hem_round *round)
{
    bool any = false, reduces = false;
    for (size_t i = round->first; i < round->end; i++) {
        hem_exchange_state *const state = &program->states.at[i];
        const bool this_reduces = program->schedule.exchanges.at[i].reduces;
        state->delegated = state->lane->ops != &hem_shared_ops || (reduces && this_reduces);
        reduces |= state->delegated && this_reduces;
        any |= state->delegated;
    }
    return any;
}

void hem_program_straighten(hem_program *program)
{
    const hem_exchange *const exchanges = program->schedule.exchanges.at;
    program->instructions.count = 0;
    HEM_EACH (round, program->schedule.rounds) {
        hem_instruction turn = {.kind = HEM_STEP_LOCAL,
                                .delegates = delegate(program, round),
                                .round = (size_t)(round - program->schedule.rounds.at)};
        if (turn.delegates)
            HEM_PUSH(program->instructions, turn);
        for (size_t i = round->first; i < round->end; i++)
            add_instruction(program, &exchanges[i].out, &program->states.at[i]);
        add_instruction(program, &round->locals, NULL);
        for (size_t i = round->first; i < round->end; i++)
            add_instruction(program, &exchanges[i].in, &program->states.at[i]);
        turn.finishes = true;
        if (turn.delegates)
            HEM_PUSH(program->instructions, turn);
    }
}

bool hem_program_refit_straight(hem_program *program)
{
    hem_instruction *instruction = program->instructions.at;
    for (size_t left = program->instructions.count; left > 0; left--, instruction++) {
        const hem_move *const move = &program->schedule.steps.at[instruction->step].move;
        if (instruction->steps || move->dims > 0)
            return false;
        instruction->bytes = move->bytes;
        take_span(program, instruction, move);
        if (!instruction->lane)
            continue;
        /* A span is whole values, so it fits the lane's chunk only if it fits the exchange's. */
        if (move->bytes > instruction->lane->chunk_bytes)
            return false;
        instruction->signature = hem_sign(&program->signer, move->bytes);
    }
    return true;
}

typedef struct {
    hem_rank_wait about;
    hem_shared_end *lane;
    size_t bytes; /* that need room */
} waiting;

static hem_motion look_for_room(void *arg)
{
    const waiting *const wait = arg;
    return hem_shared_refresh(wait->lane, wait->bytes) ? HEM_READY : HEM_STILL;
}

static hem_motion look_for_chunk(void *wait)
{
    return hem_shared_has_chunk(((const waiting *)wait)->lane) ? HEM_READY : HEM_STILL;
}

__attribute__((noinline)) static hem_status await_room(hem_net *net, hem_lane_end *lane,
                                                       size_t bytes)
{
    static const hem_condition room = {look_for_room, hem_rank_wait_describe, hem_rank_wait_awaited,
                                       .in_shared_memory = true};
    waiting wait = {{hem_lane_awaited(lane), "take its data"}, (hem_shared_end *)lane, bytes};
    return hem_wait_for(net, &room, &wait);
}

__attribute__((noinline)) static hem_status await_chunk(hem_net *net, hem_lane_end *lane)
{
    static const hem_condition chunk = {look_for_chunk, hem_rank_wait_describe,
                                        hem_rank_wait_awaited, .in_shared_memory = true};
    waiting wait = {{hem_lane_awaited(lane), "send its data"}, (hem_shared_end *)lane, 0};
    return hem_wait_for(net, &chunk, &wait);
}

__attribute__((noinline)) static void run_steps(char *const *buffers, const hem_steps *steps,
                                                const char *chunk)
{
    for (const hem_step *step = steps->first; step < steps->end; step++) {
        const hem_job job = hem_step_job(step, buffers, chunk, 0, 0, step->move.bytes);
        hem_job_run(&job);
    }
}

static inline hem_status send_chunk(const hem_program *program, hem_instruction *instruction)
{
    const size_t bytes = instruction->bytes;
    if (!hem_shared_has_room((hem_shared_end *)instruction->lane, bytes))
        HEM_TRY(await_room(program->team->net, instruction->lane, bytes));
    char *const chunk = hem_shared_room((hem_shared_end *)instruction->lane, bytes);
    if (instruction->steps)
        run_steps(program->buffers, instruction->steps, chunk);
    else if (bytes > 0)
        hem_shared_fill((hem_shared_end *)instruction->lane, chunk, hem_resolve(instruction->from),
                        bytes);
    hem_shared_post(instruction->lane, bytes, instruction->signature);
    return HEM_OK;
}

static inline hem_status receive_chunk(const hem_program *program,
                                       const hem_instruction *instruction)
{
    hem_shared_end *const lane = (hem_shared_end *)instruction->lane;
    const size_t bytes = instruction->bytes;
    if (!hem_shared_has_chunk(lane))
        HEM_TRY(await_chunk(program->team->net, instruction->lane));
    uint64_t signature;
    const char *const chunk = hem_shared_chunk(lane, bytes, &signature);
    if (signature != instruction->signature) {
        hem_program_report_mismatch(program, instruction->lane, instruction->signature, signature);
        return hem_net_collapse(program->team->net);
    }
    if (instruction->steps)
        run_steps(program->buffers, instruction->steps, hem_fetched(chunk, bytes));
    else if (instruction->reducer)
        hem_reduce_pair(instruction->reducer, instruction->source_first,
                        hem_resolve(instruction->to), chunk, hem_resolve(instruction->from), bytes);
    else if (bytes > 0)
        hem_copy_in(hem_resolve(instruction->to), chunk, bytes);
    hem_shared_release(instruction->lane);
    return HEM_OK;
}

hem_status hem_program_run_straight(hem_program *program)
{
    hem_instruction *instruction = program->instructions.at;
    for (size_t left = program->instructions.count; left > 0; left--, instruction++) {
        if (instruction->kind == HEM_STEP_SEND)
            HEM_TRY(send_chunk(program, instruction));
        else if (instruction->kind == HEM_STEP_RECEIVE)
            HEM_TRY(receive_chunk(program, instruction));
        else if (instruction->steps)
            run_steps(program->buffers, instruction->steps, "");
        else if (instruction->bytes > 0)
            hem_copy(hem_resolve(instruction->to), hem_resolve(instruction->from),
                     instruction->bytes);
        else if (instruction->delegates)
            HEM_TRY(instruction->finishes
                        ? hem_program_finish_delegated(program)
                        : hem_program_post_delegated(program, instruction->round));
    }
    return HEM_OK;
}
