#include "parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Moves past word and the blanks behind it, if word comes next. */
static bool take(const char **text, const char *word)
{
    const size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0)
        return false;
    *text = after_blanks(*text + length);
    return true;
}

/* A hyphen in word may be typed as an underscore, or left out. */
static bool is_word(const char *text, const char *word)
{
    for (; *word != '\0'; word++) {
        if (*word == '-')
            text += *text == '-' || *text == '_';
        else if (tolower((unsigned char)*text++) != tolower((unsigned char)*word))
            return false;
    }
    return *after_blanks(text) == '\0';
}

/* Appends one or more digits to value. */
static bool take_digits(const char **text, int64_t *value)
{
    const char *const first = *text;
    for (; isdigit((unsigned char)**text); ++*text)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, **text - '0', value))
            return false;
    return *text != first;
}

/* Reads digits * 10^exponent. Floating point would round 1.1k, and anything above 2^53. */
static bool take_decimal(const char **text, int64_t *digits, int64_t *exponent)
{
    *digits = *exponent = 0;
    *text = after_blanks(*text);
    if (**text != '.' && !take_digits(text, digits))
        return false;
    if (**text == '.') {
        const char *const fraction = ++*text;
        if (!take_digits(text, digits))
            return false;
        *exponent = fraction - *text;
    }
    if (**text == 'e' || **text == 'E') {
        int64_t power = 0;
        *text += (*text)[1] == '+' ? 2 : 1;
        if (!take_digits(text, &power))
            return false;
        *exponent += power;
    }
    *text = after_blanks(*text);
    return true;
}

/* 1 for k, 2 for M and so on; 0 if none of them comes next. */
static int take_prefix(const char **text)
{
    static const char *const prefixes[] = {"k", "m", "g", "t"};
    for (int i = 0; i < 4; i++)
        if (take(text, prefixes[i]))
            return i + 1;
    return 0;
}

/* digits * base^power * 10^exponent, if that is whole and fits. */
static bool scale(int64_t digits, int base, int power, int64_t exponent, int64_t *value)
{
    for (; power > 0; power--)
        if (__builtin_mul_overflow(digits, base, &digits))
            return false;
    for (; digits != 0 && exponent > 0; exponent--)
        if (__builtin_mul_overflow(digits, 10, &digits))
            return false;
    for (; digits != 0 && exponent < 0; exponent++, digits /= 10)
        if (digits % 10 != 0)
            return false;
    *value = digits;
    return true;
}

/* 10.000 is ten in some countries and ten thousand in others. Before a prefix it is a fraction. */
static bool may_group_thousands(const char *text)
{
    static const char digits[] = "0123456789";
    text = after_blanks(text);
    const size_t whole = strspn(text, digits);
    if (whole < 1 || whole > 3 || *text == '0' || strncmp(text + whole, ".000", 4) != 0)
        return false;
    text = after_blanks(text + whole + 4);
    return *text == '\0' || is_word(text, "b");
}

bool parse_count(const char *text, int64_t *count)
{
    int64_t digits, exponent;
    if (may_group_thousands(text) || !take_decimal(&text, &digits, &exponent))
        return false;
    const int power = take_prefix(&text);
    return *text == '\0' && scale(digits, 1000, power, exponent, count);
}

bool parse_bytes(const char *text, int64_t *bytes)
{
    int64_t digits, exponent;
    if (may_group_thousands(text) || !take_decimal(&text, &digits, &exponent))
        return false;
    const int power = take_prefix(&text);
    if (is_word(text, "b"))
        return scale(digits, 1000, power, exponent, bytes);
    const bool binary = *text == '\0' || (power > 0 && (is_word(text, "i") || is_word(text, "ib")));
    return binary && scale(digits, 1024, power, exponent, bytes);
}

typedef enum { NO_SEPARATOR, TIMES, COMMA, COMMA_AND_BLANK } separator;

static separator take_separator(const char **text)
{
    const char *const start = *text;
    if (take(text, ","))
        return *text == start + 1 ? COMMA : COMMA_AND_BLANK;
    return take(text, "x") || take(text, "\u00d7") || take(text, "*") ? TIMES : NO_SEPARATOR;
}

bool parse_extents(const char *text, parse_shape *shape)
{
    parse_shape read = {0};
    text = after_blanks(text);
    separator first = NO_SEPARATOR, next;
    do {
        /* Refusing a leading zero also keeps 1,024 from passing as 1 by 24. */
        if (read.count == PARSE_MAX_EXTENTS || *text == '0' ||
            !take_digits(&text, &read.along[read.count++]))
            return false;
        text = after_blanks(text);
        next = take_separator(&text);
        if (first == NO_SEPARATOR)
            first = next;
        /* Beside another separator a comma may group digits, as in 2,500x300. */
        if (next != NO_SEPARATOR && next != first)
            return false;
    } while (next != NO_SEPARATOR);
    if (*text != '\0')
        return false;
    *shape = read;
    return true;
}

bool parse_real(const char *text, double *real)
{
    char *end;
    errno = 0;
    const double read = strtod(text, &end);
    if (end == text || *after_blanks(end) != '\0' || errno != 0 || !isfinite(read))
        return false;
    *real = read;
    return true;
}

bool parse_choice(const char *text, const char *const *choices, int *index)
{
    for (int i = 0; choices[i]; i++) {
        if (is_word(after_blanks(text), choices[i])) {
            *index = i;
            return true;
        }
    }
    return false;
}
