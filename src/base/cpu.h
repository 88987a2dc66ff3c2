/* Hints to the processor. They change no result. */
#ifndef HEM_BASE_CPU_H
#define HEM_BASE_CPU_H

enum { HEM_LINE = 64 };

/* In a loop that waits for another processor's store. */
static inline void hem_pause(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("yield");
#endif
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
