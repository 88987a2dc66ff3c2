#include "progress/credit.h"

#include "base/clock.h"
#include "progress/link.h"

#include <string.h>

enum { LEAST_WINDOW = 1 << 20, GRANTS_PER_WINDOW = 4 };
static const double FIRST_PROBE_SECONDS = 0.01, PROBE_BACKOFF = 1.125;
static const double OVERDRAFT_SECONDS = 1, DOUBT_SECONDS = 3, THREADS_SECONDS = 0.25;
/* What a socket takes before its receiver reads any, or else UCX's queue of some 256 messages. */
enum { OVERDRAFT_BYTES = 4 << 20, HEADER_BYTES = 64, QUEUE_ENTRY_BYTES = OVERDRAFT_BYTES / 256 };

typedef enum { GRANT, BILL, PROBE, DEADLOCK, DOUBT } subject;

/* All are about the account of one sender with one receiver. */
typedef struct hem_credit_message {
    int64_t amount;    /* the bytes of a grant or a bill, or the hops that a probe has left */
    uint64_t position; /* in the stream, up to which a bill goes */
    int32_t sender, receiver;
    uint32_t grants; /* the account's, when the probe left */
    uint8_t subject, traffic;
    bool in_doubt, unused;
} message;

static void tell(hem_net *net, int rank, message news)
{
    const hem_link *const link = hem_link_find(net, rank);
    if (link)
        hem_am_and_forget(&link->endpoint, HEM_UCP_AM_CREDIT, &news, sizeof news);
}

/* ---- The sender ------------------------------------------------------------------------------ */

static void start_afresh(hem_account *account)
{
    account->starved_for = 0;
    account->next_probe = FIRST_PROBE_SECONDS;
    account->next_loan = hem_credit_patience(account->link->net, HEM_LOAN_SECONDS);
}

static bool is_by_socket(hem_link *link)
{
    hem_path path = {0};
    if (link->carrier == HEM_UNASKED && hem_endpoint_describe(&link->endpoint, &path) == HEM_OK)
        link->carrier = strcmp(path.transport, "tcp") == 0 ? HEM_BY_SOCKET : HEM_BY_QUEUE;
    return link->carrier == HEM_BY_SOCKET;
}

static bool overdraw(hem_account *account, size_t bytes)
{
    if (account->overdrawn >= OVERDRAFT_BYTES)
        return false;
    account->overdrawn +=
        HEM_GREATER(HEADER_BYTES + bytes, is_by_socket(account->link) ? 0 : QUEUE_ENTRY_BYTES);
    return true;
}

static bool admits(hem_account *account, size_t bytes)
{
    return account->room > 0 || (account->may_overdraw && overdraw(account, bytes));
}

static void add_room(hem_account *account, int64_t bytes)
{
    account->room += bytes;
    while (!hem_list_empty(&account->held) && account->link->net->fault.status == HEM_OK) {
        hem_post *const post = HEM_CONTAINER(account->held.next, hem_post, node);
        if (!admits(account, post->bytes))
            return;
        hem_list_remove(&post->node);
        post->start(post);
    }
    if (account->room > 0 && hem_list_empty(&account->held))
        hem_list_remove(&account->node);
}

static void accept_grant(hem_account *account, int64_t bytes)
{
    hem_link *const link = account->link;
    const int64_t repaid = HEM_LESSER(account->debt, bytes);
    account->debt -= repaid;
    account->grants++;
    if (account->debt == 0 && account->room + bytes - repaid > 0) {
        account->overdrawn = 0;
        account->may_overdraw = false;
    }
    /* A send that waits behind others gets nearer. */
    if (!hem_list_empty(&account->node))
        hem_link_note_flow(link, hem_now());
    start_afresh(account);
    add_room(account, bytes - repaid);
}

void hem_credit_warn(hem_net *net, int rank)
{
    if (!net->credit.warned)
        hem_log(&net->options,
                "rank %d is not taking the messages that rank %d has sent it, and may be waiting "
                "for later ones, so they are buffered beyond HEM_BUFFER_LIMIT: receive them "
                "sooner, or raise that setting",
                rank, net->options.rank);
    net->credit.warned = true;
}

