#include "profile/trace.h"

#include "base/clock.h"
#include "base/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Viewers give up on a file much beyond the job's limit. After a failure the launcher is about to
   kill the rank, so it writes less. */
enum { MOST_OF_RANK = 1 << 17, MOST_OF_JOB = 1 << 21, FEWEST = 64, MOST_AFTER_FAILURE = 1 << 13 };

/* Each event is a line that ends in two braces. */
#define TAIL "\n]}\n"
static const char EMPTY[] =
    "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
    "{\"ph\":\"M\",\"name\":\"hem\",\"args\":{\"version\":\"" PACKAGE_VERSION "\"}}" TAIL;

/* How long a rank waits for the lock while the file does not grow. */
static const double PATIENT_SECONDS = 30, HURRIED_SECONDS = 0.5;

static bool set_lock(int descriptor, short type)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0;
}

/* Its holder may have been stopped. */
static bool lock(int descriptor, double patience)
{
    off_t seen = -1;
    for (double end = 0; !set_lock(descriptor, F_WRLCK); usleep(2000)) {
        const off_t size = errno == EAGAIN ? lseek(descriptor, 0, SEEK_END) : -1;
        if (size < 0 || (size == seen && hem_now() > end))
            return false;
        end = size == seen ? end : hem_now() + patience;
        seen = size;
    }
    return true;
}

/* A forked child may share the descriptor, so closing it would not do. Passes a result on. */
static bool unlock(int descriptor, bool result)
{
    const int failure = errno;
    set_lock(descriptor, F_UNLCK);
    errno = failure;
    return result;
}

/* Makes the file end with these bytes. */
static bool write_at(int descriptor, off_t offset, const char *data, size_t bytes)
{
    for (ssize_t done; bytes > 0; data += done, bytes -= (size_t)done, offset += done)
        if ((done = TEMP_FAILURE_RETRY(pwrite(descriptor, data, bytes, offset))) <= 0)
            return false;
    return ftruncate(descriptor, offset) == 0;
}

hem_status hem_trace_open(hem_trace *trace, const hem_options *options)
{
    trace->capacity = MOST_OF_RANK;
    while (trace->capacity > FEWEST && trace->capacity * (uint64_t)options->size > MOST_OF_JOB)
        trace->capacity /= 2;
    if (!(trace->ring = malloc(trace->capacity * sizeof *trace->ring)))
        return HEM_NO_MEMORY("the trace");
    /* Opening a pipe would wait for its reader. */
    const int descriptor = trace->descriptor =
        HEM_IN_PLAIN_ENV(open(options->trace, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    if (descriptor < 0 || !lock(descriptor, PATIENT_SECONDS) ||
        !unlock(descriptor, write_at(descriptor, 0, EMPTY, strlen(EMPTY))))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "HEM_TRACE is \"%.512s\", which cannot be written (%m): name a plain file "
                        "in a folder that every rank has, on a file system with locks",
                        options->trace);
    return HEM_OK;
}

void hem_trace_close(hem_trace *trace)
{
    if (trace->ring && trace->descriptor >= 0)
        close(trace->descriptor);
    free(trace->ring);
    trace->ring = NULL;
}

/* Of the character at the text's start, or 0 if that is not UTF-8. */
static size_t character_bytes(const unsigned char *text)
{
    const size_t bytes = text[0] < 0x80 ? 1 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    if (bytes == 1)
        return 1;
    for (size_t i = 1; i < bytes; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    const unsigned start = (unsigned)text[0] << 8 | text[1];
    const bool overlong =
        start < 0xc280 || (bytes == 3 && start < 0xe0a0) || (bytes == 4 && start < 0xf090);
    return overlong || (start >= 0xeda0 && start < 0xee00) || start >= 0xf490 ? 0 : bytes;
}

/* Perfetto shows an escape by number as it is written, so only control characters get one. */
static void put_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const size_t bytes = character_bytes(at);
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        if (bytes == 0)
            fputs(u8"\ufffd", out);
        else if (*at < ' ')
            fprintf(out, "\\u%04x", *at);
        else
            fwrite(at, 1, bytes, out);
        at += HEM_GREATER(bytes, 1);
    }
    fputc('"', out);
}

typedef struct {
    FILE *out;
    int rank, size;
    hem_moment first;
    double seconds_per_tick;
} writer;

/* In nanoseconds. Both ends of an event are rounded alike, so that events still nest. */
static uint64_t time_of(const writer *to, uint64_t ticks)
{
    const double since = (double)(int64_t)(ticks - to->first.ticks) * to->seconds_per_tick;
    return (uint64_t)(HEM_GREATER(to->first.seconds + since, 0) * 1e9);
}

/* As microseconds, by integers, which no locale changes. */
static void put_time(const writer *to, const char *key, uint64_t nanoseconds)
{
    fprintf(to->out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, nanoseconds / 1000, nanoseconds % 1000);
}

