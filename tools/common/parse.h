/* Values as people type them. These functions are pure. Each ignores case and blanks around its
   text, returns whether it understood all of it, and writes its output only then. */
#ifndef TOOLS_PARSE_H
#define TOOLS_PARSE_H

#include <stdbool.h>
#include <stdint.h>

#define PARSE_MAX_EXTENTS 6

typedef struct {
    int count;
    int64_t along[PARSE_MAX_EXTENTS];
} parse_shape;

/* A whole number from 0 up: 1000, 1e6, 10k, 2.5M, 1G. The letters are powers of 1000. Here
   and in bytes, digits are not grouped: 1,000 and 1.000 are refused. */
bool parse_count(const char *text, int64_t *count);
/* A whole number of bytes: 8, 8B, 64k, 1.5MiB. As in dd, k and KiB are 1024 and KB is 1000; so
   are M, G and T. */
bool parse_bytes(const char *text, int64_t *bytes);
/* Positive numbers in digits, with x, the multiplication sign, * or a comma between them. Commas
   must be the only separators, and all or none have a blank behind them. */
bool parse_extents(const char *text, parse_shape *shape);
/* A finite number. */
bool parse_real(const char *text, double *real);
/* The index of text among choices, which a NULL ends. A hyphen may be _ or left out. */
bool parse_choice(const char *text, const char *const *choices, int *index);

#endif
