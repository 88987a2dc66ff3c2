/* HEM_* variables: a value is refused by name, or gives settings that mean what it says. */
#include "base/settings.h"
#include "fuzz.h"

#include <ctype.h>
#include <math.h>

static void check_choice(const char *text, const char *name)
{
    for (; *text; text++) {
        name += *name == '-';
        if (!isspace((unsigned char)*text) && !strchr("-_", *text))
            REQUIRE(tolower((unsigned char)*text) == *name++);
    }
}

/* The C library reads the number, and the unit's first letters tell its length. */
static void check_seconds(const char *text, double seconds)
{
    char *unit;
    const double number = strtod(text, &unit);
    REQUIRE(isfinite(seconds) && (seconds > 0 || seconds == -1));
    if (!(number > 0) || isinf(number)) {
        REQUIRE(seconds == -1);
        return;
    }
    unit += strspn(unit, " ");
    const int letter = tolower((unsigned char)*unit);
    const double length = letter == 'h'                            ? 3600
                          : letter != 'm'                          ? 1
                          : tolower((unsigned char)unit[1]) == 's' ? 1e-3
                                                                   : 60;
    REQUIRE(fabs(seconds / (number * length) - 1) < 1e-12);
}

static void check_flag(const char *text, bool flag)
{
    text += strspn(text, " \t");
    REQUIRE(flag == (*text && (strchr("1yYtT", *text) || strncasecmp(text, "on", 2) == 0)));
}

static void check_variable(const char *name, const char *text)
{
    hem_options options = {0};
    REQUIRE(setenv(name, text, 1) == 0);
    const hem_status status = hem_settings_complete(&options);
    unsetenv(name);
    if (status != HEM_OK) {
        REQUIRE(status == HEM_ERR_ARGUMENT && strstr(hem_last_error(), name));
        return;
    }
    REQUIRE(options.lane < HEM_LANE_SELF && options.algorithm <= HEM_ALGORITHM_MULTI_LEADER);
    REQUIRE(options.stall_warning == 60);
    if (strcmp(name, "HEM_LANE") == 0)
        check_choice(text, hem_lane_name(options.lane));
    else if (strcmp(name, "HEM_ALGORITHM") == 0)
        check_choice(text, hem_algorithm_name(options.algorithm));
    else if (strcmp(name, "HEM_TIMEOUT") == 0)
        check_seconds(text, options.timeout);
    else
        check_flag(text, options.check);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const char *const names[] = {"HEM_LANE", "HEM_ALGORITHM", "HEM_TIMEOUT", "HEM_CHECK"};
    char *const text = text_of(data, bytes);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check_variable(names[i], text);
    free(text);
    return 0;
}
