/* Collectives and teams, on any number of ranks. The arguments name the suites to run; without any,
   all run but `huge` and `tree`. TEST_EFFORT=brief shortens them, and TEST_EFFORT=long lengthens
   them. */
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>

test_effort effort = USUAL;

static const struct {
    const char *name;
    Suite *(*make)(void);
} known[] = {{"algorithms", algorithms_suite},
             {"slices", slices_suite},
             {"calls", calls_suite},
             {"refusals", refusals_suite},
             {"mismatches", mismatches_suite},
             {"started", started_suite},
             {"average", average_suite},
             {"teams", teams_suite},
             {"leaks", leaks_suite},
             {"sizes", sizes_suite},
             {"huge", huge_suite},
             {"tree", tree_suite}};

int main(int argc, char **argv)
{
    const char *const asked = getenv("TEST_EFFORT");
    if (asked)
        effort = strcmp(asked, "brief") == 0 ? BRIEF : strcmp(asked, "long") == 0 ? LONG : USUAL;
    Suite *suites[COUNT(known)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(known); i++) {
        bool wanted = argc == 1 && known[i].make != huge_suite && known[i].make != tree_suite;
        for (int arg = 1; arg < argc; arg++)
            wanted |= strcmp(argv[arg], known[i].name) == 0;
        if (wanted)
            suites[count++] = known[i].make();
    }
    if (count < (size_t)argc - 1) {
        fprintf(stderr, "%s: a suite is unknown or named twice\n", argv[0]);
        return EXIT_FAILURE;
    }
    return job_run(suites, count);
}
