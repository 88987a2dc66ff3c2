#include "msg/match.h"

#include "progress/fault.h"

static const uint64_t OPEN_BITS[] = {0, HEM_TAG_VALUE_MASK, HEM_OPEN_SOURCE,
                                     HEM_OPEN_SOURCE | HEM_TAG_VALUE_MASK};
enum { PATTERNS = HEM_LENGTH(OPEN_BITS) };

/* An unexpected message, filed under each pattern that it fits. */
typedef struct {
    hem_keyed entries[PATTERNS];
    hem_list node;
    ucp_tag_message_h message;
    ucp_tag_recv_info_t info;
} record;

static record *find_record(const hem_matcher *matcher, hem_pattern pattern)
{
    hem_keyed *const entry = hem_table_find(&matcher->unexpected, pattern);
    const size_t index = 2 * (pattern >> 63) + ((uint32_t)pattern == HEM_ANY_TAG);
    return entry ? HEM_CONTAINER(entry - index, record, entries) : NULL;
}

static void keep(hem_matcher *matcher, ucp_tag_message_h message, const ucp_tag_recv_info_t *info)
{
    hem_list *const spares = &matcher->spare_records;
    record *kept;
    if (!hem_list_empty(spares)) {
        kept = HEM_CONTAINER(spares->previous, record, node);
        hem_list_remove(&kept->node);
    } else if (!(kept = malloc(sizeof *kept))) {
        hem_net_fail(matcher->net, HEM_ERR_MEMORY,
                     "rank %d has no memory for a message that it has not received: receive sooner",
                     matcher->net->options.rank);
        return;
    }
    kept->message = message;
    kept->info = *info;
    hem_list_append(&matcher->records, &kept->node);
    for (size_t i = 0; i < PATTERNS; i++)
        hem_table_add(&matcher->unexpected, &kept->entries[i], info->sender_tag | OPEN_BITS[i]);
}

static ucp_tag_message_h take(hem_matcher *matcher, record *kept)
{
    for (size_t i = 0; i < PATTERNS; i++)
        hem_table_remove(&matcher->unexpected, &kept->entries[i]);
    hem_list_remove(&kept->node);
    hem_list_append(&matcher->spare_records, &kept->node);
    return kept->message;
}

static hem_posted *oldest_receive(const hem_matcher *matcher, uint64_t tag)
{
    hem_posted *oldest = NULL;
    for (size_t i = 0; i < PATTERNS; i++) {
        hem_keyed *const entry = hem_table_find(&matcher->posted, tag | OPEN_BITS[i]);
        if (entry && (!oldest || HEM_CONTAINER(entry, hem_posted, entry)->serial < oldest->serial))
            oldest = HEM_CONTAINER(entry, hem_posted, entry);
    }
    return oldest;
}

bool hem_matcher_collect(hem_matcher *matcher)
{
    hem_net *const net = matcher->net;
    bool matched = false;
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message;
    while (
        net->fault.status == HEM_OK &&
        (message = ucp_tag_probe_nb(net->ucx.worker, (uint64_t)HEM_TAG_USER << HEM_TAG_CLASS_SHIFT,
                                    UINT64_MAX << HEM_TAG_CLASS_SHIFT, true, &info))) {
        hem_posted *const posted = oldest_receive(matcher, info.sender_tag);
        if (posted) {
            hem_table_remove(&matcher->posted, &posted->entry);
            posted->accept(posted, message);
            matched = true;
        } else {
            keep(matcher, message, &info);
        }
    }
    return matched;
}

static bool collect_for_receives(hem_hook *hook)
{
    hem_matcher *const matcher = HEM_CONTAINER(hook, hem_matcher, collector);
    if (matcher->posted.count > 0)
        return hem_matcher_collect(matcher);
    hem_list_remove(&hook->node);
    return false;
}

bool hem_matcher_post(hem_matcher *matcher, hem_posted *posted, hem_pattern pattern)
{
    record *const kept = find_record(matcher, pattern);
    if (kept) {
        posted->accept(posted, take(matcher, kept));
        return true;
    }
    if (matcher->posted.count == 0 && matcher->receives <= HEM_MOST_RECEIVES_IN_UCX)
        return false;
    posted->serial = matcher->serial++;
    hem_table_add(&matcher->posted, &posted->entry, pattern);
    hem_hook_add(matcher->net, &matcher->collector);
    hem_matcher_collect(matcher);
    return true;
}

bool hem_matcher_probe(hem_matcher *matcher, hem_pattern pattern, ucp_tag_recv_info_t *info)
{
    if (matcher->posted.count > 0)
        hem_matcher_collect(matcher);
    const record *const kept = find_record(matcher, pattern);
    if (kept)
        *info = kept->info;
    return kept != NULL;
}

void hem_matcher_drop_all(hem_matcher *matcher)
{
    hem_matcher_collect(matcher);
    HEM_LIST_EACH (node, &matcher->records) {
        void *const request = ucp_tag_msg_recv_nbx(matcher->net->ucx.worker, NULL, 0,
                                                   take(matcher, HEM_CONTAINER(node, record, node)),
                                                   &(ucp_request_param_t){0});
        if (UCS_PTR_IS_PTR(request))
            ucp_request_free(request);
    }
}

void hem_matcher_init(hem_matcher *matcher, hem_net *net)
{
    matcher->net = net;
    net->watch.unexpected = &matcher->unexpected;
    hem_table_init(&matcher->posted);
    hem_table_init(&matcher->unexpected);
    hem_list_init(&matcher->records);
    hem_list_init(&matcher->spare_records);
    hem_hook_init(&matcher->collector, HEM_HOOK_CHORE, collect_for_receives);
}

void hem_matcher_release(hem_matcher *matcher)
{
    hem_table_release(&matcher->posted);
    hem_table_release(&matcher->unexpected);
    HEM_LIST_EACH (node, &matcher->records)
        free(HEM_CONTAINER(node, record, node));
    HEM_LIST_EACH (node, &matcher->spare_records)
        free(HEM_CONTAINER(node, record, node));
}
