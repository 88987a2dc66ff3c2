/* Jobs whose profile and trace are known beforehand. Usage: scenes SCENE [RANK] */
#include <fcntl.h>
#include <hem.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LATE_MICROSECONDS = 200000, MOST_RANKS = 16 };

static hem_team *world;
static int rank, size, chosen, next, previous;

#define MUST(holds)                                                                                \
    ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, hem_last_error()), exit(9)))
#define OK(call) MUST((call) == HEM_OK)

static void be_late(void)
{
    OK(hem_region_begin(world, "asleep"));
    if (rank == chosen)
        usleep(LATE_MICROSECONDS);
    OK(hem_region_end(world));
}

static hem_plan *ring_plan(hem_team *team, char data[2][100])
{
    const int own = hem_rank(team), all = hem_size(team);
    const hem_transfer transfers[] = {
        {.peer = (own + 1) % all, .data = data[0], .bytes = 100},
        {.peer = (own + all - 1) % all, .receive = true, .data = data[1], .bytes = 100}};
    hem_plan *plan;
    OK(hem_message_plan(team, transfers, 2, &plan));
    return plan;
}

/* It is late for a collective, a plan, a message and a loop of tests. */
static void late(void)
{
    char data[2][100] = {{0}};
    double value = 1;
    hem_plan *const plan = ring_plan(world, data);
    hem_request *request;
    OK(hem_plan_set_name(plan, "ring"));
    OK(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM));
    be_late();
    OK(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM));
    be_late();
    OK(hem_plan_start(plan));
    OK(hem_plan_wait(plan));
    OK(hem_barrier(world));
    be_late();
    OK(hem_send(world, data[0], 10, next, 0));
    OK(hem_recv(world, data[1], 100, previous, 0, NULL));
    OK(hem_barrier(world));
    OK(hem_irecv(world, data[1], 100, previous, 1, &request));
    be_late();
    OK(hem_send(world, data[0], 10, next, 1));
    for (bool done = false; !done;)
        OK(hem_test(&request, &done, NULL));
}

static void answer(const hem_am *message, void *count)
{
    ++*(int *)count;
    if (message->id == 0)
        OK(hem_am_send(world, message->source, 1, NULL, 0, NULL, 0));
}

static bool is_two(void *count)
{
    return *(int *)count == 2;
}

static void sizes(void)
{
    static char send[4096], recv[4096], data[2][100];
    size_t counts[MOST_RANKS], own[MOST_RANKS];
    int handled = 0;
    for (int i = 0; i < size; i++)
        counts[i] = (size_t)i + 1, own[i] = (size_t)rank + 1;
    OK(hem_bcast(world, recv, 7, 0));
    OK(hem_collective_run(
        world, &(hem_collective){.kind = HEM_BCAST, .recv = recv, .count = 1, .type = HEM_I32}));
    OK(hem_allreduce(world, send, recv, 3, HEM_F64, HEM_MINLOC));
    OK(hem_alltoall(world, send, recv, 5));
    OK(hem_allgatherv(world, send, recv, counts, NULL));
    OK(hem_alltoallv(world, send, counts, NULL, recv, own, NULL));
    OK(hem_scatterv(world, send, rank == 0 ? counts : NULL, NULL, recv, counts[rank], 0));
    OK(hem_sendrecv(world, send, 9, next, 0, recv, 99, previous, 0, NULL));
    OK(hem_send(world, send, 9, HEM_NO_RANK, 0));
    MUST(hem_send(world, send, 9, size, 0) == HEM_ERR_ARGUMENT);
    MUST(hem_reduce(world, send, recv, 1, (hem_type)99, HEM_SUM, 0) == HEM_ERR_ARGUMENT);
    MUST(hem_allgatherv(world, send, recv, NULL, NULL) == HEM_ERR_ARGUMENT);
    OK(hem_am_register(world, 0, answer, &handled));
    OK(hem_am_register(world, 1, answer, &handled));
    OK(hem_am_send(world, next, 0, send, 2, send, 4));
    OK(hem_progress_until(world, is_two, &handled));

    /* Ranks that have made fewer plans still give the next one the same number. */
    hem_team *some;
    OK(hem_team_split(world, rank < 2 ? 0 : -1, 0, &some));
    if (some)
        OK(hem_plan_run(ring_plan(some, data)));
    hem_plan *const plan = ring_plan(world, data);
    OK(hem_region_begin(world, "twice"));
    OK(hem_plan_run(plan));
    OK(hem_plan_run(plan));
    OK(hem_region_end(world));
}

