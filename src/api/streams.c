/* Byte streams. UCP has one on each endpoint, and teams share the endpoints. */
#include "api/enter.h"
#include "progress/credit.h"
#include "progress/wait.h"

/* Each shows that a long send moves, and is the most by which it overdraws its credit. */
enum { PIECE_BYTES = 256 << 10 };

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
    for (size_t done = 0; link && done < bytes; done += PIECE_BYTES) {
        const size_t piece = HEM_LESSER(bytes - done, PIECE_BYTES);
        hem_post post;
        HEM_TRY(hem_has_room(link, HEM_STREAM) ? HEM_OK
                                               : hem_credit_await(link, HEM_STREAM, piece));
        hem_credit_spend_on_stream(link, piece);
        hem_post_stream_send(&post, &link->endpoint, data + done, piece);
        HEM_TRY(hem_post_await(&post, "take bytes of a stream"));
    }
    return HEM_OK;
}

hem_status hem_stream_send(hem_team *world, const void *data, size_t bytes, int dest)
{
    HEM_RETURN(world, HEM_WAITS, send_bytes(world, data, bytes, dest));
}

static hem_status receive(hem_team *world, char *data, size_t capacity, int source, bool all,
                          size_t *bytes)
{
    hem_link *link;
    HEM_TRY(hem_need(bytes, "bytes"));
    HEM_TRY(find_link(world, data, capacity, source, "source", &link));
    size_t done = 0;
    while (link && done < (all ? capacity : 1)) {
        hem_post post;
        hem_post_stream_receive(&post, &link->endpoint, data + done, capacity - done);
        HEM_TRY(hem_post_await_rank(
            &post, (hem_rank_wait){{.rank = link->rank, .sends = true}, "send bytes of a stream"}));
        hem_credit_take_from_stream(link, post.bytes);
        done += post.bytes;
    }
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
