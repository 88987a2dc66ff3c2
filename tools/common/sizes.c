#include "sizes.h"

#include <sys/param.h>

int sizes_settle(const cli_program *program, size_range *range, int64_t min, int64_t max)
{
    if (range->only != SIZES_UNSET) {
        if (range->min != SIZES_UNSET || range->max != SIZES_UNSET)
            return cli_usage_error(program, "give --size, or --min-size and --max-size, not both");
        range->min = range->max = range->only;
    }
    if (range->max == SIZES_UNSET)
        range->max = MAX(range->min, max);
    if (range->min == SIZES_UNSET)
        range->min = MIN(range->max, min);
    if (range->min > range->max)
        return cli_usage_error(program, "--min-size is above --max-size");
    return CLI_RUN;
}

int64_t sizes_next(const size_range *range, int64_t bytes)
{
    return bytes < range->max ? MIN(MAX(2 * bytes, 1), range->max) : SIZES_UNSET;
}
