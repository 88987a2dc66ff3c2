/* One world's UCP context and worker, and its links to other ranks. Ranks here are the world's. */
#ifndef HEM_NET_NET_H
#define HEM_NET_NET_H

#include "base/error.h"
#include "base/list.h"
#include "base/vec.h"
#include "mem/gpu.h"
#include "net/gate.h"
#include "net/guest.h"
#include "net/notice.h"

#include <sys/types.h>
#include <ucp/api/ucp.h>

typedef struct hem_net hem_net;

/* Every active message id that hem gives to UCP. */
enum {
    HEM_UCP_AM_WAKE,
    HEM_UCP_AM_FAULT,
    HEM_UCP_AM_LANE,
    HEM_UCP_AM_USER,
    HEM_UCP_AM_ATOMIC,
    HEM_UCP_AM_CREDIT,
    HEM_UCP_AM_WATCH
};

/* The top two bits of a UCP tag. */
typedef enum { HEM_TAG_USER, HEM_TAG_SETUP, HEM_TAG_LANE } hem_tag_class;
#define HEM_TAG_CLASS_SHIFT 62

/* A peer's region, as this process sees it. */
typedef struct {
    uint64_t serial; /* of the region, in the peer */
    ucp_rkey_h rkey;
    char *base;    /* NULL: it cannot be mapped */
    bool attached; /* by hem, and not by UCX */
} hem_mapping;

/* Work that goes on while the caller waits for something else. */
typedef struct hem_hook {
    hem_list node;
    bool (*poll)(struct hem_hook *hook); /* true if it did something; it may remove itself */
    bool is_chore;                       /* no other rank's wait depends on it */
} hem_hook;

/* Each kind has its own credit, so that a flood of one holds back no other. */
typedef enum { HEM_TAGGED, HEM_ACTIVE, HEM_STREAM, HEM_TRAFFIC_KINDS } hem_traffic;

/* A sender's credit with one receiver, in bytes; see net/credit.h. */
typedef struct {
    int64_t room, window, debt;
    hem_list held; /* hem_post, while there is no room */
    hem_list node; /* among the net's starved accounts */
    struct hem_link *link;
    uint32_t grants; /* counts them, so that the answer to an old probe is known */
    double starved_for, next_probe, next_loan;
} hem_account;

/* The stream to one rank and that from it; see hem_credit_spend_on_stream. */
typedef struct {
    uint64_t sent, taken; /* bytes */
    int64_t unbilled;
    HEM_VEC(struct hem_credit_message)
    bills; /* for bytes that have yet to be taken, oldest first */
} hem_stream_credit;

/* All that is kept about a rank that this one has dealt with. */
typedef struct hem_link {
    hem_list node;
    hem_net *net;
    int rank;
    ucp_ep_h endpoint;
    hem_account accounts[HEM_TRAFFIC_KINDS];
    hem_stream_credit stream;
    double flowed_at; /* when a long transfer with it was last seen to move */
    bool am_paused;   /* its active messages wait until this rank's answers have left */
    HEM_VEC(hem_mapping) mappings;
    hem_lane lane;                /* the kind last opened, for reports */
    hem_gpu_route gpu_route;      /* likewise */
    unsigned gpu_routes_told;     /* a bit for each */
    uint32_t am_sent, am_ordered; /* the user's active messages to it and from it */
    uint64_t writes, flushed;     /* one-sided ones to it */
    uint64_t throttled;           /* `writes` when the sender last had to wait, */
    struct hem_post *throttle;    /* for this flush; or NULL */
} hem_link;

/* What goes with a rank's address. */
typedef struct {
    uint64_t node;    /* equal for ranks that can share memory */
    uint64_t host;    /* equal for ranks that have the same network interfaces */
    hem_lane lane;    /* its setting */
    pid_t pid;        /* 0 unless it means the same process here */
    int beacon;       /* HEM_NO_SEGMENT unless it has one, on this node */
    bool asked, asks; /* whether it is in hem_finalize, or this rank is; and has no answer yet */
    double left_at;   /* when it last said that it is; 0: never */
    hem_link *link;
    int64_t until_grant[HEM_TRAFFIC_KINDS]; /* bytes to take from it before it gets credit */
} hem_peer;

