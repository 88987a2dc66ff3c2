#include "support/device.h"

#include "base/clock.h"
#include "gpu/task.h"
#include "support/job.h"
#include "team/team.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ---- Memory ---------------------------------------------------------------------------------- */

/* The first part of a pool is the test's, and the rest hem's. QEMU reserves memory for all of it.
 */
#define TEST_BYTES ((size_t)1 << 30)
#define POOL_BYTES ((size_t)1 << 32)
enum { MOST_POOLS = 64, MOST_LATE_POLLS = 6 };

/* The same pages twice: `sealed` is device memory, and `open` is pinned memory. */
typedef struct {
    pid_t owner;
    char *sealed, *open;
} pool;

static pool pools[MOST_POOLS]; /* this process's, and then its peers' */
static size_t pool_count, used_by_test, used_by_hem = TEST_BYTES;
static int own_file;

static const pool *map_pool(pid_t owner, int file)
{
    ck_assert(pool_count < MOST_POOLS);
    pool *const made = &pools[pool_count++];
    *made = (pool){owner, mmap(NULL, POOL_BYTES, PROT_NONE, MAP_SHARED, file, 0),
                   mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)};
    ck_assert(made->sealed != MAP_FAILED && made->open != MAP_FAILED);
    return made;
}

static char *take(size_t *used, size_t limit, size_t bytes)
{
    if (pool_count == 0) {
        own_file = memfd_create("device", MFD_CLOEXEC);
        ck_assert(own_file >= 0 && ftruncate(own_file, POOL_BYTES) == 0);
        map_pool(getpid(), own_file);
    }
    if (bytes > limit - *used)
        return NULL;
    char *const data = pools->sealed + *used;
    *used += hem_round_up(bytes, 256);
    return data;
}

void *device_new(size_t bytes)
{
    char *const data = take(&used_by_test, TEST_BYTES, bytes);
    if (!data)
        ck_abort_msg("the device has no room for %zu more bytes", bytes);
    return data;
}

void *device_new_pinned(size_t bytes)
{
    return device_view(device_new(bytes));
}

void device_free_all(void)
{
    used_by_test = 0;
}

void *device_view(const void *data)
{
    for (const pool *next = pools; next < pools + pool_count; next++)
        if ((uintptr_t)data - (uintptr_t)next->sealed < POOL_BYTES)
            return next->open + ((const char *)data - next->sealed);
    return (void *)data;
}

static int locate(const hem_locator *locator, const void *address)
{
    (void)locator;
    if (device_view(address) != address)
        return 0;
    return pool_count > 0 && (uintptr_t)address - (uintptr_t)pools->open < POOL_BYTES
               ? HEM_PINNED
               : HEM_PAGEABLE;
}

/* Each block of hem's has before it the count of peers that have it mapped. */
static atomic_int *mappers_of(const void *memory)
{
    return (atomic_int *)device_view(memory) - 1;
}

static void *allocate(hem_queue *queue, size_t bytes, bool pinned)
{
    (void)queue;
    char *const data =
        take(&used_by_hem, POOL_BYTES, 1) ? take(&used_by_hem, POOL_BYTES, bytes) : NULL;
    return pinned ? device_view(data) : data;
}

static void release(hem_queue *queue, void *memory, bool pinned)
{
    (void)queue, (void)pinned;
    if (*mappers_of(memory) > 0) {
        fputs("memory was freed while a peer had it mapped\n", stderr);
        abort();
    }
}

typedef struct {
    pid_t owner;
    int file;
    ptrdiff_t offset;
} shared;

static bool share(hem_queue *queue, void *memory, hem_ipc_handle *handle)
{
    (void)queue;
    memcpy(handle, &(shared){getpid(), own_file, (char *)memory - pools->sealed}, sizeof(shared));
    return !getenv("TEST_NO_IPC");
}

static char *find_shared(const hem_ipc_handle *handle)
{
    shared theirs;
    memcpy(&theirs, handle, sizeof theirs);
    for (const pool *next = pools; next < pools + pool_count; next++)
        if (next->owner == theirs.owner)
            return next->sealed + theirs.offset;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.owner, theirs.file);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    ck_assert(file >= 0);
    char *const memory = map_pool(theirs.owner, file)->sealed + theirs.offset;
    close(file);
    return memory;
}

static void *map(hem_queue *queue, const hem_ipc_handle *handle)
{
    (void)queue;
    char *const memory = find_shared(handle);
    ++*mappers_of(memory);
    return memory;
}

/* Rank 0 is slow, so that a peer which does not wait for it is caught. */
static void unmap(hem_queue *queue, void *memory)
{
    (void)queue;
    dawdle(my_rank == 0 ? 2 : 0);
    --*mappers_of(memory);
}

/* ---- Work ------------------------------------------------------------------------------------ */

/* A test's kernel runs only once something waits for it, which is as late as can be. */
typedef struct {
    void *to; /* NULL: the stream is idle */
    const void *from;
    size_t bytes;
    double due;
} producer;

static producer producers[DEVICE_STREAMS];
static hem_list queues = {&queues, &queues};
static size_t launches;

void *device_stream(int number)
{
    return number > 0 ? &producers[number] : NULL;
}

static producer *producer_in(void *stream)
{
    return stream ? stream : producers;
}

void device_launch_copy(void *stream, void *to, const void *from, size_t bytes,
                        unsigned milliseconds)
{
    ck_assert(!device_is_busy(stream));
    *producer_in(stream) = (producer){to, from, bytes, hem_now() + 1e-3 * milliseconds};
}

bool device_is_busy(void *stream)
{
    return producer_in(stream)->to;
}

