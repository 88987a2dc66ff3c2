/* Matching among more receives than UCX is given, and beside the messages of other teams. */
#include "suites.h"

enum { STEPS = 900, CROWD = 300, TAGS = 40, LONG_WORDS = 1 << 16 };

typedef struct {
    int source;
    uint32_t tag;
    int partner; /* the number of its message or receive; or one of the two below */
} item;
enum { UNMATCHED = -1, CANCELED = -2 };

/* The rules of matching, by plain search, and the requests that must obey them. */
typedef struct {
    item messages[STEPS], receives[STEPS];
    int sent, posted;
    hem_request *requests[STEPS];
    int values[STEPS];
} model;

static bool fits(item receive, item message)
{
    return receive.partner == UNMATCHED && message.partner == UNMATCHED &&
           (receive.tag == HEM_ANY_TAG || receive.tag == message.tag) &&
           (receive.source == HEM_ANY_SOURCE || receive.source == message.source);
}

static int oldest_message(const model *it, item receive)
{
    for (int i = 0; i < it->sent; i++)
        if (fits(receive, it->messages[i]))
            return i;
    return UNMATCHED;
}

/* It has arrived once the one behind it has. */
static void send_one(model *it, hem_team *team, uint32_t tag)
{
    const int number = it->sent++;
    it->messages[number] = (item){my_rank, tag, UNMATCHED};
    for (int i = 0; i < it->posted; i++)
        if (fits(it->receives[i], it->messages[number])) {
            it->receives[i].partner = number;
            it->messages[number].partner = i;
        }
    ASSERT_OK(hem_send(team, &number, sizeof number, my_rank, tag));
    ASSERT_OK(hem_sendrecv(world, NULL, 0, my_rank, 0, NULL, 0, my_rank, 0, NULL));
}

static void post_one(model *it, hem_team *team, item receive)
{
    const int number = it->posted++;
    receive.partner = oldest_message(it, receive);
    if (receive.partner != UNMATCHED)
        it->messages[receive.partner].partner = number;
    it->receives[number] = receive;
    ASSERT_OK(hem_irecv(team, &it->values[number], sizeof(int), receive.source, receive.tag,
                        &it->requests[number]));
}

static void cancel_one(model *it, int number)
{
    ASSERT_OK(hem_cancel(it->requests[number]));
    if (it->receives[number].partner == UNMATCHED)
        it->receives[number].partner = CANCELED;
}

static void probe_one(const model *it, hem_team *team, item receive)
{
    const int expected = oldest_message(it, receive);
    hem_message got;
    bool found;
    ASSERT_OK(hem_iprobe(team, receive.source, receive.tag, &found, &got));
    if (found != (expected != UNMATCHED) || (found && got.tag != it->messages[expected].tag))
        ck_abort_msg("a probe for tag %u does not find message %d", receive.tag, expected);
}

static item draw_pattern(uint64_t *seed)
{
    const int sources[] = {my_rank, my_rank, HEM_ANY_SOURCE, next_rank};
    const int source = sources[draw(seed, COUNT(sources))];
    return (item){source, draw(seed, 12) ? (uint32_t)draw(seed, TAGS) : HEM_ANY_TAG, UNMATCHED};
}

static void play(uint64_t seed, int crowd)
{
    model *const it = memset(buffer_new(sizeof *it), 0, sizeof *it);
    hem_team *team;
    ASSERT_OK(hem_team_dup(world, &team));
    for (int step = 0; step < STEPS; step++) {
        const int choice = step < crowd ? 0 : draw(&seed, 8);
        if (choice < 2 || it->posted == 0)
            post_one(it, team, draw_pattern(&seed));
        else if (choice == 2)
            cancel_one(it, draw(&seed, it->posted));
        else if (choice == 3)
            probe_one(it, team, draw_pattern(&seed));
        else
            send_one(it, team, (uint32_t)draw(&seed, TAGS));
    }
    for (int i = it->posted - 1; i >= 0; i--) {
        cancel_one(it, i);
        const int expected = it->receives[i].partner;
        ASSERT_STATUS(hem_wait(&it->requests[i], NULL),
                      expected == CANCELED ? HEM_ERR_CANCELED : HEM_OK);
        if (expected != CANCELED && it->values[i] != expected)
            ck_abort_msg("receive %d got message %d, not %d", i, it->values[i], expected);
    }
    ASSERT_OK(hem_team_free(team));
}

