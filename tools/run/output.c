#include "output.h"

#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define READ_BYTES ((size_t)64 << 10)
/* A longer line goes out in pieces. */
#define LINE_BYTES ((size_t)64 << 20)

typedef struct {
    int fd;
    bool terminal;
    int error;
    const struct stream *unfinished; /* whose line has been written only in part */
} sink;

typedef struct stream {
    int fd; /* -1 once it has ended */
    sink *to;
    char *text; /* read, and not yet written */
    size_t length, capacity;
} stream;

struct output {
    sink sinks[2];
    sink *out, *err; /* the same if both lead to one file, which keeps each rank's order */
    int events, notes;
    pthread_t thread;
    _Atomic bool finishing;
    int count;
    stream streams[]; /* the notes first */
};

static void write_all(sink *to, const char *text, size_t length)
{
    while (length > 0 && !to->error) {
        const ssize_t written = write(to->fd, text, length);
        if (written >= 0) {
            text += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = to->fd, .events = POLLOUT}, 1, -1);
        } else {
            to->error = errno;
        }
    }
}

/* Writes the stream's first length bytes, never onto the end of another stream's line. */
static void emit(stream *from, size_t length)
{
    sink *to = from->to;
    if (length == 0)
        return;
    if (to->unfinished && to->unfinished != from)
        write_all(to, "\n", 1);
    write_all(to, from->text, length);
    to->unfinished = from->text[length - 1] == '\n' ? NULL : from;
    from->length -= length;
    memmove(from->text, from->text + length, from->length);
}

static void end_stream(stream *from)
{
    if (from->fd < 0)
        return;
    emit(from, from->length);
    free(from->text);
    close(from->fd);
    from->fd = -1;
}

/* How much of the text may go out, now that its last fresh bytes have arrived. */
static size_t ready_bytes(const stream *from, size_t fresh)
{
    const char *end = from->text + from->length, *newline = memrchr(end - fresh, '\n', fresh);
    const char *rest = newline ? newline + 1 : end - fresh;
    const bool progress_line = from->to->terminal && memchr(rest, '\r', (size_t)(end - rest));
    if (progress_line || (!newline && (from->length >= LINE_BYTES || from->to->unfinished == from)))
        return from->length;
    return newline ? (size_t)(rest - from->text) : 0;
}

static void pump(const output *relay, stream *from)
{
    if (from->capacity - from->length < READ_BYTES) {
        from->capacity = 2 * from->length + READ_BYTES;
        from->text = realloc(from->text, from->capacity);
        must(from->text, "hold a line of output");
    }
    const ssize_t got = read(from->fd, from->text + from->length, READ_BYTES);
    if (got > 0) {
        from->length += (size_t)got;
        emit(from, ready_bytes(from, (size_t)got));
    }
    /* Closing passes a broken pipe on to the rank, as in `hem_run ... | head`. */
    if (got <= 0 || (from->to->error == EPIPE && from != relay->streams))
        end_stream(from);
}

/* It does not wait for every stream's end: a process outside the job may hold one open. */
static void *relay_lines(void *argument)
{
    output *relay = argument;
    struct epoll_event event;
    for (int ready = 1; ready != 0;) {
        ready = epoll_wait(relay->events, &event, 1, relay->finishing ? 0 : -1);
        if (ready == 1)
            pump(relay, event.data.ptr);
    }
    return NULL;
}

/* With a terminal of its own a rank buffers by line and shows its progress, as it would alone. */
static bool open_terminal(int like, int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios mode;
    if (ends[0] < 0 || unlockpt(ends[0]) != 0 || tcgetattr(ends[0], &mode) != 0 ||
        (ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        close(ends[0]);
        return false;
    }
    cfmakeraw(&mode);
    tcsetattr(ends[1], TCSANOW, &mode);
    struct winsize size;
    if (ioctl(like, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return true;
}

/* Returns the end to write to. */
static int add_stream(output *relay, sink *to)
{
    int ends[2];
    must((to->terminal && open_terminal(to->fd, ends)) || pipe2(ends, O_CLOEXEC) == 0,
         "make a pipe");
    stream *added = &relay->streams[relay->count++];
    *added = (stream){.fd = ends[0], .to = to};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = added};
    must(epoll_ctl(relay->events, EPOLL_CTL_ADD, added->fd, &event) == 0, "watch a pipe");
    return ends[1];
}

output *output_create(int ranks)
{
    output *relay = calloc(1, sizeof *relay + (2 * (size_t)ranks + 1) * sizeof(stream));
    must(relay && (relay->events = epoll_create1(EPOLL_CLOEXEC)) >= 0, "watch the output");
    for (int i = 0; i < 2; i++)
        relay->sinks[i] = (sink){.fd = STDOUT_FILENO + i, .terminal = isatty(STDOUT_FILENO + i)};
    struct stat out, err;
    const bool one_file = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                          out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    relay->out = &relay->sinks[0];
    relay->err = &relay->sinks[!one_file];
    relay->notes = add_stream(relay, relay->err);
    return relay;
}

void output_add_rank(output *relay, int writers[2])
{
    writers[0] = add_stream(relay, relay->out);
    writers[1] = relay->err == relay->out ? fcntl(writers[0], F_DUPFD_CLOEXEC, 0)
                                          : add_stream(relay, relay->err);
    must(writers[1] >= 0, "make a pipe");
}

void output_start(output *relay)
{
    errno = pthread_create(&relay->thread, NULL, relay_lines, relay);
    must(errno == 0, "start a thread");
}

int output_notes(const output *relay)
{
    return relay->notes;
}

bool output_finish(output *relay, bool end_line)
{
    relay->finishing = true;
    close(relay->notes); /* wakes the thread */
    pthread_join(relay->thread, NULL);
    for (int i = 0; i < relay->count; i++)
        end_stream(&relay->streams[i]);
    if (end_line && relay->err->unfinished)
        write_all(relay->err, "\n", 1);
    const int error = relay->out->error ? relay->out->error : relay->err->error;
    const bool lost = error && error != EPIPE;
    if (lost)
        fprintf(stderr, "hem_run: the ranks' output was lost: %s\n", strerror(error));
    close(relay->events);
    free(relay);
    return !lost;
}
