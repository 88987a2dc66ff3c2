/* Active messages: what a handler is given, when it runs, and what it may do. */
#include "suites.h"

enum { FIRST_ID, SECOND_ID };

/* The n-th message from a rank has the n-th shape, and contents that tell both. */
typedef struct {
    size_t header, payload;
} shape;

static const shape shapes[] = {
    {0, 0},
    {1, 0},
    {0, 1},
    {3, RENDEZVOUS_BYTES},
    {INLINE_BYTES, 5},
    {RENDEZVOUS_BYTES, 0},
    {8, 8},
    {0, EAGER_BYTES},
    {8191, 8257},
    {EAGER_BYTES, 39},
    {65537, 65537},
    {0, 8},
    {7, HUGE_BYTES},
    {16, 16},
};
enum { SHAPES = COUNT(shapes), SMALL_SHAPES = 7 };

typedef struct {
    unsigned id;
    int source;
    int handled, awaited;
} inbox;

static bool is_full(void *arg)
{
    const inbox *box = arg;
    return box->handled >= box->awaited;
}

static void await(inbox *box, int messages)
{
    box->awaited = messages;
    ASSERT_OK(hem_progress_until(world, is_full, box));
    ck_assert_int_eq(box->handled, messages);
}

static void send_shape(int dest, unsigned id, int n)
{
    void *header = buffer_with(shapes[n].header, my_rank + n);
    void *payload = buffer_with(shapes[n].payload, my_rank + n + 100);
    ASSERT_OK(hem_am_send(world, dest, id, shapes[n].header ? header : NULL, shapes[n].header,
                          shapes[n].payload ? payload : NULL, shapes[n].payload));
    memset(header, 0, shapes[n].header);
    memset(payload, 0, shapes[n].payload);
}

static void check_shape(const hem_am *message, void *arg)
{
    inbox *box = arg;
    const int n = box->handled++;
    ck_assert_ptr_eq(message->team, world);
    ck_assert_int_eq(message->source, box->source);
    ck_assert_uint_eq(message->id, box->id);
    ck_assert_uint_eq(message->header_bytes, shapes[n].header);
    ck_assert_uint_eq(message->payload_bytes, shapes[n].payload);
    if (message->header_bytes)
        ck_assert_uint_eq((uintptr_t)message->header % 8, 0);
    if (message->payload_bytes)
        ck_assert_uint_eq((uintptr_t)message->payload % 8, 0);
    ASSERT_PATTERN(message->header, message->header_bytes, box->source + n);
    ASSERT_PATTERN(message->payload, message->payload_bytes, box->source + n + 100);
}

static void listen_to(inbox *box, hem_am_handler handler)
{
    ASSERT_OK(hem_am_register(world, box->id, handler, box));
}

START_TEST(any_header_and_payload_arrive_in_order)
{
    inbox box = {.id = FIRST_ID, .source = previous_rank};
    listen_to(&box, check_shape);
    for (int n = 0; n < SHAPES; n++)
        send_shape(next_rank, box.id, n);
    await(&box, SHAPES);
    listen_to(&box, NULL);
}

static void check_length(const hem_am *message, void *arg)
{
    ((inbox *)arg)->handled++;
    ASSERT_PATTERN(message->header, message->header_bytes, (int)message->payload_bytes);
    ASSERT_PATTERN(message->payload, message->payload_bytes, (int)message->header_bytes);
}

/* UCX limits a header to a little under 8 KB, and aborts on a longer one. */
START_TEST(headers_around_the_limit_of_ucx_arrive)
{
    inbox box = {.id = FIRST_ID};
    int sent = 0;
    listen_to(&box, check_length);
    for (size_t header = 8000; header < 8300; header += 7, sent++) {
        const size_t payload = header % 2 ? 0 : 9001;
        ASSERT_OK(hem_am_send(world, next_rank, box.id, buffer_with(header, (int)payload), header,
                              buffer_with(payload, (int)header), payload));
    }
    await(&box, sent);
    listen_to(&box, NULL);
}

START_TEST(each_id_has_its_own_handler)
{
    static inbox boxes[HEM_AM_IDS];
    for (unsigned id = 0; id < HEM_AM_IDS; id++) {
        boxes[id] = (inbox){.id = id, .source = previous_rank};
        listen_to(&boxes[id], check_shape);
    }
    for (unsigned id = 0; id < HEM_AM_IDS; id++)
        send_shape(next_rank, id, 0);
    for (unsigned id = 0; id < HEM_AM_IDS; id++) {
        await(&boxes[id], 1);
        listen_to(&boxes[id], NULL);
    }
}

START_TEST(messages_are_kept_until_they_have_a_handler)
{
    inbox removed = {.id = FIRST_ID}, late = {.id = FIRST_ID, .source = previous_rank};
    inbox other = {.id = SECOND_ID, .source = previous_rank};
    listen_to(&removed, check_shape);
    listen_to(&removed, NULL);
    listen_to(&other, check_shape);
    ASSERT_OK(hem_barrier(world));

    for (int n = 0; n < SMALL_SHAPES - 1; n++)
        send_shape(next_rank, late.id, n);
    send_shape(next_rank, other.id, 0);
    await(&other, 1);
    ASSERT_OK(hem_barrier(world));
    listen_to(&late, check_shape);
    send_shape(next_rank, late.id, SMALL_SHAPES - 1);
    await(&late, SMALL_SHAPES);
    ck_assert_int_eq(removed.handled, 0);
    listen_to(&late, NULL);
    listen_to(&other, NULL);
}

static void answer(const hem_am *message, void *arg)
{
    inbox *box = arg;
    box->handled++;
    for (int n = 0; n < SMALL_SHAPES; n++)
        send_shape(message->source, SECOND_ID, n);
}

