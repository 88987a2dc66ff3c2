/* Drives the boot layer through the steps named on the command line, then prints "RANK of SIZE".
   A failure prints its status and text, and exits with 1. */
#include "boot/boot.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static hem_options options = {.timeout = 20};
static hem_boot boot;

static void check(hem_status status)
{
    if (status == HEM_OK)
        return;
    fprintf(stderr, "%s: %s\n", hem_status_name(status), hem_last_error());
    exit(EXIT_FAILURE);
}

static unsigned char byte_of(size_t round, size_t rank, size_t index)
{
    return (unsigned char)(7 * round + 31 * rank + index + index / 256);
}

static void gather(size_t bytes)
{
    static size_t round;
    check(hem_boot_open(&options, &boot));
    /* Each rank's record has a length of its own. */
    unsigned char *const record = malloc(bytes + (size_t)boot.size);
    check(record ? HEM_OK : HEM_NO_MEMORY("the test"));
    for (size_t i = 0; i < bytes + (size_t)boot.rank; i++)
        record[i] = byte_of(round, (size_t)boot.rank, i);
    hem_status status = hem_boot_publish(&boot, record, bytes + (size_t)boot.rank, round % 2 == 0);
    for (size_t rank = 0; status == HEM_OK && bytes > 0 && rank < (size_t)boot.size; rank++) {
        size_t length = bytes + (size_t)boot.size;
        status = hem_boot_fetch(&boot, (int)rank, record, &length);
        for (size_t i = 0; status == HEM_OK && i < bytes + rank; i++)
            if (length != bytes + rank || record[i] != byte_of(round, rank, i))
                status = HEM_FAIL(HEM_ERR_MISMATCH, "byte %zu of round %zu is wrong", i, round);
    }
    hem_boot_release(&boot);
    free(record);
    check(status);
    round++;
}

static void *gather_in_thread(void *bytes)
{
    gather(*(size_t *)bytes);
    return NULL;
}

/* The child must be refused, and its exit must leave the parent's connection alone. */
static void fork_and_open(void)
{
    if (fork() == 0)
        exit(hem_boot_open(&options, &boot) == HEM_ERR_BOOTSTRAP &&
             strstr(hem_last_error(), "forked"));
    int how;
    if (wait(&how) < 0 || !WIFEXITED(how) || WEXITSTATUS(how) != 1)
        check(HEM_FAIL(HEM_ERR_MISMATCH, "a forked child was not refused"));
}

static void run_step(const char *step)
{
    const char *equals = strchr(step, '=');
    const double value = equals ? strtod(equals + 1, NULL) : 0;
    size_t count = (size_t)value;
    pthread_t thread;
    if (strstr(step, "bytes=") == step)
        gather(count);
    else if (strstr(step, "rounds=") == step)
        while (count-- > 0)
            gather(8);
    else if (strstr(step, "thread=") == step &&
             pthread_create(&thread, NULL, gather_in_thread, &count) == 0)
        pthread_join(thread, NULL);
    else if (strcmp(step, "fork") == 0)
        fork_and_open();
    else if (strcmp(step, "cause") == 0)
        hem_run_tell(HEM_RUN_FAILURE);
    else if (strcmp(step, "bystander") == 0)
        hem_run_tell(HEM_RUN_BYSTANDER);
    else if (strstr(step, "timeout=") == step)
        options.timeout = value;
    else if (strstr(step, "warning=") == step)
        options.stall_warning = value;
    else
        check(HEM_FAIL(HEM_ERR_ARGUMENT, "cannot run the step %s", step));
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        run_step(argv[i]);
    printf("%d of %d\n", boot.rank, boot.size);
    return 0;
}