/* Viewers keep the process 0 for the kernel, and want a thread's number to be the job's only one.
 */
static void begin_event(const writer *to, char phase, unsigned thread, const char *name)
{
    fprintf(to->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRIu64 ",\"name\":", phase,
            to->rank + 1, (uint64_t)thread * (uint64_t)to->size + (uint64_t)to->rank + 1);
    put_string(to->out, name);
}

static void put_event(const writer *to, const hem_event *event)
{
    static const char *const categories[] = {"call", "plan", "region"};
    const uint64_t began = time_of(to, event->began), ended = time_of(to, event->ended);
    begin_event(to, 'X', event->thread, event->row->name);
    put_time(to, "ts", began);
    put_time(to, "dur", HEM_GREATER(ended, began) - began);
    fprintf(to->out, ",\"cat\":\"%s\",\"args\":{\"bytes\":%" PRIu64, categories[event->row->kind],
            event->bytes);
    if (event->row->kind == HEM_ROW_PLAN)
        fprintf(to->out, ",\"call\":\"%s\"", event->call);
    if (event->calls > 1)
        fprintf(to->out, ",\"calls\":%" PRIu32, event->calls);
    if (event->waiting > 0)
        put_time(to, "waiting_us", (uint64_t)((double)event->waiting * to->seconds_per_tick * 1e9));
    if (event->awaited != HEM_NO_RANK)
        fprintf(to->out, ",\"waiting_for\":%d", event->awaited);
    fputs("}}", to->out);
}

/* The caller adds the arguments, and ends it. */
static void begin_instant(const writer *to, const char *name, uint64_t ticks)
{
    begin_event(to, 'i', 0, name);
    put_time(to, "ts", time_of(to, ticks));
    fputs(",\"s\":\"p\",\"cat\":\"hem\",\"args\":{", to->out);
}

static void put_rank(const writer *to, const hem_trace *trace, uint64_t ended, const char *cause)
{
    const uint64_t room = cause ? HEM_LESSER(trace->capacity, MOST_AFTER_FAILURE) : trace->capacity;
    const uint64_t dropped = trace->count - HEM_LESSER(trace->count, room);
    begin_event(to, 'M', 0, "process_name");
    fprintf(to->out, ",\"args\":{\"name\":\"rank %d\"}}", to->rank);
    if (dropped > 0) {
        begin_instant(to, "earlier events were dropped", hem_trace_event(trace, dropped)->began);
        fprintf(to->out, "\"dropped\":%" PRIu64 ",\"kept\":%" PRIu64 "}}", dropped, room);
    }
    /* Of two that begin together, viewers take the first for the outer, which has ended later. */
    for (uint64_t number = trace->count; number-- > dropped;)
        put_event(to, hem_trace_event(trace, number));
    if (cause) {
        begin_instant(to, "the world broke", ended);
        fputs("\"cause\":", to->out);
        put_string(to->out, cause);
        fputs("}}", to->out);
    }
    fputs(TAIL, to->out);
}

/* Just after the last whole event, also where a rank was killed as it wrote; or -1. */
static off_t find_end(int descriptor)
{
    char last[8 * HEM_TEXT_BYTES];
    const off_t start = HEM_GREATER(lseek(descriptor, 0, SEEK_END) - (off_t)sizeof last, 0);
    for (ssize_t at = pread(descriptor, last, sizeof last, start) - 1; at >= 3; at--) {
        const ssize_t end = at - (last[at - 1] == ',');
        if (last[at] == '\n' && memcmp(last + end - 2, "}}", 2) == 0)
            return start + end;
    }
    return -1;
}

/* The file stays whole JSON if the disk is full. */
static bool append(int descriptor, const char *text, size_t bytes)
{
    const off_t end = find_end(descriptor);
    if (end < 0 || write_at(descriptor, end, text, bytes))
        return end >= 0;
    const int failure = errno;
    write_at(descriptor, end, TAIL, strlen(TAIL));
    errno = failure;
    return false;
}

void hem_trace_write(hem_trace *trace, const hem_options *options, hem_moment first,
                     hem_moment last, const char *cause)
{
    char *text = NULL;
    size_t bytes = 0;
    const writer to = {open_memstream(&text, &bytes), options->rank, options->size, first,
                       (last.seconds - first.seconds) / (double)(last.ticks - first.ticks)};
    if (to.out)
        put_rank(&to, trace, last.ticks, cause);
    const bool whole = to.out && !ferror(to.out);
    if (!to.out || fclose(to.out) != 0 || !whole ||
        !lock(trace->descriptor, cause ? HURRIED_SECONDS : PATIENT_SECONDS) ||
        !unlock(trace->descriptor, append(trace->descriptor, text, bytes)))
        hem_log(options, "this rank is missing from the file of HEM_TRACE (%m): see that the disk "
                         "has room, and that nothing else holds the file");
    free(text);
    hem_trace_close(trace);
}
