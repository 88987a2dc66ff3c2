/* The calls of discovery, mostly on a hand-made machine with hardware that the real one lacks. */
#include "discover/discover.h"

#include <check.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define RESOURCE(type, on, name)                                                                   \
    .device_type = HEM_DEVICE_##type, .device = (on), .transport = (name)

static const hem_resource self = {RESOURCE(SELF, "memory0", "self")};
static const hem_resource sysv = {RESOURCE(SHARED_MEMORY, "memory", "sysv")};
static const hem_resource posix = {RESOURCE(SHARED_MEMORY, "memory", "posix")};
static const hem_resource cuda = {RESOURCE(ACCELERATOR, "cuda", "cuda_copy")};
static const hem_resource tcp[] = {{RESOURCE(NETWORK, "eth0", "tcp"), .next = tcp + 1},
                                   {RESOURCE(NETWORK, "lo", "tcp"), .next = tcp + 2},
                                   {RESOURCE(NETWORK, "low0", "tcp")}};
static const hem_resource mlx4[] = {{RESOURCE(NETWORK, "mlx4_0:1", "rc_verbs"), .next = mlx4 + 1},
                                    {RESOURCE(NETWORK, "mlx4_0:2", "rc_verbs"), .next = mlx4 + 2},
                                    {RESOURCE(NETWORK, "mlx4_0:1", "ud_verbs")}};
static const hem_resource mlx5[] = {
    {RESOURCE(NETWORK, "mlx5_0:1", "rc_verbs"), .next = mlx5 + 1},
    {RESOURCE(NETWORK, "mlx5_0:1", "rc_mlx5"), .next = mlx5 + 2},
    {RESOURCE(NETWORK, "mlx5_0:1", "ud_mlx5"), .next = mlx5 + 3, .problem = "No such device"},
    {RESOURCE(NETWORK, "mlx5_0:1", "ud_verbs"), .next = mlx5 + 4},
    {RESOURCE(NETWORK, "mlx5_0:1", "dc_mlx5")}};
static const hem_domain machine[] = {
    {.resources = &self, .next = machine + 1}, {.resources = tcp, .next = machine + 2},
    {.resources = &sysv, .next = machine + 3}, {.resources = &posix, .next = machine + 4},
    {.problem = "Busy", .next = machine + 5},  {.resources = mlx4, .next = machine + 6},
    {.resources = mlx5, .next = machine + 7},  {.resources = &cuda}};

static const struct {
    const char *device, *transport;
    const hem_resource *meant; /* NULL: refused */
} pairs[] = {
    {"lo", "tcp", &tcp[1]},
    {"mlx4_0:1", "rc", &mlx4[0]},
    {"mlx4_0:2", "rc", &mlx4[1]},
    {"mlx4_0:1", "ud", &mlx4[2]},
    {"MLX4_0:1", "Ud_Verbs", &mlx4[2]},
    {"mlx4_0:1", "IB", &mlx4[0]},
    {"mlx5_0:1", "rc", &mlx5[1]},
    {"mlx5_0:1", "rc_x", &mlx5[1]},
    {"mlx5_0:1", "rc_v", &mlx5[0]},
    {"mlx5_0:1", "ud", &mlx5[3]},
    {"mlx5_0:1", "ud_v", &mlx5[3]},
    {"mlx5_0:1", "ud_x", &mlx5[2]},
    {"mlx5_0:1", "ud_mlx5", &mlx5[2]},
    {"mlx5_0:1", "dc", &mlx5[4]},
    {"mlx5_0:1", "dc_x", &mlx5[4]},
    {"memory", "mm", &posix},
    {"memory", "sm", &posix},
    {"memory", "shm", &posix},
    {"sysv", "mm", &sysv},
    {"memory", "self", &self},
    {"memory0", "sysv", &sysv},
    {"cuda", "cuda", &cuda},
    {"mlx4_0:2", "ud", NULL},
    {"mlx4_0:1", "rc_x", NULL},
    {"mlx4_0", "rc", NULL},
    {"mlx4_0:1", "r", NULL},
    {"memory", "tcp", NULL},
    {"self", "shm", NULL},
    {"tcp", "tcp", NULL},
    {"", "", NULL},
};

