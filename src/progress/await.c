#include "progress/await.h"

#include "base/clock.h"
#include "progress/credit.h"

#include <stdio.h>

typedef struct {
    const hem_post *post;
    const char *what;
    bool served;
    double looked_at, seconds_left; /* 0 if it waits for good */
} waiting;

static hem_motion look(void *arg)
{
    waiting *const wait = arg;
    if (wait->looked_at > 0)
        wait->seconds_left -= hem_time_awake(&wait->looked_at, hem_now());
    return wait->post->pending && wait->seconds_left >= 0 ? HEM_STILL : HEM_READY;
}

static void describe(const void *arg, char *text, size_t bytes)
{
    const waiting *const wait = arg;
    snprintf(text, bytes, "rank %d to %s", wait->post->peer, wait->what);
}

static hem_awaited awaited(const void *arg, unsigned turn)
{
    (void)turn;
    const waiting *const wait = arg;
    return (hem_awaited){.rank = wait->post->peer, .served = wait->served, .sends = !wait->served};
}

static hem_status await(waiting wait)
{
    static const hem_condition ended = {.look = look, .describe = describe, .awaited = awaited};
    return hem_wait_for(hem_net_of(wait.post->ucx), &ended, &wait);
}

hem_status hem_post_await(hem_post *post, const char *what)
{
    return await((waiting){post, what, .served = true});
}

hem_status hem_post_await_bytes(hem_post *post)
{
    return await((waiting){post, .what = "send bytes of a stream"});
}

typedef struct {
    hem_account *account;
    size_t bytes;
    bool admitted;
} sending;

static hem_motion look_room(void *arg)
{
    sending *const send = arg;
    send->admitted = send->admitted || hem_credit_admit(send->account, send->bytes, false);
    return send->admitted ? HEM_READY : HEM_STILL;
}

static void describe_room(const void *arg, char *text, size_t bytes)
{
    const hem_account *const account = ((const sending *)arg)->account;
    snprintf(text, bytes, "rank %d to %s", account->link->rank,
             account == &account->link->accounts[HEM_STREAM] ? "receive earlier bytes of a stream"
                                                             : "handle earlier active messages");
}

static hem_awaited awaited_room(const void *send, unsigned turn)
{
    (void)turn;
    return (hem_awaited){.rank = ((const sending *)send)->account->link->rank, .served = true};
}

hem_status hem_credit_await(hem_link *link, hem_traffic traffic, size_t bytes)
{
    static const hem_condition room = {
        .look = look_room, .describe = describe_room, .awaited = awaited_room};
    return hem_wait_for(link->net, &room, &(sending){&link->accounts[traffic], bytes, false});
}

hem_status hem_credit_await_briefly(hem_post *post)
{
    hem_net *const net = hem_net_of(post->ucx);
    HEM_TRY(await((waiting){post, "serve earlier accesses", true, hem_now(),
                            hem_credit_patience(net, HEM_LOAN_SECONDS)}));
    if (post->pending)
        hem_credit_warn(net, post->peer);
    return HEM_OK;
}