/* The receivers' side of credit, and what the senders' accounts have in common. */
typedef struct {
    int64_t window, grant;
    size_t longest_eager; /* longer tagged messages wait with their sender */
    hem_list starved;     /* hem_account */
    hem_hook prober;
    double probed_at;
    HEM_VEC(struct hem_credit_message) probes; /* that have yet to be answered or passed on */
    bool warned;
} hem_credit;

/* See net/watch.h. */
typedef struct {
    HEM_VEC(struct hem_arrival) arrivals;
    hem_hook meter, answerer;
    unsigned events, events_seen; /* of UCX's progress */
    double metered_at, flowed_at;
    bool finalizing;
    unsigned goodbyes;
} hem_watch;

typedef struct {
    hem_status status;    /* HEM_OK while the world is whole */
    bool provisional;     /* a peer seems to have gone, and its reason may be on the way */
    bool own;             /* it began on this rank */
    int suspect;          /* while provisional: that peer, or HEM_ANY_SOURCE, */
    ucs_status_t symptom; /* and how UCX failed; UCS_OK if the peer is known to be dead */
    bool starved;         /* UCX ran out of memory, and would crash if its worker were destroyed */
    bool told;            /* the other ranks have been sent the cause */
    char text[HEM_TEXT_BYTES];
    hem_notice *notice;
} hem_fault;

/* How this rank has lately fared when it gave up its core. */
typedef struct {
    unsigned spins; /* idle polls before a wait yields */
    unsigned yields, tests;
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

struct hem_net {
    hem_gate gate;
    ucp_worker_h worker; /* NULL once the world has broken */
    hem_list hooks;      /* hem_hook: work that advances during every wait */
    hem_list posts;      /* hem_post: requests that UCX has not finished */
    hem_list spare_posts;
    hem_list links;
    hem_list regions; /* hem_region */
    uint64_t regions_made;
    hem_pace pace;
    bool in_handler;                  /* the user's code is running inside a poll */
    _Atomic pthread_t handler_thread; /* relaxed: a thread only looks for its own name here */
    bool leaving;      /* every rank has said goodbye, so a peer that goes away is no fault */
    bool judges_links; /* start-up is over, and each new link must meet the `require` option */
    const char *call;  /* the public call that may wait, for messages */
    double peers_checked_at;
    hem_options options; /* complete, with this rank and the world's size */
    hem_peer *peers;
    char *addresses;
    size_t address_bytes; /* their stride */
    char *devices;        /* hem's value for UCX_NET_DEVICES, or NULL */
    ucp_context_h context;
    int event_fd, spare_fd;
    hem_fault fault;
    hem_credit credit;
    hem_watch watch;
    void *beacon;
    bool has_sysv; /* UCX may use System V memory, and so may hem */
    hem_threads threads;
    hem_gpu gpu;
    char complaint[HEM_COMPLAINT_BYTES]; /* UCX's first error in opening or mapping */
    bool told_shortage, told_unmapped;
};

/* Collective. net is zero but for its gate. `attach` runs before any peer knows this worker's
   address, to set handlers. The caller must end with hem_net_close, unless `earlier` is a failure:
   then this only passes that on to all ranks. */
hem_status hem_net_open(hem_net *net, const hem_options *options, hem_status earlier,
                        hem_status (*attach)(hem_net *net));
void hem_net_close(hem_net *net);

hem_status hem_net_set_handler(hem_net *net, unsigned id, ucp_am_recv_callback_t handler,
                               void *arg);

/* True if UCX takes addresses in the GPU's memory. */
bool hem_net_reaches_gpu(const hem_net *net);

HEM_COLD hem_status hem_link_open(hem_net *net, int rank, hem_link **link);

/* For UCX's callbacks. NULL if the world has broken, which the next wait reports. */
hem_link *hem_link_in_callback(hem_net *net, int rank);

/* A failure here has broken the world. */
static inline hem_status hem_link_to(hem_net *net, int rank, hem_link **link)
{
    *link = net->peers[rank].link;
    return *link ? HEM_OK : hem_link_open(net, rank, link);
}

static inline bool hem_shares_host(const hem_net *net, int rank)
{
    return net->peers[rank].host == net->peers[net->options.rank].host;
}

static inline bool hem_shares_node(const hem_net *net, int rank)
{
    return net->peers[rank].node == net->peers[net->options.rank].node;
}

#endif
