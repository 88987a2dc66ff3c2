/* Flow control. UCX keeps whatever arrives until it is received, so a sender spends credit, and the
   receiver grants more as it takes messages. A sender with no room is held back.

   That must deadlock no program. So a starved sender sends probes, which ranks that are stalled
   pass on to whomever they wait for. One that comes around shows that all wait for each other, and
   the sender's window is widened. One that ends at a rank which polls, or waits for anybody, does
   the same after some seconds. If none is answered, the sender goes on slowly, on loans. */
#ifndef HEM_PROGRESS_CREDIT_H
#define HEM_PROGRESS_CREDIT_H

#include "progress/net.h"

/* A longer message stays with its sender until it is received. It is just over what UCP's lanes
   send at once. */
enum { HEM_LONGEST_EAGER = 257 << 10 };

/* What a message takes of its receiver's memory besides its bytes. UCX keeps all but the shortest
   in buffers of several kilobytes. */
enum { HEM_SHORT_BYTES = 64, HEM_SHORT_COST = 256, HEM_MESSAGE_COST = 4096 };

enum { HEM_LOAN_SECONDS = 10 };

hem_status hem_credit_attach(hem_net *net);
/* Once the table of ranks is there. Both values are the same on all ranks. */
void hem_credit_set_limit(hem_net *net, size_t buffer_limit, bool all_may_be_eager);
/* Sends all that is held, and holds nothing from now on. */
void hem_credit_lift(hem_net *net);
/* Ends the posts that are held, as canceled, and frees the rest. */
void hem_credit_release(hem_net *net);

/* The sender. Any room will do for a message of any length. */
static inline bool hem_has_room(const hem_link *link, hem_traffic traffic)
{
    return link->accounts[traffic].room > 0;
}

static inline void hem_credit_spend(hem_link *link, hem_traffic traffic, size_t cost)
{
    link->accounts[traffic].room -= (int64_t)cost;
}

/* Where there is no room: whether a message may go all the same. If not, the account is starved.
   What the transport would take while its receiver is away may be overdrawn: `at_once` by a sender
   that may itself go away, and otherwise after a second. */
HEM_COLD bool hem_credit_admit(hem_account *account, size_t bytes, bool at_once);
/* The same for a post. It is pending, and `start` spends and posts it in its turn. */
HEM_COLD void hem_credit_send(hem_link *link, hem_traffic traffic, hem_post *post, size_t bytes,
                              bool at_once, void (*start)(hem_post *post));

/* The receiver. Callbacks may use it. */
HEM_COLD void hem_credit_grant(hem_net *net, int source, hem_traffic traffic);

static inline void hem_credit_take(hem_net *net, int source, hem_traffic traffic, size_t cost)
{
    if ((net->peers[source].until_grant[traffic] -= (int64_t)cost) < 0)
        hem_credit_grant(net, source, traffic);
}

/* A stream has no borders, so its receiver cannot count sends. The sender tells it now and then
   what they have cost up to which byte. */
void hem_credit_spend_on_stream(hem_link *link, size_t bytes);
void hem_credit_take_from_stream(hem_link *link, size_t bytes);

/* Deals with the probes that have come, for a wait that is stalled, or for a test. */
void hem_credit_answer_wait(hem_net *net, hem_awaited awaited);

static inline void hem_credit_answer_test(hem_net *net)
{
    if (net->credit.probes.count > 0)
        hem_credit_answer_wait(net, (hem_awaited){.others = true});
}

/* Shortens a time, so that being held back alone causes no timeout. */
static inline double hem_credit_patience(const hem_net *net, double seconds)
{
    return net->options.timeout > 0 ? HEM_LESSER(seconds, net->options.timeout / 4) : seconds;
}

/* Says, the first time, that this rank goes beyond the limit for the sake of another. */
HEM_COLD void hem_credit_warn(hem_net *net, int rank);

#endif
