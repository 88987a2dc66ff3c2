#include "faults/suites.h"

int main(void)
{
    Suite *const suites[] = {stalls_suite(),        aborts_suite(), mismatches_suite(),
                             misuse_suite(),        roots_suite(),  early_ends_suite(),
                             ended_handles_suite(), clocks_suite(), hearing_suite()};
    return job_run(suites, COUNT(suites));
}
