/* The net is all that one world needs to make progress: its node, its worker, a link to each rank
   that it has dealt with, and the state of this folder's files. Ranks here are the world's. */
#ifndef HEM_PROGRESS_NET_H
#define HEM_PROGRESS_NET_H

#include "base/table.h"
#include "base/vec.h"
#include "gpu/gpu.h"
#include "profile/profile.h"
#include "progress/gate.h"
#include "ucx/post.h"

typedef struct hem_net hem_net;

/* What may yet send by a hook. */
typedef enum { HEM_HOOK_HANDLERS, HEM_HOOK_PLAN, HEM_HOOK_CHORE } hem_hook_kind;

/* Work that goes on while the caller waits for something else. */
typedef struct hem_hook {
    hem_list node;
    bool (*poll)(struct hem_hook *hook); /* true if it did something; it may remove itself */
    hem_hook_kind kind;
} hem_hook;

/* Each kind has its own credit, so that a flood of one holds back no other. */
typedef enum { HEM_TAGGED, HEM_ACTIVE, HEM_STREAM, HEM_TRAFFIC_KINDS } hem_traffic;

#define HEM_UNLIMITED ((int64_t)1 << 60)

/* A sender's credit with one receiver, in bytes; see progress/credit.h. */
typedef struct {
    int64_t room, window, debt;
    size_t overdrawn;  /* since there was last room */
    bool may_overdraw; /* also with sends that block */
    hem_list held;     /* hem_post, while there is no room */
    hem_list node;     /* among the net's starved accounts */
    struct hem_link *link;
    uint32_t grants; /* counts them, so that the answer to an old probe is known */
    double starved_for, next_probe, next_loan;
} hem_account;

/* The stream to one rank and that from it; see hem_credit_spend_on_stream. */
typedef struct {
    uint64_t sent, taken; /* bytes */
    int64_t unbilled;
    HEM_VEC(struct hem_credit_message) bills; /* for bytes not yet taken, oldest first */
} hem_stream_credit;

/* What this rank's handlers have sent, which never wait; see msg/am.c. */
typedef struct {
    size_t bytes, extra; /* that have yet to leave for this rank; allowed beyond the window */
    struct hem_link *paused_for; /* the rank whose copies hold up this one's messages, or NULL, */
    size_t bytes_seen;           /* how many it had, */
    double stuck_for;            /* and for how long */
} hem_copies;

/* All that is kept about a rank that this one has dealt with. */
typedef struct hem_link {
    hem_endpoint endpoint;
    hem_list node;
    hem_net *net;
    int rank;
    hem_local_rank *local;       /* if it is on this node */
    bool near;                   /* by hem_is_near */
    struct hem_channel *channel; /* once there has been a message either way */
    hem_account accounts[HEM_TRAFFIC_KINDS];
    hem_stream_credit stream;
    double nudged_at;
    double flowed_at; /* when a long transfer with it was last seen to move */
    hem_copies copies;
    enum { HEM_UNASKED, HEM_BY_SOCKET, HEM_BY_QUEUE } carrier;
    hem_lane lane;                /* the kind last opened, for reports */
    hem_gpu_route gpu_route;      /* likewise */
    unsigned gpu_routes_told;     /* a bit for each */
    uint32_t am_sent, am_ordered; /* the user's active messages to it and from it */
    uint64_t writes, flushed;     /* one-sided ones to it */
    uint64_t throttled;           /* `writes` when the sender last had to wait, */
    hem_post *throttle;           /* for this flush; or NULL */
} hem_link;

/* What is kept about every rank. */
typedef struct {
    bool asked, asks; /* whether it is in hem_finalize, or this rank is; and has no answer yet */
    bool runs_plans;  /* it did, by its last answer */
    double left_at;   /* when it last said that it is; 0: never */
    hem_link *link;
    int64_t until_grant[HEM_TRAFFIC_KINDS]; /* bytes to take from it before it gets credit */
} hem_peer;

/* The receivers' side of credit, and what the senders' accounts have in common. */
typedef struct {
    int64_t window, grant;
    int64_t widest[HEM_TRAFFIC_KINDS]; /* of the windows that a deadlock has widened */
    size_t longest_eager;              /* longer tagged messages wait with their sender */
    hem_list starved;                  /* hem_account */
    hem_hook prober;
    double probed_at;
    HEM_VEC(struct hem_credit_message) probes; /* that have yet to be answered or passed on */
    bool warned;
} hem_credit;

/* See progress/watch.h. */
typedef struct {
    HEM_VEC(struct hem_arrival) arrivals;
    const hem_table *unexpected; /* by tag: the messages that have been taken out of UCX's queue */
    hem_hook meter, answerer;
    unsigned events, events_seen; /* of UCX's progress */
    double metered_at, flowed_at;
    bool finalizing, warned_of_goodbye;
    unsigned goodbyes;
} hem_watch;

