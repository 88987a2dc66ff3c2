/* Seeded random traffic among all ranks. On several hosts a wildcard can match both a neighbour on
   the node and a rank beyond it. */
#include "suites.h"

enum { STEPS = 240, TAGS = 3, LONGEST = 300000, MOST_RANKS = 8, UNMATCHED = -1, CANCELED = -2 };

static size_t draw_length(uint64_t *seed)
{
    static const int bounds[] = {1, 9, 40, 70, 70, 600, 9000, 9000, 70000};
    const int kind = draw(seed, COUNT(bounds) + 2);
    /* Its last chunk is a few bytes. */
    if (kind > (int)COUNT(bounds)) {
        const int chunks = 1 + draw(seed, 17);
        return (size_t)(chunks << 14) + (size_t)draw(seed, 48);
    }
    return (size_t)(kind < (int)COUNT(bounds) ? draw(seed, bounds[kind])
                                              : LONGEST - draw(seed, LONGEST / 5));
}

static unsigned char byte_of(int number, size_t at)
{
    return (unsigned char)((size_t)number * 37 + at + at / 251);
}

static void *fill(unsigned char *data, size_t bytes, int number)
{
    for (size_t at = 0; at < bytes; at++)
        data[at] = byte_of(number, at);
    return data;
}

static void assert_filled(const unsigned char *data, size_t bytes, int number)
{
    for (size_t at = 0; at < bytes; at++)
        if (data[at] != byte_of(number, at))
            ck_abort_msg("byte %zu of the %zu of message %d is wrong", at, bytes, number);
}

/* ---- One step at a time, against a model ----------------------------------------------------- */

typedef struct {
    int source;
    uint32_t tag;
    size_t bytes;
    int partner; /* the step of its message or receive, or UNMATCHED or CANCELED */
    enum { NOTHING, MESSAGE, RECEIVE } kind;
    unsigned char *data;
} item;

/* What this rank has been sent and has asked for, by step. */
typedef struct {
    hem_team *team;
    item items[STEPS];
    hem_request *receives[STEPS], *sends[STEPS];
    unsigned char *shared; /* what is left of some hem_alloc memory */
    size_t shared_bytes;
} model;

static unsigned char *take_room(model *it, size_t bytes, bool shared)
{
    if (!shared || bytes > it->shared_bytes)
        return buffer_new(bytes + 1);
    return it->shared + (it->shared_bytes -= bytes);
}

static bool fits(const item *receive, const item *message)
{
    return receive->kind == RECEIVE && message->kind == MESSAGE && receive->partner == UNMATCHED &&
           message->partner == UNMATCHED &&
           (receive->tag == HEM_ANY_TAG || receive->tag == message->tag) &&
           (receive->source == HEM_ANY_SOURCE || receive->source == message->source);
}

static int oldest_message(const model *it, item receive)
{
    for (int step = 0; step < STEPS; step++)
        if (fits(&receive, &it->items[step]))
            return step;
    return UNMATCHED;
}

static void pair(model *it, int receive, int message)
{
    it->items[receive].partner = message;
    it->items[message].partner = receive;
}

/* Among ranks any may come first, but of one rank's messages only the oldest that fits. */
static int assert_oldest_of_its_source(const model *it, item receive, hem_message got)
{
    ck_assert(receive.source == HEM_ANY_SOURCE || receive.source == got.source);
    receive.source = got.source;
    const int step = oldest_message(it, receive);
    ck_assert_int_ne(step, UNMATCHED);
    ASSERT_MESSAGE(got, it->items[step].source, it->items[step].tag, it->items[step].bytes);
    return step;
}

static void assert_ended_as_paired(const model *it, int step, hem_status status, hem_message got)
{
    const item *const receive = &it->items[step];
    if (receive->partner == CANCELED) {
        ASSERT_STATUS(status, HEM_ERR_CANCELED);
        return;
    }
    const item *const message = &it->items[receive->partner];
    ASSERT_STATUS(status, message->bytes > receive->bytes ? HEM_ERR_TRUNCATED : HEM_OK);
    ASSERT_MESSAGE(got, message->source, message->tag, message->bytes);
    assert_filled(receive->data, status == HEM_OK ? got.bytes : 0, receive->partner);
}

