/* PMI-1 lines, which the client and hem_run's server read with the same functions. */
#include "boot/pmi_line.h"
#include "fuzz.h"

/* Cuts the line into words first, as the parser does not. */
static const char *find_by_cutting(char *line, const char *key)
{
    line[strcspn(line, "\n")] = '\0';
    for (char *word; (word = strsep(&line, " "));)
        if (strcmp(strsep(&word, "="), key) == 0 && word)
            return word;
    return NULL;
}

static void check_find(const char *line, const char *key, size_t capacity)
{
    char *const copy = strdup(line), *const value = malloc(capacity);
    REQUIRE(copy && value);
    *value = '\n';
    const char *const expected = find_by_cutting(copy, key);
    const bool found = hem_pmi_find(line, key, value, capacity);
    REQUIRE(found == (expected && strlen(expected) < capacity));
    REQUIRE(found ? strcmp(value, expected) == 0 : *value == '\n');
    free(value);
    free(copy);
}

static void check_hex(const char *text, const uint8_t *data, size_t bytes)
{
    char *const encoded = malloc(2 * bytes + 1);
    unsigned char *const decoded = malloc(bytes);
    REQUIRE(encoded && decoded);
    hem_pmi_encode(data, bytes, encoded);
    REQUIRE(hem_pmi_decode(encoded, decoded, bytes) && memcmp(decoded, data, bytes) == 0);
    REQUIRE(!hem_pmi_decode(encoded, decoded, bytes - 1));
    const size_t count = strlen(text) / 2;
    if (hem_pmi_decode(text, decoded, count)) {
        hem_pmi_encode(decoded, count, encoded);
        REQUIRE(strcmp(encoded, text) == 0);
    }
    free(decoded);
    free(encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const char *const keys[] = {"cmd", "rc", "key", "value"};
    if (bytes == 0)
        return 0;
    char *const text = text_of(data + 1, bytes - 1);
    check_find(text, keys[data[0] % 4], 1 + data[0] / 4U);
    check_hex(text, data, bytes);
    free(text);
    return 0;
}
