#include "node/liveness.h"

#include "node/sysv.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

void *hem_beacon_create(int *id)
{
    void *const beacon = hem_sysv_create(sizeof(int), id);
    if (beacon)
        madvise(beacon, 1, MADV_DONTFORK);
    return beacon;
}

/* Cloned virtual machines can pass for one node, and then the id may be of anything. */
void *hem_beacon_attach(int id)
{
    struct shmid_ds about;
    return shmctl(id, IPC_STAT, &about) == 0 && about.shm_segsz == sizeof(int) ? hem_sysv_attach(id)
                                                                               : NULL;
}

static hem_liveness by_beacon(int id)
{
    if (shmctl(id, IPC_STAT, &(struct shmid_ds){0}) == 0)
        return HEM_ALIVE;
    return errno == EINVAL || errno == EIDRM ? HEM_DEAD : HEM_OUT_OF_SIGHT;
}

static hem_liveness by_process(pid_t pid)
{
    struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (process.fd < 0)
        return errno == ESRCH ? HEM_DEAD : HEM_OUT_OF_SIGHT;
    const bool ended = poll(&process, 1, 0) > 0;
    close(process.fd);
    return ended ? HEM_DEAD : HEM_ALIVE;
}

hem_liveness hem_liveness_of(const hem_node *node, int rank)
{
    const hem_rank_entry *const theirs = &node->ranks[rank];
    if (theirs->local != HEM_OFF_NODE && theirs->at.beacon != HEM_NO_SEGMENT)
        return by_beacon(theirs->at.beacon);
    return theirs->at.pids == node->ranks[node->rank].at.pids ? by_process(theirs->at.pid)
                                                              : HEM_OUT_OF_SIGHT;
}

int hem_node_find_dead(const hem_node *node)
{
    for (int local = 0; local < node->segment->local_size; local++)
        if (hem_liveness_of(node, node->locals[local].rank) == HEM_DEAD)
            return node->locals[local].rank;
    return HEM_NO_RANK;
}

/* Ranks in different time namespaces only check more often. */
bool hem_node_takes_watch(const hem_node *node, double now, double period)
{
    double last = atomic_load_explicit(&node->segment->checked_at, memory_order_relaxed);
    return fabs(now - last) >= period &&
           atomic_compare_exchange_strong_explicit(&node->segment->checked_at, &last, now,
                                                   memory_order_relaxed, memory_order_relaxed);
}