/* It leaves once its receiver has come to this step, and has arrived once the one behind it has. */
static void send_one(model *it, int step, item message, int dest, bool shared)
{
    if (my_rank == dest)
        ASSERT_OK(hem_send(world, NULL, 0, message.source, 1));
    if (my_rank == message.source) {
        ASSERT_OK(hem_recv(world, NULL, 0, dest, 1, NULL));
        ASSERT_OK(hem_isend(it->team,
                            fill(take_room(it, message.bytes, shared), message.bytes, step),
                            message.bytes, dest, message.tag, &it->sends[step]));
        ASSERT_OK(hem_send(world, NULL, 0, dest, 0));
    }
    if (my_rank != dest)
        return;
    ASSERT_OK(hem_recv(world, NULL, 0, message.source, 0, NULL));
    it->items[step] = message;
    for (int older = 0; older < step; older++)
        if (fits(&it->items[older], &it->items[step]))
            pair(it, older, step);
}

static void post_one(model *it, int step, item receive, bool shared)
{
    receive.data = take_room(it, receive.bytes, shared);
    it->items[step] = receive;
    ASSERT_OK(hem_irecv(it->team, receive.data, receive.bytes, receive.source, receive.tag,
                        &it->receives[step]));
    if (oldest_message(it, receive) == UNMATCHED)
        return;
    hem_message got;
    const hem_status status = hem_wait(&it->receives[step], &got);
    pair(it, step, assert_oldest_of_its_source(it, receive, got));
    assert_ended_as_paired(it, step, status, got);
}

static void cancel_one(model *it, int step)
{
    ASSERT_OK(hem_cancel(it->receives[step]));
    if (it->items[step].kind == RECEIVE && it->items[step].partner == UNMATCHED)
        it->items[step].partner = CANCELED;
}

static void probe_one(const model *it, item receive)
{
    hem_message got;
    bool found;
    ASSERT_OK(hem_iprobe(it->team, receive.source, receive.tag, &found, &got));
    ck_assert_int_eq(found, oldest_message(it, receive) != UNMATCHED);
    if (found)
        assert_oldest_of_its_source(it, receive, got);
}

static void take_step(model *it, int step, int rank, uint64_t *seed)
{
    const int choice = draw(seed, 10), source = draw(seed, world_size),
              older = draw(seed, step + 1);
    const uint32_t tag = (uint32_t)draw(seed, TAGS);
    const size_t bytes = draw_length(seed);
    const bool shared = draw(seed, 2), any_source = draw(seed, 2), any_tag = draw(seed, 3) == 0;
    const item receive = {any_source ? HEM_ANY_SOURCE : source, any_tag ? HEM_ANY_TAG : tag,
                          draw(seed, 4) ? LONGEST : bytes, UNMATCHED, .kind = RECEIVE};
    if (choice < 4) {
        send_one(it, step, (item){source, tag, bytes, UNMATCHED, .kind = MESSAGE}, rank, shared);
    } else if (my_rank == rank && choice < 8) {
        post_one(it, step, receive, shared);
    } else if (my_rank == rank && choice == 8) {
        cancel_one(it, older);
    } else if (my_rank == rank) {
        probe_one(it, receive);
    }
}

static void end_all(model *it)
{
    for (int step = 0; step < STEPS; step++) {
        if (!it->receives[step])
            continue;
        hem_message got;
        cancel_one(it, step);
        const hem_status status = hem_wait(&it->receives[step], &got);
        assert_ended_as_paired(it, step, status, got);
    }
    for (int step = 0; step < STEPS; step++) {
        const item *const message = &it->items[step];
        if (message->kind == MESSAGE && message->partner == UNMATCHED)
            ASSERT_STATUS(hem_recv(it->team, NULL, 0, message->source, message->tag, NULL),
                          message->bytes > 0 ? HEM_ERR_TRUNCATED : HEM_OK);
    }
    ASSERT_OK(hem_wait_all(it->sends, STEPS, NULL));
}

START_TEST(messages_match_as_a_plain_search_does)
{
    for (int rank = 0; rank < world_size && rank < 2; rank++) {
        model *const it = memset(buffer_new(sizeof *it), 0, sizeof *it);
        uint64_t seed = 7 + (uint64_t)rank + 10 * (uint64_t)world_size;
        ASSERT_OK(hem_team_dup(world, &it->team));
        ASSERT_OK(hem_alloc(it->team, it->shared_bytes = (size_t)12 * LONGEST, HEM_HOST,
                            (void **)&it->shared));
        for (int step = 0; step < STEPS; step++)
            take_step(it, step, rank * (world_size - 1), &seed);
        end_all(it);
        ASSERT_OK(hem_team_free(it->team));
    }
}

/* ---- All at once, from a world's first message on -------------------------------------------- */

enum { BURST = 24 };

/* Each pair's lengths of each kind follow from a seed that both know. */
typedef struct {
    uint64_t seed;
    int count;
} flow;

static flow flow_of(int source, int dest, int kind)
{
    return (flow){.seed = (uint64_t)(source * MOST_RANKS + dest) * 3 + (uint64_t)kind + 1};
}