/* For good, since a program that has needed it will again. */
static void widen(hem_account *account, int64_t window)
{
    hem_net *const net = account->link->net;
    const int64_t more = window - account->window;
    if ((size_t)window > net->options.buffer_limit)
        hem_credit_warn(net, account->link->rank);
    account->window = window;
    account->grants++;
    start_afresh(account);
    add_room(account, more);
}

static void lend(hem_account *account)
{
    hem_net *const net = account->link->net;
    const int64_t loan = account->window / GRANTS_PER_WINDOW + 1 - HEM_LESSER(account->room, 0);
    hem_credit_warn(net, account->link->rank);
    account->debt += loan;
    account->next_loan += hem_credit_patience(net, HEM_LOAN_SECONDS);
    add_room(account, loan);
}

static void send_probe(hem_account *account)
{
    hem_net *const net = account->link->net;
    account->next_probe = account->starved_for * PROBE_BACKOFF + FIRST_PROBE_SECONDS;
    tell(net, account->link->rank,
         (message){.subject = PROBE,
                   .amount = net->options.size,
                   .sender = net->options.rank,
                   .receiver = account->link->rank,
                   .grants = account->grants,
                   .traffic = (uint8_t)(account - account->link->accounts)});
}

static bool look_after_starved(hem_hook *hook)
{
    hem_credit *const credit = HEM_CONTAINER(hook, hem_credit, prober);
    const double before = credit->probed_at, passed = hem_time_awake(&credit->probed_at, hem_now());
    bool moved = false;
    HEM_LIST_EACH (node, &credit->starved) {
        hem_account *const account = HEM_CONTAINER(node, hem_account, node);
        if (account->may_overdraw && account->overdrawn < OVERDRAFT_BYTES) {
            hem_list_remove(node);
            continue;
        }
        if (account->link->flowed_at > before)
            start_afresh(account);
        account->starved_for += passed;
        if (account->starved_for >= account->next_probe)
            send_probe(account);
        if (!account->may_overdraw &&
            account->starved_for >= hem_credit_patience(account->link->net, OVERDRAFT_SECONDS)) {
            account->may_overdraw = moved = true;
            add_room(account, 0);
        } else if (account->starved_for >= account->next_loan) {
            lend(account);
            moved = true;
        }
    }
    if (hem_list_empty(&credit->starved))
        hem_list_remove(&hook->node);
    return moved;
}

static void hear(hem_net *net, message news)
{
    hem_account *const account = &net->peers[news.receiver].link->accounts[news.traffic];
    const int64_t window = HEM_LESSER(account->window, HEM_UNLIMITED / 4);
    const double patience = news.subject == DOUBT ? DOUBT_SECONDS
                            : news.in_doubt       ? THREADS_SECONDS
                                                  : 0;
    if (news.subject == GRANT)
        accept_grant(account, news.amount);
    else if (news.grants != account->grants || hem_list_empty(&account->node) ||
             account->starved_for < hem_credit_patience(net, patience))
        return;
    else if (news.subject == DOUBT)
        widen(account, 2 * window);
    else
        widen(account, net->credit.widest[news.traffic] = 4 * window);
}

/* Where one deadlock has shown what the program needs, the next need not be found. */
bool hem_credit_admit(hem_account *account, size_t bytes, bool at_once)
{
    hem_net *const net = account->link->net;
    const int64_t widest = net->credit.widest[account - account->link->accounts];
    if (account->room <= 0 && account->window < widest)
        widen(account, widest);
    if (hem_list_empty(&account->held) &&
        (admits(account, bytes) || (at_once && overdraw(account, bytes))))
        return true;
    if (hem_list_empty(&account->node)) {
        if (hem_list_empty(&net->credit.starved))
            net->credit.probed_at = hem_now();
        start_afresh(account);
        hem_list_append(&net->credit.starved, &account->node);
        hem_hook_add(net, &net->credit.prober);
    }
    return false;
}

