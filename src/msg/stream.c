/* UCP has a stream on each endpoint. On a channel each piece is a packet, which goes straight to a
   reader who waits with room for it, and is kept otherwise. */
#include "msg/stream.h"

#include "msg/channel.h"
#include "progress/fault.h"

/* Each shows that a long send moves, and is the most by which it overdraws its credit. */
enum { PIECE_BYTES = 256 << 10 };

typedef struct hem_stream_wait {
    hem_rank_wait about;
    hem_post post; /* its `bytes` are 0 until a packet is on its way here */
    char *data;
    size_t capacity;
} reader;

static hem_status write_piece(hem_link *link, const char *data, size_t bytes)
{
    static const char what[] = "take bytes of a stream";
    HEM_TRY(hem_has_room(link, HEM_STREAM) ? HEM_OK : hem_credit_await(link, HEM_STREAM, bytes));
    hem_credit_spend_on_stream(link, bytes);
    if (link->channel)
        return hem_channel_send_and_wait(
            link->channel, (hem_packet){HEM_PACKET_STREAM, .data = data, .bytes = bytes}, what);
    hem_post post;
    hem_post_stream_send(&post, &link->endpoint, data, bytes);
    return hem_post_await(&post, what);
}

hem_status hem_stream_write(hem_mailbox *mailbox, hem_link *link, const char *data, size_t bytes)
{
    HEM_TRY(hem_channel_need(mailbox, link));
    for (size_t done = 0; done < bytes; done += PIECE_BYTES)
        HEM_TRY(write_piece(link, data + done, HEM_LESSER(bytes - done, PIECE_BYTES)));
    return HEM_OK;
}

hem_sink hem_stream_arrive(hem_channel *channel, const hem_packet *packet)
{
    reader *const taker = channel->taker;
    channel->taker = NULL;
    if (taker && packet->bytes <= taker->capacity) {
        taker->post.bytes = packet->bytes;
        return (hem_sink){taker->data, &taker->post};
    }
    if (taker)
        taker->post.pending = false;
    hem_bounce *const piece = hem_bounce_take(channel->mailbox, packet->bytes);
    if (!piece) {
        hem_net_fail_here(channel->link->net, HEM_NO_MEMORY("bytes of a stream"));
        return (hem_sink){0};
    }
    hem_post_begin(&piece->post, &channel->link->net->ucx, channel->link->rank);
    piece->read = 0;
    piece->bytes = packet->bytes;
    hem_list_append(&channel->stream, &piece->node);
    return (hem_sink){piece->data, &piece->post};
}

static size_t read_kept(hem_channel *channel, char *data, size_t capacity)
{
    size_t done = 0;
    HEM_LIST_EACH (node, &channel->stream) {
        hem_bounce *const piece = HEM_CONTAINER(node, hem_bounce, node);
        const size_t bytes = HEM_LESSER(piece->bytes - piece->read, capacity - done);
        if (piece->post.pending || bytes == 0)
            break;
        hem_copy(data + done, piece->data + piece->read, bytes);
        done += bytes;
        if ((piece->read += bytes) == piece->bytes)
            hem_bounce_return(channel->mailbox, piece);
    }
    return done;
}

static hem_status read_channel(hem_channel *channel, reader *wait)
{
    wait->post.bytes = 0;
    if (hem_list_empty(&channel->stream)) {
        wait->post.pending = true;
        channel->taker = wait;
        HEM_TRY(hem_post_await_rank(&wait->post, wait->about));
    }
    if (wait->post.bytes > 0)
        return HEM_OK;
    HEM_TRY(hem_post_await_rank(&HEM_CONTAINER(channel->stream.next, hem_bounce, node)->post,
                                wait->about));
    wait->post.bytes = read_kept(channel, wait->data, wait->capacity);
    return HEM_OK;
}

hem_status hem_stream_read(hem_mailbox *mailbox, hem_link *link, char *data, size_t capacity,
                           size_t *bytes)
{
    reader wait = {.about = {{.rank = link->rank, .sends = true}, "send bytes of a stream"},
                   .post.ucx = &link->net->ucx,
                   .data = data,
                   .capacity = capacity};
    HEM_TRY(hem_channel_need(mailbox, link));
    if (link->channel) {
        HEM_TRY(read_channel(link->channel, &wait));
    } else {
        hem_post_stream_receive(&wait.post, &link->endpoint, data, capacity);
        HEM_TRY(hem_post_await_rank(&wait.post, wait.about));
    }
    hem_credit_take_from_stream(link, *bytes = wait.post.bytes);
    return HEM_OK;
}
