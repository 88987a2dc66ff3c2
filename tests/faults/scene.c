#include "faults/scene.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static const char *variable(const char *name)
{
    const char *const value = getenv(name);
    if (!value) {
        fprintf(stderr, "%s is not set: start this from a script in tests/faults\n", name);
        _exit(EXIT_FAILURE);
    }
    return value;
}

bool is_over_tcp(void)
{
    return strcmp(variable("TEST_TRANSPORTS"), "tcp") == 0;
}

void note_write(const char *name, int rank, const void *data, size_t bytes)
{
    char draft[PATH_MAX], path[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft.%d", variable("TEST_NOTES"), rank);
    snprintf(path, sizeof path, "%s/%s.%d", variable("TEST_NOTES"), name, rank);
    FILE *const file = fopen(draft, "we");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) || rename(draft, path))
        abort();
}

void note_read(const char *name, int rank, void *data, size_t bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%d", variable("TEST_NOTES"), name, rank);
    FILE *file;
    while (!(file = fopen(path, "re")))
        dawdle(5);
    if (fread(data, 1, bytes, file) != bytes || fclose(file))
        abort();
}

bool note_exists(const char *name, int rank)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%d", variable("TEST_NOTES"), name, rank);
    return access(path, F_OK) == 0;
}

static void await_all(const char *name, int ranks, int absent)
{
    for (int rank = 0; rank < ranks; rank++)
        if (rank != absent)
            note_read(name, rank, &(char){0}, 1);
}

void meet(const char *name, int absent)
{
    note_write(name, my_rank, "", 1);
    await_all(name, world_size, absent);
}

static int gather(const void *mine, void *all, size_t bytes, void *team)
{
    return hem_allgather(team, mine, all, bytes) != HEM_OK;
}

hem_status try_new_world(hem_options options, hem_team **made)
{
    options.rank = my_rank;
    options.size = world_size;
    options.allgather = gather;
    options.allgather_arg = world;
    return hem_init(&options, made);
}

hem_team *new_world(hem_options options)
{
    hem_team *made = NULL;
    ASSERT_OK(try_new_world(options, &made));
    /* A fault that came sooner could strike a slower rank in hem_init. */
    ASSERT_OK(hem_barrier(world));
    return made;
}

void finalize_broken(hem_team *broken, hem_status cause)
{
    int32_t value = 0;
    ASSERT_STATUS(hem_send(broken, NULL, 0, my_rank, 0), cause);
    ASSERT_STATUS(hem_am_send(broken, my_rank, 0, NULL, 0, NULL, 0), cause);
    ASSERT_STATUS(hem_progress(broken), cause);
    ASSERT_STATUS(hem_allreduce(broken, &value, &value, 1, HEM_I32, HEM_SUM), cause);
    ASSERT_STATUS(hem_finalize(broken), cause);
    if (broken == world)
        world = NULL;
}

void log_to_book(const char *text, void *book)
{
    log_book *const log = book;
    if (log->count++ == 0)
        snprintf(log->first, sizeof log->first, "%s", text);
}

static bool leaks_are_meant;

// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): the name is LeakSanitizer's
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return leaks_are_meant;
}

void exit_unfinalized(int status)
{
    leaks_are_meant = true;
    exit(status);
}

void keep_victim(int victim)
{
    if (strtol(variable("PMI_RANK"), NULL, 10) != victim)
        return;
    const pid_t child = fork();
    if (child == 0)
        return;
    siginfo_t how = {0};
    if (child < 0 || waitid(P_PID, (id_t)child, &how, WEXITED | WSTOPPED | WNOWAIT) != 0)
        abort();
    if (how.si_status == SIGKILL || how.si_status == SIGSTOP)
        await_all("done", (int)strtol(variable("PMI_SIZE"), NULL, 10), victim);
    kill(child, SIGCONT);
    waitid(P_PID, (id_t)child, &how, WEXITED);
    if (how.si_code == CLD_EXITED)
        _exit(how.si_status);
    _exit(how.si_status == SIGKILL ? EXIT_SUCCESS : 128 + how.si_status);
}
