/* Put, get, flush and atomics, and the memory model. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "suites.h"

/* Each rank has a place of its own, at an odd offset, in every rank's part. */
static void put_and_get_everywhere(hem_team *team, size_t bytes)
{
    const int rank = hem_rank(team), size = hem_size(team);
    const size_t stride = bytes + 1, mine = 1 + (size_t)rank * stride;
    char *const memory = allocate(team, (size_t)size * stride), *const data = buffer_new(bytes);
    for (int target = 0; target < size; target++) {
        pattern_fill(data, bytes, rank * size + target);
        ASSERT_OK(hem_put(team, memory, target, mine, data, bytes));
    }
    memset(data, 0, bytes);
    ASSERT_OK(hem_flush(team, HEM_ALL_RANKS));
    ASSERT_OK(hem_barrier(team));
    for (int other = 0; other < size; other++) {
        const char *const place = memory + 1 + (size_t)other * stride;
        ASSERT_PATTERN(place, bytes, other * size + rank);
        ck_assert_int_eq(place[-1], 0);
        ASSERT_OK(hem_get(team, memory, other, mine, data, bytes));
        ASSERT_PATTERN(data, bytes, rank * size + other);
    }
    ASSERT_OK(hem_free(team, memory));
}

START_TEST(puts_and_gets_reach_every_rank)
{
    const size_t sizes[] = {0, 1, INLINE_BYTES, EAGER_BYTES, 8257, RENDEZVOUS_BYTES};
    for (size_t i = 0; i < COUNT(sizes); i++)
        put_and_get_everywhere(world, sizes[i]);
}

