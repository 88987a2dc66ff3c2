#include "msg/mailbox.h"

#include "base/handle.h"
#include "base/room.h"
#include "msg/am.h"
#include "msg/tag.h"
#include "team/setup.h"

#include <string.h>

/* Parcels are reused up to this total, so that a steady stream of messages allocates nothing. */
enum { MOST_SPARE_BYTES = 48 << 20, LEAST_CAPACITY = 256 };

static bool reap(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, reaper);
    HEM_LIST_EACH (node, &mailbox->outgoing) {
        hem_parcel *const parcel = HEM_CONTAINER(node, hem_parcel, node);
        /* They end roughly in order, and looking further would cost every poll the whole list. One
           that stays for long must not hide the others. */
        if (parcel->post.pending) {
            hem_list_remove(node);
            hem_list_append(&mailbox->outgoing, node);
            return false;
        }
        mailbox->outgoing_bytes -= parcel->cost;
        hem_parcel_return(mailbox, parcel);
    }
    hem_list_remove(&hook->node);
    return false;
}

void hem_mailbox_init(hem_mailbox *mailbox, hem_net *net)
{
    mailbox->net = net;
    hem_list_init(&mailbox->spare_requests);
    hem_list_init(&mailbox->spare_parcels);
    hem_list_init(&mailbox->outgoing);
    hem_list_init(&mailbox->stages);
    hem_list_init(&mailbox->arrived);
    hem_list_init(&mailbox->ready);
    hem_list_init(&mailbox->parked);
    hem_chore_init(&mailbox->reaper, reap);
}

void hem_mailbox_release(hem_mailbox *mailbox)
{
    hem_list *const lists[] = {&mailbox->spare_parcels, &mailbox->outgoing, &mailbox->arrived,
                               &mailbox->ready,         &mailbox->parked,   &mailbox->stages};
    /* Parcels and requests both begin with their node. */
    HEM_LIST_EACH (node, &mailbox->spare_requests)
        hem_handle_free(node);
    for (size_t i = 0; i < sizeof lists / sizeof(hem_list *); i++)
        HEM_LIST_EACH (node, lists[i])
            free(node);
    for (size_t id = 0; id < HEM_MAX_TEAMS; id++)
        free(mailbox->handlers[id]);
}

static hem_status count_unreceived(hem_team *team, int64_t *total)
{
    hem_bytes all = {0};
    const hem_status status = hem_team_collect(team, HEM_CALL_TEAM_FREE, &team->unreceived,
                                               sizeof team->unreceived, &all);
    const int64_t *const counts = (void *)all.at;
    *total = 0;
    for (size_t i = 0; i < all.count / sizeof *counts; i++)
        *total += counts[i];
    free(all.at);
    return status;
}

/* Nobody sends any more, so once as many have been taken as were sent, none is on its way. */
hem_status hem_mailbox_drain(hem_team *team)
{
    for (int64_t total = 1; total != 0;) {
        hem_am_drop(team);
        HEM_TRY(hem_net_check(team->net));
        HEM_TRY(hem_net_test(team->net));
        HEM_TRY(hem_tag_drop(team));
        HEM_TRY(count_unreceived(team, &total));
    }
    return hem_tag_await_leftovers(team);
}

hem_parcel *hem_parcel_take(hem_mailbox *mailbox, size_t bytes)
{
    hem_parcel *parcel;
    if (!hem_list_empty(&mailbox->spare_parcels)) {
        parcel = HEM_CONTAINER(mailbox->spare_parcels.previous, hem_parcel, node);
        hem_list_remove(&parcel->node);
        mailbox->spare_bytes -= parcel->capacity;
        if (parcel->capacity >= bytes)
            return parcel;
        free(parcel);
    }
    const size_t capacity = HEM_GREATER(bytes, LEAST_CAPACITY);
    parcel = hem_can_have(capacity) ? malloc(sizeof *parcel + capacity) : NULL;
    if (parcel) {
        hem_list_init(&parcel->node);
        parcel->capacity = capacity;
    }
    return parcel;
}

hem_status hem_mailbox_copy(hem_mailbox *mailbox, void *to, const void *from, size_t bytes)
{
    bool on_gpu;
    HEM_TRY(hem_gpu_holds(&mailbox->net->gpu, from, bytes, &on_gpu));
    if (on_gpu)
        return hem_gpu_copy(&mailbox->net->gpu, to, from, bytes);
    if (bytes > 0)
        memcpy(to, from, bytes);
    return HEM_OK;
}

void hem_parcel_return(hem_mailbox *mailbox, hem_parcel *parcel)
{
    hem_list_remove(&parcel->node);
    if (mailbox->spare_bytes + parcel->capacity > MOST_SPARE_BYTES) {
        free(parcel);
        return;
    }
    mailbox->spare_bytes += parcel->capacity;
    hem_list_append(&mailbox->spare_parcels, &parcel->node);
}

void hem_parcel_forget(hem_mailbox *mailbox, hem_parcel *parcel)
{
    if (!parcel->post.pending) {
        hem_parcel_return(mailbox, parcel);
        return;
    }
    mailbox->outgoing_bytes += parcel->cost;
    hem_list_append(&mailbox->outgoing, &parcel->node);
    hem_hook_add(mailbox->net, &mailbox->reaper);
}
