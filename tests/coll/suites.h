#ifndef TESTS_COLL_SUITES_H
#define TESTS_COLL_SUITES_H

#include "support/buffer.h"
#include "trial.h"

/* From $TEST_EFFORT: "brief", nothing, or "long". */
typedef enum { BRIEF, USUAL, LONG } test_effort;
extern test_effort effort;

Suite *algorithms_suite(void);
Suite *slices_suite(void);
Suite *calls_suite(void);
Suite *refusals_suite(void);
Suite *mismatches_suite(void);
Suite *started_suite(void);
Suite *average_suite(void);
Suite *teams_suite(void);
Suite *leaks_suite(void);
Suite *sizes_suite(void);
Suite *tree_suite(void);
Suite *huge_suite(void);

#endif
