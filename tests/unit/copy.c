/* Every way to copy a span. Timing chooses between plain and streaming stores, so that other tests
   may meet only one of them. Here the choice is forced. */
#include "mem/copy.h"

#include <check.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { PAGE = 4096, ROOM = 3 * PAGE, LINE = 64, UNTOUCHED = 0xff, SURELY_STREAMS = 100 };
enum { PLAIN, FROM_PEER, TO_PEER, STREAMING, WAYS };

static _Alignas(PAGE) char source[ROOM], target[ROOM];

static void copy_by(int way, char *to, const char *from, size_t bytes)
{
    static hem_stores learnt;
    if (way == PLAIN)
        hem_copy(to, from, bytes);
    else if (way == FROM_PEER)
        hem_copy_in(to, from, bytes);
    else
        hem_copy_to_peer(way == TO_PEER ? &learnt : &(hem_stores){.votes = SURELY_STREAMS}, to,
                         from, bytes);
}

static bool copies_exactly(int way, size_t to, size_t from, size_t bytes)
{
    memset(target, UNTOUCHED, ROOM);
    copy_by(way, target + to, source + from, bytes);
    bool right = memcmp(target + to, source + from, bytes) == 0;
    for (size_t i = 1; i <= LINE; i++)
        right &= target[to - i] == (char)UNTOUCHED && target[to + bytes + i - 1] == (char)UNTOUCHED;
    return right;
}

START_TEST(a_copy_has_every_byte_and_no_more)
{
    static const size_t starts[] = {HEM_LONG_COPY, HEM_ONE_TRIP_COPY + 1, HEM_LONG_COPY - LINE,
                                    HEM_SHORT_COPY - LINE, 0};
    for (size_t i = 0; i < ROOM; i++)
        source[i] = (char)(i % 251);
    for (size_t start = 0; start < (_i < TO_PEER ? sizeof starts / sizeof *starts : 2); start++)
        for (size_t bytes = starts[start]; bytes <= starts[start] + 2 * (size_t)LINE; bytes++)
            for (size_t to = LINE; to < 2 * (size_t)LINE; to++)
                if (!copies_exactly(_i, to, (bytes * 7 + to / 2) % (3 * (size_t)LINE), bytes))
                    ck_abort_msg("%zu bytes to offset %zu", bytes, to);
}
END_TEST

enum { ROUNDS = 2000, SPINS = 1000 };
static atomic_int turn;

static void await_turn(int mine)
{
    for (int looks = 0; atomic_load_explicit(&turn, memory_order_acquire) != mine; looks++)
        if (looks > SPINS)
            sched_yield();
}

static void *stream_rounds(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        memset(source, round, HEM_LONG_COPY);
        await_turn(2 * round);
        copy_by(STREAMING, target, source, HEM_LONG_COPY);
        atomic_store_explicit(&turn, 2 * round + 1, memory_order_release);
    }
    return unused;
}

START_TEST(a_release_publishes_streaming_stores)
{
    pthread_t writer;
    ck_assert_int_eq(pthread_create(&writer, NULL, stream_rounds, NULL), 0);
    int stale = 0;
    for (int round = 0; round < ROUNDS; round++) {
        await_turn(2 * round + 1);
        for (int at = HEM_LONG_COPY - 1; at > 0; at -= LINE)
            stale += target[at] != (char)round;
        atomic_store_explicit(&turn, 2 * round + 2, memory_order_release);
    }
    pthread_join(writer, NULL);
    ck_assert_int_eq(stale, 0);
}
END_TEST

int main(void)
{
    Suite *const suite = suite_create("copy");
    TCase *const cases = tcase_create("spans");
    tcase_add_loop_test(cases, a_copy_has_every_byte_and_no_more, 0, WAYS);
    tcase_add_test(cases, a_release_publishes_streaming_stores);
    suite_add_tcase(suite, cases);
    SRunner *const runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