void hem_credit_send(hem_link *link, hem_traffic traffic, hem_post *post, size_t bytes,
                     bool at_once, void (*start)(hem_post *post))
{
    hem_account *const account = &link->accounts[traffic];
    hem_post_begin(post, &link->net->ucx, link->rank);
    post->start = start;
    post->bytes = bytes;
    if (hem_credit_admit(account, bytes, at_once))
        start(post);
    else
        hem_list_append(&account->held, &post->node);
}

void hem_credit_spend_on_stream(hem_link *link, size_t bytes)
{
    hem_net *const net = link->net;
    hem_stream_credit *const stream = &link->stream;
    hem_credit_spend(link, HEM_STREAM, HEM_MESSAGE_COST + bytes);
    stream->sent += bytes;
    if ((stream->unbilled += HEM_MESSAGE_COST) < net->credit.grant ||
        link->rank == net->options.rank)
        return;
    tell(net, link->rank,
         (message){.subject = BILL,
                   .amount = stream->unbilled,
                   .position = stream->sent,
                   .sender = net->options.rank});
    stream->unbilled = 0;
}

/* ---- The receiver, and the ranks that a probe passes ----------------------------------------- */

void hem_credit_grant(hem_net *net, int source, hem_traffic traffic)
{
    int64_t *const until_grant = &net->peers[source].until_grant[traffic];
    const message grant = {.subject = GRANT,
                           .amount = net->credit.grant - *until_grant,
                           .sender = source,
                           .receiver = net->options.rank,
                           .traffic = (uint8_t)traffic};
    *until_grant = net->credit.grant;
    if (source != net->options.rank && net->fault.status == HEM_OK && !net->leaving)
        tell(net, source, grant);
}

void hem_credit_take_from_stream(hem_link *link, size_t bytes)
{
    hem_stream_credit *const stream = &link->stream;
    size_t cost = bytes, paid = 0;
    stream->taken += bytes;
    for (; paid < stream->bills.count && stream->bills.at[paid].position <= stream->taken; paid++)
        cost += (size_t)stream->bills.at[paid].amount;
    if (paid > 0)
        memmove(stream->bills.at, stream->bills.at + paid,
                (stream->bills.count -= paid) * sizeof(message));
    hem_credit_take(link->net, link->rank, HEM_STREAM, cost);
}

/* Without memory it is paid at once. */
static void keep_bill(hem_net *net, message bill)
{
    hem_link *const link = hem_link_find(net, bill.sender);
    if (!link)
        return;
    link->stream.bills.failed = false;
    HEM_PUSH(link->stream.bills, bill);
    if (link->stream.bills.failed)
        hem_credit_take(net, bill.sender, HEM_STREAM, (size_t)bill.amount);
    hem_credit_take_from_stream(link, 0);
}

/* A receiver that has taken anything at all is not stuck. */
static bool grants_instead(hem_net *net, message probe)
{
    if (probe.receiver != net->options.rank ||
        net->peers[probe.sender].until_grant[probe.traffic] == net->credit.grant)
        return false;
    hem_credit_grant(net, probe.sender, probe.traffic);
    return true;
}

/* Without memory it is dropped, and another will come. */
static void keep_probe(hem_net *net, message probe)
{
    HEM_EACH (kept, net->credit.probes)
        if (kept->sender == probe.sender && kept->receiver == probe.receiver &&
            kept->traffic == probe.traffic) {
            *kept = probe;
            return;
        }
    net->credit.probes.failed = false;
    HEM_PUSH(net->credit.probes, probe);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes, (void)data, (void)bytes, (void)param;
    hem_net *const net = arg;
    message news;
    memcpy(&news, header, sizeof news);
    if (net->fault.status != HEM_OK || net->leaving)
        return UCS_OK;
    if (news.subject == BILL)
        keep_bill(net, news);
    else if (news.subject != PROBE)
        hear(net, news);
    else if (!grants_instead(net, news))
        keep_probe(net, news);
    return UCS_OK;
}

