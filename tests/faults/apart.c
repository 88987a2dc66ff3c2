/* Ranks that are to talk over TCP cannot share a page, so that news of a fault has to travel by
   the network, as between hosts. UCX's own segments are larger. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

int shmget(key_t key, size_t size, int shmflg)
{
    const char *const transports = getenv("UCX_TLS");
    if (!transports || strcmp(transports, "tcp") != 0 || size > 4096)
        return (int)syscall(SYS_shmget, key, size, shmflg);
    errno = ENOSPC;
    return -1;
}
