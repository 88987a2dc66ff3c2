#include "node/sysv.h"

#include <stdint.h>
#include <sys/shm.h>

void *hem_sysv_create(size_t bytes, int *id)
{
    const int made = shmget(IPC_PRIVATE, bytes, IPC_CREAT | 0600);
    void *const base = made >= 0 ? hem_sysv_attach(made) : NULL;
    /* Linux still lets others attach. */
    if (made >= 0)
        shmctl(made, IPC_RMID, NULL);
    *id = base ? made : HEM_NO_SEGMENT;
    return base;
}

void *hem_sysv_attach(int id)
{
    void *const base = shmat(id, NULL, 0);
    return (intptr_t)base == -1 ? NULL : base;
}

void hem_sysv_detach(const void *base)
{
    if (base)
        shmdt(base);
}
