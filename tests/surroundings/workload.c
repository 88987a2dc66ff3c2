/* Moves small and large data by messages, collectives and plans, and checks it. A rank ends by
   printing "LANE TRANSPORT" for its way to the next one, or else the failure.
   Usage: workload [no-attach|hoard|hoard-late|killed|slow] */
#include <hem.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { VALUES = 1 << 17, PLANS = 12 };

static hem_team *world;
static int rank, size, next, previous;
static int32_t sent[VALUES], received[VALUES];

static void check(hem_status status)
{
    if (status == HEM_OK)
        return;
    printf("%s: %s\n", hem_status_name(status), hem_last_error());
    if (world)
        hem_finalize(world);
    exit(EXIT_FAILURE);
}

/* As a container's default filter does. */
static void deny_cross_memory_attach(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)};
    const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        perror("SKIP: no seccomp filter");
        exit(77);
    }
}

static int hoard[1024];
static size_t hoarded;

/* A sanitizer needs some at exit. */
static void release_hoard(void)
{
    while (hoarded > 0)
        close(hoard[--hoarded]);
}

static void hoard_descriptors(int left)
{
    while (hoarded < sizeof hoard / sizeof *hoard && (hoard[hoarded] = dup(STDOUT_FILENO)) >= 0)
        hoarded++;
    while (left-- > 0 && hoarded > 0)
        close(hoard[--hoarded]);
    atexit(release_hoard);
}

static void expect_received(int factor, int offset)
{
    for (int i = 0; i < VALUES; i++)
        if (received[i] != factor * i + offset)
            abort();
    memset(received, 0, sizeof received);
}

/* The plans stay, so that the arena has to grow. */
static void work(void)
{
    for (int i = 0; i < VALUES; i++)
        sent[i] = i + rank;
    for (int distance = 1; distance < size; distance++) {
        const int source = (rank + size - distance) % size;
        check(hem_sendrecv(world, sent, sizeof sent, (rank + distance) % size, 0, received,
                           sizeof received, source, 0, NULL));
        expect_received(1, source);
    }
    check(hem_allreduce(world, sent, received, VALUES, HEM_I32, HEM_SUM));
    expect_received(size, size * (size - 1) / 2);
    const hem_transfer ring[] = {
        {.peer = next, .data = sent, .bytes = sizeof sent},
        {.peer = previous, .receive = true, .data = received, .bytes = sizeof received}};
    for (int i = 0; i < (size > 2 ? 2 : PLANS); i++) {
        hem_plan *plan;
        check(hem_message_plan(world, ring, 2, &plan));
        check(hem_plan_run(plan));
        expect_received(1, previous);
    }
}

int main(int argc, char **argv)
{
    const char *const mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "no-attach") == 0)
        deny_cross_memory_attach();
    check(hem_init(NULL, &world));
    rank = hem_rank(world);
    size = hem_size(world);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    if (strcmp(mode, "hoard") == 0) {
        const int opposite = (rank + size / 2) % size;
        hoard_descriptors(5);
        check(hem_sendrecv(world, NULL, 0, opposite, 0, NULL, 0, opposite, 0, NULL));
    }
    if (strcmp(mode, "slow") == 0 && rank == 0)
        usleep(400000); /* the others look for its death several times */
    work();
    hem_path path = {0};
    check(hem_path_to(world, next, &path));
    if (strcmp(mode, "killed") == 0) {
        hem_barrier(world);
        raise(SIGKILL);
    }
    if (strcmp(mode, "hoard-late") == 0)
        hoard_descriptors(0);
    hem_team *const ending = world;
    world = NULL;
    check(hem_finalize(ending));
    printf("%s %s\n", hem_lane_name(path.lane), path.transport);
    return EXIT_SUCCESS;
}
