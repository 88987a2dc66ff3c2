/* Usage: first_contact VICTIM MICROSECONDS
   The victim is killed so long after its first wait for another rank in hem_init, while all go on
   to meet those whom start-up has not linked. A survivor prints the failure that it gets. */
#include <hem.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void arm_once(void *microseconds)
{
    long *const delay = microseconds;
    timer_t timer;
    if (*delay == 0)
        return;
    const struct itimerspec when = {.it_value = {*delay / 1000000, *delay % 1000000 * 1000}};
    if (timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                     &timer) ||
        timer_settime(timer, 0, &when, NULL))
        abort();
    *delay = 0;
}

static hem_status meet_all(hem_team *world)
{
    const int rank = hem_rank(world), size = hem_size(world);
    hem_status status = HEM_OK;
    for (int distance = 0; status == HEM_OK; distance = (distance + 1) % size)
        status = hem_sendrecv(world, NULL, 0, (rank + distance) % size, 0, NULL, 0,
                              (rank + size - distance) % size, 0, NULL);
    return status;
}

int main(int argc, char **argv)
{
    const char *const rank = getenv("PMI_RANK");
    if (argc != 3 || !rank)
        return 2;
    long delay =
        strtol(rank, NULL, 10) == strtol(argv[1], NULL, 10) ? strtol(argv[2], NULL, 10) : 0;
    hem_team *world = NULL;
    hem_status status =
        hem_init(&(hem_options){.idle = arm_once, .idle_arg = &delay, .quiet = true}, &world);
    arm_once(&delay);
    if (status == HEM_OK)
        status = meet_all(world);
    char text[1024];
    snprintf(text, sizeof text, "%s", hem_last_error());
    if (world)
        (void)hem_finalize(world);
    printf("survived with %s: %s\n", hem_status_name(status), text);
    return 0;
}
