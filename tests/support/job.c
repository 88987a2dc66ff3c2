#include "support/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/buffer.h"

hem_team *world;
int my_rank, world_size, next_rank, previous_rank;

static SRunner *runner;

static void exit_if_failed(void)
{
    if (srunner_ntests_failed(runner) == 0)
        return;
    TestResult *failure = srunner_failures(runner)[0];
    fprintf(stderr, "%s:%d: rank %d of %d, in %s: %s\n", tr_lfile(failure), tr_lno(failure),
            my_rank, world_size, tr_tcname(failure), tr_msg(failure));
    _exit(EXIT_FAILURE);
}

/* Check has no hook for a failure; the next test's set-up is the first chance to act on one. The
   barrier keeps this test's messages from the wildcard receives of the last. */
static void begin_test(void)
{
    /* Check would pass this on to the whole process group, which holds make and the user's shell.
     */
    signal(SIGTERM, SIG_DFL);
    exit_if_failed();
    ASSERT_OK(hem_barrier(world));
}

Suite *job_suite(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    for (; *tests; tests++) {
        TCase *one = tcase_create((*tests)->name);
        tcase_add_checked_fixture(one, begin_test, buffers_free);
        tcase_add_test(one, *tests);
        suite_add_tcase(suite, one);
    }
    return suite;
}

static int complain(const char *call)
{
    fprintf(stderr, "%s: %s\n", call, hem_last_error());
    return EXIT_FAILURE;
}

int job_run(Suite *const *suites, size_t count)
{
    runner = srunner_create(NULL);
    for (size_t i = 0; i < count; i++)
        srunner_add_suite(runner, suites[i]);
    srunner_set_fork_status(runner, CK_NOFORK);

    /* Tests break worlds on purpose, and their scripts allow nothing on standard error. */
    setenv("HEM_QUIET", "1", false);
    if (hem_init(NULL, &world) != HEM_OK)
        return complain("hem_init");
    my_rank = hem_rank(world);
    world_size = hem_size(world);
    next_rank = (my_rank + 1) % world_size;
    previous_rank = (my_rank + world_size - 1) % world_size;

    srunner_run_all(runner, CK_SILENT);
    exit_if_failed();
    const int passed = srunner_ntests_run(runner);
    srunner_free(runner);
    if (world && hem_finalize(world) != HEM_OK)
        return complain("hem_finalize");
    printf("rank %d of %d passed %d\n", my_rank, world_size, passed);
    return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int gather_reversed(const void *mine, void *all, size_t bytes, void *team)
{
    for (int root = 0; root < world_size; root++) {
        char *block = (char *)all + (size_t)(world_size - 1 - root) * bytes;
        if (root == my_rank)
            memcpy(block, mine, bytes);
        ASSERT_OK(hem_bcast(team, block, bytes, root));
    }
    return 0;
}

hem_team *job_reversed_world(hem_options options)
{
    options.rank = world_size - 1 - my_rank;
    options.size = world_size;
    options.allgather = gather_reversed;
    options.allgather_arg = world;
    hem_team *reversed = NULL;
    ASSERT_OK(hem_init(&options, &reversed));
    /* A fault that came sooner could strike a slower rank in hem_init. */
    ASSERT_OK(hem_barrier(world));
    return reversed;
}

void assert_path_to(int peer)
{
    const char *lane = getenv("TEST_LANE"), *transports = getenv("TEST_TRANSPORTS");
    if (lane && strcmp(lane, "any") == 0)
        return;
    ck_assert_msg(lane && transports, "set TEST_LANE and TEST_TRANSPORTS, as api/lanes.sh does");
    hem_path path = {.struct_size = sizeof path};
    ASSERT_OK(hem_path_to(world, peer, &path));
    ck_assert_str_eq(hem_lane_name(path.lane), peer == my_rank ? "self" : lane);
    if (peer == my_rank)
        return;
    ck_assert_msg(path.transport[0] && strstr(transports, path.transport),
                  "rank %d is reached by '%s', not by %s", peer, path.transport, transports);
    const char *const device = getenv("TEST_DEVICE");
    ck_assert_str_eq(path.device, device                               ? device
                                  : strcmp(path.transport, "tcp") == 0 ? "lo"
                                                                       : "memory");
}

void dawdle(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}

int scaled(int count)
{
    return getenv("TEST_SHORT") ? count / 50 + 1 : count;
}

int draw(uint64_t *state, int bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)(*state >> 33) % bound;
}
