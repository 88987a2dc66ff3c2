#ifndef HEM_BASE_CLOCK_H
#define HEM_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Seconds since some fixed moment. */
static inline double hem_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The processor's steady counter, which is read in a third of that time. Its rate is unknown. */
static inline uint64_t hem_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#elif defined __aarch64__
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (uint64_t)(hem_now() * 1e9);
#endif
}

/* The seconds since *then, which becomes now. Whoever asks does so more often than ten times a
   second, so a longer gap is time in which the process was suspended, and does not count. */
static inline double hem_time_awake(double *then, double now)
{
    const double gap = now - *then;
    *then = now;
    return gap < 0.1 ? gap : 0.1;
}

#endif
