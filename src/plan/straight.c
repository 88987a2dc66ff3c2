/* The fast path beside the executor. Where every transfer is one chunk, a round needs no state:
   send all, move locally, receive all. So the program becomes one list of instructions. Sending
   first cannot deadlock, because a lane always has room for one chunk once the peer has read the
   earlier ones. Transfers by UCP take longest, so they begin first and end last. */
#include "plan/program.h"

#include "lane/shared.h"

/* Beside those of steps, which serve for shared lanes and local moves. */
enum { UCP_SEND = 16, UCP_EXPECT, UCP_RECEIVE, UCP_DRAIN };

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

static void add_instruction(hem_program *program, uint8_t kind, const hem_steps *steps,
                            hem_lane_end *lane, const hem_cursor *cursor)
{
    if (steps->first == steps->end)
        return;
    const hem_move *const move = &steps->first->move;
    hem_instruction instruction = {.kind = kind, .lane = lane, .bytes = steps->bytes};
    if (lane) {
        instruction.signature = cursor->signature;
        instruction.direct = cursor->direct.buffer != NULL;
    }
    if (steps->end - steps->first > 1 || move->dims > 0 || (move->reducer && !lane)) {
        instruction.steps = steps;
    } else {
        instruction.step = (unsigned)(steps->first - program->schedule.steps.at);
        take_span(program, &instruction, move);
    }
    HEM_PUSH(program->instructions, instruction);
}

/* For each of the round's exchanges that is on a lane of the instruction's kind. */
static void add_each(hem_program *program, const hem_round *round, uint8_t kind)
{
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange *const exchange = &program->schedule.exchanges.at[i];
        const hem_exchange_state *const state = &program->states.at[i];
        if ((state->lane->ops == &hem_shared_ops) != (kind == HEM_STEP_SEND))
            continue;
        if (kind == UCP_DRAIN)
            HEM_PUSH(program->instructions, (hem_instruction){.kind = kind, .lane = state->lane});
        else if (kind == UCP_EXPECT)
            add_instruction(program, kind, &exchange->in, state->lane, &state->in);
        else
            add_instruction(program, kind, &exchange->out, state->lane, &state->out);
    }
}

/* Receives reduce by rising peer, so those after one by UCP come late too. */
static void add_receives(hem_program *program, const hem_round *round, bool late)
{
    bool reduces_late = false;
    for (size_t i = round->first; i < round->end; i++) {
        const hem_exchange *const exchange = &program->schedule.exchanges.at[i];
        const hem_exchange_state *const state = &program->states.at[i];
        const bool by_ucp = state->lane->ops != &hem_shared_ops;
        reduces_late |= by_ucp && exchange->reduces;
        if (late == (by_ucp || (reduces_late && exchange->reduces)))
            add_instruction(program, by_ucp ? UCP_RECEIVE : HEM_STEP_RECEIVE, &exchange->in,
                            state->lane, &state->in);
    }
}

/* UCP's receives are posted while its sends travel. Unless a send waits for room, nothing polls
   between the two, so no chunk comes unexpected there. */
