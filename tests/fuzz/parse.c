/* The tools' numbers, sizes and shapes, against the C library and their own printed forms. */
#include "parse.h"
#include "fuzz.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static void check_whole(const char *text, bool (*parse)(const char *, int64_t *), bool binary)
{
    int64_t value = -1, again = -1;
    if (!parse(text, &value)) {
        REQUIRE(value == -1);
        return;
    }
    char printed[32], *unit;
    snprintf(printed, sizeof printed, "%" PRId64, value);
    REQUIRE(value >= 0 && parse(printed, &again) && again == value);
    long double expected = strtold(text, &unit);
    const long double base = binary && (!strpbrk(unit, "bB") || strpbrk(unit, "iI")) ? 1024 : 1000;
    const int letter = tolower((unsigned char)unit[strspn(unit, " \t")]);
    for (const char *prefix = letter ? strchr("tgmk", letter) : NULL; prefix && *prefix; prefix++)
        expected *= base;
    REQUIRE(fabsl(expected - (long double)value) <= 1e-15L * expected);
}

static void check_extents(const char *text)
{
    parse_shape shape = {.count = -1};
    if (!parse_extents(text, &shape)) {
        REQUIRE(shape.count == -1);
        return;
    }
    REQUIRE(!strchr(text, ',') || text[strspn(text, "0123456789, \t")] == '\0');
    REQUIRE(shape.count >= 1 && shape.count <= PARSE_MAX_EXTENTS);
    for (int i = 0; i < shape.count; i++) {
        char *end;
        text += strcspn(text, "0123456789");
        REQUIRE(shape.along[i] > 0 && shape.along[i] == strtoll(text, &end, 10));
        text = end;
    }
    REQUIRE(text[strspn(text, " \t")] == '\0');
}

static void check_real(const char *text)
{
    double real = NAN;
    REQUIRE(parse_real(text, &real) ? isfinite(real) && real == strtod(text, NULL) : isnan(real));
}

static void check_choice(const char *text)
{
    static const char *const choices[] = {"a", "ab", "a-c", NULL};
    int index = -1;
    if (!parse_choice(text, choices, &index)) {
        REQUIRE(index == -1);
        return;
    }
    REQUIRE(index == (strpbrk(text, "cC") ? 2 : strpbrk(text, "bB") ? 1 : 0));
    REQUIRE(strpbrk(text, "aA") && text[strspn(text, "aAbBcC-_ \t")] == '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char *const text = text_of(data, bytes);
    check_whole(text, parse_count, false);
    check_whole(text, parse_bytes, true);
    check_extents(text);
    check_real(text);
    check_choice(text);
    free(text);
    return 0;
}
