/* Faults that every process survives. Each test breaks worlds of its own, in a job of three. */
#ifndef TESTS_FAULTS_SUITES_H
#define TESTS_FAULTS_SUITES_H

#include "faults/scene.h"

Suite *stalls_suite(void);
Suite *aborts_suite(void);
Suite *mismatches_suite(void);
Suite *misuse_suite(void);
Suite *roots_suite(void); /* in a job of four */

/* A log callback and what it has taken. */
typedef struct {
    int count;
    char first[2048];
} log_book;
void log_to_book(const char *text, void *book);

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "'%s' is not in '%s'", part, text)

#endif
