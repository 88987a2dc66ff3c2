/* A program is a schedule with lanes and buffers: what the executor runs. */
#ifndef HEM_PLAN_PROGRAM_H
#define HEM_PLAN_PROGRAM_H

#include "base/cpu.h"
#include "gpu/engine.h"
#include "lane/direct.h"
#include "plan/schedule.h"
#include "plan/signature.h"
#include "progress/wait.h"

/* A place in one of the buffers, which the user may replace between runs. */
typedef struct {
    char *const *buffer;
    ptrdiff_t offset;
} hem_address;

static inline char *hem_resolve(hem_address address)
{
    return *address.buffer + address.offset;
}

/* One direction of an exchange under way. */
typedef struct {
    uint64_t signature;
    const hem_step *step; /* the first that is not wholly done */
    size_t position;
    bool open;
    const char *held;   /* a chunk that the engine is still packing or unpacking */
    hem_address direct; /* if set, the transfer lies here as it is, and its steps go unused */
} hem_cursor;

typedef struct {
    hem_lane_end *lane;
    size_t chunk_bytes;
    hem_cursor out, in;
    hem_direct loan;
} hem_exchange_state;

/* A whole transfer or a part of its way, or a round's local moves; see plan/straight.c. */
typedef struct {
    uint8_t kind;
    bool source_first;
    bool direct;   /* as in its cursor */
    unsigned step; /* of a single span */
    hem_lane_end *lane;
    size_t bytes;
    uint64_t signature;
    const hem_steps *steps; /* NULL for a single span, which the rest describes */
    const hem_reducer *reducer;
    hem_address to, from; /* a receive reduces with `from` */
} hem_instruction;

/* Lanes by rising peer. It is a HEM_VEC. */
typedef struct {
    hem_lane_spec *at;
    size_t count, capacity;
    bool failed;
    hem_opening *opening; /* or NULL: of those that lie behind the last */
} hem_lane_set;

typedef struct {
    hem_team *team;
    hem_schedule schedule;
    HEM_VEC(hem_exchange_state) states;    /* one for each of the schedule's exchanges */
    HEM_VEC(hem_instruction) instructions; /* if it is straight */
    hem_signer signer;
    char **buffers;
    hem_engine *engine; /* its maker's; NULL: the buffers are host memory */
    bool all_shared;
    bool straight; /* every transfer is one chunk in host memory */
    bool lags;     /* a refit has left the exchanges behind, which the straight path does not use */
    bool entered;  /* the round under way has begun */
    size_t round;  /* under way; the count of rounds when it is done */
} hem_program;

/* Once the schedule is whole and the engine chosen. */
hem_status hem_program_seal(hem_program *program);
/* Takes the sealed schedule's lanes from the set, first opening those that it lacks together with
   those peers. With purpose->count at HEM_BY_TRANSFER, each transfer is signed with its own length.
   Failure breaks the world. */
hem_status hem_program_connect(hem_program *program, const hem_purpose *purpose, hem_call call,
                               hem_lane_set *lanes, bool standing);
/* Takes a step towards opening them, and never waits. Once it has set *open, neither does that. */
hem_status hem_program_seek_lanes(const hem_program *program, hem_call call, hem_lane_set *lanes,
                                  bool *open);
/* Once its schedule has been reopened and filled again, for a purpose with another count. */
hem_status hem_program_refit(hem_program *program, const hem_purpose *purpose);
/* Before the executor runs one that may have been refitted, and before any stamp. */
hem_status hem_program_catch_up(hem_program *program);
/* For an alltoallv. Its pairs do not meet in every call, so a transfer must say whose it is. */
void hem_program_stamp(hem_program *program, unsigned serial);
void hem_program_release(hem_program *program);
void hem_lane_set_release(hem_lane_set *lanes);

/* The executor. */
void hem_program_begin(hem_program *program);
hem_motion hem_program_advance(hem_program *program);
hem_status hem_program_finish(hem_program *program);
/* As in hem_condition, of a program under way. */
void hem_program_describe(const void *arg, char *text, size_t bytes);
hem_awaited hem_program_awaited(const void *arg, unsigned turn);
void hem_program_watch_test(const hem_program *program, hem_tester *tester);

/* For a program that is `straight`: making its instructions, and running them. That gives the same
   result as begin and finish, sooner. */
void hem_program_straighten(hem_program *program);
hem_status hem_program_run_straight(hem_program *program);
/* Takes new lengths and places from the steps. False unless each transfer is one span in one chunk.
   The exchanges and their states stay as they were. All lanes must be shared. */
bool hem_program_refit_straight(hem_program *program);

/* Unpacking short runs asks for few lines at a time, and each comes from another core. */
static inline const char *hem_fetched(const char *chunk, size_t bytes)
{
    enum { FETCH_BYTES = 8192 };
    hem_prefetch_rest(chunk, HEM_LESSER(bytes, FETCH_BYTES));
    return chunk;
}

static inline hem_status hem_program_run(hem_program *program)
{
    if (program->straight)
        return hem_program_run_straight(program);
    hem_program_begin(program);
    return hem_program_finish(program);
}

HEM_COLD void hem_program_report_mismatch(const hem_program *program, const hem_lane_end *lane,
                                          uint64_t mine, uint64_t theirs);

#endif
