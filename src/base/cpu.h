/* Hints to the processor. They change no result. */
#ifndef HEM_BASE_CPU_H
#define HEM_BASE_CPU_H

#include <stddef.h>
#include <stdint.h>

enum { HEM_LINE = 64 };

/* Gives `value`, but out of *guess, by way of a branch. So where the guess is right, loads from an
   address that is made of the result need not wait for a value that comes from another core. */
static inline uint32_t hem_predict(volatile uint32_t *guess, uint32_t value)
{
    if (*guess != value)
        *guess = value;
    return *guess;
}

/* In a loop that waits for another processor's store. */
static inline void hem_pause(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("yield");
#endif
}

/* All lines but the first, which the caller is about to read. */
static inline void hem_prefetch_rest(const void *data, size_t bytes)
{
    for (size_t at = HEM_LINE; at < bytes; at += HEM_LINE)
        __builtin_prefetch((const char *)data + at);
}

static inline void hem_prefetch_for_writing(const void *line)
{
#ifdef __x86_64__
    /* The builtin would only read, unless the whole build gave up on the oldest processors. */
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