static bool closes_circle(const hem_net *net, message probe, hem_awaited awaited)
{
    if (awaited.others)
        return false;
    if (probe.sender == net->options.rank)
        return awaited.rank == probe.receiver;
    return probe.receiver == net->options.rank && awaited.rank == probe.sender && awaited.sends;
}

/* A receiver in hem_finalize takes no more, nor one whose handlers wait for that very sender. */
static bool will_take_none(const hem_net *net, message probe)
{
    const hem_link *const link = net->peers[probe.sender].link;
    return probe.receiver == net->options.rank &&
           (net->watch.finalizing || (probe.traffic == HEM_ACTIVE && link &&
                                      link->copies.paused_for && !hem_has_room(link, HEM_ACTIVE)));
}

static void answer(hem_net *net, message probe, hem_awaited awaited)
{
    /* Another thread may be about to take what this one does not. */
    probe.in_doubt |= net->options.threads;
    if (will_take_none(net, probe) || closes_circle(net, probe, awaited))
        probe.subject = DEADLOCK;
    else if (awaited.others || awaited.rank == net->options.rank)
        probe.subject = DOUBT;
    if (probe.subject == PROBE && probe.amount-- > 0)
        tell(net, awaited.rank, probe);
    else if (probe.subject != PROBE && probe.sender == net->options.rank)
        hear(net, probe);
    else if (probe.subject != PROBE)
        tell(net, probe.sender, probe);
}

void hem_credit_answer_wait(hem_net *net, hem_awaited awaited)
{
    while (net->credit.probes.count > 0 && net->fault.status == HEM_OK) {
        const message probe = net->credit.probes.at[--net->credit.probes.count];
        if (!grants_instead(net, probe))
            answer(net, probe, awaited);
    }
}

/* ---- Beginning and end ----------------------------------------------------------------------- */

hem_status hem_credit_attach(hem_net *net)
{
    hem_hook_init(&net->credit.prober, HEM_HOOK_CHORE, look_after_starved);
    return hem_ucx_set_handler(&net->ucx, HEM_UCP_AM_CREDIT, on_message, net);
}

void hem_credit_set_limit(hem_net *net, size_t buffer_limit, bool all_may_be_eager)
{
    hem_credit *const credit = &net->credit;
    const int64_t limit = (int64_t)HEM_LESSER(buffer_limit, (size_t)HEM_UNLIMITED);
    credit->window =
        HEM_GREATER(limit / HEM_GREATER(net->options.size - 1, 1), HEM_LESSER(limit, LEAST_WINDOW));
    credit->grant = credit->window / GRANTS_PER_WINDOW;
    credit->longest_eager = all_may_be_eager ? SIZE_MAX : HEM_LONGEST_EAGER;
    for (int rank = 0; rank < net->options.size; rank++)
        for (int traffic = 0; traffic < HEM_TRAFFIC_KINDS; traffic++)
            net->peers[rank].until_grant[traffic] = credit->grant;
}

void hem_credit_lift(hem_net *net)
{
    net->credit.window = HEM_UNLIMITED;
    HEM_LIST_EACH (node, &net->links)
        for (int traffic = 0; traffic < HEM_TRAFFIC_KINDS; traffic++)
            add_room(&HEM_CONTAINER(node, hem_link, node)->accounts[traffic], HEM_UNLIMITED);
}

void hem_credit_release(hem_net *net)
{
    while (!hem_list_empty(&net->credit.starved)) {
        hem_account *const account = HEM_CONTAINER(net->credit.starved.next, hem_account, node);
        hem_list_remove(&account->node);
        HEM_LIST_EACH (node, &account->held) {
            hem_list_remove(node);
            hem_post_end(HEM_CONTAINER(node, hem_post, node), UCS_ERR_CANCELED);
        }
    }
    free(net->credit.probes.at);
    net->credit.probes.at = NULL;
    net->credit.probes.count = net->credit.probes.capacity = 0;
}
