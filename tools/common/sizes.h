/* A range of message sizes that double, and the options that give it. */
#ifndef TOOLS_SIZES_H
#define TOOLS_SIZES_H

#include "cli.h"

#define SIZES_UNSET (-1)
#define SIZES_LIMIT ((int64_t)16 << 30)

/* What --size, --min-size and --max-size gave, or SIZES_UNSET. */
typedef struct {
    int64_t only, min, max;
} size_range;

/* Sets min and max, where need be to the defaults. Returns as cli_parse does. */
int sizes_settle(const cli_program *program, size_range *range, int64_t min, int64_t max);
/* The size that follows bytes, or SIZES_UNSET after the last. */
int64_t sizes_next(const size_range *range, int64_t bytes);

#endif
