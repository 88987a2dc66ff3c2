#include "msg/match.h"

#include "progress/fault.h"

static const uint64_t OPEN_BITS[HEM_PATTERNS] = {0, HEM_TAG_VALUE_MASK, HEM_OPEN_SOURCE,
                                                 HEM_OPEN_SOURCE | HEM_TAG_VALUE_MASK};

static size_t index_of(hem_pattern pattern)
{
    return 2 * (pattern >> 63) + ((uint32_t)pattern == HEM_ANY_TAG);
}

void hem_matcher_post_far(hem_matcher *matcher)
{
    matcher->far++;
    hem_hook_add(matcher->net, &matcher->collector);
    hem_matcher_collect(matcher);
}

inline void hem_matcher_withdraw(hem_matcher *matcher, hem_posted *posted)
{
    matcher->here--;
    matcher->far -= posted->far;
    if (posted->serial == 0) {
        hem_list_remove(&posted->entry.node);
        return;
    }
    matcher->by_pattern[index_of(posted->entry.key)]--;
    hem_table_remove(&matcher->passed, &posted->entry);
}

static hem_posted *find_passed(const hem_matcher *matcher, uint64_t tag)
{
    hem_posted *oldest = NULL;
    for (size_t i = 0; i < HEM_PATTERNS; i++) {
        hem_keyed *const entry = matcher->by_pattern[i] > 0
                                     ? hem_table_find(&matcher->passed, tag | OPEN_BITS[i])
                                     : NULL;
        if (entry && (!oldest || HEM_CONTAINER(entry, hem_posted, entry)->serial < oldest->serial))
            oldest = HEM_CONTAINER(entry, hem_posted, entry);
    }
    return oldest;
}

static inline hem_posted *first_that_fits(const hem_matcher *matcher, uint64_t tag)
{
    if (hem_list_empty(&matcher->in_order))
        return NULL;
    hem_posted *const first = HEM_CONTAINER(matcher->in_order.next, hem_posted, entry.node);
    return (tag | OPEN_BITS[index_of(first->entry.key)]) == first->entry.key ? first : NULL;
}

__attribute__((noinline)) static hem_posted *search(hem_matcher *matcher, uint64_t tag)
{
    hem_posted *found = matcher->passed.count > 0 ? find_passed(matcher, tag) : NULL;
    while (!found && !hem_list_empty(&matcher->in_order) &&
           !(found = first_that_fits(matcher, tag))) {
        hem_posted *const first = HEM_CONTAINER(matcher->in_order.next, hem_posted, entry.node);
        hem_list_remove(&first->entry.node);
        first->serial = ++matcher->serial;
        matcher->by_pattern[index_of(first->entry.key)]++;
        hem_table_add(&matcher->passed, &first->entry, first->entry.key);
    }
    return found;
}

hem_posted *hem_matcher_match(hem_matcher *matcher, uint64_t tag)
{
    hem_posted *found = matcher->passed.count == 0 ? first_that_fits(matcher, tag) : NULL;
    if (found || (found = search(matcher, tag)))
        hem_matcher_withdraw(matcher, found);
    return found;
}

hem_unexpected *hem_matcher_keep(hem_matcher *matcher, uint64_t tag, size_t bytes)
{
    hem_list *const spares = &matcher->spare_records;
    hem_unexpected *kept;
    if (!hem_list_empty(spares)) {
        kept = HEM_CONTAINER(spares->previous, hem_unexpected, node);
        hem_list_remove(&kept->node);
    } else if (!(kept = malloc(sizeof *kept))) {
        hem_net_fail(matcher->net, HEM_ERR_MEMORY,
                     "rank %d has no memory for a message that it has not received: receive sooner",
                     matcher->net->options.rank);
        return NULL;
    }
    kept->tag = tag;
    kept->bytes = bytes;
    hem_list_append(&matcher->records, &kept->node);
    for (size_t i = 0; i < HEM_PATTERNS; i++)
        hem_table_add(&matcher->unexpected, &kept->entries[i], tag | OPEN_BITS[i]);
    return kept;
}

hem_unexpected *hem_matcher_find(const hem_matcher *matcher, hem_pattern pattern)
{
    hem_keyed *const entry = hem_table_find(&matcher->unexpected, pattern);
    return entry ? HEM_CONTAINER(entry - index_of(pattern), hem_unexpected, entries) : NULL;
}

void hem_matcher_forget(hem_matcher *matcher, hem_unexpected *message)
{
    for (size_t i = 0; i < HEM_PATTERNS; i++)
        hem_table_remove(&matcher->unexpected, &message->entries[i]);
    hem_list_remove(&message->node);
    hem_list_append(&matcher->spare_records, &message->node);
}

bool hem_matcher_collect(hem_matcher *matcher)
{
    hem_net *const net = matcher->net;
    bool matched = false;
    ucp_tag_recv_info_t info;
    ucp_tag_message_h handle;
    while (
        net->fault.status == HEM_OK &&
        (handle = ucp_tag_probe_nb(net->ucx.worker, (uint64_t)HEM_TAG_USER << HEM_TAG_CLASS_SHIFT,
                                   UINT64_MAX << HEM_TAG_CLASS_SHIFT, true, &info))) {
        hem_posted *const posted = hem_matcher_match(matcher, info.sender_tag);
        hem_unexpected *const kept =
            posted ? NULL : hem_matcher_keep(matcher, info.sender_tag, info.length);
        matched |= posted != NULL;
        if (posted)
            hem_tag_accept(posted, handle);
        if (kept) {
            kept->lies = HEM_IN_UCX;
            kept->handle = handle;
        }
    }
    return matched;
}

static bool collect_for_receives(hem_hook *hook)
{
    hem_matcher *const matcher = HEM_CONTAINER(hook, hem_matcher, collector);
    if (matcher->far > 0)
        return hem_matcher_collect(matcher);
    hem_list_remove(&hook->node);
    return false;
}

void hem_matcher_drop_all(hem_matcher *matcher)
{
    hem_matcher_collect(matcher);
    HEM_LIST_EACH (node, &matcher->records) {
        hem_unexpected *const message = HEM_CONTAINER(node, hem_unexpected, node);
        if (message->lies != HEM_IN_UCX)
            continue;
        hem_matcher_forget(matcher, message);
        void *const request = ucp_tag_msg_recv_nbx(matcher->net->ucx.worker, NULL, 0,
                                                   message->handle, &(ucp_request_param_t){0});
        if (UCS_PTR_IS_PTR(request))
            ucp_request_free(request);
    }
}

void hem_matcher_init(hem_matcher *matcher, hem_net *net)
{
    matcher->net = net;
    net->watch.unexpected = &matcher->unexpected;
    hem_list_init(&matcher->in_order);
    hem_table_init(&matcher->passed);
    hem_table_init(&matcher->unexpected);
    hem_list_init(&matcher->records);
    hem_list_init(&matcher->spare_records);
    hem_hook_init(&matcher->collector, HEM_HOOK_CHORE, collect_for_receives);
}

void hem_matcher_release(hem_matcher *matcher)
{
    hem_table_release(&matcher->passed);
    hem_table_release(&matcher->unexpected);
    HEM_LIST_EACH (node, &matcher->records)
        free(HEM_CONTAINER(node, hem_unexpected, node));
    HEM_LIST_EACH (node, &matcher->spare_records)
        free(HEM_CONTAINER(node, hem_unexpected, node));
}
