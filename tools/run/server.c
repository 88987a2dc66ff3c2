#include "server.h"

#include "boot/pmi_line.h"
#include "process.h"

#include <jansson.h>
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    int socket; /* -1 once it is closed */
    bool in_barrier;
    size_t length;
    char request[HEM_PMI_LINE_BYTES];
} client;

struct server {
    int ranks, in_barrier;
    int gone; /* -1, or the first rank that left */
    int events;
    struct epoll_event *ready; /* room for all ranks */
    blame *verdict;
    /* Puts take effect at the barrier. A rank that runs two programs in turn reuses their keys, and
       would otherwise overwrite what a slower rank has yet to read. */
    json_t *store, *fresh;
    client clients[];
};

static int number_of(const server *pmi, const client *rank)
{
    return (int)(rank - pmi->clients);
}

static void hang_up(client *rank)
{
    close(rank->socket);
    rank->socket = -1;
}

/* A client awaits each reply before it asks again, so one whose socket is full is broken. */
__attribute__((format(printf, 2, 3))) static void reply(client *rank, const char *format, ...)
{
    char line[HEM_PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (send(rank->socket, line, (size_t)length, MSG_NOSIGNAL | MSG_DONTWAIT) != length)
        hang_up(rank);
}

static void leave_barrier(server *pmi, client *rank)
{
    if (!rank->in_barrier)
        return;
    rank->in_barrier = false;
    pmi->in_barrier--;
    /* Ranks that meet to make a world have got over any earlier failure. */
    blame_hear(pmi->verdict, number_of(pmi, rank), pmi->gone < 0 ? BLAME_SILENT : BLAME_BYSTANDER);
    if (pmi->gone < 0)
        reply(rank, "cmd=barrier_out\n");
    else
        reply(rank, "cmd=barrier_out rc=-1 gone=%d\n", pmi->gone);
}

static void enter_barrier(server *pmi, client *rank)
{
    pmi->in_barrier += !rank->in_barrier;
    rank->in_barrier = true;
    if (pmi->gone >= 0) {
        leave_barrier(pmi, rank);
    } else if (pmi->in_barrier == pmi->ranks) {
        must(json_object_update(pmi->store, pmi->fresh) == 0, "store a key");
        json_object_clear(pmi->fresh);
        for (int i = 0; i < pmi->ranks; i++)
            leave_barrier(pmi, &pmi->clients[i]);
    }
}

static void put(server *pmi, client *rank)
{
    char key[HEM_PMI_KEY_BYTES], value[HEM_PMI_VALUE_BYTES];
    const bool stored = hem_pmi_find(rank->request, "key", key, sizeof key) &&
                        hem_pmi_find(rank->request, "value", value, sizeof value) &&
                        !json_object_set_new_nocheck(pmi->fresh, key, json_string_nocheck(value));
    reply(rank, "cmd=put_result rc=%s\n", stored ? "0" : "-1 msg=bad_key_or_value");
}

static void get(const server *pmi, client *rank)
{
    char key[HEM_PMI_KEY_BYTES] = "";
    hem_pmi_find(rank->request, "key", key, sizeof key);
    const char *value = json_string_value(json_object_get(pmi->store, key));
    if (value)
        reply(rank, "cmd=get_result rc=0 value=%s\n", value);
    else
        reply(rank, "cmd=get_result rc=-1 msg=no_such_key\n");
}

/* hem's own lines, which get no reply. Returns whether the command is one. */
static bool listen_to(server *pmi, int rank, const char *command)
{
    if (strcmp(command, "hem_failure") == 0)
        blame_hear(pmi->verdict, rank, BLAME_CAUSE);
    else if (strcmp(command, "hem_bystander") == 0)
        blame_hear(pmi->verdict, rank, BLAME_BYSTANDER);
    else if (strcmp(command, "hem_recovered") == 0)
        blame_hear(pmi->verdict, rank, BLAME_SILENT);
    else if (strcmp(command, "hem_leave") == 0)
        server_rank_gone(pmi, rank);
    else
        return false;
    return true;
}

static void answer(server *pmi, client *rank)
{
    char command[HEM_PMI_KEY_BYTES] = "";
    hem_pmi_find(rank->request, "cmd", command, sizeof command);
    if (strcmp(command, "get") == 0)
        get(pmi, rank);
    else if (strcmp(command, "put") == 0)
        put(pmi, rank);
    else if (strcmp(command, "barrier_in") == 0)
        enter_barrier(pmi, rank);
    else if (strcmp(command, "init") == 0)
        reply(rank, "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 hem_run=1\n");
    else if (strcmp(command, "get_maxes") == 0)
        reply(rank, "cmd=maxes rc=0 kvsname_max=256 keylen_max=%d vallen_max=%d\n",
              HEM_PMI_KEY_BYTES, HEM_PMI_VALUE_BYTES);
    else if (strcmp(command, "get_my_kvsname") == 0)
        reply(rank, "cmd=my_kvsname rc=0 kvsname=hem_run_%d\n", getpid());
    else if (strcmp(command, "get_appnum") == 0)
        reply(rank, "cmd=appnum rc=0 appnum=0\n");
    else if (strcmp(command, "get_universe_size") == 0)
        reply(rank, "cmd=universe_size rc=0 size=%d\n", pmi->ranks);
    else if (strcmp(command, "finalize") == 0)
        reply(rank, "cmd=finalize_ack rc=0\n");
    else if (!listen_to(pmi, number_of(pmi, rank), command))
        reply(rank, "cmd=error rc=-1 msg=hem_run_does_not_know_this_request\n");
}

static void serve_rank(server *pmi, client *rank)
{
    /* A line that is too long leaves no room, and so reads like the socket's end. */
    const ssize_t got = recv(rank->socket, rank->request + rank->length,
                             sizeof rank->request - rank->length, MSG_DONTWAIT);
    if (got <= 0) {
        hang_up(rank);
        /* It may live on, but can reach no further barrier. */
        server_rank_gone(pmi, number_of(pmi, rank));
        return;
    }
    rank->length += (size_t)got;
    for (const char *end; (end = memchr(rank->request, '\n', rank->length));) {
        answer(pmi, rank);
        rank->length -= (size_t)(end + 1 - rank->request);
        memmove(rank->request, end + 1, rank->length);
    }
}

server *server_create(int ranks, blame *verdict)
{
    server *pmi = calloc(1, sizeof *pmi + (size_t)ranks * sizeof(client));
    must(pmi, "start the PMI server");
    pmi->ranks = ranks;
    pmi->gone = -1;
    pmi->verdict = verdict;
    pmi->ready = calloc((size_t)ranks, sizeof *pmi->ready);
    pmi->events = epoll_create1(EPOLL_CLOEXEC);
    /* Tells MPICH that all ranks share one host. */
    pmi->store = json_pack("{so}", "PMI_process_mapping", json_sprintf("(vector,(0,1,%d))", ranks));
    pmi->fresh = json_object();
    must(pmi->events >= 0 && pmi->ready && pmi->store && pmi->fresh, "start the PMI server");
    for (int i = 0; i < ranks; i++)
        pmi->clients[i].socket = -1;
    return pmi;
}

int server_add_rank(server *pmi, int rank)
{
    int ends[2];
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = &pmi->clients[rank]};
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
             epoll_ctl(pmi->events, EPOLL_CTL_ADD, ends[0], &event) == 0,
         "make a socket");
    pmi->clients[rank].socket = ends[0];
    return ends[1];
}

int server_descriptor(const server *pmi)
{
    return pmi->events;
}

void server_serve(server *pmi)
{
    const int count = epoll_wait(pmi->events, pmi->ready, pmi->ranks, 0);
    for (int i = 0; i < count; i++)
        serve_rank(pmi, pmi->ready[i].data.ptr);
}

void server_rank_gone(server *pmi, int rank)
{
    if (pmi->gone >= 0)
        return;
    pmi->gone = rank;
    for (int i = 0; i < pmi->ranks; i++)
        leave_barrier(pmi, &pmi->clients[i]);
}

void server_free(server *pmi)
{
    for (int i = 0; i < pmi->ranks; i++)
        hang_up(&pmi->clients[i]);
    close(pmi->events);
    json_decref(pmi->store);
    json_decref(pmi->fresh);
    free(pmi->ready);
    free(pmi);
}
