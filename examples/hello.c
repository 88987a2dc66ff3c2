/* Every rank passes its number to the next one in a ring. Run: hem_run -n 4 ./hello */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "hello: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    hem_team *world;
    check(hem_init(NULL, &world));
    const int rank = hem_rank(world), size = hem_size(world);
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    const uint32_t tag = 0;

    int heard;
    check(hem_sendrecv(world, &rank, sizeof rank, next, tag, &heard, sizeof heard, previous, tag,
                       NULL));
    printf("Hello from rank %d of %d, which heard from rank %d\n", rank, size, heard);

    check(hem_finalize(world));
    return 0;
}
