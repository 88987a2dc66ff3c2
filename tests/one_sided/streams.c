/* Byte streams. */
#include "suites.h"

static size_t cut(uint64_t *state, size_t left)
{
    const size_t bytes = (size_t)draw(state, 2 << draw(state, 16));
    return bytes < left ? bytes : left;
}

static void receive_in_pieces(char *data, size_t bytes, int source, uint64_t state)
{
    for (size_t at = 0, taken; at < bytes; at += taken) {
        const size_t wanted = taken = cut(&state, bytes - at);
        if (draw(&state, 2))
            ASSERT_OK(hem_stream_recv_all(world, data + at, wanted, source));
        else
            ASSERT_OK(hem_stream_recv(world, data + at, wanted, source, &taken));
        if (taken > wanted || (taken == 0 && wanted > 0))
            ck_abort_msg("it took %zu bytes of %zu", taken, wanted);
    }
}

START_TEST(cuts_leave_no_trace_between_any_two_ranks)
{
    const size_t bytes = (size_t)scaled(RENDEZVOUS_BYTES);
    uint64_t state = (uint64_t)my_rank;
    for (int dest = 0; dest < world_size; dest++) {
        const char *const data = buffer_with(bytes, my_rank * world_size + dest);
        for (size_t at = 0, piece; at < bytes; at += piece)
            ASSERT_OK(hem_stream_send(world, data + at, piece = cut(&state, bytes - at), dest));
    }
    for (int source = 0; source < world_size; source++) {
        char *const data = buffer_new(bytes);
        receive_in_pieces(data, bytes, source, state + (uint64_t)source);
        ASSERT_PATTERN(data, bytes, source * world_size + my_rank);
    }
}

START_TEST(a_large_send_needs_no_receive)
{
    const size_t bytes = (size_t)scaled(HUGE_BYTES);
    const int pairs[][2] = {{next_rank, previous_rank}, {my_rank, my_rank}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        char *const data = buffer_with(bytes, my_rank);
        ASSERT_OK(hem_stream_send(world, data, bytes, pairs[i][0]));
        memset(data, 0, bytes);
        ASSERT_OK(hem_stream_recv_all(world, data, bytes, pairs[i][1]));
        ASSERT_PATTERN(data, bytes, pairs[i][1]);
    }
}

START_TEST(one_receive_takes_what_there_is_and_the_other_waits)
{
    char text[8] = "";
    size_t bytes = 0;
    ASSERT_OK(hem_stream_send(world, "a", 1, next_rank));
    ASSERT_OK(hem_stream_recv(world, text, sizeof text, previous_rank, &bytes));
    ck_assert_uint_eq(bytes, 1);
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_stream_send(world, "bc", 2, next_rank));
    dawdle(my_rank == 0 ? 20 : 0);
    ASSERT_OK(hem_stream_send(world, "de", 2, next_rank));
    ASSERT_OK(hem_stream_recv_all(world, text + 1, 4, previous_rank));
    ck_assert_str_eq(text, "abcde");
}

/* Start-up links ranks at distances that are powers of two, so from 8 ranks on these are strangers.
   The last bytes are left for hem_finalize. */
START_TEST(data_waits_for_a_receiver_that_never_dealt_with_the_sender)
{
    hem_team *const fresh = job_reversed_world((hem_options){0});
    const int rank = hem_rank(fresh), source = (rank + 3 * world_size - 3) % world_size;
    char *const data = buffer_with(EAGER_BYTES, rank);
    ASSERT_OK(hem_stream_send(fresh, data, EAGER_BYTES, (rank + 3) % world_size));
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(hem_team_dup(fresh, &(hem_team *){0}));
        dawdle(5);
    }
    ASSERT_OK(hem_stream_recv_all(fresh, data, EAGER_BYTES - 8, source));
    ASSERT_PATTERN(data, EAGER_BYTES - 8, source);
    ASSERT_OK(hem_finalize(fresh));
}

START_TEST(bad_arguments_are_refused)
{
    hem_team *other;
    char byte = 0;
    size_t bytes = 1;
    ASSERT_OK(hem_team_dup(world, &other));
    ASSERT_STATUS(hem_stream_send(other, &byte, 1, 0), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("streams belong to the world");
    ASSERT_STATUS(hem_stream_send(world, &byte, 1, world_size), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_stream_send(world, NULL, 1, 0), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_stream_recv_all(world, &byte, 1, HEM_ANY_SOURCE), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_stream_recv(world, &byte, 1, 0, NULL), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_stream_recv(world, &byte, 1, HEM_NO_RANK, &bytes));
    ck_assert_uint_eq(bytes, 0);
    ASSERT_OK(hem_team_free(other));
}

Suite *streams_suite(void)
{
    return JOB_SUITE(
        "streams", cuts_leave_no_trace_between_any_two_ranks, a_large_send_needs_no_receive,
        one_receive_takes_what_there_is_and_the_other_waits,
        data_waits_for_a_receiver_that_never_dealt_with_the_sender, bad_arguments_are_refused);
}
