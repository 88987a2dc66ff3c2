/* PMI-1's wire format: one line of key=value words for each request and each reply. Pure. */
#ifndef HEM_BOOT_PMI_LINE_H
#define HEM_BOOT_PMI_LINE_H

#include <stdbool.h>
#include <stddef.h>

/* Each includes the NUL. A line holds the longest key, value and store name together. */
#define HEM_PMI_KEY_BYTES 64
#define HEM_PMI_VALUE_BYTES 1024
#define HEM_PMI_LINE_BYTES 2048

/* Copies the value of the line's first word with this key. The line ends at a newline or a NUL.
   If there is no such word, or its value does not fit, returns false and writes nothing. */
bool hem_pmi_find(const char *line, const char *key, char *value, size_t capacity);

/* Values are text, so bytes travel in hex. text has 2 * count digits and a NUL; decoding any other
   text returns false. */
void hem_pmi_encode(const unsigned char *bytes, size_t count, char *text);
bool hem_pmi_decode(const char *text, unsigned char *bytes, size_t count);

#endif
