/* What will hurt on this machine, and how to mend it. */
#ifndef DEV_QUERY_CHECK_H
#define DEV_QUERY_CHECK_H

#include <hem.h>

enum { CHECKS = 7 };

/* A problem makes jobs fail or take a slow path. A note does not. */
typedef enum { FINE, NOTE, PROBLEM } check_verdict;

typedef struct {
    const char *check;
    check_verdict verdict;
    char text[512];
    const char *remedy; /* NULL if all is fine */
} finding;

/* `start` becomes the last. False if some finding is a problem. */
bool check_machine(const hem_domain *domains, const finding *start, finding findings[CHECKS]);

#endif