static bool has_produced(producer *kernel, bool blocks)
{
    while (kernel->to && blocks && hem_now() < kernel->due)
        dawdle(1);
    if (kernel->to && hem_now() >= kernel->due) {
        memcpy(device_view(kernel->to), device_view(kernel->from), kernel->bytes);
        kernel->to = NULL;
    }
    return !kernel->to;
}

typedef struct {
    producer *after;  /* if not NULL, the order is only to wait for it */
    void *to;         /* NULL for a launch */
    const void *from; /* or its tasks */
    size_t count;
    uint64_t blocks;
} order;

struct hem_queue {
    hem_list node;
    HEM_VEC(order) orders;
    size_t completed;
    bool awaited;    /* a poll has found it busy */
    int long_sleeps; /* in a row, while it was */
    int polls_left;  /* until the last one completes */
    uint64_t random;
};

static void add(hem_queue *queue, order next)
{
    HEM_PUSH(queue->orders, next);
    if (queue->orders.failed)
        ck_abort_msg("no memory for the device's queue");
    queue->polls_left = draw(&queue->random, MOST_LATE_POLLS + 1);
}

static void follow(hem_queue *queue, void *stream)
{
    if (device_is_busy(stream))
        add(queue, (order){.after = producer_in(stream)});
}

static void copy(hem_queue *queue, void *to, const void *from, size_t bytes)
{
    add(queue, (order){.to = to, .from = from, .count = bytes});
}

static void launch(hem_queue *queue, const void *tasks, size_t count, uint64_t blocks)
{
    launches++;
    add(queue, (order){.from = tasks, .count = count, .blocks = blocks});
}

static void *reach(const void *address)
{
    if (address && locate(NULL, address) == HEM_PAGEABLE)
        ck_abort_msg("a kernel was given ordinary host memory");
    return device_view(address);
}

/* Backwards, so that nothing can lean on the order of threads. */
static void run_kernel(const order *kernel)
{
    hem_task *const tasks = reach(kernel->from);
    for (hem_task *task = tasks; task < tasks + kernel->count; task++) {
        task->to.memory = reach(task->to.memory);
        task->from.memory = reach(task->from.memory);
        task->to.index = reach(task->to.index);
        task->from.index = reach(task->from.index);
        task->with = reach(task->with);
        task->repeats = reach(task->repeats);
    }
    for (uint64_t block = kernel->blocks; block-- > 0;)
        for (unsigned thread = HEM_BLOCK_THREADS; thread-- > 0;)
            hem_task_thread(tasks, kernel->count, block, thread);
}

static const char *poll_queue(hem_queue *queue, bool blocks, bool *idle)
{
    int due = (int)(queue->orders.count - queue->completed);
    if (due > 0 && !blocks && queue->polls_left-- > 0)
        due = draw(&queue->random, due);
    for (; due > 0; due--, queue->completed++) {
        const order *const next = &queue->orders.at[queue->completed];
        if (next->after && !has_produced(next->after, blocks))
            break;
        if (next->to)
            memcpy(device_view(next->to), device_view(next->from), next->count);
        else if (!next->after)
            run_kernel(next);
    }
    if ((*idle = queue->completed == queue->orders.count))
        queue->orders.count = queue->completed = 0;
    queue->awaited = !*idle;
    return NULL;
}

void device_finish(void)
{
    for (producer *kernel = producers; kernel < producers + DEVICE_STREAMS; kernel++) {
        kernel->due = 0;
        has_produced(kernel, true);
    }
    HEM_LIST_EACH (node, &queues)
        poll_queue(HEM_CONTAINER(node, hem_queue, node), true, &(bool){false});
}

size_t device_launches(void)
{
    return launches;
}

/* In place of libc's, for hem. */
int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    enum { LONGEST_NANOSECONDS = 50000 };
    HEM_LIST_EACH (node, &queues) {
        /* A wait in another world does not poll this queue between its sleeps. */
        hem_queue *const queue = HEM_CONTAINER(node, hem_queue, node);
        const bool is_long = queue->awaited && timeout->tv_nsec > LONGEST_NANOSECONDS;
        queue->long_sleeps = is_long ? queue->long_sleeps + 1 : 0;
        queue->awaited = false;
        if (queue->long_sleeps == 3)
            ck_abort_msg("hem sleeps for %ld ns, and no kernel's end will wake it",
                         timeout->tv_nsec);
    }
    return (int)syscall(SYS_ppoll, fds, nfds, &(struct timespec){0, timeout->tv_nsec}, ss,
                        _NSIG / 8);
}

static const char *open_device(int *gpu, hem_device **device)
{
    *gpu = 0;
    *device = (void *)pools;
    return NULL;
}

static void close_device(hem_device *device)
{
    (void)device;
}

static const char *open_queue(const hem_device *device, hem_queue **queue)
{
    static uint64_t opened;
    (void)device;
    if (!(*queue = calloc(1, sizeof **queue)))
        return "no memory";
    (*queue)->random = ++opened << 20 | (uint64_t)my_rank;
    hem_list_append(&queues, &(*queue)->node);
    return NULL;
}

static void close_queue(hem_queue *queue)
{
    hem_list_remove(&queue->node);
    free(queue->orders.at);
    free(queue);
}

void device_install(hem_team *team)
{
    static const hem_driver driver = {open_device, close_device, open_queue, close_queue, allocate,
                                      release,     share,        map,        unmap,       follow,
                                      copy,        launch,       poll_queue};
    static void *const always = &own_file;
    hem_gpu *const gpu = &team->net->gpu;
    gpu->driver = &driver;
    gpu->locator.locate = locate;
    gpu->locator.watch = &always;
}
