/* A schedule is what one rank does in one operation: rounds of sends, local moves and receives. It
   is plain data, made without any transport.

   Within a round
   - all that goes to one peer is one transfer, in the order added, and so is all from it;
   - local moves that reduce run in order, and before any received value is reduced;
   - local moves write nothing that is sent, and touch nothing that a plain move or receive fills;
   - a receive may overwrite what is sent only if both are the very same span with the same peer;
   - receives that reduce are applied by rising peer.
   Two ranks that send to each other in one round must both have those transfers in one round. */
#ifndef HEM_PLAN_SCHEDULE_H
#define HEM_PLAN_SCHEDULE_H

#include "base/vec.h"
#include "mem/move.h"

enum { HEM_SCRATCH_ALIGNMENT = 64 };

typedef enum { HEM_STEP_LOCAL, HEM_STEP_SEND, HEM_STEP_RECEIVE } hem_step_kind;

typedef struct {
    hem_step_kind kind;
    int peer;
    unsigned round, order;
    unsigned sorted_to; /* of the i-th step, once sealed: where the i-th to be added now lies */
    /* The place that a send or receive leaves open is the transfer: dense, at its own offset. */
    hem_move move;
} hem_step;

/* The steps of one transfer; first == end if there is none. */
typedef struct {
    const hem_step *first, *end;
    size_t bytes;
} hem_steps;

typedef struct {
    int peer;
    bool reduces, in_place;
    hem_steps out, in;
} hem_exchange;

typedef struct {
    hem_steps locals;
    size_t first, end; /* its exchanges */
} hem_round;

typedef struct {
    HEM_VEC(hem_step) steps;
    unsigned round;    /* being added to */
    unsigned reopened; /* how many steps it had then, or 0 */
    size_t scratch_bytes;
    size_t unit; /* if not 0, transfers are cut only at multiples of it */
    HEM_VEC(void *) kept;
    size_t refused_bytes; /* by hem_schedule_expect */
    /* Made by hem_schedule_seal. */
    HEM_VEC(hem_exchange) exchanges;
    HEM_VEC(hem_round) rounds;
} hem_schedule;

/* Adding never fails; hem_schedule_seal reports if memory ran out. A send has `from`, a receive
   `to`, a local move both. */
void hem_schedule_add(hem_schedule *schedule, hem_step_kind kind, int peer, const hem_move *move);
/* Adds a step, and leaves its move to the caller. NULL where hem_schedule_seal will fail. */
hem_move *hem_schedule_append(hem_schedule *schedule, hem_step_kind kind, int peer);
/* Adds the part that `rank` plays in a move from one rank to another, or to itself. */
void hem_schedule_add_between(hem_schedule *schedule, int rank, int from, int to,
                              const hem_move *move);
/* Foretells so many more steps. False if they are not to be had, or memory has run out before. */
bool hem_schedule_expect(hem_schedule *schedule, size_t steps);
/* Memory that lasts as long as the schedule, such as for an index list; or NULL. */
void *hem_schedule_keep(hem_schedule *schedule, size_t bytes);
hem_status hem_schedule_seal(hem_schedule *schedule);
/* The part of sealing that gives the transfers their lengths. */
void hem_schedule_measure(hem_schedule *schedule);
/* Leaves a sealed one its rounds, and the lengths of its transfers. */
void hem_schedule_drop_steps(hem_schedule *schedule);
/* Empties one that keeps nothing, to be filled again. */
void hem_schedule_clear(hem_schedule *schedule);
void hem_schedule_release(hem_schedule *schedule);

/* A sealed one that keeps nothing can be filled again with other lengths and places. Each step then
   takes the place of the one that had its turn, whose kind, peer and round it must have. So nothing
   is sorted, and the rounds and exchanges stay. */
static inline void hem_schedule_reopen(hem_schedule *schedule)
{
    schedule->reopened = (unsigned)schedule->steps.count;
    schedule->steps.count = schedule->scratch_bytes = schedule->round = 0;
}

/* After that: whether all steps did fit. If not, it must be cleared. */
static inline bool hem_schedule_is_refilled(const hem_schedule *schedule)
{
    return !schedule->steps.failed && schedule->steps.count == schedule->reopened;
}

/* As hem_schedule_append, also where it was reopened. A local move's peer is -1. */
static inline hem_move *hem_schedule_next(hem_schedule *schedule, hem_step_kind kind, int peer)
{
    if (schedule->steps.count >= schedule->reopened)
        return hem_schedule_append(schedule, kind, peer);
    hem_step *const steps = schedule->steps.at;
    hem_step *const step = &steps[steps[schedule->steps.count++].sorted_to];
    if (step->kind != kind || step->peer != peer || step->round != schedule->round)
        schedule->steps.failed = true;
    return &step->move;
}

static inline void hem_schedule_next_round(hem_schedule *schedule)
{
    schedule->round++;
}

/* Where a send's or a receive's bytes begin in its transfer. */
static inline size_t hem_step_position(const hem_step *step)
{
    return (size_t)(step->kind == HEM_STEP_SEND ? step->move.to.offset : step->move.from.offset);
}

/* The job for part of a step. chunk holds the transfer from `position` on, unless it is local. */
static inline hem_job hem_step_job(const hem_step *step, char *const *buffers, const char *chunk,
                                   size_t position, size_t skip, size_t bytes)
{
    const hem_move *const move = &step->move;
    hem_job job = {.move = move, .skip = skip, .bytes = bytes};
    const bool sends = step->kind == HEM_STEP_SEND, receives = step->kind == HEM_STEP_RECEIVE;
    job.to = sends ? (char *)chunk : buffers[move->to.buffer];
    job.to_offset = move->to.offset - (sends ? (ptrdiff_t)position : 0);
    job.from = receives ? chunk : buffers[move->from.buffer];
    job.from_offset = move->from.offset - (receives ? (ptrdiff_t)position : 0);
    job.with =
        move->reducer ? buffers[move->with.buffer] + (move->with.offset - move->to.offset) : job.to;
    return job;
}

#endif
