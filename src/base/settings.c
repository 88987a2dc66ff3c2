#include "base/settings.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_VALUE = 255 };

/* A setting's choices by number, the default first. */
static const char *const lane_names[] = {"auto", "shared", "tag", "am", "self"};
static const char *const requirement_names[] = {"none", "shm", "rdma"};
static const char *const on_error_names[] = {"default", "return", "exit", "abort"};
static const char *const wait_policy_names[] = {"auto", "spin", "sleep"};
static const char *const algorithm_names[] = {
    "auto",  "dissemination", "binomial",  "doubling", "halving",     "ring",
    "bruck", "pairwise",      "two-stage", "tree",     "multi-leader"};

const char *hem_lane_name(hem_lane lane)
{
    return (size_t)lane < HEM_LENGTH(lane_names) ? lane_names[lane] : "not a hem_lane";
}

const char *hem_gpu_route_name(hem_gpu_route route)
{
    static const char *const names[] = {"unused", "ipc", "ucx", "staged"};
    return (size_t)route < HEM_LENGTH(names) ? names[route] : "not a hem_gpu_route";
}

const char *hem_algorithm_name(hem_algorithm algorithm)
{
    return (size_t)algorithm < HEM_LENGTH(algorithm_names) ? algorithm_names[algorithm]
                                                           : "not a hem_algorithm";
}

/* In the host's locale I may be no capital i, and the point may be a comma. The C library hands out
   a static object for this, so it cannot fail and needs no freeing. */
static locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* Case and separators do not matter. */
static bool is_spelling_of(const char *text, const char *name)
{
    for (;; text++, name++) {
        text += strspn(text, "-_ ");
        name += strspn(name, "-");
        if (!*name || tolower_l((unsigned char)*text, c_locale()) != *name)
            return !*name && !*text;
    }
}

typedef struct {
    const char *name;
    double worth;
} unit;

/* A number with one of the units, which end in NULL. "No limit" comes out negative, as does 0. */
static bool parse_limit(const char *text, const unit *units, double *limit)
{
    static const char *const none[] = {"never", "none", "off", "no", "inf", "unlimited", "-1"};
    *limit = -1;
    for (size_t i = 0; i < HEM_LENGTH(none); i++)
        if (strcasecmp_l(text, none[i], c_locale()) == 0)
            return true;
    /* strtod alone would also take signs, exponents and hexadecimals. */
    char digits[LONGEST_VALUE + 1], *end;
    snprintf(digits, sizeof digits, "%.*s", (int)strspn(text, "0123456789."), text);
    const double number = strtod_l(digits, &end, c_locale());
    const char *const rest = text + (end - digits);
    for (; rest > text && units->name; units++)
        if (strcasecmp_l(rest + strspn(rest, " "), units->name, c_locale()) == 0) {
            *limit = number > 0 ? number * units->worth : -1;
            return true;
        }
    return false;
}

/* The variable's value without the blanks around it; false if there is none. */
static bool read_variable(const char *name, char value[LONGEST_VALUE + 1])
{
    const char *const text = getenv(name);
    if (!text)
        return false;
    /* Cut short, a value could pass for another, so it gets an end that no setting accepts. */
    if (snprintf(value, LONGEST_VALUE + 1, "%s", text + strspn(text, " \t")) > LONGEST_VALUE)
        memset(value + LONGEST_VALUE - 3, '.', 3);
    size_t length = strlen(value);
    while (length > 0 && isspace((unsigned char)value[length - 1]))
        value[--length] = '\0';
    return length > 0;
}

static hem_status complete_choice(const char *name, const char *const *names, size_t count,
                                  unsigned *choice)
{
    char value[LONGEST_VALUE + 1], list[LONGEST_VALUE + 1] = "";
    if (*choice >= count)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the option for %s is %d: give 0 to %zu", name,
                        (int)*choice, count - 1);
    if (*choice != 0 || !read_variable(name, value))
        return HEM_OK;
    for (unsigned i = 0; i < count; i++) {
        if (is_spelling_of(value, names[i])) {
            *choice = i;
            return HEM_OK;
        }
        const char *const before = i + 1 == count ? " or " : ", ";
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? before : "", names[i]);
    }
    return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is \"%s\": use %s", name, value, list);
}

static hem_status complete_seconds(const char *name, double otherwise, double *seconds)
{
    static const unit units[] = {{"", 1},      {"s", 1},        {"sec", 1},  {"seconds", 1},
                                 {"ms", 1e-3}, {"m", 60},       {"min", 60}, {"minutes", 60},
                                 {"h", 3600},  {"hours", 3600}, {NULL, 0}};
    char value[LONGEST_VALUE + 1];
    if (isnan(*seconds))
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the option for %s is NaN: give seconds", name);
    if (*seconds != 0)
        return HEM_OK;
    *seconds = otherwise;
    if (read_variable(name, value) && !parse_limit(value, units, seconds))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "%s is \"%s\": give a time such as 30, 1.5s, 500ms or 10min, or never",
                        name, value);
    return HEM_OK;
}

