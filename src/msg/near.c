/* Tagged messages between near ranks, and from a rank to itself. Up to HEM_LONGEST_EAGER a message
   leaves at once, and is copied if it finds no receive. A longer one stays with its sender until
   the receiver clears it. Requests are named by their addresses. */
#include "msg/tag.h"

#include "progress/fault.h"

static hem_request *request_at(uint64_t address)
{
    return (hem_request *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void send_packet(hem_request *request, hem_packet packet, bool ends)
{
    request->outgoing.packet = packet;
    request->outgoing.post = ends ? &request->post : NULL;
    hem_channel_send(request->channel, &request->outgoing);
}

/* Either side's part of the handshake. */
static void send_terms(hem_request *request, hem_packet_kind kind, uint64_t word, size_t bytes,
                       bool by_ucp)
{
    request->rts = (hem_rts){bytes, (uintptr_t)request, by_ucp};
    send_packet(request, (hem_packet){kind, sizeof request->rts, word, .front = &request->rts},
                false);
}

void hem_near_send(hem_request *request, uint64_t tag)
{
    const bool by_ucp = hem_request_shows_gpu(request);
    const size_t bytes = request->capacity;
    hem_post_begin(&request->post, &request->team->net->ucx, request->channel->link->rank);
    if (by_ucp || bytes > HEM_LONGEST_EAGER)
        send_terms(request, HEM_PACKET_RTS, tag, bytes, by_ucp);
    else
        send_packet(request,
                    (hem_packet){HEM_PACKET_EAGER, .word = tag, .data = hem_request_buffer(request),
                                 .bytes = bytes},
                    true);
}

static uint64_t body_tag(uintptr_t receive)
{
    return (uint64_t)HEM_TAG_BODY << HEM_TAG_CLASS_SHIFT | receive;
}

static void send_body(hem_request *request, const hem_rts *cleared)
{
    if (cleared->by_ucp)
        hem_post_gpu_send(&request->post, &request->channel->link->endpoint, request->data,
                          cleared->bytes, body_tag(cleared->request));
    else
        send_packet(request,
                    (hem_packet){HEM_PACKET_BODY, .word = cleared->request,
                                 .data = hem_request_buffer(request), .bytes = cleared->bytes},
                    true);
}

/* Gives where on the host the message goes, or NULL if nowhere. */
static inline char *begin_receive(hem_request *request, uint64_t tag, size_t bytes, bool by_ucp)
{
    request->held = false;
    hem_request_note_match(request, tag, bytes);
    if (bytes > request->capacity) {
        request->post.status = UCS_ERR_MESSAGE_TRUNCATED;
        return NULL;
    }
    if (hem_request_shows_gpu(request) && !by_ucp && hem_request_stage(request, bytes) != HEM_OK) {
        hem_net_fail_here(request->team->net, HEM_ERR_MEMORY);
        return NULL;
    }
    return hem_request_buffer(request);
}

static void on_body(void *ucp_request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                    void *post)
{
    (void)info;
    hem_post_end(post, status);
    ucp_request_free(ucp_request);
}

static void clear_to_send(hem_request *request, hem_channel *channel, uint64_t tag,
                          const hem_rts *asked)
{
    char *const into = begin_receive(request, tag, asked->bytes, asked->by_ucp);
    const bool by_ucp = asked->by_ucp && into;
    if (by_ucp)
        hem_post_receive_with(&request->post, request->post.ucx, into, asked->bytes,
                              body_tag((uintptr_t)request), UINT64_MAX,
                              hem_request_shows_gpu(request), on_body);
    request->post.peer = channel->link->rank; /* which also keeps it from being canceled */
    request->channel = channel;
    send_terms(request, HEM_PACKET_CTS, asked->request, into ? asked->bytes : 0, by_ucp);
}

static hem_bounce *take_copy(hem_mailbox *mailbox, size_t bytes)
{
    hem_bounce *const copy = hem_bounce_take(mailbox, bytes);
    if (copy) {
        hem_list_append(&mailbox->stages, &copy->node);
        copy->post.pending = false;
    }
    return copy;
}

/* Gives room for a message that is kept, and notes a fault if there is none. */
static hem_sink make_room(hem_mailbox *mailbox, hem_unexpected *message)
{
    message->lies = HEM_IN_RECORD;
    if (message->bytes <= sizeof message->data)
        return (hem_sink){.into = message->data};
    if (!(message->copy = take_copy(mailbox, message->bytes))) {
        hem_net_fail_here(mailbox->net, HEM_NO_MEMORY("a message that has not been received"));
        return (hem_sink){0};
    }
    message->lies = HEM_IN_COPY;
    return (hem_sink){message->copy->data, &message->copy->post};
}

static hem_sink keep(hem_channel *channel, const hem_packet *packet, const hem_rts *asked)
{
    hem_unexpected *const message = hem_matcher_keep(&channel->mailbox->matcher, packet->word,
                                                     asked ? asked->bytes : packet->bytes);
    if (!message)
        return (hem_sink){0};
    message->channel = channel;
    if (asked) {
        message->lies = HEM_WITH_SENDER;
        message->rts = *asked;
        return (hem_sink){0};
    }
    const hem_sink sink = make_room(channel->mailbox, message);
    if (sink.post)
        sink.post->pending = true;
    return sink;
}

hem_sink hem_tag_arrive(hem_channel *channel, const hem_packet *packet)
{
    if (packet->kind == HEM_PACKET_BODY) {
        hem_request *const request = request_at(packet->word);
        return (hem_sink){hem_request_buffer(request), &request->post};
    }
    if (packet->kind == HEM_PACKET_CTS) {
        send_body(request_at(packet->word), packet->front);
        return (hem_sink){0};
    }
    const hem_rts *const asked = packet->kind == HEM_PACKET_RTS ? packet->front : NULL;
    hem_posted *const posted = hem_matcher_match(&channel->mailbox->matcher, packet->word);
    if (!posted)
        return keep(channel, packet, asked);
    hem_request *const request = HEM_CONTAINER(posted, hem_request, posted);
    if (!asked)
        return (hem_sink){begin_receive(request, packet->word, packet->bytes, false),
                          &request->post};
    clear_to_send(request, channel, packet->word, asked);
    return (hem_sink){0};
}

static void deliver(hem_request *request, uint64_t tag, const char *data, size_t bytes)
{
    char *const into = begin_receive(request, tag, bytes, false);
    if (into && bytes > 0)
        hem_copy(into, data, bytes);
    request->post.pending = false;
}

bool hem_tag_arrive_whole(hem_mailbox *mailbox, uint64_t tag, const char *chunk, size_t bytes)
{
    hem_posted *const posted = hem_matcher_match(&mailbox->matcher, tag);
    if (!posted)
        return false;
    hem_request *const request = HEM_CONTAINER(posted, hem_request, posted);
    char *const into = begin_receive(request, tag, bytes, false);
    if (into && bytes > 0)
        hem_copy_in(into, chunk, bytes);
    request->post.pending = false;
    return true;
}

/* What is still arriving goes straight to the receive. */
static void take_over(hem_request *request, const hem_unexpected *message)
{
    hem_channel *const channel = message->channel;
    char *const into = begin_receive(request, message->tag, message->bytes, false);
    if (into)
        hem_copy(into, message->copy->data, channel->in.done);
    channel->sink = (hem_sink){into, &request->post};
}

static void end_own_send(hem_request *send)
{
    hem_list_remove(&send->outgoing.node);
    send->post.pending = false;
}

void hem_near_accept(hem_request *request, const hem_unexpected *message)
{
    if (message->lies == HEM_IN_RECORD) {
        deliver(request, message->tag, message->data, message->bytes);
    } else if (message->lies == HEM_WITH_SENDER) {
        clear_to_send(request, message->channel, message->tag, &message->rts);
    } else if (message->lies == HEM_WITH_OWN_SEND) {
        deliver(request, message->tag, hem_request_buffer(message->own_send), message->bytes);
        end_own_send(message->own_send);
    } else {
        if (message->copy->post.pending)
            take_over(request, message);
        else
            deliver(request, message->tag, message->copy->data, message->bytes);
        hem_bounce_return(request->team->mailbox, message->copy);
    }
}

/* A wait for such a send must not depend on its receive. */
static bool copy_own_sends(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, copier);
    const bool any = !hem_list_empty(&mailbox->lent);
    HEM_LIST_EACH (node, &mailbox->lent) {
        hem_request *const send = HEM_CONTAINER(node, hem_request, outgoing.node);
        char *const room = make_room(mailbox, send->kept).into;
        if (room)
            hem_copy(room, hem_request_buffer(send), send->capacity);
        end_own_send(send);
    }
    hem_list_remove(&hook->node);
    return any;
}

void hem_self_attach(hem_mailbox *mailbox)
{
    hem_hook_init(&mailbox->copier, HEM_HOOK_CHORE, copy_own_sends);
}

static void lend_to_self(hem_request *request, hem_unexpected *message)
{
    hem_mailbox *const mailbox = request->team->mailbox;
    message->lies = HEM_WITH_OWN_SEND;
    message->own_send = request;
    request->kept = message;
    hem_post_begin(&request->post, &mailbox->net->ucx, mailbox->net->options.rank);
    hem_list_init(&request->outgoing.node);
    if (message->bytes > HEM_LONGEST_EAGER)
        return;
    hem_list_append(&mailbox->lent, &request->outgoing.node);
    hem_hook_add(mailbox->net, &mailbox->copier);
}

hem_status hem_self_send(hem_request *request, uint64_t tag, bool blocks)
{
    hem_mailbox *const mailbox = request->team->mailbox;
    const char *const data = hem_request_buffer(request);
    const size_t bytes = request->capacity;
    hem_posted *const posted = hem_matcher_match(&mailbox->matcher, tag);
    const bool is_short = bytes <= HEM_SHORT_BYTES;
    /* A send that cannot be copied fails alone, and breaks nothing. */
    hem_bounce *const copy = !posted && blocks && !is_short ? take_copy(mailbox, bytes) : NULL;
    if (!posted && blocks && !is_short && !copy)
        return HEM_NO_MEMORY("a copy of the message to this rank itself");
    request->team->unreceived++;
    if (posted) {
        deliver(HEM_CONTAINER(posted, hem_request, posted), tag, data, bytes);
        return HEM_OK;
    }
    hem_unexpected *const message = hem_matcher_keep(&mailbox->matcher, tag, bytes);
    if (!message)
        return hem_net_collapse(mailbox->net);
    if (!copy && !is_short) {
        lend_to_self(request, message);
        return HEM_OK;
    }
    message->lies = copy ? HEM_IN_COPY : HEM_IN_RECORD;
    message->copy = copy;
    if (bytes > 0)
        hem_copy(copy ? copy->data : message->data, data, bytes);
    return HEM_OK;
}
