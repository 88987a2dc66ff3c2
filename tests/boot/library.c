/* The PMI-1 parser, the callback, and the client against a launcher that misbehaves. Each test
   needs a process of its own, which Check gives it. */
#include "boot/boot.h"
#include "boot/pmi_line.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define WELCOME "cmd=response_to_init rc=0\n", "cmd=my_kvsname kvsname=k\n"
#define FENCED WELCOME, "cmd=put_result rc=0\n", "cmd=barrier_out\n"

static const struct {
    const char *line, *value; /* of the key rc; NULL: none */
} lines[] = {{"rc=0", "0"},       {"  cmd=x   rc=-1 msg=y\n", "-1"},
             {"rc=1 rc=2", "1"},  {"src=1 rcs=2 x=rc=3 rc rc=a=b", "a=b"},
             {"rc= x=1", ""},     {"rc=1234", NULL},
             {"x=1\nrc=0", NULL}, {"rc", NULL},
             {"= == r ", NULL},   {"", NULL}};

START_TEST(words_are_found_by_key)
{
    char value[4] = "old";
    ck_assert_int_eq(hem_pmi_find(lines[_i].line, "rc", value, sizeof value), !!lines[_i].value);
    ck_assert_str_eq(value, lines[_i].value ? lines[_i].value : "old");
}
END_TEST

START_TEST(hex_agrees_with_printf)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        const unsigned char bytes[2] = {(unsigned char)byte, 0xa5};
        unsigned char decoded[2];
        char text[5], expected[16];
        snprintf(expected, sizeof expected, "%02xa5", byte);
        hem_pmi_encode(bytes, 2, text);
        ck_assert(strcmp(text, expected) == 0 && hem_pmi_decode(text, decoded, 2) &&
                  memcmp(decoded, bytes, 2) == 0);
    }
    static const char *const wrong[] = {"", "0", "0g", "000", "00 "};
    for (int i = 0; i < LENGTH(wrong); i++)
        ck_assert(!hem_pmi_decode(wrong[i], &(unsigned char){0}, 1));
}
END_TEST

/* An allgather among so many ranks, in which the others claim what is right. */
typedef struct {
    int place, count, answer, calls;
    int others_size; /* as they give it */
} company;

static int gather_company(const void *mine, void *all, size_t bytes, void *arg)
{
    company *const ranks = arg;
    ranks->calls++;
    for (int rank = 0; rank < ranks->count; rank++) {
        char *const block = memcpy((char *)all + (size_t)rank * bytes, mine, bytes);
        if (rank != ranks->place && ranks->calls == 1)
            memcpy(block, (int32_t[]){rank, ranks->others_size}, 2 * sizeof(int32_t));
    }
    return ranks->answer;
}

START_TEST(the_callback_comes_before_the_launcher)
{
    setenv("PMI_FD", "nonsense", 1);
    company ranks = {.place = 5, .count = 1 << 20, .others_size = 1 << 20};
    const int mine = 42;
    const hem_options options = {
        .rank = 5, .size = 1 << 20, .allgather = gather_company, .allgather_arg = &ranks};
    hem_boot boot;
    ck_assert_int_eq(hem_boot_open(&options, &boot), HEM_OK);
    ck_assert(boot.rank == 5 && boot.size == 1 << 20);
    int got = 0;
    ck_assert_int_eq(hem_boot_publish(&boot, &mine, sizeof mine, true), HEM_OK);
    ck_assert_int_eq(hem_boot_fetch(&boot, 5, &got, &(size_t){sizeof got}), HEM_OK);
    ck_assert_int_eq(got, 42);
    ck_assert_int_eq(hem_boot_fetch(&boot, 5, &got, &(size_t){1}), HEM_ERR_BOOTSTRAP);
    ranks.answer = -7;
    ck_assert_int_eq(hem_boot_publish(&boot, &mine, sizeof mine, true), HEM_ERR_BOOTSTRAP);
    hem_boot_release(&boot);
    ck_assert_ptr_nonnull(strstr(hem_last_error(), "returned -7 on rank 5"));
}
END_TEST

