#include "plan/program.h"

#include "lane/gpu.h"
#include "lane/shared.h"

static int compare_specs(const void *left, const void *right)
{
    return HEM_COMPARE(((const hem_lane_spec *)left)->peer, ((const hem_lane_spec *)right)->peer);
}

static hem_lane_spec *find_lane(const hem_lane_set *lanes, size_t count, int peer)
{
    const hem_lane_spec key = {.peer = peer};
    return count > 0 ? bsearch(&key, lanes->at, count, sizeof key, compare_specs) : NULL;
}

static size_t longer_way(const hem_exchange *exchange)
{
    return HEM_GREATER(exchange->out.bytes, exchange->in.bytes);
}

/* A face that has a page for every few values is packed and then unpacked in the same pages. Chunks
   of no more pages than the processor keeps track of find them there the second time. */
static size_t best_chunk(const hem_steps *out)
{
    enum { PAGE_BYTES = 4096, PAGES = 512 };
    size_t best = SIZE_MAX;
    for (const hem_step *step = out->first; step < out->end; step++) {
        const hem_move *const move = &step->move;
        size_t in_page = move->run;
        for (int axis = 0; axis < move->dims; axis++)
            if (labs(move->from.stride[axis]) < PAGE_BYTES)
                in_page *= move->count[axis];
        if (move->bytes / PAGES > in_page)
            best = HEM_LESSER(best, in_page * PAGES);
    }
    return best;
}

/* Leaves one spec for each peer, with the longest transfer; returns how many. */
static size_t merge_specs(hem_lane_spec *specs, size_t count)
{
    qsort(specs, count, sizeof *specs, compare_specs);
    hem_lane_spec *kept = specs;
    for (const hem_lane_spec *spec = specs + 1; spec < specs + count; spec++)
        if (spec->peer == kept->peer) {
            kept->longest = HEM_GREATER(kept->longest, spec->longest);
            kept->swaps |= spec->swaps;
            kept->best_chunk = HEM_LESSER(kept->best_chunk, spec->best_chunk);
        } else {
            *++kept = *spec;
        }
    return (size_t)(kept - specs) + 1;
}

static hem_status ask_for_missing(const hem_program *program, hem_call call, hem_lane_set *lanes,
                                  bool standing)
{
    const size_t known = lanes->count;
    HEM_EACH (exchange, program->schedule.exchanges)
        if (!find_lane(lanes, known, exchange->peer))
            HEM_PUSH(*lanes,
                     (hem_lane_spec){.peer = exchange->peer,
                                     .best_chunk = best_chunk(&exchange->out),
                                     .swaps = exchange->out.bytes > 0 && exchange->in.bytes > 0,
                                     .longest = standing ? HEM_STANDING : longer_way(exchange)});
    size_t missing = lanes->count - known;
    lanes->count = known;
    if (lanes->failed)
        return hem_net_give_up(program->team->net, HEM_NO_MEMORY("the list of lanes"));
    if (missing == 0)
        return HEM_OK;
    missing = merge_specs(lanes->at + known, missing);
    return hem_lanes_begin(program->team, call, standing ? NULL : program->engine,
                           lanes->at + known, missing, &lanes->opening);
}

static hem_status take_opened(hem_lane_set *lanes, bool blocks)
{
    size_t opened = 0;
    HEM_TRY(lanes->opening ? hem_lanes_advance(lanes->opening, blocks, &opened) : HEM_OK);
    if (opened == 0)
        return HEM_OK;
    hem_lanes_end(lanes->opening);
    lanes->opening = NULL;
    lanes->count += opened;
    HEM_SORT(*lanes, compare_specs);
    return HEM_OK;
}

hem_status hem_program_seek_lanes(const hem_program *program, hem_call call, hem_lane_set *lanes,
                                  bool *open)
{
    HEM_TRY(lanes->opening ? HEM_OK : ask_for_missing(program, call, lanes, true));
    HEM_TRY(take_opened(lanes, false));
    *open = !lanes->opening;
    return HEM_OK;
}

static void aim_cursor(const hem_program *program, const hem_steps *steps, bool may_be_direct,
                       hem_cursor *cursor)
{
    cursor->signature = hem_sign(&program->signer, steps->bytes);
    cursor->direct.buffer = NULL;
    if (!may_be_direct || steps->first + 1 != steps->end)
        return;
    const hem_move *const move = &steps->first->move;
    const hem_place *const place = steps->first->kind == HEM_STEP_SEND ? &move->from : &move->to;
    if (move->dims == 0 && !move->reducer && move->bytes > 0)
        cursor->direct = (hem_address){&program->buffers[place->buffer], place->offset};
}

