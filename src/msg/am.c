/* UCP's callback copies a message into a bounce buffer. The handler runs later, from a hook, which
   gives it aligned data, whole and in order. A message that is whole, and whose turn it is, skips
   the queue. */
#include "msg/am.h"

#include "base/clock.h"
#include "msg/channel.h"
#include "progress/credit.h"
#include "progress/watch.h"

#include <string.h>

enum { ALIGNMENT = 8, PREFETCH_BYTES = 1024, SHORT_PAYLOAD = 8192, LONG_HEADER = UINT8_MAX };

/* Small, so that a short message shares one cache line with it in UCX's queue. */
typedef struct {
    uint32_t number; /* counts the messages between two ranks: UCP promises no order */
    int32_t world_source;
    union {
        struct {
            int32_t source;
            uint16_t team;
            uint8_t id;
            uint8_t header_bytes; /* in the front, or LONG_HEADER */
        };
        uint64_t word; /* all that a channel needs to carry */
    };
} envelope;

/* UCP's header. A long user's header goes in front of the payload instead, with its length here. A
   payload that fits follows the user's header here, since UCP sends one piece faster than two. */
typedef struct {
    envelope envelope;
    char header[HEM_POST_HEADER_BYTES - sizeof(envelope)];
} front;

/* What an incoming bounce buffer holds. The payload follows the header, aligned. */
typedef struct {
    envelope envelope;
    size_t header_bytes, payload_bytes;
    _Alignas(ALIGNMENT) char contents[];
} arrival;

typedef struct hem_handlers {
    hem_team *team;
    struct {
        hem_am_handler run;
        void *arg;
    } of[HEM_AM_IDS];
} hem_handlers;

static size_t padded(size_t header_bytes)
{
    return hem_round_up(header_bytes, ALIGNMENT);
}

static bool is_aligned(const void *data)
{
    return (uintptr_t)data % ALIGNMENT == 0;
}

static inline void copy(void *to, const void *from, size_t bytes)
{
    if (bytes > 0)
        hem_copy(to, from, bytes);
}

static arrival *arrival_at(hem_list *node)
{
    return (void *)HEM_CONTAINER(node, hem_bounce, node)->data;
}

static size_t cost_of(size_t header_bytes, size_t payload_bytes)
{
    return sizeof(hem_bounce) + HEM_SHORT_COST + header_bytes + payload_bytes;
}

static bool is_backed_up(const hem_link *link, size_t parts)
{
    return link->copies.bytes > ((size_t)link->net->credit.window + link->copies.extra) / parts;
}

/* A handler's sends never wait, so it is the rank which causes them that has to. */
static void pause_source(hem_mailbox *mailbox, hem_link *source, hem_link *backed_up)
{
    if (hem_list_empty(&mailbox->resumer.node))
        mailbox->looked_at = hem_now();
    source->copies.paused_for = backed_up;
    source->copies.stuck_for = 0;
    hem_hook_add(mailbox->net, &mailbox->resumer);
}

static const hem_handlers *find_handler(const hem_mailbox *mailbox, const envelope *sealed)
{
    const hem_handlers *const handlers = mailbox->handlers[sealed->team];
    return handlers && handlers->of[sealed->id].run &&
                   !mailbox->net->peers[sealed->world_source].link->copies.paused_for
               ? handlers
               : NULL;
}

static inline void run_handler(const hem_handlers *handlers, const envelope *sealed,
                               const char *header, size_t header_bytes, const char *payload,
                               size_t payload_bytes)
{
    const hem_am view = {.team = handlers->team,
                         .source = sealed->source,
                         .id = sealed->id,
                         .header = header,
                         .payload = payload,
                         .header_bytes = header_bytes,
                         .payload_bytes = payload_bytes};
    handlers->team->unreceived--;
    hem_net *const net = handlers->team->net;
    hem_mailbox *const mailbox = handlers->team->mailbox;
    hem_credit_take(net, sealed->world_source, HEM_ACTIVE, cost_of(header_bytes, payload_bytes));
    atomic_store_explicit(&net->handler_thread, pthread_self(), memory_order_relaxed);
    handlers->of[sealed->id].run(&view, handlers->of[sealed->id].arg);
    atomic_store_explicit(&net->handler_thread, (pthread_t){0}, memory_order_relaxed);
    if (mailbox->backed_up && sealed->world_source != net->options.rank)
        pause_source(mailbox, net->peers[sealed->world_source].link, mailbox->backed_up);
    mailbox->backed_up = NULL;
}

