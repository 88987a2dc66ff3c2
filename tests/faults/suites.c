#include "faults/suites.h"

#include <stdio.h>

void log_to_book(const char *text, void *book)
{
    log_book *const log = book;
    if (log->count++ == 0)
        snprintf(log->first, sizeof log->first, "%s", text);
}

int main(void)
{
    Suite *const suites[] = {stalls_suite(), aborts_suite(), mismatches_suite(), misuse_suite(),
                             roots_suite()};
    return job_run(suites, COUNT(suites));
}
