/* Ranks as threads of one process, each with a hem_init of its own. Usage: ranks [COUNT] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "crew.h"
#include "support/job.h"

typedef struct {
    int size;
    pthread_barrier_t barrier;
    const void *blocks[MOST_THREADS];
} meeting;

typedef struct {
    meeting *all;
    int rank;
} seat;

static int allgather(const void *mine, void *all, size_t bytes, void *arg)
{
    const seat *const self = arg;
    self->all->blocks[self->rank] = mine;
    pthread_barrier_wait(&self->all->barrier);
    for (int rank = 0; rank < self->all->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, self->all->blocks[rank], bytes);
    pthread_barrier_wait(&self->all->barrier);
    return 0;
}

static void pass_messages(hem_team *team, int next, int previous)
{
    const int rank = hem_rank(team);
    int got = -1;
    MUST(hem_sendrecv(team, &rank, sizeof rank, next, 0, &got, sizeof got, previous, 0, NULL));
    EXPECT(got == previous);
    MUST(hem_stream_send(team, &next, sizeof next, next));
    MUST(hem_stream_recv_all(team, &got, sizeof got, previous));
    EXPECT(got == rank);
}

/* Word 0 is a counter, and word 1 takes the previous rank's number. */
static void access_memory(hem_team *team, int next, int previous)
{
    enum { ADDS = 100 };
    const uint32_t rank = (uint32_t)hem_rank(team);
    uint32_t *words, total;
    MUST(hem_alloc(team, 2 * sizeof *words, HEM_HOST, (void **)&words));
    MUST(hem_put(team, words, next, sizeof *words, &rank, sizeof rank));
    for (int i = 0; i < ADDS; i++)
        MUST(hem_atomic_add32(team, words, 0, 0, 1, NULL));
    MUST(hem_flush(team, HEM_ALL_RANKS));
    MUST(hem_barrier(team));
    MUST(hem_get(team, words, 0, 0, &total, sizeof total));
    EXPECT((int)total == ADDS * hem_size(team) && (int)words[1] == previous);
    MUST(hem_free(team, words));
}

static void be_a_rank(int rank, void *arg)
{
    seat self = {arg, rank};
    const int size = self.all->size, next = (rank + 1) % size, previous = (rank + size - 1) % size;
    const hem_options options = {
        .rank = rank, .size = size, .allgather = allgather, .allgather_arg = &self};
    hem_team *team;
    MUST(hem_init(&options, &team));
    EXPECT(hem_rank(team) == rank && hem_size(team) == size);
    pass_messages(team, next, previous);
    work_in_part(team, 0, 0, scaled(200));
    hem_path path = {0};
    MUST(hem_path_to(team, next, &path));
    const char *const lane = getenv("TEST_LANE");
    EXPECT(!lane || size == 1 || strcmp(hem_lane_name(path.lane), lane) == 0);
    work_in_part(team, rank % 2, 1000, scaled(200));
    access_memory(team, next, previous);
    MUST(hem_finalize(team));
}

int main(int argc, char **argv)
{
    meeting all = {.size = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3};
    EXPECT(pthread_barrier_init(&all.barrier, NULL, (unsigned)all.size) == 0);
    crew_run(all.size, be_a_rank, &all);
    printf("%d threads passed as ranks\n", all.size);
    return 0;
}