/* Each rank works on a word of its own in every part, between words that must stay zero. */
#define TRY_ATOMICS(bits, team, memory, target)                                                    \
    do {                                                                                           \
        const uint##bits##_t top = UINT##bits##_MAX, mark = top / 3 + (unsigned)(target);          \
        const size_t at = 32 * (size_t)hem_rank(team) + sizeof top;                                \
        uint##bits##_t old[6], around[3];                                                          \
        ASSERT_OK(hem_atomic_add##bits(team, memory, target, at, top, &old[0]));                   \
        ASSERT_OK(hem_atomic_add##bits(team, memory, target, at, 3, NULL));                        \
        ASSERT_OK(hem_flush(team, target));                                                        \
        ASSERT_OK(hem_atomic_swap##bits(team, memory, target, at, mark, &old[1]));                 \
        ASSERT_OK(hem_atomic_compare_swap##bits(team, memory, target, at, mark ^ ~(top / 2), 7,    \
                                                &old[2]));                                         \
        ASSERT_OK(hem_atomic_compare_swap##bits(team, memory, target, at, mark, ~mark, &old[3]));  \
        ASSERT_OK(hem_atomic_compare_swap##bits(team, memory, target, at, ~mark, 9, NULL));        \
        ASSERT_OK(hem_atomic_add##bits(team, memory, target, at, 0, &old[4]));                     \
        ASSERT_OK(hem_atomic_swap##bits(team, memory, target, at, top, NULL));                     \
        ASSERT_OK(hem_get(team, memory, target, at - sizeof top, around, sizeof around));          \
        ASSERT_OK(hem_atomic_swap##bits(team, memory, target, at, 0, &old[5]));                    \
        const uint##bits##_t olds[] = {0, 2, mark, mark, 9, top}, words[] = {0, top, 0};           \
        ck_assert(memcmp(old, olds, sizeof olds) == 0);                                            \
        ck_assert(memcmp(around, words, sizeof words) == 0);                                       \
    } while (0)

static void try_atomics_everywhere(hem_team *team)
{
    void *const memory = allocate(team, 32 * (size_t)hem_size(team));
    for (int target = 0; target < hem_size(team); target++) {
        TRY_ATOMICS(32, team, memory, target);
        TRY_ATOMICS(64, team, memory, target);
    }
    ASSERT_OK(hem_free(team, memory));
}

START_TEST(atomics_of_both_widths_reach_every_rank)
{
    try_atomics_everywhere(world);
}

START_TEST(ranks_are_those_of_the_team)
{
    hem_team *part;
    ASSERT_OK(hem_team_split(world, my_rank % 3 == 1, -my_rank, &part));
    put_and_get_everywhere(part, EAGER_BYTES);
    try_atomics_everywhere(part);
    ASSERT_OK(hem_team_free(part));
}

/* If no ticket is given twice, their sum is known too. */
START_TEST(all_ranks_add_to_one_counter)
{
    const uint64_t adds = (uint64_t)scaled(1000), total = adds * (uint64_t)world_size;
    struct counters {
        uint64_t wide;
        uint32_t narrow;
    } *const counters = allocate(world, sizeof *counters);
    uint64_t tickets = 0, ticket;
    for (uint64_t i = 0; i < adds; i++) {
        ASSERT_OK(hem_atomic_add32(world, counters, 0, offsetof(struct counters, narrow), 3, NULL));
        ASSERT_OK(hem_atomic_add64(world, counters, 0, 0, 1, &ticket));
        tickets += ticket;
    }
    ASSERT_OK(hem_flush(world, 0));
    ASSERT_OK(hem_allreduce(world, &tickets, &tickets, 1, HEM_U64, HEM_SUM));
    ck_assert_uint_eq(tickets, total * (total - 1) / 2);
    ck_assert_uint_eq(counters->wide, my_rank == 0 ? total : 0);
    ck_assert_uint_eq(counters->narrow, my_rank == 0 ? 3 * total : 0);
    ASSERT_OK(hem_free(world, counters));
}

static void await_word(const void *memory, int rank, size_t offset, uint64_t value)
{
    for (uint64_t word = ~value; word != value;)
        ASSERT_OK(hem_atomic_add64(world, memory, rank, offset, 0, &word));
}

/* The news of a put goes through a third rank, so that it cannot simply queue behind the data. Then
   the target's own stores travel back in the same way. */
START_TEST(what_is_complete_is_seen_by_whoever_learns_of_it)
{
    enum { PUT = 0, STORED = 8, DATA = 16, BYTES = RENDEZVOUS_BYTES };
    const int beyond = (next_rank + 1) % world_size;
    char *const memory = allocate(world, DATA + BYTES), *const data = buffer_new(BYTES);
    for (int round = 1; round <= scaled(10); round++) {
        pattern_fill(data, BYTES, round);
        ASSERT_OK(hem_put(world, memory, next_rank, DATA, data, BYTES));
        ASSERT_OK(hem_flush(world, next_rank));
        ASSERT_OK(hem_atomic_add64(world, memory, beyond, PUT, 1, &(uint64_t){0}));
        await_word(memory, next_rank, PUT, (uint64_t)round);
        ASSERT_PATTERN(memory + DATA, BYTES, round);
        pattern_fill(memory + DATA, BYTES, -round);
        ASSERT_OK(hem_atomic_add64(world, memory, next_rank, STORED, 1, &(uint64_t){0}));
        await_word(memory, beyond, STORED, (uint64_t)round);
        ASSERT_OK(hem_get(world, memory, next_rank, DATA, data, BYTES));
        ASSERT_PATTERN(data, BYTES, -round);
    }
    ASSERT_OK(hem_free(world, memory));
}

/* With several adapters the message may take another than the data. The put's last word is the
   likeliest to be late. */
START_TEST(a_message_does_not_overtake_a_flushed_put)
{
    enum { WORDS = 1 << 15 };
    uint64_t *const memory = allocate(world, WORDS * sizeof *memory), *const data = buffer_new(
                                                                          WORDS * sizeof *data);
    const char *const rounds = getenv("TEST_FLUSHES");
    for (uint64_t round = 1; round <= (rounds ? strtoul(rounds, NULL, 10) : 32); round++) {
        const size_t words = (size_t)1 << round % 16;
        data[0] = data[words - 1] = round;
        ASSERT_OK(hem_put(world, memory, next_rank, 0, data, words * sizeof *data));
        ASSERT_OK(hem_flush(world, next_rank));
        ASSERT_OK(hem_sendrecv(world, NULL, 0, next_rank, 0, NULL, 0, previous_rank, 0, NULL));
        if (memory[words - 1] != round || memory[0] != round)
            ck_abort_msg("a message overtook %zu flushed bytes: see docs/messages.md",
                         words * sizeof *data);
        ASSERT_OK(hem_sendrecv(world, NULL, 0, previous_rank, 1, NULL, 0, next_rank, 1, NULL));
    }
    ASSERT_OK(hem_free(world, memory));
}

START_TEST(accesses_outside_a_part_are_refused)
{
    const size_t theirs = 16 + 8 * (size_t)next_rank;
    char *const memory = allocate(world, 16 + 8 * (size_t)my_rank), *const data = buffer_new(64);
    const size_t spans[][2] = {{theirs, 1},       {theirs - 1, 2},  {theirs + 1, 0},
                               {0, theirs + 1},   {SIZE_MAX, 2},    {SIZE_MAX - 7, 8},
                               {8, SIZE_MAX - 7}, {1, SIZE_MAX / 2}};
    for (size_t i = 0; i < COUNT(spans); i++) {
        ASSERT_STATUS(hem_put(world, memory, next_rank, spans[i][0], data, spans[i][1]),
                      HEM_ERR_ARGUMENT);
        ASSERT_STATUS(hem_get(world, memory, next_rank, spans[i][0], data, spans[i][1]),
                      HEM_ERR_ARGUMENT);
    }
    ASSERT_STATUS(hem_atomic_add32(world, memory, next_rank, theirs, 1, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_atomic_swap64(world, memory, next_rank, SIZE_MAX - 7, 1, NULL),
                  HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("outside");
    ASSERT_STATUS(hem_atomic_add32(world, memory, next_rank, 2, 1, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_atomic_add64(world, memory, next_rank, 4, 1, NULL), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("multiple of 8");
    ASSERT_PATTERN(data, 64, BLANK);
    ASSERT_OK(hem_put(world, memory, next_rank, theirs, NULL, 0));
    ASSERT_OK(hem_get(world, memory, next_rank, theirs - 16, data, 16));
    ck_assert_mem_eq(data, (char[16]){0}, 16);
    ASSERT_OK(hem_free(world, memory));
}

START_TEST(wrong_ranks_and_addresses_are_refused)
{
    hem_team *other;
    ASSERT_OK(hem_team_dup(world, &other));
    char *const memory = allocate(world, 8), byte = 0;
    ASSERT_STATUS(hem_put(world, memory, world_size, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_put(world, memory, HEM_ALL_RANKS, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_put(world, memory, 0, 0, NULL, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_flush(world, world_size), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_get(NULL, memory, 0, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_get(world, NULL, 0, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_get(world, memory + 1, 0, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_get(other, memory, 0, 0, &byte, 1), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("not an allocation of this team");
    ASSERT_OK(hem_put(world, memory, HEM_NO_RANK, 99, &byte, 1));
    ASSERT_OK(hem_flush(world, HEM_NO_RANK));
    ASSERT_OK(hem_team_free(other));
    ASSERT_OK(hem_free(world, memory));
}

static bool reached_by(hem_team *team, int peer, const char *transports)
{
    hem_path path = {0};
    ASSERT_OK(hem_path_to(team, peer, &path));
    return strstr(transports, path.transport) != NULL;
}

static bool is_set_within(const volatile uint64_t *word, int milliseconds)
{
    for (; !*word && milliseconds > 0; milliseconds--)
        dawdle(1);
    return *word != 0;
}

/* Word 0 is the last to be written. */
static void access_then_tell(hem_team *team, const void *memory, int target, bool with_atomics)
{
    uint64_t word = 1;
    dawdle(10);
    ASSERT_OK(hem_get(team, memory, target, 8, &word, 8));
    ASSERT_OK(hem_put(team, memory, target, 16, buffer_new(RENDEZVOUS_BYTES), RENDEZVOUS_BYTES));
    if (with_atomics)
        ASSERT_OK(hem_atomic_add64(team, memory, target, 8, 1, &word));
    ASSERT_OK(hem_flush(team, target));
    ASSERT_OK(hem_put(team, memory, target, 0, &(uint64_t){1}, 8));
    ASSERT_OK(hem_flush(team, target));
}

/* The world is new, so that with 8 ranks or more some targets have never dealt with rank 0. */
START_TEST(the_target_is_needed_only_where_the_header_says)
{
    if (world_size == 1)
        return;
    const int peer = my_rank == 0 ? 1 : 0;
    const bool shared = reached_by(world, peer, "sysv posix"), tcp = reached_by(world, peer, "tcp");
    const bool served = getenv("HEM_PROGRESS_THREAD") != NULL;
    int all_shared = shared;
    ASSERT_OK(hem_allreduce(world, &all_shared, &all_shared, 1, HEM_I32, HEM_MIN));
    hem_team *const team = job_reversed_world((hem_options){0});
    uint64_t *const memory = allocate(team, 16 + RENDEZVOUS_BYTES);
    const int origin = world_size - 1;
    for (int target = 0; my_rank == 0 && !all_shared && target < origin; target++)
        ASSERT_OK(hem_get(team, memory, target, 0, &(uint64_t){0}, 8));
    ASSERT_OK(hem_barrier(team));
    if (my_rank == 0)
        for (int target = 0; target < origin; target++)
            access_then_tell(team, memory, target, all_shared || served);
    else if (tcp && !served)
        ck_assert(!is_set_within(memory, 100));
    else
        ck_assert(is_set_within(memory, 20000));
    ASSERT_OK(hem_barrier(team));
    ck_assert_uint_eq(memory[0], my_rank != 0);
    ASSERT_OK(hem_finalize(team));
}

/* The news of the flush goes through the old world, while rank 1 leaves the new one alone. Over TCP
   it then cannot come at all; a flush that returned early would let it come before the add. */
START_TEST(a_flush_returns_only_once_the_target_has_the_data)
{
    if (world_size == 1)
        return;
    hem_team *const team = job_reversed_world((hem_options){0});
    const uint64_t *const word = allocate(team, sizeof *word);
    bool told = false;
    hem_request *news = NULL;
    ASSERT_OK(hem_barrier(world));
    if (my_rank == 0) {
        ASSERT_OK(hem_atomic_add64(team, word, world_size - 2, 0, 1, NULL));
        ASSERT_OK(hem_flush(team, world_size - 2));
        ASSERT_OK(hem_isend(world, NULL, 0, 1, 0, &news));
    }
    for (int i = 0; my_rank == 1 && !told && i < 50; i++) {
        dawdle(1);
        ASSERT_OK(hem_iprobe(world, 0, 0, &told, NULL));
    }
    ck_assert(!told || *word == 1);
    ASSERT_OK(hem_finalize(team));
    if (my_rank == 1)
        ASSERT_OK(hem_recv(world, NULL, 0, 0, 0, NULL));
    if (my_rank == 0)
        ASSERT_OK(hem_wait(&news, NULL));
}

typedef struct {
    hem_team *team;
    const void *memory;
    hem_status status;
    atomic_bool begun, ended; /* sequentially consistent; they order nothing else */
} late_write;

static void *write_to_rank_1(void *arg)
{
    late_write *const write = arg;
    write->begun = true;
    write->status = hem_put(write->team, write->memory, world_size - 2, 0, &(uint64_t){1}, 8);
    if (write->status == HEM_OK)
        write->status = hem_flush(write->team, world_size - 2);
    write->ended = true;
    return NULL;
}

/* Rank 1 leaves the new world alone, so over TCP the write to it cannot complete yet. Another
   thread makes it, since from UCX 1.16 the put itself waits. */
START_TEST(a_teams_flush_does_not_wait_for_outsiders)
{
    if (world_size == 1)
        return;
    hem_team *const team = job_reversed_world((hem_options){.threads = true}), *alone;
    ASSERT_OK(hem_team_split(team, my_rank, 0, &alone));
    late_write write = {.team = team, .memory = allocate(team, 8)};
    const bool writes = my_rank == 0;
    const bool held = writes && reached_by(world, 1, "tcp") && !getenv("HEM_PROGRESS_THREAD");
    pthread_t writer;
    ASSERT_OK(hem_barrier(world));
    if (writes) {
        ck_assert_int_eq(pthread_create(&writer, NULL, write_to_rank_1, &write), 0);
        while (!write.begun)
            dawdle(1);
        dawdle(20);
    }
    ASSERT_OK(hem_flush(alone, HEM_ALL_RANKS));
    const bool ended_early = write.ended;
    ASSERT_OK(hem_barrier(world));
    if (writes)
        ck_assert_int_eq(pthread_join(writer, NULL), 0);
    ASSERT_OK(hem_barrier(team));
    ck_assert_int_eq(write.status, HEM_OK);
    ck_assert_msg(!(held && ended_early), "no write was under way during the flush");
    ck_assert_uint_eq(*(const uint64_t *)write.memory, my_rank == 1);
    ASSERT_OK(hem_finalize(team));
}

Suite *access_suite(void)
{
    return JOB_SUITE("access", puts_and_gets_reach_every_rank,
                     atomics_of_both_widths_reach_every_rank, ranks_are_those_of_the_team,
                     all_ranks_add_to_one_counter, what_is_complete_is_seen_by_whoever_learns_of_it,
                     a_message_does_not_overtake_a_flushed_put, accesses_outside_a_part_are_refused,
                     wrong_ranks_and_addresses_are_refused,
                     the_target_is_needed_only_where_the_header_says,
                     a_flush_returns_only_once_the_target_has_the_data,
                     a_teams_flush_does_not_wait_for_outsiders);
}
