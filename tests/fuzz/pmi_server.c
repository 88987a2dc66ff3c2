/* hem_run's server gives one reply for each line of a rank, and goes on serving another rank. */
#include "boot/pmi_line.h"
#include "fuzz.h"
#include "process.h"
#include "server.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static char replies[1 << 17];

void process_give_up(const char *action)
{
    perror(action);
    abort();
}

static void converse(server *pmi, int socket, const void *requests, size_t bytes)
{
    REQUIRE(send(socket, requests, bytes, MSG_NOSIGNAL) == (ssize_t)bytes);
    while (poll(&(struct pollfd){.fd = server_descriptor(pmi), .events = POLLIN}, 1, 0) > 0)
        server_serve(pmi);
    const ssize_t got = recv(socket, replies, sizeof replies - 1, MSG_DONTWAIT);
    replies[got > 0 ? got : 0] = '\0';
}

static size_t count_lines(const char *text, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += text[i] == '\n';
    return count;
}

/* Very many requests at once, or a very long one, may make the server hang up. What a rank says of
   a failure gets no reply. */
static void check_replies(const uint8_t *data, size_t bytes)
{
    blame *const verdict = blame_create(1);
    server *const pmi = server_create(1, verdict);
    const int socket = server_add_rank(pmi, 0);
    const size_t lines = count_lines((const char *)data, bytes);
    converse(pmi, socket, data, bytes);
    const size_t answered = count_lines(replies, strlen(replies));
    const bool may_skip = memmem(data, bytes, "cmd=hem_", strlen("cmd=hem_")) || lines > 32 ||
                          bytes > HEM_PMI_LINE_BYTES;
    REQUIRE(answered == lines || (answered < lines && may_skip));
    for (const char *line = replies; *line; line = strchr(line, '\n') + 1)
        REQUIRE(strncmp(line, "cmd=", 4) == 0 && strchr(line, '\n'));
    close(socket);
    server_free(pmi);
    blame_free(verdict);
}

/* The input's first word comes back as a value, however the other rank has misbehaved, short of a
   line so long that it counts as gone. */
static void check_store(const uint8_t *data, size_t bytes)
{
    blame *const verdict = blame_create(2);
    server *const pmi = server_create(2, verdict);
    const int wild = server_add_rank(pmi, 0), tame = server_add_rank(pmi, 1);
    char *const word = text_of(data, bytes < HEM_PMI_VALUE_BYTES ? bytes : 0);
    char line[HEM_PMI_LINE_BYTES];
    word[strcspn(word, " \n")] = '\0';
    converse(pmi, wild, "cmd=barrier_in\n", strlen("cmd=barrier_in\n"));
    converse(pmi, wild, data, bytes < HEM_PMI_LINE_BYTES ? bytes : HEM_PMI_LINE_BYTES - 1);
    snprintf(line, sizeof line, "cmd=put key=k value=%s\ncmd=barrier_in\ncmd=get key=k\n", word);
    converse(pmi, tame, line, strlen(line));
    snprintf(line, sizeof line,
             "cmd=put_result rc=0\ncmd=barrier_out\ncmd=get_result rc=0 value=%s\n", word);
    REQUIRE(strcmp(replies, line) == 0 || memmem(data, bytes, "hem_leave", strlen("hem_leave")));
    free(word);
    close(wild);
    close(tame);
    server_free(pmi);
    blame_free(verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    check_replies(data, bytes);
    check_store(data, bytes);
    return 0;
}