/* What the second of three ranks claims, and the size that the others give. */
static const struct {
    int rank, size, others_size;
    const char *text;
} places[] = {{0, 0, 3, "gives rank 0 and size 0"},
              {-1, 3, 3, "gives rank -1 and size 3"},
              {3, 3, 3, "gives rank 3 and size 3"},
              {1, -1, 3, "gives rank 1 and size -1"},
              {0, 3, 3, "joins 3 processes, and number 1 of them has rank 0 and size 3"},
              {1, 2, 3, "number 1 of them has rank 1 and size 2"},
              {1, 4, 3, "number 1 of them has rank 1 and size 4"},
              {1, 3, 2, "number 0 of them has rank 0 and size 2"},
              {1, 2, 2, "joins 3 processes"},
              {1, (1 << 20) + 1, 3, "the size must be 1 to 1048576"}};

START_TEST(a_wrong_place_is_refused_after_meeting_the_others)
{
    company ranks = {.place = 1, .count = 3, .others_size = places[_i].others_size};
    const hem_options options = {.rank = places[_i].rank,
                                 .size = places[_i].size,
                                 .allgather = gather_company,
                                 .allgather_arg = &ranks};
    ck_assert_int_eq(hem_boot_open(&options, &(hem_boot){0}), HEM_ERR_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(hem_last_error(), places[_i].text));
    ck_assert_int_eq(ranks.calls, options.size <= 1 << 20);
}
END_TEST

static char endless[HEM_PMI_LINE_BYTES + 1];
static const struct {
    const char *replies[8];
    hem_status status;
    const char *text;
} launchers[] = {{{FENCED, "rc=0 val", "ue=2a cmd=get_result\n"}, HEM_OK, ""},
                 {{NULL}, HEM_ERR_BOOTSTRAP, "lost its connection"},
                 {{WELCOME, "cmd=put_"}, HEM_ERR_TIMEOUT, "has waited"},
                 {{endless}, HEM_ERR_BOOTSTRAP, "a shorter line"},
                 {{"hello\n"}, HEM_ERR_BOOTSTRAP, "got \"hello\""},
                 {{"cmd=response_to_init\n", "cmd=my_kvsname\n"}, HEM_ERR_BOOTSTRAP, "its store"},
                 {{FENCED, "cmd=get_result rc=-1 value=2a\n"}, HEM_ERR_BOOTSTRAP, "rc=-1"},
                 {{FENCED, "cmd=get_result value=2a2a\n"}, HEM_ERR_BOOTSTRAP, "like its own"}};

/* A socket that keeps the replies apart lets all of them be written in advance. */
static int mock_launcher(const char *const *replies)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    if (!*replies)
        close(ends[0]);
    for (; *replies; replies++)
        ck_assert_int_gt(write(ends[0], *replies, strlen(*replies)), 0);
    char number[16];
    snprintf(number, sizeof number, "%d", ends[1]);
    setenv("PMI_FD", number, 1);
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "1", 1);
    return ends[0];
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

START_TEST(a_launchers_faults_are_reported)
{
    memset(endless, 'x', sizeof endless - 1);
    const int launcher = mock_launcher(launchers[_i].replies);
    int idle_calls = 0;
    const hem_options options = {.timeout = 0.1, .idle = count_call, .idle_arg = &idle_calls};
    hem_boot boot;
    char all = 0;
    hem_status status = hem_boot_open(&options, &boot);
    if (status == HEM_OK)
        status = hem_boot_publish(&boot, "*", 1, true);
    if (status == HEM_OK)
        status = hem_boot_fetch(&boot, 0, &all, &(size_t){1});
    ck_assert_int_eq(status, launchers[_i].status);
    ck_assert_ptr_nonnull(strstr(hem_last_error(), launchers[_i].text));
    ck_assert_int_eq(all, status == HEM_OK ? '*' : 0);
    ck_assert_int_eq(idle_calls > 0, status == HEM_ERR_TIMEOUT);
    ck_assert_int_eq(hem_boot_open(&options, &boot), status == HEM_OK ? HEM_OK : HEM_ERR_BOOTSTRAP);
    close(launcher);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("boot");
    tcase_add_loop_test(tests, words_are_found_by_key, 0, LENGTH(lines));
    tcase_add_test(tests, hex_agrees_with_printf);
    tcase_add_test(tests, the_callback_comes_before_the_launcher);
    tcase_add_loop_test(tests, a_wrong_place_is_refused_after_meeting_the_others, 0,
                        LENGTH(places));
    tcase_add_loop_test(tests, a_launchers_faults_are_reported, 0, LENGTH(launchers));
    Suite *suite = suite_create("boot");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
