/* Runs the same Check suites on every rank of a job, and gives them a world to work in. */
#ifndef TESTS_JOB_H
#define TESTS_JOB_H

#include <check.h>
#include <hem.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Quiet on success, unlike Check's own assertions, each of which writes to a file. */
#define ASSERT_STATUS(call, expected)                                                              \
    do {                                                                                           \
        const hem_status status_ = (call);                                                         \
        if (status_ != (expected))                                                                 \
            ck_abort_msg("%s gave %s, not %s; last error: %s", #call, hem_status_name(status_),    \
                         hem_status_name(expected), hem_last_error());                             \
    } while (0)
#define ASSERT_OK(call) ASSERT_STATUS(call, HEM_OK)

#define ASSERT_ERROR_SAYS(part)                                                                    \
    ck_assert_msg(strstr(hem_last_error(), part), "'%s' is not in '%s'", part, hem_last_error())

#define ASSERT_MESSAGE(got, from, with_tag, length)                                                \
    ck_assert_msg((got).source == (from) && (got).tag == (with_tag) && (got).bytes == (length),    \
                  "got source %d, tag %u, %zu bytes; expected %d, %u, %zu", (got).source,          \
                  (got).tag, (got).bytes, from, (uint32_t)(with_tag), (size_t)(length))
#define ASSERT_NO_MESSAGE(got) ASSERT_MESSAGE(got, HEM_NO_RANK, HEM_ANY_TAG, 0)

/* A test that finalizes the world sets it to NULL. */
extern hem_team *world;
extern int my_rank, world_size;
/* Neighbours in a ring, which in a world of one are this rank itself. */
extern int next_rank, previous_rank;

/* A suite of tests, each a case of its own that begins with a barrier and ends by freeing its
   buffers. */
#define JOB_SUITE(name, ...) job_suite(name, (const TTest *const[]){__VA_ARGS__, NULL})
Suite *job_suite(const char *name, const TTest *const *tests);

/* The whole of a main. CK_RUN_SUITE and CK_RUN_CASE select among the suites. A rank exits at its
   first failure, since the others could only wait for it in vain. */
int job_run(Suite *const *suites, size_t count);

/* Collective. Makes another world by the allgather callback, with the ranks in reverse order. */
hem_team *job_reversed_world(hem_options options);

/* Fails unless the peer is reached by the lane that $TEST_LANE names, and UCP's messages by one of
   the transports in $TEST_TRANSPORTS, on $TEST_DEVICE if it is set. TEST_LANE=any accepts all. */
void assert_path_to(int peer);

/* Stays outside hem, to let the other ranks get ahead. */
void dawdle(unsigned milliseconds);

/* A count of rounds or bytes, or a fiftieth of it if $TEST_SHORT is set, for a slow machine. */
int scaled(int count);

/* A number below the bound. The same state gives the same numbers on every rank. */
int draw(uint64_t *state, int bound);

#endif
