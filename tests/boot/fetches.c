/* Makes a world, and prints its rank and how many requests for others' records it made of the
   launcher. It counts them by standing between libhem and the functions that carry them. With an
   argument, an exit handler then meets the rank across the ring for the first time. */
#include <hem.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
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

static hem_team *world;

static void meet_and_finalize(void)
{
    const int mine = hem_rank(world), across = (mine + hem_size(world) / 2) % hem_size(world);
    int theirs = -1;
    if (hem_sendrecv(world, &mine, sizeof mine, across, 0, &theirs, sizeof theirs, across, 0,
                     NULL) != HEM_OK ||
        theirs != across || hem_finalize(world) != HEM_OK)
        _Exit(1);
}

int main(int argc, char **argv)
{
    (void)argv;
    if ((argc > 1 && atexit(meet_and_finalize) != 0) || hem_init(NULL, &world) != HEM_OK)
        _Exit(1);
    printf("%d %d\n", hem_rank(world), fetches);
    return argc == 1 && hem_finalize(world) != HEM_OK;
}
