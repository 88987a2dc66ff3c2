/* Faults that every process survives. Each test breaks worlds of its own, in a job of three. */
#ifndef TESTS_FAULTS_SUITES_H
#define TESTS_FAULTS_SUITES_H

#include "faults/scene.h"

Suite *stalls_suite(void);
Suite *aborts_suite(void);
Suite *mismatches_suite(void);
Suite *misuse_suite(void);
Suite *early_ends_suite(void);
Suite *ended_handles_suite(void);
Suite *clocks_suite(void);
Suite *hearing_suite(void);
Suite *roots_suite(void); /* in a job of four */

#endif
