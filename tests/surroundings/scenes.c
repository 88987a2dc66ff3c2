/* What host.c does with hem. A rank ends by printing "LANE TRANSPORT" for its way to the next. */
#include "host.h"

#include <hem.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST = 1 << 20 };

#define MUST(call)                                                                                 \
    do {                                                                                           \
        const hem_status status_ = (call);                                                         \
        require(status_ == HEM_OK, hem_last_error(), #call);                                       \
        check_thread(#call);                                                                       \
    } while (0)

static hem_team *world;
static unsigned char sent[LONGEST], received[LONGEST];
static int handled, logged, gathered;

static void on_message(const hem_am *message, void *unused)
{
    (void)message, (void)unused;
    check_thread("in a handler");
    handled++;
}

static void on_log(const char *text, void *unused)
{
    (void)unused;
    check_thread("in the log callback");
    logged += strstr(text, "UCX") != NULL;
}

static int gather_alone(const void *mine, void *all, size_t bytes, void *unused)
{
    (void)unused;
    check_process("in the allgather callback");
    memmove(all, mine, bytes);
    gathered++;
    return 0;
}

static void end_by_signal(void *unused)
{
    (void)unused;
    check_thread("in the idle callback");
    kill(getpid(), SIGTERM);
}

static void discover(void)
{
    hem_domain *domains;
    const hem_resource *found;
    MUST(hem_discover(&domains));
    MUST(hem_discover_open(domains, "MEMORY", "SYSV", &found));
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        require(!domain->problem, domain->name, "in discovery");
    hem_discover_free(domains);
    check_process("after discovery");
}

static void expect_received(size_t bytes, int source)
{
    for (size_t i = 0; i < bytes; i += 61)
        require(received[i] == source + 1, "wrong data", "from a peer");
    memset(received, 0, bytes);
}

/* UCX chooses a protocol when it first meets a kind of transfer. */
static void transfer_in_every_way(void *window, size_t bytes, int to, int from)
{
    MUST(hem_sendrecv(world, sent, bytes, to, 0, received, bytes, from, 0, NULL));
    expect_received(bytes, from);
    const int awaited = handled + 1;
    MUST(hem_barrier(world));
    MUST(hem_am_send(world, to, 0, NULL, 0, sent, bytes));
    while (handled < awaited)
        MUST(hem_progress(world));
    MUST(hem_put(world, window, to, 0, sent, bytes));
    MUST(hem_flush(world, to));
    MUST(hem_get(world, window, to, 0, received, bytes));
    expect_received(bytes, hem_rank(world));
    MUST(hem_bcast(world, hem_rank(world) == 0 ? sent : received, bytes, 0));
    if (hem_rank(world) != 0)
        expect_received(bytes, 0);
}

static void work(void *window, int distance)
{
    const int rank = hem_rank(world), size = hem_size(world);
    const int to = (rank + distance) % size, from = (rank + size - distance) % size;
    for (size_t bytes = 4; bytes <= LONGEST; bytes *= 64)
        transfer_in_every_way(window, bytes, to, from);
    MUST(hem_stream_send(world, sent, 8, to));
    MUST(hem_stream_recv_all(world, received, 8, from));
    expect_received(8, from);
    MUST(hem_atomic_add32(world, window, to, 0, 1, NULL));
    MUST(hem_atomic_add64(world, window, to, 8, 1, &(uint64_t){0}));
    MUST(hem_atomic_compare_swap64(world, window, to, 8, 1, 2, &(uint64_t){0}));
    MUST(hem_flush(world, to));
    MUST(hem_barrier(world));
    require(check_process("after traffic") > 0, "no thread of UCX's", "after traffic");
}

static hem_options options_for(const char *scene)
{
    hem_options options = {.struct_size = sizeof options};
    if (strcmp(scene, "callbacks") == 0) {
        options.size = 1;
        options.allgather = gather_alone;
        options.log = on_log;
    }
    if (strcmp(scene, "wait") == 0)
        options.idle = end_by_signal;
    return options;
}

void play(const char *scene, const char *path)
{
    const hem_options options = options_for(scene);
    void *window;
    hem_path way = {.struct_size = sizeof way};
    discover();
    MUST(hem_init(&options, &world));
    check_process("after hem_init");
    require(!options.log || (logged > 0 && gathered > 0), "no callback", "in hem_init");
    memset(sent, hem_rank(world) + 1, sizeof sent);
    MUST(hem_am_register(world, 0, on_message, NULL));
    MUST(hem_alloc(world, LONGEST, HEM_HOST, &window));
    /* Of six ranks, hem_init has not connected the opposite ones. */
    work(window, hem_size(world) / 2);
    if (path)
        reopen_standard_descriptors(path);
    work(window, 0);
    MUST(hem_path_to(world, (hem_rank(world) + 1) % hem_size(world), &way));
    MUST(hem_finalize(world));
    printf("%s %s\n", hem_lane_name(way.lane), way.transport);
}
