#include "mem/copy.h"

#include "base/cpu.h"

#ifdef __x86_64__
#include <x86intrin.h>

enum { PAGE_BYTES = 4096 };

/* Always forwards, unlike memcpy, so that the processor fetches another core's lines ahead. The
   first and the last line go unaligned, and overlap the others. */
__attribute__((target("avx2"))) static void copy_forwards(char *to, const char *from, size_t bytes)
{
    size_t at = -(uintptr_t)to % HEM_LINE;
    if (at > 0)
        memcpy(to, from, HEM_LINE);
    for (; at + HEM_LINE <= bytes; at += HEM_LINE) {
        const __m256i low = _mm256_loadu_si256((const void *)(from + at));
        const __m256i high = _mm256_loadu_si256((const void *)(from + at + sizeof low));
        _mm256_store_si256((void *)(to + at), low);
        _mm256_store_si256((void *)(to + at + sizeof low), high);
    }
    if (at < bytes)
        memcpy(to + bytes - HEM_LINE, from + bytes - HEM_LINE, HEM_LINE);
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

static void copy_by_vectors(char *to, const char *from, size_t bytes)
{
    if (__builtin_cpu_supports("avx2"))
        copy_forwards(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

void hem_copy_lines(char *to, const char *from, size_t bytes)
{
    if (bytes < HEM_LONG_COPY || !__builtin_cpu_supports("avx2") ||
        !copy_as_string(to, from, bytes))
        copy_by_vectors(to, from, bytes);
}

/* The fence keeps streaming stores, which x86 does not order, before any later store. */
static void copy_past_caches(char *to, const char *from, size_t bytes)
{
    size_t at = -(uintptr_t)to % HEM_LINE;
    if (at > 0)
        memcpy(to, from, at);
    for (; at + HEM_LINE <= bytes; at += HEM_LINE)
        for (size_t part = at; part < at + HEM_LINE; part += sizeof(__m128i))
            _mm_stream_si128((void *)(to + part), _mm_loadu_si128((const void *)(from + part)));
    if (at < bytes)
        memcpy(to + at, from + at, bytes - at);
    _mm_sfence();
}

/* A prime, so that the trials do not always meet the same chunks of a transfer. It takes two to
   change the choice, since an interrupt can spoil one. */
enum { COPIES_PER_TRIAL = 61, MOST_VOTES = 3 };
/* Within one L3 cache the writer finds both ways about as fast for a long copy, and only the reader
   loses. A shorter one needs no handicap: its time has a trip to memory that only a trial awaits.
 */
static const float STREAMING_HANDICAP = 1.3F;

/* Cycles a byte. The fences keep earlier stores out of the time, and these inside it. */
static float time_copy(void copy(char *, const char *, size_t), char *to, const char *from,
                       size_t bytes)
{
    _mm_mfence();
    const uint64_t began = __rdtsc();
    copy(to, from, bytes);
    _mm_mfence();
    return (float)(__rdtsc() - began) / (float)bytes;
}

void hem_copy_to_peer(hem_stores *stores, char *to, const char *from, size_t bytes)
{
    if (++stores->copies < COPIES_PER_TRIAL - 1) {
        (stores->votes > MOST_VOTES / 2 ? copy_past_caches : hem_copy_lines)(to, from, bytes);
    } else if (stores->copies < COPIES_PER_TRIAL) {
        stores->cost = time_copy(hem_copy_lines, to, from, bytes);
    } else {
        const float handicap = bytes >= HEM_LONG_COPY ? STREAMING_HANDICAP : 1;
        if (handicap * time_copy(copy_past_caches, to, from, bytes) < stores->cost)
            stores->votes += stores->votes < MOST_VOTES;
        else
            stores->votes -= stores->votes > 0;
        stores->copies = 0;
    }
}

bool hem_stores_want_lines(const hem_stores *stores)
{
    return stores->votes <= MOST_VOTES / 2 && stores->copies + 1 < COPIES_PER_TRIAL - 1;
}
#else
/* On aarch64 glibc's memcpy already goes forwards, and by pairs of vectors. */
static void copy_by_vectors(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void hem_copy_lines(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void hem_copy_to_peer(hem_stores *stores, char *to, const char *from, size_t bytes)
{
    (void)stores;
    memcpy(to, from, bytes);
}

bool hem_stores_want_lines(const hem_stores *stores)
{
    (void)stores;
    return true;
}
#endif

/* A loop alone would have too few lines under way. They are taken for writing, since the lane's
   next chunk goes where this one came. Within one L3 cache of a Zen 3, lines that were read by
   `rep movsb` can take twice as long to be written again. */
void hem_copy_from_peer(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; bytes < HEM_LONG_COPY && at < bytes; at += HEM_LINE)
        hem_prefetch_for_writing(from + at);
    copy_by_vectors(to, from, bytes);
}