void hem_program_straighten(hem_program *program)
{
    program->instructions.count = 0;
    HEM_EACH (round, program->schedule.rounds) {
        if (!program->all_shared) {
            add_each(program, round, UCP_SEND);
            add_each(program, round, UCP_EXPECT);
        }
        add_each(program, round, HEM_STEP_SEND);
        add_instruction(program, HEM_STEP_LOCAL, &round->locals, NULL, NULL);
        add_receives(program, round, false);
        if (!program->all_shared) {
            add_receives(program, round, true);
            add_each(program, round, UCP_DRAIN);
        }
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

__attribute__((always_inline)) static inline hem_status
take_chunk(const hem_program *program, const hem_instruction *instruction, const char *chunk,
           uint64_t signature, bool is_there)
{
    const size_t bytes = instruction->bytes;
    if (signature != instruction->signature) {
        hem_program_report_mismatch(program, instruction->lane, instruction->signature, signature);
        return hem_net_collapse(program->team->net);
    }
    if (instruction->steps)
        run_steps(program->buffers, instruction->steps, hem_fetched(chunk, bytes));
    else if (instruction->reducer)
        hem_reduce_pair(instruction->reducer, instruction->source_first,
                        hem_resolve(instruction->to), chunk, hem_resolve(instruction->from), bytes);
    else if (bytes > 0 && !is_there)
        hem_copy_in(hem_resolve(instruction->to), chunk, bytes);
    return HEM_OK;
}

static inline hem_status receive_chunk(const hem_program *program,
                                       const hem_instruction *instruction)
{
    hem_shared_end *const lane = (hem_shared_end *)instruction->lane;
    if (!hem_shared_has_chunk(lane))
        HEM_TRY(await_chunk(program->team->net, instruction->lane));
    uint64_t signature;
    const char *const chunk = hem_shared_chunk(lane, instruction->bytes, &signature);
    HEM_TRY(take_chunk(program, instruction, chunk, signature, false));
    hem_shared_release(instruction->lane);
    return HEM_OK;
}

typedef struct {
    const hem_program *program;
    const hem_instruction *instruction;
} ucp_waiting;

/* Of the round's receives by UCP from this one on, gives the index-th to be late, or NULL, and
   counts them all. A later peer may be in another call, and so be the reason why this one never
   sends. */
static const hem_instruction *find_late(const ucp_waiting *wait, size_t index, size_t *count)
{
    const hem_instruction *late = NULL;
    *count = 0;
    for (const hem_instruction *one = wait->instruction; one->kind != UCP_DRAIN; one++) {
        uint64_t signature;
        if (one->kind != UCP_RECEIVE)
            continue;
        if (!one->lane->ops->peek(one->lane, one->bytes, &signature))
            late = (*count)++ == index ? one : late;
        else if (signature != one->signature)
            hem_program_report_mismatch(wait->program, one->lane, one->signature, signature);
    }
    return late;
}

static hem_motion look_at_ucp(void *arg)
{
    const ucp_waiting *const wait = arg;
    const hem_instruction *const of = wait->instruction;
    const bool ready = of->kind == UCP_RECEIVE ? find_late(wait, 0, &(size_t){0}) != of
                       : of->kind == UCP_SEND  ? of->lane->ops->claim(of->lane, of->bytes) != NULL
                                               : of->lane->ops->drained(of->lane);
    return ready ? HEM_READY : HEM_STILL;
}

static hem_awaited awaited_by_ucp(const void *arg, unsigned turn)
{
    const ucp_waiting *const wait = arg;
    size_t count = 0;
    if (wait->instruction->kind == UCP_RECEIVE)
        find_late(wait, 0, &count);
    const hem_instruction *const late = count > 0 ? find_late(wait, turn % count, &count) : NULL;
    return hem_lane_awaited((late ? late : wait->instruction)->lane);
}

static void describe_ucp(const void *arg, char *text, size_t bytes)
{
    const hem_instruction *const of = ((const ucp_waiting *)arg)->instruction;
    const char *const what = of->kind == UCP_RECEIVE ? "send its data" : "take its data";
    hem_rank_wait_describe(&(hem_rank_wait){hem_lane_awaited(of->lane), what}, text, bytes);
}

__attribute__((noinline)) static hem_status await_ucp(const hem_program *program,
                                                      const hem_instruction *instruction)
{
    static const hem_condition ready = {look_at_ucp, describe_ucp, .awaited = awaited_by_ucp};
    return hem_wait_for(program->team->net, &ready, &(ucp_waiting){program, instruction});
}

__attribute__((noinline)) static hem_status send_by_ucp(const hem_program *program,
                                                        const hem_instruction *instruction)
{
    hem_lane_end *const lane = instruction->lane;
    char *chunk;
    while (!(chunk = lane->ops->claim(lane, instruction->bytes)))
        HEM_TRY(await_ucp(program, instruction));
    if (instruction->steps)
        run_steps(program->buffers, instruction->steps, chunk);
    else if (instruction->direct)
        chunk = hem_resolve(instruction->from);
    else if (instruction->bytes > 0)
        hem_copy(chunk, hem_resolve(instruction->from), instruction->bytes);
    lane->ops->post(lane, chunk, instruction->bytes, instruction->signature);
    return HEM_OK;
}

__attribute__((noinline)) static void expect_by_ucp(const hem_instruction *instruction)
{
    hem_lane_end *const lane = instruction->lane;
    char *const place = instruction->direct ? hem_resolve(instruction->to) : NULL;
    lane->ops->expect(lane, &(hem_expected){instruction->bytes, lane->chunk_bytes, place,
                                            instruction->signature});
}

__attribute__((noinline)) static hem_status receive_by_ucp(const hem_program *program,
                                                           const hem_instruction *instruction)
{
    hem_lane_end *const lane = instruction->lane;
    uint64_t signature;
    const char *chunk;
    while (!(chunk = lane->ops->peek(lane, instruction->bytes, &signature)))
        HEM_TRY(await_ucp(program, instruction));
    HEM_TRY(take_chunk(program, instruction, chunk, signature,
                       instruction->direct && chunk == hem_resolve(instruction->to)));
    lane->ops->release(lane);
    return HEM_OK;
}

static inline hem_status run_by_ucp(const hem_program *program, const hem_instruction *instruction)
{
    if (instruction->kind == UCP_SEND)
        return send_by_ucp(program, instruction);
    if (instruction->kind == UCP_RECEIVE)
        return receive_by_ucp(program, instruction);
    if (instruction->kind == UCP_DRAIN)
        return instruction->lane->ops->drained(instruction->lane) ? HEM_OK
                                                                  : await_ucp(program, instruction);
    expect_by_ucp(instruction);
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
        else if (instruction->lane)
            HEM_TRY(run_by_ucp(program, instruction));
        else if (instruction->steps)
            run_steps(program->buffers, instruction->steps, "");
        else if (instruction->bytes > 0)
            hem_copy(hem_resolve(instruction->to), hem_resolve(instruction->from),
                     instruction->bytes);
    }
    return HEM_OK;
}
