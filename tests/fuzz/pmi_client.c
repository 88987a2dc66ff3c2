/* The PMI-1 client, against a launcher that gives the input's lines as its replies. */
#include "boot/launcher.h"
#include "boot/pmi_line.h"
#include "fuzz.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK_BYTES = 2, MOST_REPLIES = 8 };

/* A socket that keeps the bounds of messages hands over one reply for each read. */
static size_t queue_replies(int socket, char *text, const char *replies[MOST_REPLIES])
{
    static const char *const greetings[] = {"cmd=response_to_init rc=0", "cmd=my_kvsname kvsname=k",
                                            "cmd=put_result rc=0", "cmd=barrier_out"};
    /* The first byte says how far the launcher behaves. */
    const size_t polite = *text ? (unsigned char)*text++ % 5U : 0;
    size_t count = 0;
    for (; count < MOST_REPLIES && text; count++) {
        replies[count] = count < polite ? greetings[count] : strsep(&text, "\n");
        dprintf(socket, "%s\n", replies[count]);
    }
    shutdown(socket, SHUT_WR);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    int ends[2];
    char number[16];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    snprintf(number, sizeof number, "%d", ends[0]);
    setenv("PMI_FD", number, 1);
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "1", 1);
    /* The client keeps a copy of its socket for good, at the lowest free number. */
    const int copy = fcntl(ends[0], F_DUPFD, 3);
    close(copy);

    char *const text = text_of(data, bytes);
    const char *replies[MOST_REPLIES];
    const size_t count = queue_replies(ends[1], text, replies);
    hem_job job = {.call.options = &(hem_options){0}};
    unsigned char block[BLOCK_BYTES] = {0};
    hem_set_error("%s", "");
    hem_status status = hem_pmi1.connect(&job);
    if (status == HEM_OK)
        status = hem_pmi1.publish(&job, "hi", sizeof block, true);
    size_t length = sizeof block;
    if (status == HEM_OK)
        status = hem_pmi1.fetch(&job, job.round, 0, block, &length);
    if (status == HEM_OK) {
        char value[16];
        REQUIRE(length >= 1 && length <= sizeof block);
        snprintf(value, sizeof value, "value=%02x", block[0]);
        REQUIRE(count >= 5 && strstr(replies[4], "cmd=get_result") && strstr(replies[4], value));
    } else {
        REQUIRE((status == HEM_ERR_BOOTSTRAP || status == HEM_ERR_PEER) && *hem_last_error());
    }
    free(text);
    REQUIRE(close(copy) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
    return 0;
}
