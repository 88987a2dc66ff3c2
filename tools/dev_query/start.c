#include "start.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS = 60 };
typedef char failure[1024];

typedef struct {
    int rank, size, socket;
} place;

static int allgather(const void *mine, void *all, size_t bytes, void *arg)
{
    const place *const self = arg;
    memcpy((char *)all + (size_t)self->rank * bytes, mine, bytes);
    for (int turn = 0; self->size > 1 && bytes > 0 && turn < self->size; turn++) {
        char *const record = (char *)all + (size_t)turn * bytes;
        if ((turn == self->rank ? send(self->socket, record, bytes, MSG_NOSIGNAL)
                                : recv(self->socket, record, bytes, MSG_WAITALL)) != (ssize_t)bytes)
            return -1;
    }
    return 0;
}

__attribute__((noreturn)) static void be_rank(place self, failure text)
{
    const hem_options options = {.rank = self.rank,
                                 .size = self.size,
                                 .allgather = allgather,
                                 .allgather_arg = &self,
                                 .on_error = HEM_ON_ERROR_RETURN,
                                 .quiet = true};
    hem_team *world;
    alarm(SECONDS);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* for UCX's log */
    if (hem_init(&options, &world) != HEM_OK || hem_barrier(world) != HEM_OK ||
        hem_finalize(world) != HEM_OK)
        snprintf(text, sizeof(failure), "%s", hem_last_error());
    _exit(0);
}

static void blame_system(failure text)
{
    snprintf(text, sizeof(failure),
             "no rank can be started (%s): raise the limits on processes and files",
             strerror(errno));
}

/* The ranks write their failures into shared memory. */
static void run_job(int size, failure *texts)
{
    int sockets[2];
    pid_t ranks[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) {
        blame_system(texts[0]);
        return;
    }
    for (int rank = 0; rank < size; rank++) {
        if ((ranks[rank] = fork()) == 0) {
            close(sockets[!rank]);
            be_rank((place){rank, size, sockets[rank]}, texts[rank]);
        }
        if (ranks[rank] < 0)
            blame_system(texts[0]);
    }
    close(sockets[0]);
    close(sockets[1]);
    for (int rank = 0, status; rank < size; rank++)
        if (ranks[rank] > 0 && waitpid(ranks[rank], &status, 0) > 0 && WIFSIGNALED(status))
            snprintf(texts[rank], sizeof(failure), "a rank %s: see what UCX_LOG_LEVEL=info logs",
                     WTERMSIG(status) == SIGALRM ? "hung for a minute" : "crashed");
}

finding check_start(void)
{
    static failure cause;
    failure *const texts =
        mmap(NULL, 2 * sizeof *texts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (texts == MAP_FAILED)
        return (finding){"start", PROBLEM, "memory has run out", "raise the limit on memory"};
    for (int size = 1; size <= 2 && !*texts[0] && !*texts[1]; size++)
        run_job(size, texts);
    memcpy(cause, texts[!*texts[0]], sizeof cause);
    munmap(texts, 2 * sizeof *texts);
    if (!*cause)
        return (finding){"start", FINE, "jobs of one and of two ranks start", NULL};
    return (finding){"start", PROBLEM, "a job does not start", cause};
}
