#ifndef TESTS_SUITES_H
#define TESTS_SUITES_H

#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

Suite *paths_suite(void);
Suite *matching_suite(void);
Suite *traffic_suite(void);
Suite *transposes_suite(void);
Suite *messages_suite(void);
Suite *requests_suite(void);
Suite *active_messages_suite(void);
Suite *collectives_suite(void);
Suite *grids_suite(void);
Suite *halos_suite(void);
Suite *plans_suite(void);
Suite *overlap_suite(void);
Suite *refusals_suite(void);
Suite *arguments_suite(void);
Suite *worlds_suite(void);

#endif