START_TEST(a_handler_may_answer_from_buffers_that_it_reuses)
{
    inbox questions = {.id = FIRST_ID}, answers = {.id = SECOND_ID, .source = next_rank};
    listen_to(&questions, answer);
    listen_to(&answers, check_shape);
    send_shape(next_rank, questions.id, 0);
    await(&answers, SMALL_SHAPES);
    await(&questions, 1);
    listen_to(&questions, NULL);
    listen_to(&answers, NULL);
}

/* Each message has two children, one for this rank and one for the next, while hops remain. */
static void multiply(const hem_am *message, void *arg)
{
    static bool running;
    if (running)
        ck_abort_msg("a handler runs inside another");
    running = true;
    ((inbox *)arg)->handled++;
    const int hops = *(const int *)message->header - 1;
    if (hops > 0) {
        ASSERT_OK(hem_am_send(world, my_rank, message->id, &hops, sizeof hops, NULL, 0));
        ASSERT_OK(hem_am_send(world, next_rank, message->id, &hops, sizeof hops, NULL, 0));
    }
    running = false;
}

START_TEST(handlers_run_one_at_a_time)
{
    inbox box = {.id = FIRST_ID};
    const int hops = 8;
    listen_to(&box, multiply);
    ASSERT_OK(hem_am_send(world, my_rank, box.id, &hops, sizeof hops, NULL, 0));
    await(&box, (1 << hops) - 1);
    listen_to(&box, NULL);
}

static void hand_over(const hem_am *message, void *successor)
{
    ASSERT_OK(hem_am_register(message->team, message->id, check_shape, successor));
}

START_TEST(a_handler_may_replace_itself)
{
    inbox box = {.id = FIRST_ID, .source = previous_rank};
    send_shape(next_rank, box.id, 1);
    for (int n = 0; n < 3; n++)
        send_shape(next_rank, box.id, n);
    listen_to(&box, hand_over);
    await(&box, 3);
    listen_to(&box, NULL);
}

typedef struct {
    inbox box;
    void *recv;
    hem_request *requests[2];
    hem_plan *plan;
} errand;

static void start_but_never_wait(const hem_am *message, void *arg)
{
    errand *job = arg;
    hem_team *team = message->team;
    hem_request **requests = job->requests;
    ASSERT_OK(hem_irecv(team, job->recv, 8, previous_rank, 1, &requests[0]));
    ASSERT_OK(hem_isend(team, buffer_with(8, my_rank), 8, next_rank, 1, &requests[1]));

    bool flag = false;
    size_t index = 0;
    int32_t value = 0;
    ASSERT_STATUS(hem_test(requests, &flag, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_wait(requests, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_wait_any(requests, 2, &index, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_wait_all(requests, 2, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_send(team, NULL, 0, next_rank, 2), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_recv(team, NULL, 0, previous_rank, 2, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_sendrecv(team, NULL, 0, my_rank, 2, NULL, 0, my_rank, 2, NULL),
                  HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_probe(team, previous_rank, 2, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_iprobe(team, previous_rank, 2, &flag, NULL), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_progress(team), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_progress_until(team, is_full, &job->box), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_barrier(team), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_bcast(team, &value, sizeof value, 0), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_allreduce(team, &value, &value, 1, HEM_I32, HEM_SUM), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_plan_run(job->plan), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("handler");
    job->box.handled++;
}

START_TEST(a_handler_may_start_messages_but_not_wait)
{
    errand job = {.box.id = FIRST_ID, .recv = buffer_new(8)};
    ASSERT_OK(hem_message_plan(world, NULL, 0, &job.plan));
    listen_to(&job.box, start_but_never_wait);
    send_shape(next_rank, job.box.id, 0);
    await(&job.box, 1);
    ASSERT_OK(hem_wait_all(job.requests, 2, NULL));
    ASSERT_PATTERN(job.recv, 8, previous_rank);
    ASSERT_OK(hem_plan_free(job.plan));
    listen_to(&job.box, NULL);
}

START_TEST(progress_runs_handlers)
{
    inbox box = {.id = FIRST_ID, .source = previous_rank};
    ASSERT_OK(hem_progress(world));
    listen_to(&box, check_shape);
    send_shape(next_rank, box.id, 0);
    while (box.handled == 0)
        ASSERT_OK(hem_progress(world));
    listen_to(&box, NULL);
}

/* The others answer from inside a barrier, which rank 0 enters only once it has the answers. */
START_TEST(handlers_run_inside_a_collective)
{
    inbox questions = {.id = FIRST_ID};
    listen_to(&questions, answer);
    for (int server = 0; my_rank == 0 && server < world_size; server++) {
        inbox answers = {.id = SECOND_ID, .source = server};
        listen_to(&answers, check_shape);
        send_shape(server, questions.id, 0);
        await(&answers, SMALL_SHAPES);
        listen_to(&answers, NULL);
    }
    ASSERT_OK(hem_barrier(world));
    ck_assert_int_eq(questions.handled, 1);
    listen_to(&questions, NULL);
}

Suite *active_messages_suite(void)
{
    return JOB_SUITE("active_messages", any_header_and_payload_arrive_in_order,
                     headers_around_the_limit_of_ucx_arrive, each_id_has_its_own_handler,
                     messages_are_kept_until_they_have_a_handler,
                     a_handler_may_answer_from_buffers_that_it_reuses, handlers_run_one_at_a_time,
                     a_handler_may_replace_itself, a_handler_may_start_messages_but_not_wait,
                     progress_runs_handlers, handlers_run_inside_a_collective);
}
