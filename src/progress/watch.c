#include "progress/watch.h"

#include "base/clock.h"
#include "progress/credit.h"
#include "progress/fault.h"
#include "progress/link.h"

#include <stdio.h>
#include <string.h>

static const double INQUIRY_SECONDS = 0.05, ASKING_SECONDS = 0.2, NUDGING_SECONDS = 1;
/* For what a rank in hem_finalize had begun to send. */
static const double GRACE_SECONDS = 0.25;
static const double SHORTEST_METERING = 0.02, LONGEST_METERING = 0.5;
/* More than keepalives cause meanwhile. */
enum { LEAST_EVENTS = 16, EVENTS_PER_LINK = 4 };

typedef enum { ASK, GOODBYE, COMING, FLOWING } subject;

typedef struct {
    uint64_t tag;
    int32_t source;
    uint32_t subject;
} message;

struct hem_arrival {
    uint64_t tag;
    int source;
};

static void tell(const hem_link *link, subject about, uint64_t tag)
{
    if (link)
        hem_am_and_forget(&link->endpoint, HEM_UCP_AM_WATCH,
                          &(message){tag, link->net->options.rank, about}, sizeof(message));
}

static void note_flow(hem_link *link, double now)
{
    if (link)
        hem_link_note_flow(link, now);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes, (void)data, (void)bytes, (void)param;
    hem_net *const net = arg;
    message news;
    memcpy(&news, header, sizeof news);
    hem_peer *const peer = &net->peers[news.source];
    if (news.subject == ASK) {
        peer->asks = true;
        if (net->watch.finalizing)
            hem_hook_add(net, &net->watch.answerer);
    } else if (news.subject == GOODBYE) {
        peer->asked = false;
        peer->left_at = hem_now();
        peer->runs_plans = news.tag != 0;
        net->watch.goodbyes++;
    } else if (news.subject == COMING) {
        hem_watch_begin_arrival(net, news.source, news.tag);
    } else {
        note_flow(peer->link, hem_now());
    }
    return UCS_OK;
}

static bool has_hook(const hem_net *net, hem_hook_kind kind)
{
    HEM_LIST_EACH (node, &net->hooks)
        if (HEM_CONTAINER(node, hem_hook, node)->kind == kind)
            return true;
    return false;
}

/* A handler that has yet to run may still send what is waited for, and a started plan its data. */
static bool answer(hem_hook *hook)
{
    hem_net *const net = HEM_CONTAINER(hook, hem_net, watch.answerer);
    if (has_hook(net, HEM_HOOK_HANDLERS))
        return false;
    for (int rank = 0; !net->leaving && rank < net->options.size; rank++) {
        if (net->peers[rank].asks)
            tell(hem_link_find(net, rank), GOODBYE, has_hook(net, HEM_HOOK_PLAN));
        net->peers[rank].asks = false;
    }
    hem_list_remove(&hook->node);
    return false;
}

void hem_watch_finalize(hem_net *net)
{
    net->watch.finalizing = true;
    hem_hook_add(net, &net->watch.answerer);
}

static bool is_busy(const hem_net *net, unsigned events)
{
    unsigned least = LEAST_EVENTS;
    HEM_LIST_EACH (node, &net->links)
        least += EVENTS_PER_LINK;
    return events >= least;
}

/* A message that a probe finds has no receive yet, and so does not flow. */
static void tell_of_flows(hem_net *net, double now)
{
    HEM_EACH (arrival, net->watch.arrivals) {
        hem_link *const link = hem_link_find(net, arrival->source);
        if (!link || link->flowed_at == now ||
            hem_table_find(net->watch.unexpected, arrival->tag) ||
            ucp_tag_probe_nb(net->ucx.worker, arrival->tag, UINT64_MAX, 0,
                             &(ucp_tag_recv_info_t){0}))
            continue;
        note_flow(link, now);
        tell(link, FLOWING, 0);
    }
}

static bool meter(hem_hook *hook)
{
    hem_net *const net = HEM_CONTAINER(hook, hem_net, watch.meter);
    hem_watch *const watch = &net->watch;
    const double now = hem_now();
    if (watch->arrivals.count == 0)
        hem_list_remove(&hook->node);
    if (now - watch->metered_at < SHORTEST_METERING)
        return false;
    if (is_busy(net, watch->events - watch->events_seen))
        tell_of_flows(net, now);
    else if (now - watch->metered_at < LONGEST_METERING)
        return false;
    watch->metered_at = now;
    watch->events_seen = watch->events;
    return false;
}

void hem_watch_announce(const hem_link *link, uint64_t tag)
{
    if (link->rank != link->net->options.rank)
        tell(link, COMING, tag);
}

/* Without memory, the transfer only goes unwatched. */
void hem_watch_begin_arrival(hem_net *net, int source, uint64_t tag)
{
    hem_watch *const watch = &net->watch;
    if (source == net->options.rank)
        return;
    if (watch->arrivals.count == 0) {
        watch->metered_at = hem_now();
        watch->events_seen = watch->events;
    }
    watch->arrivals.failed = false;
    HEM_PUSH(watch->arrivals, (struct hem_arrival){tag, source});
    hem_hook_add(net, &watch->meter);
}

void hem_watch_end_arrival(hem_net *net, int source, uint64_t tag)
{
    HEM_EACH (arrival, net->watch.arrivals)
        if (arrival->source == source && arrival->tag == tag) {
            *arrival = net->watch.arrivals.at[--net->watch.arrivals.count];
            return;
        }
}

