/* Between a host that knows nothing of hem, and the library of scenes that uses hem for it. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include <stdbool.h>

void play(const char *scene, const char *path);

/* Each of these ends the process if it finds fault. */
void require(bool holds, const char *what, const char *when);
void check_thread(const char *when);
/* Also looks at descriptors and at the other threads, and counts those. */
int check_process(const char *when);
void reopen_standard_descriptors(const char *path);

#endif
