/* Makes two worlds at once, several times over, and prints "RANK of SIZE". Given a shell command,
   it instead runs that while one idle world is alive. */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>

static void check(hem_status status)
{
    if (status == HEM_OK)
        return;
    fprintf(stderr, "%s: %s\n", hem_status_name(status), hem_last_error());
    exit(EXIT_FAILURE);
}

static int count_ranks(hem_team *world)
{
    int32_t count = 1;
    check(hem_allreduce(world, &count, &count, 1, HEM_I32, HEM_SUM));
    return count;
}

int main(int argc, char **argv)
{
    hem_team *first, *second;
    check(hem_init(NULL, &first));
    bool good = argc < 2 || system(argv[1]) == 0;
    for (int cycle = 0; argc < 2 && cycle < 2; cycle++) {
        check(hem_init(NULL, &second));
        good &= count_ranks(first) == hem_size(second) && hem_rank(first) == hem_rank(second);
        check(hem_finalize(first));
        first = second;
    }
    printf("%d of %d\n", hem_rank(first), hem_size(first));
    check(hem_finalize(first));
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
