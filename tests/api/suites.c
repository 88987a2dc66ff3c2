/* The suites that hold on any number of ranks and on any lane. */
#include "suites.h"

int main(void)
{
    Suite *const suites[] = {
        paths_suite(),       messages_suite(), requests_suite(),   active_messages_suite(),
        collectives_suite(), grids_suite(),    halos_suite(),      plans_suite(),
        overlap_suite(),     refusals_suite(), arguments_suite(),  worlds_suite(),
        matching_suite(),    traffic_suite(),  transposes_suite(),
    };
    return job_run(suites, COUNT(suites));
}
