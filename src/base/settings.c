#include "base/settings.h"

#include "base/log.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LARGEST_STRUCT = 1 << 16, LONGEST_VALUE = 255 };

hem_status hem_read_struct(const char *name, const void *given, size_t index, void *copy,
                           size_t bytes)
{
    size_t stride;
    memcpy(&stride, given, sizeof stride);
    /* No struct has grown since 1.0. One that does must pass its first size here too. */
    if (stride == 0)
        stride = bytes;
    if (stride < bytes || stride > LARGEST_STRUCT)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "struct_size is %zu: set it to sizeof(%s)", stride, name);
    const char *const item = (const char *)given + index * stride;
    for (size_t at = bytes; at < stride; at++)
        if (item[at])
            return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                            "%s sets a field that hem %s does not have: load a newer libhem", name,
                            hem_version());
    memcpy(copy, item, bytes);
    return HEM_OK;
}

/* A setting's choices by number, the default first. */
typedef struct {
    const char *variable;
    const char *const *names;
    size_t count;
} choices;

static const char *const lane_names[] = {"auto", "shared", "tag", "am", "self"};
static const char *const requirement_names[] = {"none", "shm", "rdma"};
static const char *const algorithm_names[] = {"auto",     "dissemination", "binomial",
                                              "doubling", "halving",       "ring",
                                              "bruck",    "pairwise",      "two-stage"};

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

/* Case and separators do not matter. */
static bool is_spelling_of(const char *text, const char *name)
{
    for (;; text++, name++) {
        text += strspn(text, "-_ ");
        name += strspn(name, "-");
        if (!*name || tolower((unsigned char)*text) != *name)
            return !*name && !*text;
    }
}

/* strtod would follow the host's locale, in which the point may be a comma. */
static const char *parse_decimal(const char *text, double *value)
{
    double scale = 1;
    bool digits = false, fraction = false;
    for (*value = 0; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        *value = 10 * *value + (*text - '0');
        scale *= fraction ? 10 : 1;
        digits = true;
    }
    *value /= scale;
    return digits ? text : NULL;
}

/* "Never" comes out negative, as in hem_options. */
static bool parse_seconds(const char *text, double *seconds)
{
    static const char *const never[] = {"never", "none", "off", "no", "inf", "-1"};
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"s", 1},    {"sec", 1},      {"seconds", 1}, {"ms", 1e-3},
                 {"m", 60}, {"min", 60}, {"minutes", 60}, {"h", 3600},    {"hours", 3600}};
    *seconds = -1;
    for (size_t i = 0; i < HEM_LENGTH(never); i++)
        if (strcasecmp(text, never[i]) == 0)
            return true;
    double number;
    const char *const unit = parse_decimal(text, &number);
    for (size_t i = 0; unit && i < HEM_LENGTH(units); i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0) {
            *seconds = number > 0 ? number * units[i].seconds : -1;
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

static hem_status complete_choice(choices setting, unsigned *choice)
{
    char value[LONGEST_VALUE + 1], list[LONGEST_VALUE + 1] = "";
    if (*choice >= setting.count)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the option for %s is %d: give 0 to %zu",
                        setting.variable, (int)*choice, setting.count - 1);
    if (*choice != 0 || !read_variable(setting.variable, value))
        return HEM_OK;
    for (unsigned i = 0; i < setting.count; i++) {
        if (is_spelling_of(value, setting.names[i])) {
            *choice = i;
            return HEM_OK;
        }
        const char *const before = i + 1 == setting.count ? " or " : ", ";
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? before : "", setting.names[i]);
    }
    return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is \"%s\": use %s", setting.variable, value, list);
}

static hem_status complete_seconds(const char *name, double otherwise, double *seconds)
{
    char value[LONGEST_VALUE + 1];
    if (isnan(*seconds))
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the option for %s is NaN: give seconds", name);
    if (*seconds != 0)
        return HEM_OK;
    *seconds = otherwise;
    if (read_variable(name, value) && !parse_seconds(value, seconds))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "%s is \"%s\": give a time such as 30, 1.5s, 500ms or 10min, or never",
                        name, value);
    return HEM_OK;
}

static hem_status complete_flag(const char *name, bool *flag)
{
    static const char *const words[] = {"0",   "1",   "n",  "y",     "no",
                                        "yes", "off", "on", "false", "true"};
    char value[LONGEST_VALUE + 1];
    if (*flag || !read_variable(name, value))
        return HEM_OK;
    for (size_t i = 0; i < HEM_LENGTH(words); i++)
        if (strcasecmp(value, words[i]) == 0) {
            *flag = i % 2;
            return HEM_OK;
        }
    return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is \"%s\": give 1 or 0, yes or no, on or off", name,
                    value);
}

hem_status hem_settings_complete(hem_options *options)
{
    HEM_TRY(complete_choice((choices){"HEM_LANE", lane_names, HEM_LANE_SELF}, &options->lane));
    HEM_TRY(
        complete_choice((choices){"HEM_ALGORITHM", algorithm_names, HEM_LENGTH(algorithm_names)},
                        &options->algorithm));
    HEM_TRY(
        complete_choice((choices){"HEM_REQUIRE", requirement_names, HEM_LENGTH(requirement_names)},
                        &options->require));
    HEM_TRY(complete_seconds("HEM_TIMEOUT", -1, &options->timeout));
    HEM_TRY(complete_seconds("HEM_STALL_WARNING", 60, &options->stall_warning));
    HEM_TRY(complete_flag("HEM_CHECK", &options->check));
    HEM_TRY(complete_flag("HEM_REPORT", &options->report));
    HEM_TRY(complete_flag("HEM_THREADS", &options->threads));
    HEM_TRY(complete_flag("HEM_PROGRESS_THREAD", &options->progress_thread));
    options->threads |= options->progress_thread;
    return HEM_OK;
}

void hem_settings_warn_of_unknown(const hem_options *options)
{
    static const char known[] = " HEM_LANE HEM_ALGORITHM HEM_TIMEOUT HEM_STALL_WARNING HEM_CHECK "
                                "HEM_THREADS HEM_PROGRESS_THREAD HEM_REPORT HEM_REQUIRE ";
    for (char *const *entry = environ; entry && *entry; entry++) {
        const int length = (int)HEM_LESSER(strcspn(*entry, "="), LONGEST_VALUE);
        char word[LONGEST_VALUE + 3];
        snprintf(word, sizeof word, " %.*s ", length, *entry);
        if (strncasecmp(*entry, "HEM_", strlen("HEM_")) == 0 && !strstr(known, word))
            hem_log(options, "%.*s is ignored, since hem has no such setting; it has%.*s", length,
                    *entry, (int)strlen(known) - 1, known);
    }
}
