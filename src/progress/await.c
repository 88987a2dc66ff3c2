/* The waits that several folders share: for a post, and for credit. */
#include "progress/wait.h"

#include "base/clock.h"
#include "progress/credit.h"

#include <stdio.h>

void hem_rank_wait_describe(const void *wait, char *text, size_t bytes)
{
    const hem_rank_wait *const about = wait;
    snprintf(text, bytes, "rank %d to %s", about->whom.rank, about->what);
}

hem_awaited hem_rank_wait_awaited(const void *wait, unsigned turn)
{
    (void)turn;
    return ((const hem_rank_wait *)wait)->whom;
}

typedef struct {
    hem_rank_wait about;
    const hem_post *post;
    double looked_at, seconds_left; /* 0 if it waits for good */
} waiting;

static hem_motion look(void *arg)
{
    waiting *const wait = arg;
    if (wait->looked_at > 0)
        wait->seconds_left -= hem_time_awake(&wait->looked_at, hem_now());
    return wait->post->pending && wait->seconds_left >= 0 ? HEM_STILL : HEM_READY;
}

static hem_status await(waiting wait)
{
    static const hem_condition ended = {look, hem_rank_wait_describe,
                                        .awaited = hem_rank_wait_awaited};
    return hem_wait_for(hem_net_of(wait.post->ucx), &ended, &wait);
}

hem_status hem_post_await(hem_post *post, const char *what)
{
    return await((waiting){{{post->peer, .served = true}, what}, .post = post});
}

hem_status hem_post_await_rank(const hem_post *post, hem_rank_wait wait)
{
    return await((waiting){wait, .post = post});
}

typedef struct {
    hem_rank_wait about;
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

hem_status hem_credit_await(hem_link *link, hem_traffic traffic, size_t bytes)
{
    static const hem_condition room = {look_room, hem_rank_wait_describe,
                                       .awaited = hem_rank_wait_awaited};
    const hem_rank_wait about = {{link->rank, .served = true},
                                 traffic == HEM_STREAM ? "receive earlier bytes of a stream"
                                                       : "handle earlier active messages"};
    return hem_wait_for(link->net, &room,
                        &(sending){about, &link->accounts[traffic], bytes, false});
}

hem_status hem_credit_await_briefly(hem_post *post)
{
    hem_net *const net = hem_net_of(post->ucx);
    const hem_rank_wait about = {{post->peer, .served = true}, "serve earlier accesses"};
    HEM_TRY(await((waiting){about, post, hem_now(), hem_credit_patience(net, HEM_LOAN_SECONDS)}));
    if (post->pending)
        hem_credit_warn(net, post->peer);
    return HEM_OK;
}