hem_status hem_watch_attach(hem_net *net)
{
    hem_hook_init(&net->watch.meter, HEM_HOOK_CHORE, meter);
    hem_hook_init(&net->watch.answerer, HEM_HOOK_CHORE, answer);
    return hem_ucx_set_handler(&net->ucx, HEM_UCP_AM_WATCH, on_message, net);
}

/* On a reliable connection the adapter acknowledges for a stopped rank, and not for a dead one. So
   a message shows a death long before the keepalive, which must outlast a stop. None is queued. */
static void nudge(hem_link *link, double now)
{
    if (!link || link->local || now - link->nudged_at < NUDGING_SECONDS)
        return;
    link->nudged_at = now;
    (void)hem_am_at_once(&link->endpoint, HEM_UCP_AM_WAKE, NULL, 0);
}

/* Each wait needs an answer of its own, since a handler in hem_finalize may have sent more. */
static bool is_in_vain(hem_net *net, hem_awaited awaited, double since, double now)
{
    hem_peer *const peer = &net->peers[awaited.rank];
    if (now - since >= NUDGING_SECONDS)
        nudge(peer->link, now);
    if (now - since < ASKING_SECONDS || awaited.served || net->watch.finalizing ||
        awaited.rank == net->options.rank)
        return false;
    if (peer->left_at > since && !(awaited.in_plan && peer->runs_plans))
        return now - peer->left_at > GRACE_SECONDS;
    if (!peer->asked && now - peer->left_at > ASKING_SECONDS) {
        tell(hem_link_find(net, awaited.rank), ASK, 0);
        peer->asked = true;
    }
    return false;
}

static void report_goodbye(hem_net *net, int rank, const hem_condition *condition, const void *arg)
{
    char what[HEM_TEXT_BYTES / 4], text[HEM_TEXT_BYTES / 2];
    condition->describe(arg, what, sizeof what);
    snprintf(text, sizeof text,
             "rank %d has called hem_finalize, while rank %d waits in %s for %s: see why it ended "
             "early",
             rank, net->options.rank, net->call, what);
    if (!condition->optional)
        hem_net_fail(net, HEM_ERR_PEER, "%s", text);
    else if (!net->watch.warned_of_goodbye)
        hem_log(&net->options, "%s", text);
    net->watch.warned_of_goodbye |= condition->optional;
}

static double flowed_at(const hem_net *net, hem_awaited awaited)
{
    const hem_link *const link = net->peers[awaited.rank].link;
    return awaited.others || !link ? net->watch.flowed_at : link->flowed_at;
}

void hem_watch_test(hem_net *net, hem_tester *tester, const hem_condition *condition,
                    const void *arg)
{
    const double now = hem_now();
    if (net->profile)
        hem_profile_tested_in_vain(net->profile, hem_rank_to_blame(net, condition, arg));
    if (tester->since == 0)
        *tester = (hem_tester){.since = now, .next_inquiry = now + ASKING_SECONDS};
    if (now < tester->next_inquiry)
        return;
    tester->next_inquiry = now + INQUIRY_SECONDS;
    const hem_awaited awaited = condition->awaited(arg, tester->inquiries++);
    tester->since = HEM_GREATER(tester->since, flowed_at(net, awaited));
    if (is_in_vain(net, awaited, tester->since, now))
        report_goodbye(net, awaited.rank, condition, arg);
}

static void inquire(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                    const void *arg)
{
    const hem_awaited awaited = condition->awaited(arg, waiter->inquiries++);
    if (flowed_at(net, awaited) > waiter->began_at) {
        waiter->began_at = flowed_at(net, awaited);
        waiter->waited = HEM_LESSER(waiter->waited, waiter->looked_at - waiter->began_at);
    }
    waiter->next_inquiry = waiter->waited + INQUIRY_SECONDS;
    waiter->goodbyes_seen = net->watch.goodbyes;
    if (waiter->waited >= INQUIRY_SECONDS)
        hem_credit_answer_wait(net, awaited);
    if (is_in_vain(net, awaited, waiter->began_at, waiter->looked_at))
        report_goodbye(net, awaited.rank, condition, arg);
}

static bool is_past(const hem_waiter *waiter, double limit)
{
    return limit > 0 && waiter->waited > limit;
}

static bool is_due(const hem_waiter *waiter, const hem_options *options)
{
    return is_past(waiter, options->timeout) ||
           (is_past(waiter, options->stall_warning) && !waiter->warned);
}

static void report_stall(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                         const void *arg)
{
    char what[HEM_TEXT_BYTES / 4], text[HEM_TEXT_BYTES / 2];
    condition->describe(arg, what, sizeof what);
    snprintf(text, sizeof text,
             "rank %d has waited %.3g s in %s for %s: see whether that side is busy, stopped, cut "
             "off or in another call",
             net->options.rank, waiter->waited, net->call, what);
    waiter->warned = true;
    if (is_past(waiter, net->options.timeout))
        hem_net_fail(net, HEM_ERR_TIMEOUT,
                     "%s, or raise HEM_TIMEOUT or the timeout that the program sets", text);
    else
        hem_log(&net->options, "%s", text);
}

void hem_watch_wait(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                    const void *arg, double now)
{
    waiter->waited += hem_time_awake(&waiter->looked_at, now);
    const bool has_news =
        net->credit.probes.count > 0 || waiter->goodbyes_seen != net->watch.goodbyes;
    if (is_due(waiter, &net->options) ||
        (waiter->waited >= INQUIRY_SECONDS && (has_news || waiter->waited >= waiter->next_inquiry)))
        inquire(net, waiter, condition, arg);
    if (is_due(waiter, &net->options))
        report_stall(net, waiter, condition, arg);
}