/* A message to oneself always queues, because its callback runs inside the send. */
static bool handle_at_once(hem_mailbox *mailbox, const envelope *sealed, const void *header,
                           size_t header_bytes, const void *payload, size_t bytes)
{
    hem_net *const net = mailbox->net;
    hem_link *const link = net->peers[sealed->world_source].link;
    const hem_handlers *const handlers = link ? find_handler(mailbox, sealed) : NULL;
    if (!handlers || link->rank == net->options.rank || sealed->number != link->am_ordered ||
        !hem_list_empty(&mailbox->dispatcher.node) || net->fault.status != HEM_OK || net->leaving)
        return false;
    _Alignas(ALIGNMENT) char header_copy[HEM_POST_HEADER_BYTES], payload_copy[SHORT_PAYLOAD];
    if (!is_aligned(header))
        header = header_bytes > 0 ? memcpy(header_copy, header, header_bytes) : header_copy;
    if (!is_aligned(payload))
        payload = memcpy(payload_copy, payload, bytes);
    link->am_ordered++;
    net->in_handler = true;
    run_handler(handlers, sealed, header, header_bytes, payload, bytes);
    net->in_handler = false;
    return true;
}

/* `rest` is what follows the envelope in the front. The caller fills in the data, through the post
   of the result. NULL if memory ran out, which is noted as a fault. */
static hem_bounce *keep(hem_mailbox *mailbox, const envelope *sealed, const void *rest,
                        size_t bytes, char **into)
{
    const bool long_header = sealed->header_bytes == LONG_HEADER;
    const size_t inline_bytes = long_header ? 0 : sealed->header_bytes;
    hem_bounce *const bounce =
        hem_bounce_take(mailbox, sizeof(arrival) + padded(inline_bytes) + bytes);
    if (!bounce) {
        hem_net_fail(mailbox->net, HEM_ERR_MEMORY,
                     "rank %d has no memory for an active message of %zu bytes from rank %d: send "
                     "less at a time",
                     mailbox->net->options.rank, bytes, sealed->world_source);
        return NULL;
    }
    arrival *const message = (void *)bounce->data;
    *message = (arrival){*sealed, inline_bytes, bytes};
    if (long_header) {
        memcpy(&message->header_bytes, rest, sizeof message->header_bytes);
        message->payload_bytes -= padded(message->header_bytes);
    }
    copy(message->contents, rest, inline_bytes);
    hem_list_append(&mailbox->arrived, &bounce->node);
    hem_hook_add(mailbox->net, &mailbox->dispatcher);
    *into = message->contents + padded(inline_bytes);
    return bounce;
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    hem_mailbox *const mailbox = arg;
    const char *const rest = (const char *)header + sizeof(envelope);
    /* UCX puts the header last. Its line and the payload's can come from the sender at once. */
    hem_prefetch_rest(data, HEM_LESSER(bytes, PREFETCH_BYTES));
    envelope sealed;
    memcpy(&sealed, header, sizeof sealed);
    const bool long_header = sealed.header_bytes == LONG_HEADER;
    const size_t inline_bytes = long_header ? 0 : sealed.header_bytes;
    if (bytes == 0) {
        data = (char *)rest + inline_bytes;
        bytes = header_bytes - sizeof sealed - inline_bytes;
    }
    if ((bytes <= SHORT_PAYLOAD || is_aligned(data)) && !long_header &&
        !(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) &&
        handle_at_once(mailbox, &sealed, rest, inline_bytes, data, bytes))
        return UCS_OK;
    char *into;
    hem_bounce *const bounce = keep(mailbox, &sealed, rest, bytes, &into);
    if (!bounce)
        return UCS_OK;
    if (arrival_at(&bounce->node)->payload_bytes > HEM_LONG_TRANSFER)
        hem_watch_begin_arrival(mailbox->net, sealed.world_source, HEM_ACCEPTED);
    hem_post_am_data(&bounce->post, &mailbox->net->ucx, into, data, bytes, param);
    return UCS_OK;
}

