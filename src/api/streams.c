/* Byte streams. */
#include "api/enter.h"
#include "msg/stream.h"

/* *link is NULL if there is nothing to move. */
static hem_status find_link(hem_team *world, const void *data, size_t bytes, int peer,
                            const char *name, hem_link **link)
{
    *link = NULL;
    if (world != world->world)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "streams belong to the world: give that, and the peer's "
                                          "number from hem_rank_in_world");
    if (peer == HEM_NO_RANK)
        return HEM_OK;
    HEM_TRY(hem_need_rank(world, peer, name));
    HEM_TRY(hem_need_buffer(data, bytes, "data"));
    HEM_TRY(hem_gpu_refuse(&world->net->gpu, data, bytes));
    return bytes > 0 ? hem_team_link(world, peer, link) : HEM_OK;
}

static hem_status send_bytes(hem_team *world, const char *data, size_t bytes, int dest)
{
    hem_link *link;
    HEM_TRY(find_link(world, data, bytes, dest, "dest", &link));
    return link ? hem_stream_write(world->mailbox, link, data, bytes) : HEM_OK;
}

hem_status hem_stream_send(hem_team *world, const void *data, size_t bytes, int dest)
{
    HEM_RETURN_MOVING(world, HEM_WAITS, hem_bytes_with(dest, bytes),
                      send_bytes(world, data, bytes, dest));
}

static hem_status receive(hem_team *world, char *data, size_t capacity, int source, bool all,
                          size_t *bytes)
{
    hem_link *link;
    HEM_TRY(hem_need(bytes, "bytes"));
    HEM_TRY(find_link(world, data, capacity, source, "source", &link));
    size_t done = 0;
    for (size_t taken; link && done < (all ? capacity : 1); done += taken)
        HEM_TRY(hem_stream_read(world->mailbox, link, data + done, capacity - done, &taken));
    hem_net_count_received(world->net, done);
    *bytes = done;
    return HEM_OK;
}

hem_status hem_stream_recv(hem_team *world, void *data, size_t capacity, int source, size_t *bytes)
{
    HEM_RETURN(world, HEM_WAITS, receive(world, data, capacity, source, false, bytes));
}

hem_status hem_stream_recv_all(hem_team *world, void *data, size_t bytes, int source)
{
    HEM_RETURN(world, HEM_WAITS, receive(world, data, bytes, source, true, &(size_t){0}));
}