typedef struct {
    hem_status status;    /* HEM_OK while the world is whole */
    bool provisional;     /* a peer seems to have gone, and its reason may be on the way */
    bool own;             /* it began on this rank */
    int suspect;          /* while provisional: that peer, or HEM_ANY_SOURCE, */
    ucs_status_t symptom; /* and how UCX failed; UCS_OK if the peer is known to be dead */
    bool witnessed;       /* this rank has seen for itself that one of its node is dead */
    bool told;            /* the other ranks have been sent the cause */
    char text[HEM_TEXT_BYTES];
} hem_fault;

/* How this rank has lately fared when it gave up its core. */
typedef struct {
    unsigned spins; /* idle polls before a wait yields */
    unsigned yields, tests;
    bool bound;       /* to a core of its own, as far as the node's ranks go */
    bool just_raised; /* the sleep flags, and no sleep has followed */
    long switches;    /* the thread's involuntary context switches when last counted */
} hem_pace;

/* Only with the `threads` option. */
typedef struct {
    hem_list sleepers;
    int bell;      /* an event descriptor, readable while */
    unsigned rung; /* some sleepers have yet to wake */
    bool has_background, background_stops;
    pthread_t background;
} hem_threads;

typedef enum {
    HEM_STILL, /* nothing happened */
    HEM_MOVED, /* not done, but nearer: the deadline starts again */
    HEM_READY
} hem_motion;

/* Whom a wait is for. */
typedef struct {
    int rank;     /* if one of several would do, then one that has not called hem_finalize */
    bool others;  /* one of several would do */
    bool sends;   /* the rank is to send a tagged message, or bytes of a stream */
    bool served;  /* it need only be inside hem, which it still is in hem_finalize */
    bool in_plan; /* which it may still be running in hem_finalize */
} hem_awaited;

/* For what is tested again and again. All zero at its start, and whenever it moves. */
typedef struct {
    double since, next_inquiry;
    unsigned inquiries;
} hem_tester;

/* What a wait is for. Make it static const, so that `look` is inlined into the loop. Another thread
   may look too, so looking again must do no harm. */
typedef struct {
    hem_motion (*look)(void *arg);
    /* Completes "waits for ...". */
    void (*describe)(const void *arg, char *text, size_t bytes);
    /* A wait for all of several ranks gives them in turn. */
    hem_awaited (*awaited)(const void *arg, unsigned turn);
    bool in_shared_memory; /* it may come true without UCX, so look more often than UCX is polled */
    bool optional;   /* the caller may give up, so a rank that has left draws only a warning */
    bool background; /* the progress thread's, which has no deadline */
} hem_condition;

/* The fields after `timed` are set only once the wait is long enough to be worth a clock. */
typedef struct {
    unsigned polls, idle_polls;
    bool timed;
    bool warned;
    unsigned calls_seen; /* of other threads */
    unsigned inquiries, goodbyes_seen;
    double began_at, looked_at, idle_since;
    double waited, next_inquiry; /* seconds awake */
} hem_waiter;

struct hem_net {
    hem_ucx ucx;
    hem_gate gate;
    hem_list hooks;     /* hem_hook: work that advances during every wait */
    hem_hook *channels; /* or NULL; it stays out of the list, whose being empty means no work */
    void (*ring_missed)(hem_net *net); /* for the channels, now and then */
    hem_list links;
    hem_pace pace;
    hem_profile *profile;             /* or NULL */
    bool in_handler;                  /* a poll runs the user's code, or must not collapse */
    _Atomic pthread_t handler_thread; /* relaxed: a thread only looks for its own name here */
    bool leaving;      /* every rank has said goodbye, so a peer that goes away is no fault */
    bool judges_links; /* start-up is over, and each new link must meet the `require` option */
    const char *call;  /* the public call that may wait, for messages */
    unsigned callers;  /* with several threads: calls under way */
    double peers_checked_at;
    hem_options options; /* complete, with this rank and the world's size */
    hem_peer *peers;
    hem_node node;
    hem_fault fault;
    hem_credit credit;
    hem_watch watch;
    hem_threads threads;
    hem_gpu gpu;
    hem_link last_resort; /* for bad news from a rank that cannot have any other */
};

static inline hem_net *hem_net_of(const hem_ucx *ucx)
{
    return HEM_CONTAINER(ucx, hem_net, ucx);
}

static inline hem_link *hem_link_of(const hem_endpoint *endpoint)
{
    return HEM_CONTAINER(endpoint, hem_link, endpoint);
}

static inline void hem_link_note_flow(hem_link *link, double now)
{
    link->flowed_at = link->net->watch.flowed_at = now;
}

static inline void hem_net_count_received(const hem_net *net, size_t bytes)
{
    if (__builtin_expect(net->profile != NULL, 0))
        hem_profile_add_bytes(net->profile, bytes);
}

static inline void hem_hook_init(hem_hook *hook, hem_hook_kind kind, bool (*poll)(hem_hook *hook))
{
    *hook = (hem_hook){.poll = poll, .kind = kind};
    hem_list_init(&hook->node);
}

static inline void hem_hook_add(hem_net *net, hem_hook *hook)
{
    if (hem_list_empty(&hook->node))
        hem_list_append(&net->hooks, &hook->node);
}

#endif
