#include "mem/copy.h"

#include "base/cpu.h"

#include <unistd.h>

/* True if such a transfer's source and target would take half of the last cache. */
static bool floods_cache(size_t bytes)
{
    const long cache = bytes >= (1 << 20) ? sysconf(_SC_LEVEL3_CACHE_SIZE) : 0;
    return cache > 0 && bytes >= (size_t)cache / 4;
}

#ifdef __x86_64__
#include <immintrin.h>

enum { PAGE_BYTES = 4096 };

/* Always forwards, unlike memcpy, so that the processor fetches another core's lines ahead. The
   first and the last line go unaligned, and overlap the others. */
__attribute__((target("avx2"), always_inline)) static inline void
copy_lines(char *to, const char *from, size_t bytes, bool nontemporal)
{
    size_t at = -(uintptr_t)to % HEM_LINE;
    if (at > 0)
        memcpy(to, from, HEM_LINE);
    for (; at + HEM_LINE <= bytes; at += HEM_LINE) {
        const __m256i low = _mm256_loadu_si256((const void *)(from + at));
        const __m256i high = _mm256_loadu_si256((const void *)(from + at + sizeof low));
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

/* `rep movsb` takes whole lines without reading them first, which is two to four times faster where
   another core holds them. Its stores still come before any later one. Sanitizers cannot see it. */
static bool copy_as_string(char *to, const char *from, size_t bytes)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    return memcpy(to, from, bytes);
#else
    /* Zen 3 and 4 are five times slower with a target just past the source's place in a page. */
    if (((uintptr_t)to - (uintptr_t)from - 1) % PAGE_BYTES < HEM_LINE - 1)
        return false;
    const size_t head = -(uintptr_t)to % HEM_LINE;
    if (head > 0)
        memcpy(to, from, HEM_LINE);
    to += head, from += head, bytes -= head;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    return true;
#endif
}

static inline void copy(char *to, const char *from, size_t bytes, bool floods, bool as_string)
{
    if (!__builtin_cpu_supports("avx2"))
        memcpy(to, from, bytes);
    else if (floods)
        copy_past_caches(to, from, bytes);
    else if (!as_string || !copy_as_string(to, from, bytes))
        copy_cached(to, from, bytes);
}
#else
static inline void copy(char *to, const char *from, size_t bytes, bool floods, bool as_string)
{
    (void)floods, (void)as_string;
    memcpy(to, from, bytes);
}
#endif

void hem_copy_part(char *to, const char *from, size_t bytes, size_t whole)
{
    copy(to, from, bytes, floods_cache(whole), bytes >= HEM_LONG_COPY);
}

void hem_copy_from_peer(char *to, const char *from, size_t bytes, size_t whole)
{
    copy(to, from, bytes, floods_cache(whole / 2), false);
}
