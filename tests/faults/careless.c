/* A program that checks no status. Rank 1 makes the mistake that argv[1] names, and a rank that
   gets to the end says so. With argv[2], `on_error` is set to exit. Its exit handler frees the
   world. */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hem_team *world;

static void clean_up(void)
{
    if (hem_size(world) > 0)
        (void)hem_barrier(world);
    (void)hem_finalize(world);
}

static void wait_in_handler(const hem_am *message, void *unused)
{
    (void)unused;
    (void)hem_progress(message->team);
}

static void err(const char *mistake)
{
    hem_request *request;
    if (strcmp(mistake, "rank") == 0)
        (void)hem_send(world, NULL, 0, 77, 0);
    if (strcmp(mistake, "handle") == 0)
        (void)hem_plan_run(NULL);
    if (strcmp(mistake, "handler") == 0) {
        (void)hem_am_register(world, 0, wait_in_handler, NULL);
        (void)hem_am_send(world, 1, 0, NULL, 0, NULL, 0);
        (void)hem_progress(world);
    }
    if (strcmp(mistake, "cancel") == 0 && hem_irecv(world, NULL, 0, 0, 0, &request) == HEM_OK) {
        (void)hem_cancel(request);
        (void)hem_wait(&request, NULL);
    }
}

int main(int argc, char **argv)
{
    (void)hem_init(&(hem_options){.on_error = argc > 2 ? HEM_ON_ERROR_EXIT : 0}, &world);
    if (strcmp(argv[1], "handle") != 0)
        atexit(clean_up);
    if (hem_rank(world) == 1)
        err(argv[1]);
    (void)hem_barrier(world);
    puts("reached the end");
    (void)hem_finalize(world);
    return EXIT_SUCCESS;
}
