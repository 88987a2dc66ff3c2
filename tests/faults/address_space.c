/* Two ranks whose address space is limited, as by ulimit -v, to a little more than they have. */
#include "faults/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE = 40 << 20, PART = 64 << 20 };

static log_book book;

static hem_team *logged_world(size_t buffer_limit)
{
    book = (log_book){0};
    return new_world(
        (hem_options){.buffer_limit = buffer_limit, .log = log_to_book, .log_arg = &book});
}

static void leave_spare(rlim_t spare)
{
    char pages[32] = "";
    FILE *const file = fopen("/proc/self/statm", "re");
    ck_assert(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    const rlim_t used = strtoul(pages, NULL, 10) * (rlim_t)getpagesize();
    const struct rlimit limit = {spare == RLIM_INFINITY ? spare : used + spare, RLIM_INFINITY};
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
}

START_TEST(a_part_that_cannot_be_mapped_is_reached_by_messages)
{
    hem_team *const team = logged_world(0);
    int *memory = NULL;
    ASSERT_OK(hem_alloc(team, PART, HEM_HOST, (void **)&memory));
    leave_spare(SPARE);
    ASSERT_OK(hem_put(team, memory, next_rank, 0, &(int){10 + my_rank}, sizeof(int)));
    ASSERT_OK(hem_flush(team, next_rank));
    ASSERT_OK(hem_barrier(team));
    ck_assert_int_eq(*memory, 10 + previous_rank);
    ASSERT_CONTAINS(book.first, "raise ulimit -v");
    ASSERT_STATUS(hem_alloc(team, PART, HEM_HOST, &(void *){NULL}), HEM_ERR_MEMORY);
    ASSERT_OK(hem_barrier(team));
    leave_spare(RLIM_INFINITY);
    ASSERT_OK(hem_finalize(team));
}

START_TEST(a_flood_that_is_let_in_and_does_not_fit_ends_in_an_error)
{
    static char data[60000];
    hem_team *const team = logged_world(SIZE_MAX);
    if (my_rank == 0)
        leave_spare(SPARE);
    hem_status status = HEM_OK;
    for (int i = 0; my_rank == 1 && status == HEM_OK && i < 10000; i++)
        status = hem_send(team, data, sizeof data, 0, 0);
    if (status == HEM_OK)
        status = hem_recv(team, NULL, 0, next_rank, 1, NULL);
    leave_spare(RLIM_INFINITY);
    ASSERT_STATUS(status, HEM_ERR_MEMORY);
    ASSERT_ERROR_SAYS("rank 0");
    ASSERT_ERROR_SAYS("raise the process's limit");
    finalize_broken(team, HEM_ERR_MEMORY);
}

int main(void)
{
    Suite *const suite =
        JOB_SUITE("address space", a_part_that_cannot_be_mapped_is_reached_by_messages,
                  a_flood_that_is_let_in_and_does_not_fit_ends_in_an_error);
    return job_run(&suite, 1);
}
