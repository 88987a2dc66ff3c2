#include "boot/pmi_line.h"

#include <string.h>

static const char digits[] = "0123456789abcdef";

bool hem_pmi_find(const char *line, const char *key, char *value, size_t capacity)
{
    const size_t key_length = strlen(key);
    for (size_t length;; line += length) {
        line += strspn(line, " ");
        length = strcspn(line, " \n");
        if (length == 0)
            return false;
        if (length <= key_length || memcmp(line, key, key_length) != 0 || line[key_length] != '=')
            continue;
        const size_t value_length = length - key_length - 1;
        if (value_length >= capacity)
            return false;
        memcpy(value, line + key_length + 1, value_length);
        value[value_length] = '\0';
        return true;
    }
}

void hem_pmi_encode(const unsigned char *bytes, size_t count, char *text)
{
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 15];
    }
    text[2 * count] = '\0';
}

bool hem_pmi_decode(const char *text, unsigned char *bytes, size_t count)
{
    if (strspn(text, digits) != 2 * count || text[2 * count] != '\0')
        return false;
    for (size_t i = 0; i < count; i++)
        bytes[i] = (unsigned char)((strchr(digits, text[2 * i]) - digits) << 4 |
                                   (strchr(digits, text[2 * i + 1]) - digits));
    return true;
}
