/* A worker on TCP whose interface is kept out of UCX's sets still wakes. The kernel tells what each
   set holds. */
#include "ucx/events.h"

#include "base/clock.h"

#include <check.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_SECONDS = 20 };

static const ucp_worker_params_t plain_worker;
static const ucp_request_param_t plain_request;
static ucp_context_h context;
static ucp_worker_h sender, sleeper;
static ucp_ep_h to_sleeper;
static hem_events events;

static int count_sets_with(int fd)
{
    glob_t files;
    int sets = 0;
    ck_assert_int_eq(glob("/proc/self/fdinfo/*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *const file = fopen(files.gl_pathv[i], "r");
        for (char line[256]; file && fgets(line, sizeof line, file);)
            sets += strncmp(line, "tfd:", 4) == 0 && strtol(line + 4, NULL, 10) == fd;
        if (file)
            fclose(file);
    }
    globfree(&files);
    return sets;
}

static void open_both(void)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP};
    ck_assert_int_eq(ucp_init(&params, NULL, &context), UCS_OK);
    ck_assert_int_eq(hem_events_open(&events, context, &plain_worker, &sleeper), UCS_OK);
    ck_assert_int_eq(events.count, 1);
    ck_assert_int_eq(ucp_worker_create(context, &plain_worker, &sender), UCS_OK);
}

static void connect_both(void)
{
    ucp_address_t *address;
    ck_assert_int_eq(ucp_worker_get_address(sleeper, &address, &(size_t){0}), UCS_OK);
    const ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = address};
    ck_assert_int_eq(ucp_ep_create(sender, &peer, &to_sleeper), UCS_OK);
    ucp_worker_release_address(sleeper, address);
}

static void close_both(void)
{
    ucp_worker_destroy(sender);
    ucp_worker_destroy(sleeper);
    ucp_cleanup(context);
}

static void send_one(ucp_tag_t tag)
{
    void *const request = ucp_tag_send_nbx(to_sleeper, NULL, 0, tag, &plain_request);
    ck_assert(!UCS_PTR_IS_ERR(request));
    if (request)
        ucp_request_free(request);
}

static void deliver(ucp_tag_t tag)
{
    send_one(tag);
    while (!ucp_tag_probe_nb(sleeper, tag, UINT64_MAX, 0, &(ucp_tag_recv_info_t){0})) {
        ucp_worker_progress(sender);
        ucp_worker_progress(sleeper);
    }
}

static bool sleeps_through(double seconds)
{
    const double began = hem_now();
    const struct timespec longest = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
    hem_events_sleep(&events, -1, &longest);
    return hem_now() - began >= seconds;
}

static void fall_quiet(void)
{
    do {
        ucp_worker_progress(sender);
        ucp_worker_progress(sleeper);
    } while (ucp_worker_arm(sleeper) != UCS_OK || !sleeps_through(0.02));
}

START_TEST(a_message_ends_a_sleep)
{
    connect_both();
    deliver(1);
    fall_quiet();
    ck_assert_int_eq(count_sets_with(events.apart[0]), 0);
    send_one(2);
    ck_assert(!sleeps_through(PATIENCE_SECONDS));
}

START_TEST(one_descriptor_can_serve)
{
    connect_both();
    deliver(1);
    struct pollfd watched = {.fd = hem_events_join(&events), .events = POLLIN};
    ck_assert_int_eq(hem_events_join(&events), watched.fd);
    fall_quiet();
    ck_assert_int_eq(poll(&watched, 1, 0), 0);
    send_one(2);
    ck_assert_int_eq(poll(&watched, 1, 1000 * PATIENCE_SECONDS), 1);
}

START_TEST(the_hosts_worker_is_left_alone)
{
    ucp_worker_destroy(sleeper);
    /* It gets the same numbers. */
    ck_assert_int_eq(ucp_worker_create(context, &plain_worker, &sleeper), UCS_OK);
    connect_both();
    deliver(1);
    ck_assert_int_eq(count_sets_with(events.apart[0]), 2);
}

int main(void)
{
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    hem_events_interpose();
    Suite *const suite = suite_create("events");
    TCase *const cases = tcase_create("tcp");
    tcase_add_checked_fixture(cases, open_both, close_both);
    tcase_set_timeout(cases, 2 * PATIENCE_SECONDS);
    tcase_add_test(cases, a_message_ends_a_sleep);
    tcase_add_test(cases, one_descriptor_can_serve);
    tcase_add_test(cases, the_hosts_worker_is_left_alone);
    suite_add_tcase(suite, cases);
    SRunner *const runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