START_TEST(a_pair_means_one_resource_or_is_refused)
{
    const hem_resource *found = NULL;
    ck_assert_int_eq(hem_names_find(machine, pairs[_i].device, pairs[_i].transport, &found),
                     pairs[_i].meant ? HEM_OK : HEM_ERR_ARGUMENT);
    ck_assert_ptr_eq(found, pairs[_i].meant);
}
END_TEST

START_TEST(a_refusal_lists_the_valid_pairs)
{
    const hem_resource *found;
    hem_names_find(&(hem_domain){.resources = mlx4}, "%s", "rc", &found);
    ck_assert_str_eq(hem_last_error(), "no device '%s' has a transport 'rc'; the valid pairs are: "
                                       "mlx4_0:1 rc_verbs, mlx4_0:2 rc_verbs, mlx4_0:1 ud_verbs");
    hem_names_find(NULL, "lo", "tcp", &found);
    ck_assert_ptr_nonnull(strstr(hem_last_error(), "are: none"));
}
END_TEST

START_TEST(a_refusal_that_is_too_long_says_so)
{
    hem_domain many[100];
    for (int i = 0; i < COUNT(many); i++)
        many[i] = (hem_domain){.resources = mlx5, .next = i ? &many[i - 1] : NULL};
    char name[4096];
    snprintf(name, sizeof name, "%4000d", 1);
    const hem_resource *found;
    ck_assert_int_eq(hem_names_find(&many[COUNT(many) - 1], name, name, &found), HEM_ERR_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(hem_last_error(), "... (ucx_dev_query lists all)"));
}
END_TEST

static bool is_none(const char *interface, const void *unused)
{
    (void)interface;
    (void)unused;
    return false;
}

static void assert_local(const hem_domain *domains, const char *expected)
{
    char *names;
    ck_assert_int_eq(hem_names_devices(domains, is_none, NULL, &names), HEM_OK);
    ck_assert_str_eq(names, expected);
    free(names);
}

START_TEST(local_devices_are_loopback_and_each_rdma_port_once)
{
    assert_local(machine, "lo,mlx4_0:1,mlx4_0:2,mlx5_0:1");
    assert_local(&(hem_domain){.resources = &tcp[2]}, "");
    assert_local(NULL, "");
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    const hem_resource *found;
    ck_assert_int_eq(hem_discover(NULL), HEM_ERR_ARGUMENT);
    ck_assert_int_eq(hem_discover_open(machine, NULL, "tcp", &found), HEM_ERR_ARGUMENT);
    ck_assert_int_eq(hem_discover_open(machine, "lo", NULL, &found), HEM_ERR_ARGUMENT);
    ck_assert_int_eq(hem_discover_open(machine, "lo", "tcp", NULL), HEM_ERR_ARGUMENT);
    hem_discover_free(NULL);
}
END_TEST

START_TEST(opening_asks_the_real_machine_and_not_the_list)
{
    const hem_resource *found = NULL;
    ck_assert_int_eq(hem_discover_open(machine, "low0", "tcp", &found), HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(found);
    ck_assert_int_eq(hem_discover_open(machine, "lo", "tcp", &found), HEM_OK);
    ck_assert_ptr_eq(found, &tcp[1]);
}
END_TEST

START_TEST(the_real_machine_has_loopback_among_its_local_devices)
{
    char *names;
    ck_assert_int_eq(hem_discover_devices(is_none, NULL, &names), HEM_OK);
    int loopbacks = 0;
    for (char *rest = names, *name; (name = strsep(&rest, ","));) {
        const bool loopback = strcmp(name, "lo") == 0;
        ck_assert_msg(loopback || !if_nametoindex(name), "%s is a TCP interface", name);
        loopbacks += loopback;
    }
    ck_assert_int_eq(loopbacks, 1);
    free(names);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("discover");
    tcase_add_loop_test(tests, a_pair_means_one_resource_or_is_refused, 0, COUNT(pairs));
    tcase_add_test(tests, a_refusal_lists_the_valid_pairs);
    tcase_add_test(tests, a_refusal_that_is_too_long_says_so);
    tcase_add_test(tests, local_devices_are_loopback_and_each_rdma_port_once);
    tcase_add_test(tests, null_arguments_are_refused);
    tcase_add_test(tests, opening_asks_the_real_machine_and_not_the_list);
    tcase_add_test(tests, the_real_machine_has_loopback_among_its_local_devices);
    Suite *suite = suite_create("discover");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