typedef struct {
    flow tagged[MOST_RANKS], active[MOST_RANKS];
    int unhandled;
} inbox;

static void on_active(const hem_am *message, void *arg)
{
    inbox *const in = arg;
    flow *const from = &in->active[message->source];
    ck_assert_uint_eq(message->payload_bytes, draw_length(&from->seed));
    ck_assert_uint_eq(message->header_bytes, (size_t)from->count * 7);
    assert_filled(message->header, message->header_bytes, -from->count);
    assert_filled(message->payload, message->payload_bytes, from->count++);
    in->unhandled--;
}

static bool has_handled_all(void *in)
{
    return ((const inbox *)in)->unhandled == 0;
}

static void send_burst(hem_team *team, int dest, hem_request **requests, unsigned char *room)
{
    const int rank = hem_rank(team);
    flow tagged = flow_of(rank, dest, 0), active = flow_of(rank, dest, 1);
    unsigned char header[BURST * 7];
    for (int i = 0; i < BURST; i++) {
        size_t bytes = draw_length(&tagged.seed);
        ASSERT_OK(hem_isend(team, fill(buffer_new(bytes + 1), bytes, i), bytes, dest, (uint32_t)i,
                            &requests[i]));
        bytes = draw_length(&active.seed);
        ASSERT_OK(hem_am_send(team, dest, 0, fill(header, (size_t)i * 7, -i), (size_t)i * 7,
                              fill(room, bytes, i), bytes));
        ASSERT_OK(hem_stream_send(team, fill(room, (size_t)i * 999, i), (size_t)i * 999, dest));
    }
}

START_TEST(bursts_of_all_kinds_keep_their_order_from_the_first_contact_on)
{
    ck_assert_int_le(world_size, MOST_RANKS);
    hem_team *const team = job_reversed_world((hem_options){.buffer_limit = SIZE_MAX});
    hem_request *sends[MOST_RANKS][BURST];
    inbox in = {.unhandled = world_size * BURST};
    unsigned char *room;
    ASSERT_OK(hem_alloc(team, LONGEST, HEM_HOST, (void **)&room));
    for (int rank = 0; rank < world_size; rank++) {
        in.tagged[rank] = flow_of(rank, hem_rank(team), 0);
        in.active[rank] = flow_of(rank, hem_rank(team), 1);
    }
    ASSERT_OK(hem_am_register(team, 0, on_active, &in));
    for (int rank = 0; rank < world_size; rank++)
        send_burst(team, (my_rank + rank) % world_size, sends[rank], room);
    for (int left = world_size * BURST; left > 0; left--) {
        hem_message got;
        ASSERT_OK(hem_recv(team, room, LONGEST, HEM_ANY_SOURCE, HEM_ANY_TAG, &got));
        flow *const from = &in.tagged[got.source];
        const size_t bytes = draw_length(&from->seed);
        ASSERT_MESSAGE(got, got.source, (uint32_t)from->count, bytes);
        assert_filled(room, bytes, from->count++);
    }
    for (int rank = 0; rank < world_size; rank++) {
        for (int i = 0; i < BURST; i++) {
            ASSERT_OK(hem_stream_recv_all(team, room, (size_t)i * 999, rank));
            assert_filled(room, (size_t)i * 999, i);
        }
        ASSERT_OK(hem_wait_all(sends[rank], BURST, NULL));
    }
    ASSERT_OK(hem_progress_until(team, has_handled_all, &in));
    ASSERT_OK(hem_finalize(team));
}

/* A slot must pass to its reader even if the rest of the message would fit a cell. */
START_TEST(messages_that_end_just_past_a_chunk_leave_the_channel_whole)
{
    enum { CHUNK = 16 << 10, LONG = 1 << 20 };
    unsigned char *const out = buffer_new(LONG), *const in = buffer_new(LONG);
    for (int i = 0; i < 68; i++) {
        const size_t bytes = i % 17 == 16 ? LONG : (size_t)(CHUNK + 1 + i / 2);
        ASSERT_OK(hem_sendrecv(world, fill(out, bytes, i), bytes, next_rank, 0, in, bytes,
                               previous_rank, 0, NULL));
        assert_filled(in, bytes, i);
    }
}

/* ---- Long transfers out of hem_alloc memory -------------------------------------------------- */

/* More than a lane's slots hold. */
enum { LENT = 1100000 };