/* The chosen rank is late for a loop of probes. Puts are no tests, and stay apart. */
static void probes(void)
{
    char data[8] = "";
    void *memory;
    OK(hem_alloc(world, sizeof data, HEM_HOST, &memory));
    for (int i = 0; i < 3; i++)
        OK(hem_put(world, memory, next, 0, data, sizeof data));
    be_late();
    OK(hem_send(world, data, sizeof data, next, 0));
    for (bool found = false; !found;)
        OK(hem_iprobe(world, previous, 0, &found, NULL));
    OK(hem_recv(world, data, sizeof data, previous, 0, NULL));
}

static void names(void)
{
    char name[257] = "";
    MUST(hem_region_begin(world, NULL) == HEM_ERR_ARGUMENT);
    MUST(hem_region_begin(world, name) == HEM_ERR_ARGUMENT);
    MUST(hem_region_begin(world, memset(name, 'x', 256)) == HEM_ERR_ARGUMENT);
    MUST(hem_plan_set_name(NULL, "none") == HEM_ERR_ARGUMENT);
    OK(hem_region_end(world));
    /* All stay open. The last has a stray byte, an overlong one, a surrogate and a cut one. */
    OK(hem_region_begin(world, name + 1));
    OK(hem_region_begin(world, "\"},\\ %s\n\033[2J \xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"));
    OK(hem_region_begin(world, "\xff \xc0\xaf \xed\xa0\x80 \xe2\x82"));
    for (int depth = 0; depth < 70; depth++)
        OK(hem_region_begin(world, "deep"));
}

static void many(void)
{
    for (int i = 0; i < 140000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        OK(hem_region_begin(world, name));
        OK(hem_region_end(world));
    }
}

/* As a rank that is killed while it writes the trace, and one that is stopped there. */
static void torn(void)
{
    const char *const path = getenv("HEM_TRACE");
    const int file = path ? open(path, O_WRONLY) : -1;
    static const char half[] = ",\n{\"ph\":\"X\",\"name\":\"}}";
    MUST(file >= 0 && lseek(file, -4, SEEK_END) > 0 && write(file, half, strlen(half)) > 0);
    if (chosen) {
        MUST(fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
        OK(hem_abort(world, NULL));
        _exit(0);
    }
}

static void *work_beside(void *team)
{
    OK(hem_region_begin(team, "beside"));
    be_late();
    OK(hem_barrier(team));
    OK(hem_region_end(team));
    return NULL;
}

static void threads(void)
{
    hem_team *copy;
    pthread_t thread;
    OK(hem_team_dup(world, &copy));
    MUST(pthread_create(&thread, NULL, work_beside, copy) == 0);
    for (int i = 0; i < 100; i++)
        OK(hem_bcast(world, &(int){0}, sizeof(int), i % size));
    pthread_join(thread, NULL);
}

/* The survivors do not live to call hem_finalize. */
static void death(void)
{
    OK(hem_region_begin(world, "doomed"));
    be_late();
    if (rank == chosen)
        raise(SIGKILL);
    MUST(hem_barrier(world) == HEM_ERR_PEER);
    _exit(0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"late", late}, {"sizes", sizes},     {"probes", probes}, {"names", names},
                  {"many", many}, {"threads", threads}, {"death", death},   {"torn", torn}};
    OK(hem_init(NULL, &world));
    rank = hem_rank(world), size = hem_size(world);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    chosen = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    OK(hem_finalize(world));
    return 0;
}
