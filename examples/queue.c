/* A work queue on fetch-and-add. Each rank takes the next task whenever it is free, so uneven tasks
   spread by themselves. A task counts the primes in a range. Run: hem_run -n 4 ./queue */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>

enum { HOME = 0, TASKS = 100, RANGE = 1000 };

typedef struct {
    uint64_t next_task;
    int primes[TASKS];
} board;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "queue: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static int count_primes(int first, int end)
{
    int count = 0;
    for (int number = first; number < end; number++) {
        bool prime = number > 1;
        for (int factor = 2; prime && factor * factor <= number; factor++)
            prime = number % factor != 0;
        count += prime;
    }
    return count;
}

int main(void)
{
    /* Over TCP the home rank serves the others, and the thread does so while it computes. */
    hem_team *world;
    check(hem_init(&(hem_options){.progress_thread = true}, &world));
    const bool at_home = hem_rank(world) == HOME;
    void *memory;
    check(hem_alloc(world, at_home ? sizeof(board) : 0, HEM_HOST, &memory));

    for (;;) {
        uint64_t task;
        check(hem_atomic_add64(world, memory, HOME, offsetof(board, next_task), 1, &task));
        if (task >= TASKS)
            break;
        const int primes = count_primes((int)task * RANGE, (int)(task + 1) * RANGE);
        const size_t place = offsetof(board, primes) + task * sizeof primes;
        check(hem_put(world, memory, HOME, place, &primes, sizeof primes));
    }
    /* The flush completes the puts, and the barrier tells the home rank so. */
    check(hem_flush(world, HOME));
    check(hem_barrier(world));

    if (at_home) {
        const board *results = memory;
        int total = 0;
        for (int task = 0; task < TASKS; task++)
            total += results->primes[task];
        printf("%d primes below %d\n", total, TASKS * RANGE);
    }
    check(hem_finalize(world));
    return 0;
}
