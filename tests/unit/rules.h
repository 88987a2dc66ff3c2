/* What can be told from one rank's schedule alone: that it keeps to its buffers, and to the rules
   at the top of plan/schedule.h. A strided step counts as all from its first byte to its last. */
#ifndef TESTS_RULES_H
#define TESTS_RULES_H

#include "plan/schedule.h"

typedef struct {
    size_t bytes;
    bool read_only;
} buffer_limit;

/* NULL, or the rule that a sealed schedule breaks. */
const char *broken_rule(const hem_schedule *schedule, const buffer_limit *limits);

#endif
