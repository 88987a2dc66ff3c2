#include "mem/copy.h"

#include "base/cpu.h"

#include <unistd.h>

bool hem_floods_cache(size_t bytes)
{
    const long cache = bytes >= (1 << 20) ? sysconf(_SC_LEVEL3_CACHE_SIZE) : 0;
    return cache > 0 && bytes >= (size_t)cache / 4;
}

#ifdef __x86_64__
#include <immintrin.h>

/* The source often lies in a far core's cache or in memory, and needs the longer lead. */
enum { READ_AHEAD = HEM_LONG_COPY, WRITE_AHEAD = 1024 };

/* The first and the last line go unaligned, and overlap the others. */
__attribute__((target("avx2"), always_inline)) static inline void
copy_lines(char *to, const char *from, size_t bytes, bool nontemporal)
{
    for (size_t line = 0; line < READ_AHEAD; line += HEM_LINE)
        __builtin_prefetch(from + line);
    size_t at = -(uintptr_t)to % HEM_LINE;
    if (at > 0)
        memcpy(to, from, HEM_LINE);
    for (; at + HEM_LINE <= bytes; at += HEM_LINE) {
        const __m256i low = _mm256_loadu_si256((const void *)(from + at));
        const __m256i high = _mm256_loadu_si256((const void *)(from + at + sizeof low));
        if (at + READ_AHEAD < bytes)
            __builtin_prefetch(from + at + READ_AHEAD);
        if (!nontemporal && at + WRITE_AHEAD < bytes)
            hem_prefetch_for_writing(to + at + WRITE_AHEAD);
        if (nontemporal) {
            _mm256_stream_si256((void *)(to + at), low);
            _mm256_stream_si256((void *)(to + at + sizeof low), high);
        } else {
            _mm256_store_si256((void *)(to + at), low);
            _mm256_store_si256((void *)(to + at + sizeof low), high);
        }
    }
    if (at < bytes)
        memcpy(to + bytes - HEM_LINE, from + bytes - HEM_LINE, HEM_LINE);
}

__attribute__((target("avx2"))) static void copy_cached(char *to, const char *from, size_t bytes)
{
    copy_lines(to, from, bytes, false);
}

__attribute__((target("avx2"))) static void copy_past_caches(char *to, const char *from,
                                                             size_t bytes)
{
    copy_lines(to, from, bytes, true);
    /* Unlike other stores these may pass a later one, such as that which announces them. */
    _mm_sfence();
}
#endif

/* memcpy would use `rep movsb`, which on Zen 3 is five times slower at some distances between
   source and target. */
void hem_copy_long(char *to, const char *from, size_t bytes, bool nontemporal)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        (nontemporal || hem_floods_cache(bytes) ? copy_past_caches : copy_cached)(to, from, bytes);
        return;
    }
#endif
    (void)nontemporal;
    memcpy(to, from, bytes);
}