hem_sink hem_am_arrive(hem_channel *channel, const hem_packet *packet, size_t here)
{
    hem_mailbox *const mailbox = channel->mailbox;
    const envelope sealed = {channel->active_messages++, channel->link->rank, .word = packet->word};
    if (mailbox->may_handle && here == packet->bytes && sealed.header_bytes != LONG_HEADER &&
        handle_at_once(mailbox, &sealed, packet->front, sealed.header_bytes, packet->data, here))
        return (hem_sink){0};
    char *into;
    hem_bounce *const bounce = keep(mailbox, &sealed, packet->front, packet->bytes, &into);
    if (!bounce)
        return (hem_sink){0};
    bounce->post.pending = true;
    return (hem_sink){into, &bounce->post};
}

static void put_in_order(hem_mailbox *mailbox)
{
    HEM_LIST_EACH (node, &mailbox->arrived) {
        const envelope *const sealed = &arrival_at(node)->envelope;
        hem_link *link;
        if (hem_link_to(mailbox->net, sealed->world_source, &link) != HEM_OK)
            return;
        if (HEM_CONTAINER(node, hem_bounce, node)->post.pending ||
            sealed->number != link->am_ordered)
            continue;
        if (arrival_at(node)->payload_bytes > HEM_LONG_TRANSFER)
            hem_watch_end_arrival(mailbox->net, link->rank, HEM_ACCEPTED);
        link->am_ordered++;
        hem_list_remove(node);
        hem_list_append(&mailbox->ready, node);
    }
}

static void handle(hem_mailbox *mailbox, hem_list *node)
{
    const arrival *const message = arrival_at(node);
    const hem_handlers *const handlers = find_handler(mailbox, &message->envelope);
    hem_list_remove(node);
    if (!handlers) {
        hem_list_append(&mailbox->parked, node);
        return;
    }
    run_handler(handlers, &message->envelope, message->contents, message->header_bytes,
                message->contents + padded(message->header_bytes), message->payload_bytes);
    hem_bounce_return(mailbox, HEM_CONTAINER(node, hem_bounce, node));
}

/* What handlers send to this rank arrives behind `ready`, so one call always ends. */
static bool dispatch(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, dispatcher);
    hem_net *const net = mailbox->net;
    net->in_handler = true;
    put_in_order(mailbox);
    const bool moved = !hem_list_empty(&mailbox->ready);
    while (!hem_list_empty(&mailbox->ready) && net->fault.status == HEM_OK)
        handle(mailbox, mailbox->ready.next);
    net->in_handler = false;
    if (hem_list_empty(&mailbox->arrived))
        hem_list_remove(&hook->node);
    return moved;
}

/* Parked messages are older than any that are ready. */
static void unpark(hem_mailbox *mailbox)
{
    hem_list *const younger = mailbox->ready.next;
    HEM_LIST_EACH (node, &mailbox->parked) {
        if (!find_handler(mailbox, &arrival_at(node)->envelope))
            continue;
        hem_list_remove(node);
        hem_list_append(younger, node);
        hem_hook_add(mailbox->net, &mailbox->dispatcher);
    }
}

/* Whoever is to take the copies may be waiting for the rank that is paused, so that ends in time.
 */
static bool may_resume(hem_link *source, double passed)
{
    hem_copies *const pause = &source->copies;
    hem_link *const target = pause->paused_for;
    pause->stuck_for = target->copies.bytes < pause->bytes_seen ? 0 : pause->stuck_for + passed;
    pause->bytes_seen = target->copies.bytes;
    if (!is_backed_up(target, 2))
        return true;
    if (pause->stuck_for < hem_credit_patience(source->net, HEM_LOAN_SECONDS))
        return false;
    hem_credit_warn(source->net, target->rank);
    target->copies.extra += (size_t)source->net->credit.window;
    return true;
}

