/* Makes a world, and prints its rank and how many requests for others' records it made of the
   launcher. It counts them by standing between libhem and the functions that carry them. */
#include <hem.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define STAND_IN __attribute__((visibility("default")))

static _Atomic int fetches;

typedef int get_function(const void *owner, const char *key, const void *info, size_t count,
                         void **value);
STAND_IN get_function PMIx_Get;

int PMIx_Get(const void *owner, const char *key, const void *info, size_t count, void **value)
{
    get_function *real;
    *(void **)&real = dlsym(RTLD_NEXT, "PMIx_Get");
    fetches += key && strncmp(key, "hem-", 4) == 0;
    return real(owner, key, info, count, value);
}

/* A long record takes several of PMI-1's requests, and the key of the first ends in -0. */
STAND_IN ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    const char *const line = buf;
    fetches += n > 8 && memcmp(line, "cmd=get ", 8) == 0 && memcmp(line + n - 3, "-0\n", 3) == 0;
    return sendto(fd, buf, n, flags, NULL, 0);
}

int main(void)
{
    hem_team *world;
    if (hem_init(NULL, &world) != HEM_OK)
        return 1;
    printf("%d %d\n", hem_rank(world), fetches);
    return hem_finalize(world) != HEM_OK;
}
