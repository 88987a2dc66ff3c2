/* Threads for tests. Check's assertions jump, so they serve the main thread only; these end the
   process instead. */
#ifndef TESTS_CREW_H
#define TESTS_CREW_H

#include <hem.h>
#include <stdatomic.h>

#define EXPECT(condition) ((condition) ? (void)0 : crew_fail(__FILE__, __LINE__, #condition))
#define MUST(call) EXPECT((call) == HEM_OK)
_Noreturn void crew_fail(const char *file, int line, const char *condition);

/* Stays outside hem until the condition holds, for at most half a minute. */
#define SLEEP_UNTIL(condition)                                                                     \
    for (int naps_ = 0; !(condition); naps_++)                                                     \
    naps_ < 30000 ? crew_nap() : crew_fail(__FILE__, __LINE__, #condition)
void crew_nap(void);

enum { MOST_THREADS = 16 };
/* Runs work(0, arg) to work(count - 1, arg) at once, and returns when all have. */
void crew_run(int count, void (*work)(int thread, void *arg), void *arg);

/* For hem_progress_until. */
bool never(void *arg);

/* Collective. Splits the team and works in the part, through collectives and a halo plan of sizes
   that take each path of a lane. `seed` sets the values apart from those of other threads. */
void work_in_part(hem_team *team, int color, int seed, int rounds);

#endif
