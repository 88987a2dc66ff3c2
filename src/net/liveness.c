#include "net/liveness.h"

#include "net/sysv.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

void *hem_beacon_create(int *id)
{
    void *const beacon = hem_sysv_create(1, id);
    if (beacon)
        madvise(beacon, 1, MADV_DONTFORK);
    return beacon;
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

hem_liveness hem_liveness_of(const hem_peer *peer)
{
    if (peer->beacon != HEM_NO_SEGMENT)
        return by_beacon(peer->beacon);
    return peer->pid != 0 ? by_process(peer->pid) : HEM_OUT_OF_SIGHT;
}
