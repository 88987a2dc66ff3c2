/* A service on active messages. Every rank adds up numbers for whoever asks, while it waits for
   the answers to its own questions. Run: hem_run -n 4 ./service */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>

enum { QUESTION, ANSWER }; /* ids of active messages */
enum { QUESTIONS = 8 };

typedef struct {
    long sums[QUESTIONS];
    int answered;
} client;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "service: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The header is the asker's ticket, and goes back as it came. A handler may send, but not wait. */
static void on_question(const hem_am *message, void *arg)
{
    (void)arg;
    const long *numbers = message->payload;
    long sum = 0;
    for (size_t i = 0; i < message->payload_bytes / sizeof *numbers; i++)
        sum += numbers[i];
    check(hem_am_send(message->team, message->source, ANSWER, message->header,
                      message->header_bytes, &sum, sizeof sum));
}

static void on_answer(const hem_am *message, void *arg)
{
    client *self = arg;
    const int ticket = *(const int *)message->header;
    self->sums[ticket] = *(const long *)message->payload;
    self->answered++;
}

static bool all_answered(void *arg)
{
    const client *self = arg;
    return self->answered == QUESTIONS;
}

int main(void)
{
    hem_team *world;
    check(hem_init(NULL, &world));
    const int rank = hem_rank(world);

    /* No barrier is needed: a message that comes before its handler is kept for it. */
    client self = {0};
    check(hem_am_register(world, QUESTION, on_question, NULL));
    check(hem_am_register(world, ANSWER, on_answer, &self));

    /* Ask the ranks in turn for the sums of ever more odd numbers. */
    long odd[QUESTIONS];
    for (int ticket = 0; ticket < QUESTIONS; ticket++) {
        odd[ticket] = 2L * ticket + 1;
        const int server = (rank + 1 + ticket) % hem_size(world);
        const size_t bytes = (size_t)(ticket + 1) * sizeof *odd;
        check(hem_am_send(world, server, QUESTION, &ticket, sizeof ticket, odd, bytes));
    }
    check(hem_progress_until(world, all_answered, &self));

    printf("Rank %d was told:", rank);
    for (int ticket = 0; ticket < QUESTIONS; ticket++)
        printf(" %ld", self.sums[ticket]);
    printf("\n");

    /* Handlers run during any wait, so this serves the others until they are done too. */
    check(hem_barrier(world));
    check(hem_finalize(world));
    return 0;
}