/* All that depends on the lengths and places of the steps. */
static hem_status fit(hem_program *program)
{
    const size_t count = program->states.count;
    program->lags = false;
    bool straight = !program->engine && !program->states.failed;
    for (size_t i = 0; i < count; i++) {
        const hem_exchange *const exchange = &program->schedule.exchanges.at[i];
        hem_exchange_state *const state = &program->states.at[i];
        const hem_lane_ops *const ops = state->lane->ops;
        const bool direct = !program->engine && (!exchange->in_place || ops->copies);
        aim_cursor(program, &exchange->out, direct, &state->out);
        aim_cursor(program, &exchange->in, direct, &state->in);
        straight &= longer_way(exchange) <= state->chunk_bytes;
    }
    program->straight = straight;
    if (program->straight)
        hem_program_straighten(program);
    return program->states.failed || program->instructions.failed
               ? hem_net_give_up(program->team->net, HEM_NO_MEMORY("a plan"))
               : HEM_OK;
}

/* NULL if memory ran out. */
static hem_lane_end *end_for(const hem_program *program, hem_lane_spec *lane)
{
    if (program->engine && !lane->gpu_end)
        lane->gpu_end = hem_staged_open(lane->end, program->engine, lane->longest);
    return program->engine ? lane->gpu_end : lane->end;
}

hem_status hem_program_seal(hem_program *program)
{
    HEM_TRY(hem_schedule_seal(&program->schedule));
    if (!program->engine)
        return HEM_OK;
    HEM_EACH (step, program->schedule.steps)
        HEM_TRY(hem_engine_adopt(program->engine, &step->move));
    return hem_engine_reserve(program->engine, program->schedule.steps.count);
}

hem_status hem_program_connect(hem_program *program, const hem_purpose *purpose, hem_call call,
                               hem_lane_set *lanes, bool standing)
{
    HEM_TRY(ask_for_missing(program, call, lanes, standing));
    HEM_TRY(take_opened(lanes, true));
    program->states.count = 0;
    program->all_shared = true;
    program->round = program->schedule.rounds.count;
    HEM_EACH (exchange, program->schedule.exchanges) {
        hem_lane_end *const lane = end_for(program, find_lane(lanes, lanes->count, exchange->peer));
        if (!lane)
            return hem_net_give_up(program->team->net,
                                   HEM_NO_MEMORY("a lane's buffers for the GPU"));
        const size_t unit = HEM_GREATER(program->schedule.unit, 1);
        HEM_PUSH(
            program->states,
            (hem_exchange_state){.lane = lane, .chunk_bytes = lane->chunk_bytes / unit * unit});
        program->all_shared &= lane->ops == &hem_shared_ops;
    }
    program->signer = hem_signer_for(purpose, program->team->size, program->schedule.unit);
    return fit(program);
}

hem_status hem_program_refit(hem_program *program, const hem_purpose *purpose)
{
    program->signer.count = purpose->count;
    program->lags = true;
    return program->straight && program->all_shared && hem_program_refit_straight(program)
               ? HEM_OK
               : hem_program_catch_up(program);
}

hem_status hem_program_catch_up(hem_program *program)
{
    if (!program->lags)
        return HEM_OK;
    hem_schedule_measure(&program->schedule);
    return fit(program);
}

void hem_program_stamp(hem_program *program, unsigned serial)
{
    HEM_EACH (state, program->states) {
        state->out.signature = hem_signature_stamp(state->out.signature, serial);
        state->in.signature = hem_signature_stamp(state->in.signature, serial);
    }
    HEM_EACH (instruction, program->instructions)
        if (instruction->lane)
            instruction->signature = hem_signature_stamp(instruction->signature, serial);
}

void hem_program_release(hem_program *program)
{
    hem_schedule_release(&program->schedule);
    free(program->states.at);
    free(program->instructions.at);
}

void hem_lane_set_release(hem_lane_set *lanes)
{
    hem_lanes_end(lanes->opening);
    HEM_EACH (lane, *lanes) {
        *hem_standing_count(lane->end) -= lane->longest == HEM_STANDING;
        hem_lane_close(lane);
    }
    free(lanes->at);
}

void hem_program_report_mismatch(const hem_program *program, const hem_lane_end *lane,
                                 uint64_t mine, uint64_t theirs)
{
    char own[HEM_TEXT_BYTES / 4], other[HEM_TEXT_BYTES / 4];
    hem_net *const net = program->team->net;
    hem_signature_describe(mine, program->team->size, own, sizeof own);
    hem_signature_describe(theirs, program->team->size, other, sizeof other);
    hem_net_fail(net, HEM_ERR_MISMATCH,
                 "rank %d is in %s, but rank %d in %s: every rank must make the same collective "
                 "calls, with matching arguments, in the same order",
                 net->options.rank, own, lane->link->rank, other);
}