static bool resume(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, resumer);
    const double passed = hem_time_awake(&mailbox->looked_at, hem_now());
    bool resumed = false, paused = false;
    HEM_LIST_EACH (node, &mailbox->net->links) {
        hem_link *const source = HEM_CONTAINER(node, hem_link, node);
        if (source->copies.paused_for && may_resume(source, passed)) {
            source->copies.paused_for = NULL;
            resumed = true;
        }
        paused |= source->copies.paused_for != NULL;
    }
    if (resumed)
        unpark(mailbox);
    if (!paused)
        hem_list_remove(&hook->node);
    return resumed;
}

hem_status hem_am_attach(hem_mailbox *mailbox)
{
    hem_hook_init(&mailbox->dispatcher, HEM_HOOK_HANDLERS, dispatch);
    hem_hook_init(&mailbox->resumer, HEM_HOOK_HANDLERS, resume);
    return hem_ucx_set_handler(&mailbox->net->ucx, HEM_UCP_AM_USER, on_message, mailbox);
}

hem_status hem_am_set_handler(hem_team *team, unsigned id, hem_am_handler handler, void *arg)
{
    hem_mailbox *const mailbox = team->mailbox;
    hem_handlers **const handlers = &mailbox->handlers[team->id];
    if (!*handlers && !(*handlers = calloc(1, sizeof **handlers)))
        return HEM_NO_MEMORY("the table of handlers");
    (*handlers)->team = team;
    (*handlers)->of[id].run = handler;
    (*handlers)->of[id].arg = arg;
    if (handler)
        unpark(mailbox);
    return HEM_OK;
}

void hem_am_drop(hem_team *team)
{
    hem_mailbox *const mailbox = team->mailbox;
    free(mailbox->handlers[team->id]);
    mailbox->handlers[team->id] = NULL;
    HEM_LIST_EACH (node, &mailbox->parked) {
        const arrival *const message = arrival_at(node);
        if (message->envelope.team != team->id)
            continue;
        hem_credit_take(team->net, message->envelope.world_source, HEM_ACTIVE,
                        cost_of(message->header_bytes, message->payload_bytes));
        team->unreceived--;
        hem_bounce_return(mailbox, HEM_CONTAINER(node, hem_bounce, node));
    }
}

static inline bool has_long_header(const hem_am *message)
{
    return message->header_bytes > sizeof(front) - sizeof(envelope);
}

/* Returns how much of the front is used. */
static inline size_t write_front(const hem_am *message, hem_link *link, front *out)
{
    hem_team *const team = message->team;
    team->unreceived++;
    const bool long_header = has_long_header(message);
    out->envelope =
        (envelope){.number = link->am_sent++,
                   .world_source = team->net->options.rank,
                   .source = team->rank,
                   .team = (uint16_t)team->id,
                   .id = (uint8_t)message->id,
                   .header_bytes = long_header ? LONG_HEADER : (uint8_t)message->header_bytes};
    const size_t bytes = long_header ? sizeof message->header_bytes : message->header_bytes;
    copy(out->header, long_header ? &message->header_bytes : message->header, bytes);
    return sizeof(envelope) + bytes;
}

static hem_packet packet_of(const front *start, size_t front_bytes, const char *data, size_t bytes)
{
    return (hem_packet){HEM_PACKET_ACTIVE,
                        (unsigned)padded(front_bytes - sizeof(envelope)),
                        start->envelope.word,
                        start->header,
                        data,
                        bytes};
}

static void start_copy(hem_post *post)
{
    hem_bounce *const bounce = HEM_CONTAINER(post, hem_bounce, post);
    hem_link *const link = hem_net_of(post->ucx)->peers[post->peer].link;
    hem_credit_spend(link, HEM_ACTIVE, bounce->cost);
    const char *const data = bounce->data + sizeof(front);
    if (!link->channel) {
        hem_post_am(post, &link->endpoint, HEM_UCP_AM_USER, bounce->data, bounce->front_bytes, data,
                    bounce->bytes, 0);
        return;
    }
    bounce->outgoing.packet =
        packet_of((void *)bounce->data, bounce->front_bytes, data, bounce->bytes);
    bounce->outgoing.post = post;
    hem_channel_send(link->channel, &bounce->outgoing);
}

