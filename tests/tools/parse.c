/* The tools' value parsers and JSON strings. */
#include "cli.h"

#include <check.h>
#include <stdlib.h>

#define REFUSED (-1)
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define BAD "\xef\xbf\xbd" /* U+FFFD */

static const struct {
    const char *text;
    int64_t as_count, as_bytes;
} numbers[] = {
    {"0", 0, 0},
    {" 42\t", 42, 42},
    {"010", 10, 10},
    {"1e6", 1000000, 1000000},
    {"2.5E+3", 2500, 2500},
    {"0e999999999999999999", 0, 0},
    {"64k", 64000, 65536},
    {"64 K", 64000, 65536},
    {"1.5M", 1500000, 1572864},
    {"1.000k", 1000, 1024},
    {"1.0", 1, 1},
    {"1000.000", 1000, 1000},
    {".5k", 500, 512},
    {"1.1k", 1100, REFUSED},
    {"2g", 2000000000, 2147483648},
    {"1T", 1000000000000, 1099511627776},
    {"8b", REFUSED, 8},
    {"1MiB", REFUSED, 1048576},
    {"1 mib", REFUSED, 1048576},
    {"4Ki", REFUSED, 4096},
    {"64KB", REFUSED, 64000},
    {"1.1kB", REFUSED, 1100},
    {"9223372036854775807", INT64_MAX, INT64_MAX},
    {"8388608T", 8388608000000000000, REFUSED},
};

static const char *const not_numbers[] = {
    "",     " ",     "k",    "-1",  "1.5",   "1.",    ".",         "1e",
    "1e-3", "1e19",  "0x10", "1 2", "1,000", "1.000", " 100.000 ", "64.000 B",
    "1,5k", "1_000", "1kk",  "8iB", "1BB",   "12q",   "1MiBs",     "9223372036854775808",
};

static void check_number(const char *text, int64_t as_count, int64_t as_bytes)
{
    int64_t count = REFUSED, bytes = REFUSED;
    ck_assert_msg(parse_count(text, &count) == (as_count != REFUSED), "count '%s'", text);
    ck_assert_msg(parse_bytes(text, &bytes) == (as_bytes != REFUSED), "bytes '%s'", text);
    ck_assert_int_eq(count, as_count);
    ck_assert_int_eq(bytes, as_bytes);
}

START_TEST(counts_and_bytes)
{
    for (int i = 0; i < COUNT(numbers); i++)
        check_number(numbers[i].text, numbers[i].as_count, numbers[i].as_bytes);
    for (int i = 0; i < COUNT(not_numbers); i++)
        check_number(not_numbers[i], REFUSED, REFUSED);
}

START_TEST(extents)
{
    static const char *const good[] = {"200x30",     "200X30", "200,30",
                                       " 200 , 30 ", "200*30", "200\u00d730"};
    static const char *const bad[] = {
        "",     "x",     "200x", "x200",          "2xx3",  "2 3",   "0x10",
        "10x0", "1,024", "-2x3", "1x2x3x4x5x6x7", "1kx1k", "2.5x3", "2x99999999999999999999"};
    parse_shape shape;
    for (int i = 0; i < COUNT(good); i++) {
        shape = (parse_shape){0};
        ck_assert_msg(parse_extents(good[i], &shape), "'%s'", good[i]);
        ck_assert(shape.count == 2 && shape.along[0] == 200 && shape.along[1] == 30);
    }
    static const char *const mixed[] = {"2,500x300",        "300x2,500",  "2,5*3",
                                        "1,200\u00d71,200", "2,500, 300", "300, 2,500"};
    for (int i = 0; i < COUNT(mixed); i++)
        ck_assert_msg(!parse_extents(mixed[i], &shape), "'%s'", mixed[i]);
    static const char *const even[] = {"2,500,300", "2, 500, 300", "2x500 * 300"};
    for (int i = 0; i < COUNT(even); i++)
        ck_assert_msg(parse_extents(even[i], &shape) && shape.count == 3 && shape.along[1] == 500,
                      "'%s'", even[i]);
    ck_assert(parse_extents("1x2x3x4x5x6", &shape));
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert_msg(!parse_extents(bad[i], &shape), "'%s'", bad[i]);
    ck_assert(shape.count == 6 && shape.along[0] == 1 && shape.along[5] == 6);
}

START_TEST(reals)
{
    static const char *const bad[] = {"", " ", "1e", "1,5", "1 2", "nan", "inf", "1e999", "1e-999"};
    double real;
    ck_assert(parse_real(" 1E-6 ", &real) && real == 1e-6);
    ck_assert(parse_real("-.25", &real));
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert_msg(!parse_real(bad[i], &real), "'%s'", bad[i]);
    ck_assert(real == -0.25);
}

START_TEST(choices)
{
    static const char *const words[] = {"am", "ample", NULL};
    int index;
    ck_assert(parse_choice("am", words, &index) && index == 0);
    ck_assert(parse_choice(" AMple ", words, &index) && index == 1);
    ck_assert(!parse_choice("amp", words, &index) && !parse_choice("", words, &index));
    ck_assert_int_eq(index, 1);
}

START_TEST(json_text)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"\"a\\\n\u00e9\u20ac\U0001f600", "\"a\\\n\u00e9\u20ac\U0001f600"},
        {"caf\xe9.png", "caf" BAD ".png"},
        {"cut \xe2\x82", "cut " BAD BAD},
        {"\xc0\xaf", BAD BAD},         /* overlong */
        {"\xed\xa0\x80", BAD BAD BAD}, /* a surrogate */
    };
    for (int i = 0; i < COUNT(cases); i++) {
        json_t *string = cli_json_text(cases[i][0]);
        ck_assert_pstr_eq(json_string_value(string), cases[i][1]);
        json_decref(string);
    }
    ck_assert(json_is_null(cli_json_text(NULL)));
}

int main(void)
{
    Suite *suite = suite_create("tools");
    TCase *values = tcase_create("values");
    tcase_add_test(values, counts_and_bytes);
    tcase_add_test(values, extents);
    tcase_add_test(values, reals);
    tcase_add_test(values, choices);
    tcase_add_test(values, json_text);
    suite_add_tcase(suite, values);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