static void pass_on(hem_team *team, unsigned char *from, unsigned char *to, int number)
{
    const int sender = world_size - 1;
    const hem_transfer transfers[] = {
        {.peer = my_rank == sender ? 0 : HEM_NO_RANK, .data = from, .bytes = LENT},
        {.peer = my_rank == 0 ? sender : HEM_NO_RANK, .receive = true, .data = to, .bytes = LENT}};
    hem_plan *plan;
    ASSERT_OK(hem_message_plan(team, transfers, COUNT(transfers), &plan));
    for (int run = 0; run < 3; run++) {
        fill(from, LENT, number + run);
        if (run < 2)
            ASSERT_OK(hem_plan_run(plan));
        else
            ASSERT_OK(hem_sendrecv(team, from, LENT, transfers[0].peer, 0, to, LENT,
                                   transfers[1].peer, 0, NULL));
        assert_filled(to, my_rank == 0 ? LENT : 0, number + run);
    }
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_bcast(team, my_rank == sender ? from : to, LENT, sender));
    assert_filled(my_rank == sender ? from : to, LENT, number + 2);
}

/* Memory of a team of one is shared, but with nobody. */
START_TEST(a_long_transfer_goes_between_any_kinds_of_memory)
{
    hem_team *team, *alone;
    unsigned char *memory[] = {buffer_new(2 * LENT + 9), NULL, NULL};
    ASSERT_OK(hem_team_dup(world, &team));
    ASSERT_OK(hem_team_split(world, my_rank, 0, &alone));
    ASSERT_OK(hem_alloc(team, 2 * LENT + 9, HEM_HOST, (void **)&memory[1]));
    ASSERT_OK(hem_alloc(alone, 2 * LENT + 9, HEM_HOST, (void **)&memory[2]));
    for (int i = 0; i < 9; i++)
        pass_on(team, memory[i % 3] + i, memory[i / 3] + LENT + 9, 3 * i);
    /* A receiver that reduces has no use for a loan. */
    int32_t *const values = (void *)memory[1];
    for (int i = 0; i < LENT / 4; i++)
        values[i] = i + my_rank;
    ASSERT_OK(hem_reduce(team, values, values + LENT / 4, LENT / 4, HEM_I32, HEM_MAX, 0));
    for (int i = 0; my_rank == 0 && i < LENT / 4; i++)
        if (values[LENT / 4 + i] != i + world_size - 1)
            ck_abort_msg("value %d is wrong", i);
    ASSERT_OK(hem_team_free(alone));
    ASSERT_OK(hem_team_free(team));
}

/* It stays outside hem until the other's run has ended. */
static void start_and_leave(hem_plan *plan, const volatile int *ended)
{
    ASSERT_OK(hem_plan_start(plan));
    for (int waited = 0; !*ended; waited++) {
        ck_assert_msg(waited < 20000, "the other rank is held up");
        dawdle(1);
    }
    ASSERT_OK(hem_plan_wait(plan));
}

START_TEST(a_started_plan_that_fits_its_slots_holds_up_nobody)
{
    hem_path path = {0};
    ASSERT_OK(hem_path_to(world, next_rank, &path));
    if (world_size != 2 || path.lane != HEM_LANE_SHARED)
        return;
    int *flags;
    hem_plan *plan;
    ASSERT_OK(hem_alloc(world, 2 * sizeof *flags + LONGEST, HEM_HOST, (void **)&flags));
    const hem_transfer transfer = {
        .peer = next_rank, .receive = my_rank == 1, .data = flags + 2, .bytes = LONGEST};
    ASSERT_OK(hem_message_plan(world, &transfer, 1, &plan));
    ASSERT_OK(hem_get(world, flags, next_rank, 0, &(int){0}, sizeof(int)));
    for (int leaver = 0; leaver < 2; leaver++) {
        fill(transfer.data, my_rank == 0 ? LONGEST : 0, leaver);
        ASSERT_OK(hem_barrier(world));
        if (my_rank == leaver) {
            start_and_leave(plan, &flags[leaver]);
        } else {
            dawdle(5);
            ASSERT_OK(hem_plan_run(plan));
            ASSERT_OK(hem_put(world, flags, leaver, (size_t)leaver * sizeof(int), &(int){1},
                              sizeof(int)));
            ASSERT_OK(hem_flush(world, leaver));
        }
        assert_filled(transfer.data, LONGEST, leaver);
    }
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_free(world, flags));
}

Suite *traffic_suite(void)
{
    return JOB_SUITE("traffic", messages_match_as_a_plain_search_does,
                     bursts_of_all_kinds_keep_their_order_from_the_first_contact_on,
                     messages_that_end_just_past_a_chunk_leave_the_channel_whole,
                     a_long_transfer_goes_between_any_kinds_of_memory,
                     a_started_plan_that_fits_its_slots_holds_up_nobody);
}
