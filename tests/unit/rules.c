#include "rules.h"

/* Those from COPIED_TO on write. */
typedef enum { SENT, OPERAND, COPIED_FROM, COPIED_TO, REDUCED, FILLED } role;

typedef struct {
    role role;
    int buffer;
    ptrdiff_t first, end;
    const hem_step *step;
    bool in_place;
} touch;

static HEM_VEC(touch) touches; /* of one round */

static void note(const hem_step *step, role as, const hem_place *place, bool in_place)
{
    const hem_move *const move = &step->move;
    touch next = {as,   place->buffer, place->offset, place->offset + (ptrdiff_t)move->run,
                  step, in_place};
    for (int axis = 0; axis < move->dims; axis++) {
        const ptrdiff_t reach = place->stride[axis] * ((ptrdiff_t)move->count[axis] - 1);
        *(reach < 0 ? &next.first : &next.end) += reach;
    }
    if (move->bytes > 0)
        HEM_PUSH(touches, next);
}

static void note_steps(const hem_steps *steps, bool in_place)
{
    for (const hem_step *step = steps->first; step < steps->end; step++) {
        const hem_move *const move = &step->move;
        const bool local = step->kind == HEM_STEP_LOCAL;
        if (step->kind != HEM_STEP_RECEIVE)
            note(step, local ? COPIED_FROM : SENT, &move->from, in_place);
        if (step->kind != HEM_STEP_SEND)
            note(step, local ? COPIED_TO : move->reducer ? REDUCED : FILLED, &move->to, in_place);
        if (move->reducer) {
            hem_place with = move->to;
            with.buffer = move->with.buffer;
            with.offset = move->with.offset;
            note(step, OPERAND, &with, in_place);
        }
    }
}

static int compare_touches(const void *left, const void *right)
{
    const touch *const a = left, *const b = right;
    return a->buffer != b->buffer ? HEM_COMPARE(a->buffer, b->buffer)
                                  : HEM_COMPARE(a->first, b->first);
}

/* The two overlap, and a's role is not after b's. */
static const char *clash(const touch *a, const touch *b)
{
    const bool same = a->first == b->first && a->end == b->end;
    if (b->role < COPIED_TO)
        return NULL;
    if (a->role == SENT)
        return same && a->in_place && a->step->peer == b->step->peer
                   ? NULL
                   : "a round overwrites what it sends";
    if (b->role == FILLED)
        return "a round touches what a plain receive fills";
    return a->step == b->step && !(same && a->role == OPERAND) ? "a step overlaps itself" : NULL;
}

static const char *judge_round(const buffer_limit *limits, size_t unit)
{
    HEM_SORT(touches, compare_touches);
    HEM_EACH (a, touches) {
        if (a->first < 0 || (size_t)a->end > limits[a->buffer].bytes)
            return "a step reaches outside its buffer";
        if (a->role >= COPIED_TO && limits[a->buffer].read_only)
            return "a step writes a buffer that is only to be read";
        if (a->role == REDUCED && a->step->move.run % unit != 0)
            return "a reduction cuts a value";
        for (const touch *b = a + 1;
             b < touches.at + touches.count && b->buffer == a->buffer && b->first < a->end; b++) {
            const char *const problem = a->role <= b->role ? clash(a, b) : clash(b, a);
            if (problem)
                return problem;
        }
    }
    return touches.failed ? "out of memory" : NULL;
}

const char *broken_rule(const hem_schedule *schedule, const buffer_limit *limits)
{
    HEM_EACH (round, schedule->rounds) {
        touches.count = 0;
        note_steps(&round->locals, false);
        for (size_t i = round->first; i < round->end; i++) {
            const hem_exchange *const exchange = &schedule->exchanges.at[i];
            note_steps(&exchange->out, exchange->in_place);
            note_steps(&exchange->in, exchange->in_place);
        }
        const char *const problem = judge_round(limits, HEM_GREATER(schedule->unit, 1));
        if (problem)
            return problem;
    }
    return NULL;
}