static hem_status complete_bytes(const char *name, size_t otherwise, size_t *bytes)
{
    static const unit units[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},
                                 {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20},
                                 {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}, {NULL, 0}};
    char value[LONGEST_VALUE + 1];
    double limit = (double)otherwise;
    if (*bytes != 0)
        return HEM_OK;
    if (read_variable(name, value) && !parse_limit(value, units, &limit))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "%s is \"%s\": give a size such as 512k, 64MiB or 1.5G, or none", name,
                        value);
    *bytes = limit < 0 || limit > (double)HEM_MAX_BYTES ? SIZE_MAX : (size_t)limit;
    return HEM_OK;
}

/* False if it is neither yes nor no. */
static bool parse_flag(const char *text, bool *flag)
{
    static const char *const words[] = {"0",   "1",   "n",  "y",     "no",
                                        "yes", "off", "on", "false", "true"};
    for (size_t i = 0; i < HEM_LENGTH(words); i++)
        if (strcasecmp_l(text, words[i], c_locale()) == 0) {
            *flag = i % 2;
            return true;
        }
    return false;
}

static hem_status complete_flag(const char *name, bool *flag)
{
    char value[LONGEST_VALUE + 1];
    if (*flag || !read_variable(name, value) || parse_flag(value, flag))
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is \"%s\": give 1 or 0, yes or no, on or off", name,
                    value);
}

/* A no means no file, and a yes is taken for a slip. */
static hem_status complete_file(const char *name, const char **path)
{
    char value[LONGEST_VALUE + 1];
    bool yes = false;
    if (!*path && read_variable(name, value) && !parse_flag(value, &yes))
        *path = getenv(name);
    if (yes)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is \"%s\": give a file's name, such as trace.json",
                        name, value);
    return HEM_OK;
}

hem_status hem_settings_complete_on_error(hem_on_error *on_error)
{
    return complete_choice("HEM_ON_ERROR", on_error_names, HEM_LENGTH(on_error_names), on_error);
}

hem_status hem_settings_complete(hem_options *options)
{
    HEM_TRY(hem_settings_complete_on_error(&options->on_error));
    HEM_TRY(complete_flag("HEM_QUIET", &options->quiet));
    HEM_TRY(complete_bytes("HEM_BUFFER_LIMIT", 16 << 20, &options->buffer_limit));
    HEM_TRY(complete_choice("HEM_LANE", lane_names, HEM_LANE_SELF, &options->lane));
    HEM_TRY(complete_choice("HEM_ALGORITHM", algorithm_names, HEM_LENGTH(algorithm_names),
                            &options->algorithm));
    HEM_TRY(complete_choice("HEM_REQUIRE", requirement_names, HEM_LENGTH(requirement_names),
                            &options->require));
    HEM_TRY(complete_choice("HEM_WAIT_POLICY", wait_policy_names, HEM_LENGTH(wait_policy_names),
                            &options->wait_policy));
    HEM_TRY(complete_seconds("HEM_TIMEOUT", -1, &options->timeout));
    HEM_TRY(complete_seconds("HEM_STALL_WARNING", 60, &options->stall_warning));
    HEM_TRY(complete_seconds("HEM_PEER_TIMEOUT", 0, &options->peer_timeout));
    HEM_TRY(complete_flag("HEM_CHECK", &options->check));
    HEM_TRY(complete_flag("HEM_REPORT", &options->report));
    HEM_TRY(complete_flag("HEM_PROFILE", &options->profile));
    HEM_TRY(complete_file("HEM_TRACE", &options->trace));
    HEM_TRY(complete_flag("HEM_THREADS", &options->threads));
    HEM_TRY(complete_flag("HEM_PROGRESS_THREAD", &options->progress_thread));
    options->threads |= options->progress_thread;
    return HEM_OK;
}

void hem_settings_warn_of_unknown(const hem_options *options)
{
    static const char known[] = " HEM_LANE HEM_ALGORITHM HEM_TIMEOUT HEM_STALL_WARNING HEM_CHECK "
                                "HEM_THREADS HEM_PROGRESS_THREAD HEM_REPORT HEM_REQUIRE "
                                "HEM_BUFFER_LIMIT HEM_ON_ERROR HEM_QUIET HEM_WAIT_POLICY "
                                "HEM_PEER_TIMEOUT HEM_PROFILE HEM_TRACE HEM_PRELOAD_SKIP ";
    for (char *const *entry = environ; entry && *entry; entry++) {
        const int length = (int)HEM_LESSER(strcspn(*entry, "="), LONGEST_VALUE);
        char word[LONGEST_VALUE + 3];
        snprintf(word, sizeof word, " %.*s ", length, *entry);
        if (strncasecmp(*entry, "HEM_", strlen("HEM_")) == 0 && !strstr(known, word))
            hem_log(options, "%.*s is ignored, since hem has no such setting; it has%.*s", length,
                    *entry, (int)strlen(known) - 1, known);
    }
}
