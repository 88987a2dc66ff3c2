#include "msg/mailbox.h"

#include "base/handle.h"
#include "base/room.h"
#include "mem/copy.h"

/* Bounce buffers are reused up to this total, so that a steady stream of messages allocates
 * nothing. */
enum { MOST_SPARE_BYTES = 48 << 20, LEAST_CAPACITY = 256 };

static bool reap(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, reaper);
    HEM_LIST_EACH (node, &mailbox->outgoing) {
        hem_bounce *const bounce = HEM_CONTAINER(node, hem_bounce, node);
        /* They end roughly in order, and looking further would cost every poll the whole list. One
           that stays for long must not hide the others. */
        if (bounce->post.pending) {
            hem_list_remove(node);
            hem_list_append(&mailbox->outgoing, node);
            return false;
        }
        mailbox->net->peers[bounce->post.peer].link->copies.bytes -= bounce->cost;
        hem_bounce_return(mailbox, bounce);
    }
    hem_list_remove(&hook->node);
    return false;
}

void hem_mailbox_init(hem_mailbox *mailbox, hem_lanes *lanes)
{
    mailbox->net = lanes->net;
    mailbox->lanes = lanes;
    hem_matcher_init(&mailbox->matcher, lanes->net);
    hem_list_init(&mailbox->backlog);
    hem_list_init(&mailbox->lent);
    hem_list_init(&mailbox->spare_requests);
    hem_list_init(&mailbox->spare_bounces);
    hem_list_init(&mailbox->outgoing);
    hem_list_init(&mailbox->stages);
    hem_list_init(&mailbox->arrived);
    hem_list_init(&mailbox->ready);
    hem_list_init(&mailbox->parked);
    hem_hook_init(&mailbox->reaper, HEM_HOOK_CHORE, reap);
}

void hem_bounces_free(hem_list *list)
{
    HEM_LIST_EACH (node, list)
        free(HEM_CONTAINER(node, hem_bounce, node));
}

void hem_mailbox_release(hem_mailbox *mailbox)
{
    hem_list *const lists[] = {&mailbox->spare_bounces, &mailbox->outgoing, &mailbox->arrived,
                               &mailbox->ready,         &mailbox->parked,   &mailbox->stages};
    hem_matcher_release(&mailbox->matcher);
    /* A request begins with its node. */
    HEM_LIST_EACH (node, &mailbox->spare_requests)
        hem_handle_free(node);
    for (size_t i = 0; i < sizeof lists / sizeof(hem_list *); i++)
        hem_bounces_free(lists[i]);
    for (size_t id = 0; id < HEM_MAX_TEAMS; id++)
        free(mailbox->handlers[id]);
}

hem_bounce *hem_bounce_take(hem_mailbox *mailbox, size_t bytes)
{
    hem_bounce *bounce;
    if (!hem_list_empty(&mailbox->spare_bounces)) {
        bounce = HEM_CONTAINER(mailbox->spare_bounces.previous, hem_bounce, node);
        hem_list_remove(&bounce->node);
        mailbox->spare_bytes -= bounce->capacity;
        if (bounce->capacity >= bytes)
            return bounce;
        free(bounce);
    }
    const size_t capacity = HEM_GREATER(bytes, LEAST_CAPACITY);
    bounce = hem_can_have(capacity) ? malloc(sizeof *bounce + capacity) : NULL;
    if (bounce) {
        hem_list_init(&bounce->node);
        bounce->capacity = capacity;
    }
    return bounce;
}

hem_status hem_mailbox_copy(hem_mailbox *mailbox, void *to, const void *from, size_t bytes)
{
    bool on_gpu;
    HEM_TRY(hem_gpu_holds(&mailbox->net->gpu, from, bytes, &on_gpu));
    if (on_gpu)
        return hem_gpu_copy(&mailbox->net->gpu, to, from, bytes);
    if (bytes > 0)
        hem_copy(to, from, bytes);
    return HEM_OK;
}

void hem_bounce_return(hem_mailbox *mailbox, hem_bounce *bounce)
{
    hem_list_remove(&bounce->node);
    if (mailbox->spare_bytes + bounce->capacity > MOST_SPARE_BYTES) {
        free(bounce);
        return;
    }
    mailbox->spare_bytes += bounce->capacity;
    hem_list_append(&mailbox->spare_bounces, &bounce->node);
}

bool hem_bounce_forget(hem_mailbox *mailbox, hem_bounce *bounce)
{
    if (!bounce->post.pending) {
        hem_bounce_return(mailbox, bounce);
        return false;
    }
    mailbox->net->peers[bounce->post.peer].link->copies.bytes += bounce->cost;
    hem_list_append(&mailbox->outgoing, &bounce->node);
    hem_hook_add(mailbox->net, &mailbox->reaper);
    return true;
}
