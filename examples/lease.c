/* A lock with a lease, which outlives a stalled holder. Run: hem_run -n 4 ./lease

   One word holds a turn, which is odd while the lock is held and grows with every change, and the
   value that the lock guards. Whoever sees the same turn for a whole lease, by its own clock, takes
   the lock over, so hosts need no common time. A holder may stall at any point, even after looking
   at its clock; its result therefore goes in with the release, which fails if the turn has passed.
   For more data than fits, let the value name a copy that only this holder has written. */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { HOME = 0 };
static const double LEASE_SECONDS = 0.1;

typedef union {
    struct {
        uint32_t turn, value;
    };
    uint64_t word;
} lock_state;

static hem_team *world;
static void *lock;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "lease: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool replace(lock_state from, lock_state to)
{
    uint64_t old;
    check(hem_atomic_compare_swap64(world, lock, HOME, 0, from.word, to.word, &old));
    return old == from.word;
}

static lock_state acquire(void)
{
    lock_state watched = {.word = 0}, seen;
    for (double since = now();;) {
        check(hem_atomic_add64(world, lock, HOME, 0, 0, &seen.word));
        if (seen.word != watched.word) {
            watched = seen;
            since = now();
        }
        const bool held = seen.turn % 2 == 1;
        const lock_state mine = {.turn = seen.turn + (held ? 2 : 1), .value = seen.value};
        if ((!held || now() - since > LEASE_SECONDS) && replace(seen, mine))
            return mine;
    }
}

/* False if the lock was lost; the value is then not stored. */
static bool release(lock_state mine, uint32_t value)
{
    return replace(mine, (lock_state){.turn = mine.turn + 1, .value = value});
}

static void add_one(lock_state mine)
{
    while (!release(mine, mine.value + 1)) {
        printf("Rank %d lost the lock, and tries again\n", hem_rank(world));
        mine = acquire();
    }
}

int main(void)
{
    check(hem_init(NULL, &world));
    check(hem_alloc(world, sizeof(lock_state), HEM_HOST, &lock));

    /* The last rank takes the lock, and stalls until all others have had their turn. */
    if (hem_rank(world) == hem_size(world) - 1) {
        const lock_state mine = acquire();
        check(hem_barrier(world));
        check(hem_barrier(world));
        add_one(mine);
    } else {
        check(hem_barrier(world));
        add_one(acquire());
        check(hem_barrier(world));
    }

    check(hem_barrier(world));
    if (hem_rank(world) == HOME)
        printf("The count is %u\n", ((const lock_state *)lock)->value);
    check(hem_finalize(world));
    return 0;
}
