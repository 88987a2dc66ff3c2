/* hem in a host that has no MPI, no launcher, and a poll loop of its own. The host forks its ranks
   and joins them by socket pairs. At each tick of its timer a rank sends the next one a number;
   then a plan adds up what all have heard. Run: ./poll_loop */
#include <hem.h>

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 3, TICKS = 5, TICK_NANOSECONDS = 10000000, NUMBER_ID = 0 };

typedef struct {
    int rank;
    int sockets[RANKS]; /* rank 0 has one to each of the others, and they have one to rank 0 */
    int ticks, numbers_heard;
    int64_t sum;
} host;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "poll_loop: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static void check_system(bool succeeded, const char *call)
{
    if (!succeeded) {
        perror(call);
        exit(EXIT_FAILURE);
    }
}

/* This must come before hem_init, since a child cannot use its parent's world. */
static void fork_ranks(host *self)
{
    for (int rank = 1; rank < RANKS && self->rank == 0; rank++) {
        int pair[2];
        check_system(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
        const pid_t child = fork();
        check_system(child >= 0, "fork");
        close(pair[child == 0 ? 0 : 1]);
        if (child > 0) {
            self->sockets[rank] = pair[0];
            continue;
        }
        for (int earlier = 1; earlier < rank; earlier++)
            close(self->sockets[earlier]);
        *self = (host){.rank = rank, .sockets = {pair[1]}};
    }
}

static bool send_all(int socket, const void *data, size_t bytes)
{
    return send(socket, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static bool receive_all(int socket, void *data, size_t bytes)
{
    return bytes == 0 || recv(socket, data, bytes, MSG_WAITALL) == (ssize_t)bytes;
}

static int allgather(const void *mine, void *all, size_t bytes, void *arg)
{
    const host *const self = arg;
    if (self->rank != 0)
        return !send_all(self->sockets[0], mine, bytes) ||
               !receive_all(self->sockets[0], all, RANKS * bytes);
    memmove(all, mine, bytes);
    for (size_t rank = 1; rank < RANKS; rank++)
        if (!receive_all(self->sockets[rank], (char *)all + rank * bytes, bytes))
            return 1;
    for (size_t rank = 1; rank < RANKS; rank++)
        if (!send_all(self->sockets[rank], all, RANKS * bytes))
            return 1;
    return 0;
}

static void on_number(const hem_am *message, void *arg)
{
    host *const self = arg;
    self->sum += *(const int *)message->header;
    self->numbers_heard++;
}

static void on_tick(host *self, hem_team *world, int timer)
{
    uint64_t expirations;
    check_system(read(timer, &expirations, sizeof expirations) > 0, "read");
    if (self->ticks == TICKS)
        return;
    const int number = self->rank * TICKS + ++self->ticks;
    check(hem_am_send(world, (self->rank + 1) % RANKS, NUMBER_ID, &number, sizeof number, NULL, 0));
}

/* One turn of the host's loop, in which hem is one more descriptor. */
static void turn(host *self, hem_team *world, int timer)
{
    struct pollfd watched[] = {{.fd = timer, .events = POLLIN}, {.events = POLLIN}};
    int milliseconds;
    check(hem_progress_arm(world, &watched[1].fd, &milliseconds));
    check_system(poll(watched, 2, milliseconds) >= 0 || errno == EINTR, "poll");
    if (watched[0].revents)
        on_tick(self, world, timer);
}

static int64_t serve(host *self, hem_team *world)
{
    int64_t total = 0;
    hem_plan *adding;
    const hem_collective sum = {.struct_size = sizeof sum,
                                .kind = HEM_ALLREDUCE,
                                .send = &self->sum,
                                .recv = &total,
                                .count = 1,
                                .type = HEM_I64,
                                .op = HEM_SUM};
    check(hem_collective_plan(world, &sum, &adding));
    check(hem_am_register(world, NUMBER_ID, on_number, self));

    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const struct itimerspec period = {{0, TICK_NANOSECONDS}, {0, TICK_NANOSECONDS}};
    check_system(timer >= 0 && timerfd_settime(timer, 0, &period, NULL) == 0, "timerfd");
    while (self->ticks < TICKS || self->numbers_heard < TICKS)
        turn(self, world, timer);

    check(hem_plan_start(adding));
    for (bool done = false; !done;) {
        check(hem_plan_test(adding, &done));
        if (!done)
            turn(self, world, timer);
    }
    check(hem_plan_free(adding));
    close(timer);
    return total;
}

int main(void)
{
    host self = {0};
    fork_ranks(&self);
    hem_team *world;
    const hem_options options = {.struct_size = sizeof options,
                                 .rank = self.rank,
                                 .size = RANKS,
                                 .allgather = allgather,
                                 .allgather_arg = &self};
    check(hem_init(&options, &world));
    const int64_t total = serve(&self, world);
    printf("Rank %d heard %lld of %lld\n", self.rank, (long long)self.sum, (long long)total);
    check(hem_finalize(world));

    int status, failures = 0;
    while (wait(&status) > 0)
        failures += status != 0;
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