static hem_status send_copy(const hem_am *message, hem_link *link)
{
    hem_mailbox *const mailbox = message->team->mailbox;
    const bool long_header = has_long_header(message);
    const size_t before = long_header ? padded(message->header_bytes) : 0;
    const size_t bytes = before + message->payload_bytes;
    hem_bounce *const bounce = hem_bounce_take(mailbox, sizeof(front) + bytes);
    if (!bounce)
        return HEM_NO_MEMORY("a copy of the active message");
    char *const data = bounce->data + sizeof(front);
    if (long_header) {
        memcpy(data, message->header, message->header_bytes);
        memset(data + message->header_bytes, 0, before - message->header_bytes);
    }
    const hem_status status =
        hem_mailbox_copy(mailbox, data + before, message->payload, message->payload_bytes);
    if (status != HEM_OK) {
        hem_bounce_return(mailbox, bounce);
        return status;
    }
    bounce->front_bytes = write_front(message, link, (void *)bounce->data);
    bounce->bytes = bytes;
    bounce->cost = cost_of(message->header_bytes, message->payload_bytes);
    hem_post_begin(&bounce->post, &link->net->ucx, link->rank);
    if (hem_has_room(link, HEM_ACTIVE))
        start_copy(&bounce->post);
    else
        hem_credit_send(link, HEM_ACTIVE, &bounce->post, bytes, link->net->in_handler, start_copy);
    /* Unless it waits, the rest of a long one would leave only when the caller comes back. */
    const hem_status sent =
        mailbox->net->in_handler ? HEM_OK : hem_post_await(&bounce->post, "take an active message");
    if (hem_bounce_forget(mailbox, bounce) && is_backed_up(link, 1))
        mailbox->backed_up = link;
    return sent;
}

static hem_status send_by_ucp(const hem_am *message, hem_link *link)
{
    front out;
    hem_post post;
    const size_t front_bytes = write_front(message, link, &out);
    const size_t riding =
        message->payload_bytes <= sizeof out - front_bytes ? message->payload_bytes : 0;
    copy((char *)&out + front_bytes, message->payload, riding);
    if (riding == message->payload_bytes &&
        hem_am_at_once(&link->endpoint, HEM_UCP_AM_USER, &out, front_bytes + riding))
        return HEM_OK;
    hem_post_am(&post, &link->endpoint, HEM_UCP_AM_USER, &out, front_bytes + riding,
                message->payload, message->payload_bytes - riding, 0);
    return post.pending ? hem_post_await(&post, "take an active message") : HEM_OK;
}

static hem_status send_by_channel(const hem_am *message, hem_link *link)
{
    front out;
    const size_t front_bytes = write_front(message, link, &out);
    return hem_channel_send_and_wait(
        link->channel, packet_of(&out, front_bytes, message->payload, message->payload_bytes),
        "take an active message");
}

hem_status hem_am_transmit(const hem_am *message)
{
    hem_net *const net = message->team->net;
    hem_link *link;
    HEM_TRY(hem_team_link(message->team, message->source, &link));
    HEM_TRY(hem_channel_need(message->team->mailbox, link));
    bool on_gpu;
    HEM_TRY(hem_gpu_holds(&net->gpu, message->payload, message->payload_bytes, &on_gpu));
    if (on_gpu || net->in_handler || has_long_header(message))
        return send_copy(message, link);
    HEM_TRY(hem_has_room(link, HEM_ACTIVE)
                ? HEM_OK
                : hem_credit_await(link, HEM_ACTIVE, message->payload_bytes));
    hem_credit_spend(link, HEM_ACTIVE, cost_of(message->header_bytes, message->payload_bytes));
    return link->channel ? send_by_channel(message, link) : send_by_ucp(message, link);
}