START_TEST(any_mix_of_calls_matches_as_a_plain_search_does)
{
    play(1 + (uint64_t)my_rank, 0);
    play(101 + (uint64_t)my_rank, CROWD);
}

START_TEST(a_crowd_of_receives_takes_a_peers_messages_in_order)
{
    hem_request *requests[CROWD + 2];
    int values[CROWD];
    int *const in = buffer_new(LONG_WORDS * sizeof *in), *const out =
                                                             buffer_new(LONG_WORDS * sizeof *out);
    for (int i = 0; i < LONG_WORDS; i++)
        out[i] = i;
    for (int i = 0; i < CROWD; i++)
        ASSERT_OK(hem_irecv(world, &values[i], sizeof(int), i % 2 ? previous_rank : HEM_ANY_SOURCE,
                            i % 3 ? 1 : HEM_ANY_TAG, &requests[i]));
    ASSERT_OK(hem_irecv(world, in, LONG_WORDS * sizeof *in, previous_rank, 1, &requests[CROWD]));
    for (int i = 0; i < CROWD; i++)
        ASSERT_OK(hem_send(world, &i, sizeof i, next_rank, 1));
    ASSERT_OK(hem_isend(world, out, LONG_WORDS * sizeof *out, next_rank, 1, &requests[CROWD + 1]));
    ASSERT_OK(hem_wait_all(requests, COUNT(requests), NULL));
    ck_assert_mem_eq(values, out, sizeof values);
    ck_assert(memcmp(in, out, LONG_WORDS * sizeof *in) == 0);
}

START_TEST(freeing_a_team_leaves_the_messages_of_others)
{
    hem_team *team;
    ASSERT_OK(hem_team_dup(world, &team));
    hem_request *sends[TAGS];
    int values[TAGS];
    for (int i = 0; i < TAGS; i++) {
        values[i] = i;
        ASSERT_OK(hem_isend(world, &values[i], sizeof(int), next_rank, (uint32_t)i % 2, &sends[i]));
        ASSERT_OK(hem_send(team, &i, sizeof i, my_rank, 0));
    }
    ASSERT_OK(hem_team_free(team));
    hem_message got;
    ASSERT_OK(hem_probe(world, HEM_ANY_SOURCE, 1, &got));
    ASSERT_MESSAGE(got, previous_rank, 1, sizeof(int));
    ASSERT_STATUS(hem_recv(world, NULL, 0, previous_rank, 1, NULL), HEM_ERR_TRUNCATED);
    for (int i = 0, value; i < TAGS; i += 1 + (i == 0)) {
        ASSERT_OK(hem_recv(world, &value, sizeof value, previous_rank, HEM_ANY_TAG, NULL));
        ck_assert_int_eq(value, i);
    }
    ASSERT_OK(hem_wait_all(sends, TAGS, NULL));
}

/* Each rank has receives that wait in hem, and a long message that fits none of them. */
START_TEST(a_world_ends_with_all_that_is_unmatched)
{
    for (int aborts = 0; aborts < 2; aborts++) {
        hem_team *const team = job_reversed_world((hem_options){.quiet = true});
        const size_t bytes = LONG_WORDS * sizeof(int);
        hem_request *receive = NULL, *send;
        for (int i = 0; i < CROWD; i++)
            ASSERT_OK(hem_irecv(team, NULL, 0, HEM_ANY_SOURCE, 1, &receive));
        ASSERT_OK(
            hem_isend(team, buffer_new(bytes), bytes, (hem_rank(team) + 1) % world_size, 2, &send));
        ASSERT_OK(hem_probe(team, HEM_ANY_SOURCE, 2, NULL));
        ASSERT_OK(hem_barrier(team));
        ASSERT_OK(hem_barrier(world));
        if (aborts) {
            hem_abort(team, "enough");
            ASSERT_STATUS(hem_wait(&receive, NULL), HEM_ERR_ABORTED);
        }
        ASSERT_STATUS(hem_finalize(team), aborts ? HEM_ERR_ABORTED : HEM_OK);
    }
}

Suite *matching_suite(void)
{
    return JOB_SUITE("matching", any_mix_of_calls_matches_as_a_plain_search_does,
                     a_crowd_of_receives_takes_a_peers_messages_in_order,
                     freeing_a_team_leaves_the_messages_of_others,
                     a_world_ends_with_all_that_is_unmatched);
}
