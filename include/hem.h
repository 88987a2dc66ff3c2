/*
 * hem: halo exchange and messaging on UCX.
 *
 * Rules that hold for every call:
 * - A call that can fail returns a hem_status, and hem_last_error() then gives the cause and the
 *   remedy. Outputs are written only on success, unless the call says otherwise.
 * - A "collective" call is made by every rank of the team, in the same order. The rest are local.
 * - Buffers, lists and structs stay the caller's, and hem is done with them on return, unless the
 *   call says otherwise. A callback and its arg must last for as long as hem may call it.
 * - A handle lasts until the call that frees it, its team or its world. If it has ended with one of
 *   those two, freeing it does nothing, and neither does freeing memory or an operator of a team
 *   that has ended. Returned strings need no freeing.
 * - In an options struct zero means the default. struct_size lets the struct grow, and is the
 *   stride of an array of them: set it to the struct's sizeof, or leave it zero, which means the
 *   same. Only where a call bypasses this header does zero stand for version 1.0's size.
 * - A dead rank, a timeout, a mismatch in flight or an abort breaks the whole world for good: every
 *   later call returns that status, hem touches no buffer again, and only the calls that free work.
 * - One thread at a time may use a world and what was made from it, unless its `threads` option is
 *   set. A forked child may not use it at all.
 */
#ifndef HEM_H
#define HEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status and version ---------------------------------------------------------------------- */

typedef enum {
    HEM_OK,
    HEM_ERR_ARGUMENT,    /* an argument or a setting is wrong; nothing was done */
    HEM_ERR_MEMORY,      /* memory ran out */
    HEM_ERR_UNSUPPORTED, /* this build or this machine cannot do it */
    HEM_ERR_BOOTSTRAP,   /* the launcher or the allgather callback failed */
    HEM_ERR_TRANSPORT,   /* UCX or the GPU failed */
    HEM_ERR_TRUNCATED,   /* a message was longer than its receive buffer */
    HEM_ERR_MISMATCH,    /* ranks disagree about a collective call */
    HEM_ERR_PEER,        /* another rank is gone, or has called hem_finalize */
    HEM_ERR_TIMEOUT,     /* a wait outlasted the timeout setting */
    HEM_ERR_CANCELED,    /* the receive was canceled */
    HEM_ERR_ABORTED      /* some rank called hem_abort or hem_interrupt */
} hem_status;

/* The text of this thread's last failure, valid until its next one. Never NULL. */
const char *hem_last_error(void);
/* For wrappers such as hem_mpi.h: makes a copy of text this thread's last error. Returns status,
   unless that is a failure and the `on_error` option ends the process. */
hem_status hem_set_last_error(hem_status status, const char *text);
/* The enumerator's own spelling, such as "HEM_ERR_PEER". */
const char *hem_status_name(hem_status status);
/* The versions of the loaded libraries, such as "1.1.0". */
const char *hem_version(void);
const char *hem_ucx_version(void);
/* Seconds since some fixed moment, on a clock that never goes back. Needs no hem_init. */
double hem_time(void);

/* ---- Discovery ------------------------------------------------------------------------------- */

typedef enum {
    HEM_DEVICE_NETWORK,
    HEM_DEVICE_SHARED_MEMORY,
    HEM_DEVICE_ACCELERATOR,
    HEM_DEVICE_SELF
} hem_device_type;

/* The longest transfer in bytes by each of UCT's three methods; 0: missing; SIZE_MAX: no limit. */
typedef struct {
    size_t max_short, max_bcopy, max_zcopy;
} hem_limits;

/* One transport on one device. Only hem allocates these, so fields may be added at the end. */
typedef struct hem_resource {
    const struct hem_resource *next;
    const char *transport, *device;
    hem_device_type device_type;
    const char *problem; /* NULL, or why the interface did not open; the rest is then zero */
    double latency;      /* seconds, by UCX's own estimate, as are overhead and bandwidth */
    double overhead;     /* seconds of processor time for each message */
    double bandwidth;    /* bytes per second */
    hem_limits am, put, get;
    const char *const *atomics32, *const *atomics64; /* names such as "add", ended by NULL */
} hem_resource;

/* One port of an RDMA device, as libibverbs sees it, whether or not UCX offers it. Only hem
   allocates these, so fields may be added at the end. */
typedef struct hem_port {
    const struct hem_port *next;
    const char *name;        /* as a resource's device, such as "mlx5_0:1" */
    const char *state;       /* "active", "down", "init", "armed", "deferred" or "unknown" */
    const char *link_layer;  /* "InfiniBand" or "Ethernet" */
    double rate;             /* bits per second; 0: unknown */
    size_t mtu;              /* bytes */
    unsigned lid;            /* 0: none, as on Ethernet */
    const char *const *gids; /* those in use, written as IPv6 addresses, ended by NULL */
    int numa_node;           /* of the device; -1: unknown */
} hem_port;

/* One memory domain. Only hem allocates these, so fields may be added at the end. */
typedef struct hem_domain {
    const struct hem_domain *next;
    const char *component, *name;
    const char *problem;             /* NULL, or why the domain did not open */
    const char *const *memory_types; /* names such as "host" and "cuda", ended by NULL */
    size_t max_allocation;           /* bytes; 0: it cannot allocate; SIZE_MAX: no limit */
    size_t max_registration;         /* likewise */
    const hem_resource *resources;
    const hem_port *ports; /* if the domain is an RDMA device */
} hem_domain;

/* Lists this machine's memory domains and what they offer. An RDMA device that UCX does not list
   comes last, with the component "verbs" and a problem. Needs no hem_init. The list, with all that
   it points to, lasts until hem_discover_free. */
hem_status hem_discover(hem_domain **domains);
/* Finds the resource that a device and a transport name, and opens its interface to prove that it
   works. Old and short transport names (rc, ud, mm) are understood. The result lies in domains. */
hem_status hem_discover_open(const hem_domain *domains, const char *device, const char *transport,
                             const hem_resource **resource);
void hem_discover_free(hem_domain *domains);

/* ---- Start-up -------------------------------------------------------------------------------- */

typedef struct hem_team hem_team;

/* How plans and collectives reach a peer. Messages take a shared lane too, and otherwise UCP. */
typedef enum {
    HEM_LANE_AUTO,   /* shared where the peer's memory can be mapped, otherwise tag */
    HEM_LANE_SHARED, /* slots in memory that both ranks map; as a setting, the same as auto */
    HEM_LANE_TAG,    /* UCP's tagged messages */
    HEM_LANE_AM,     /* UCP's active messages */
    HEM_LANE_SELF    /* a copy; never a setting */
} hem_lane;

/* How a GPU's data reaches a peer. */
typedef enum {
    HEM_GPU_UNUSED,
    HEM_GPU_IPC,   /* packed straight into the peer's GPU memory */
    HEM_GPU_UCX,   /* handed to UCX where it lies */
    HEM_GPU_STAGED /* through pinned memory */
} hem_gpu_route;

/* How a collective is carried out; the manual's page on collectives says which suits what. */
typedef enum {
    HEM_ALGORITHM_AUTO,
    HEM_ALGORITHM_DISSEMINATION,
    HEM_ALGORITHM_BINOMIAL,
    HEM_ALGORITHM_DOUBLING,
    HEM_ALGORITHM_HALVING, /* reduce-scatter plus allgather */
    HEM_ALGORITHM_RING,
    HEM_ALGORITHM_BRUCK,
    HEM_ALGORITHM_PAIRWISE,
    HEM_ALGORITHM_TWO_STAGE,   /* inside each node, and between nodes */
    HEM_ALGORITHM_TREE,        /* inside a node, along its caches */
    HEM_ALGORITHM_MULTI_LEADER /* every rank of a node carries a part between nodes */
} hem_algorithm;

/* What must carry the traffic, or else hem_init fails with HEM_ERR_UNSUPPORTED. */
typedef enum {
    HEM_REQUIRE_NOTHING,
    HEM_REQUIRE_SHM, /* shared memory between the ranks of each host; anything between hosts */
    HEM_REQUIRE_RDMA /* anything but TCP, between any two ranks */
} hem_requirement;

/* What a call does when it fails. HEM_ERR_CANCELED is always returned. */
typedef enum {
    HEM_ON_ERROR_DEFAULT,
    HEM_ON_ERROR_RETURN,
    HEM_ON_ERROR_EXIT, /* tells the other ranks, logs the text, and calls exit(EXIT_FAILURE) */
    HEM_ON_ERROR_ABORT /* the same with abort() */
} hem_on_error;

/* What a wait does once it has lasted a few milliseconds. */
typedef enum {
    HEM_WAIT_AUTO, /* spins where the rank is bound to a core that nobody else wants; else sleeps */
    HEM_WAIT_SPIN, /* keeps looking, and yields to whoever wants the core */
    HEM_WAIT_SLEEP /* frees the core, and ends some tens of microseconds later */
} hem_wait_policy;

/* A field that is left zero takes its value from the variable named beside it. */
typedef struct {
    size_t struct_size;
    int rank, size; /* read only with allgather */
    /* Blocking; puts every rank's bytes into all, in rank order; returns 0 on success. It is called
       only inside hem_init. */
    int (*allgather)(const void *mine, void *all, size_t bytes, void *arg);
    void *allgather_arg;
    /* Called on the waiting thread once a wait has lasted a microsecond or two, so that the host's
       own transfers advance; not by tests, nor on the progress thread. It must not call hem. */
    void (*idle)(void *arg);
    void *idle_arg;
    /* Takes each warning, as a line without its end; default: stderr. It must not call hem. */
    void (*log)(const char *text, void *arg);
    void *log_arg;
    hem_lane lane;  /* HEM_LANE: auto, tag or am */
    double timeout; /* HEM_TIMEOUT: seconds that one wait may last; default or < 0: no limit */
    double stall_warning; /* HEM_STALL_WARNING: seconds until a wait is logged; 60; < 0: never */
    /* HEM_ALGORITHM: forces it on every collective that it can carry out. The same on all ranks. */
    hem_algorithm algorithm;
    /* HEM_CHECK: ranks compare their arguments before each collective. The same on all ranks. */
    bool check;
    /* HEM_THREADS: any thread may call at any time. Still, one at a time may make collective calls
       on a team, or use a plan, a request or one end of a stream; and hem_finalize comes after all
       other calls. */
    bool threads;
    /* HEM_PROGRESS_THREAD: as `threads`, and a thread of hem's advances transfers and runs handlers
       while the caller is elsewhere. */
    bool progress_thread;
    bool report;             /* HEM_REPORT: hem_init logs how this rank reaches the others */
    hem_requirement require; /* HEM_REQUIRE: none, shm or rdma */
    /* HEM_BUFFER_LIMIT: the bytes of each kind of message that a rank keeps unreceived before their
       senders are held back; 16 MiB; SIZE_MAX: no limit. The least of all ranks' values counts. */
    size_t buffer_limit;
    /* HEM_ON_ERROR: return, exit or abort. A call that has no world follows the latest hem_init. */
    hem_on_error on_error;
    bool quiet;                  /* HEM_QUIET: the cause of a broken world is not logged */
    hem_wait_policy wait_policy; /* HEM_WAIT_POLICY: auto, spin or sleep */
    /* HEM_PEER_TIMEOUT: seconds that the network waits for a rank that does not answer, and may be
       stopped or dead; 900; < 0: no limit. */
    double peer_timeout;
    /* HEM_TRACE: the name of a file, which hem_init empties. hem_finalize, or the breaking of the
       world, writes each rank's latest calls into it, as Trace Event JSON. On all ranks or none. */
    const char *trace;
    /* HEM_PROFILE: hem_finalize logs a table of the job's calls on rank 0. The same on all ranks.
     */
    bool profile;
} hem_options;

/* Collective. Makes a world from the allgather callback if there is one, else from the launcher
   (PMIx or PMI-1), else of this process alone. options may be NULL. At most 2^20 ranks. */
hem_status hem_init(const hem_options *options, hem_team **world);
/* The same, with the size that a struct_size of zero stands for. */
hem_status hem_init_sized(size_t struct_size, const hem_options *options, hem_team **world);
#define hem_init(...) hem_init_sized(sizeof(hem_options), __VA_ARGS__)
/* Collective. Frees the world and every team, request, grid, plan, operator and allocation left in
   it. It does so in a broken world too, and then returns the status that broke it. Meanwhile this
   rank runs handlers and serves one-sided access; a rank that waits for more breaks the world. */
hem_status hem_finalize(hem_team *world);
/* Breaks the world: calls on every rank return HEM_ERR_ABORTED with the reason, which may be NULL.
   Any thread may call it, with or without `threads`, until hem_finalize has begun; a signal handler
   may not. It ends no process. In a world that is already broken, the first cause stays. */
hem_status hem_abort(hem_team *team, const char *reason);
/* The same for a signal handler, at any time: calls return HEM_ERR_ABORTED. The node's other ranks
   learn of it at once, and other nodes through any of them that is inside hem. A team that is NULL,
   or whose world has ended, is ignored. */
void hem_interrupt(hem_team *team);
/* This rank's number in the team, and how many ranks that has. Both are -1 for a NULL team. */
int hem_rank(const hem_team *team);
int hem_size(const hem_team *team);
/* The same among those of the team's ranks that are on this node, as in hem_team_node. To give each
   rank a GPU, call cudaSetDevice(hem_node_rank(world) % gpus) after hem_init. */
int hem_node_rank(const hem_team *team);
int hem_node_size(const hem_team *team);

typedef struct {
    size_t struct_size;
    hem_lane lane;      /* of the last plan or collective made with the peer, or else of the next */
    char transport[32]; /* what carries UCP's messages to the peer, such as "rc_verbs" */
    char device[64];    /* such as "mlx5_0:1" */
    char long_transport[32], long_device[64]; /* the same for long ones; of several, the first */
    hem_gpu_route gpu_route; /* of the last plan or collective made with the peer on a GPU */
} hem_path;

/* Tells how this rank reaches a peer, connecting to it if need be. */
hem_status hem_path_to(hem_team *team, int peer, hem_path *path);
/* "auto", "shared", "tag", "am" or "self". */
const char *hem_lane_name(hem_lane lane);
/* "unused", "ipc", "ucx" or "staged". */
const char *hem_gpu_route_name(hem_gpu_route route);
/* Its value for HEM_ALGORITHM, such as "ring" or "two-stage". */
const char *hem_algorithm_name(hem_algorithm algorithm);

/* ---- Teams ----------------------------------------------------------------------------------- */

/* A team is an ordered set of ranks; the world is the first. Traffic of different teams never
   mixes. A team does not depend on the one that it was made from. It takes the lowest of 1,023
   numbers that is free on every rank that joins a team in that call, so a rank can be in 1,024
   teams at once, less those that its partners are in without it. */

/* Collective. Ranks of one color form a team, ordered by key and then by rank. With a negative
   color, *part becomes NULL. */
hem_status hem_team_split(hem_team *team, int color, int key, hem_team **part);
/* Collective over the listed ranks of the team alone, which all give the same list. They form a
   team in its order. */
hem_status hem_team_create(hem_team *team, const int *ranks, int count, hem_team **part);
/* Collective. The same ranks in the same order. */
hem_status hem_team_dup(hem_team *team, hem_team **copy);
/* Collective. Those of the team's ranks that can share memory with this one. */
hem_status hem_team_node(hem_team *team, hem_team **node);
/* Collective. Frees the team with its grids, plans and memory, and drops messages that were sent in
   it and not received or handled. If a rank still has a request, a running plan or another thread's
   call there, it fails on all and frees nothing. NULL is ignored. */
hem_status hem_team_free(hem_team *team);
/* The world's number for one of a team's ranks, as error texts use it; -1 if there is none. */
int hem_rank_in_world(const hem_team *team, int rank);

/* ---- Tagged messages ------------------------------------------------------------------------- */

#define HEM_ANY_SOURCE (-1)
#define HEM_NO_RANK (-2) /* a peer with whom every transfer is a no-op */
#define HEM_ANY_TAG UINT32_MAX

typedef struct hem_request hem_request;

/* What was received. bytes is the length that was sent, also after HEM_ERR_TRUNCATED, when the
   buffer's contents are undefined. From HEM_NO_RANK, and for a send or a canceled receive, it is
   {HEM_NO_RANK, HEM_ANY_TAG, 0}. Wherever a call takes one, it may be NULL. */
typedef struct {
    int source;
    uint32_t tag;
    size_t bytes;
} hem_message;

/* Messages from one rank to another match in the order in which they were sent. hem_send returns
   once data may be reused, which may be only when the peer receives; to oneself, at once. */
hem_status hem_send(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag);
hem_status hem_recv(hem_team *team, void *data, size_t capacity, int source, uint32_t tag,
                    hem_message *got);
/* Both at once, so that a ring of them cannot deadlock. The buffers must not overlap. */
hem_status hem_sendrecv(hem_team *team, const void *send, size_t bytes, int dest, uint32_t send_tag,
                        void *recv, size_t capacity, int source, uint32_t recv_tag,
                        hem_message *got);

/* These return at once. data belongs to hem until a test or a wait has ended the request. */
hem_status hem_isend(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag,
                     hem_request **request);
hem_status hem_irecv(hem_team *team, void *data, size_t capacity, int source, uint32_t tag,
                     hem_request **request);

/* A request that has ended, well or badly, is freed and set to NULL, and its status is returned;
   done and index are written even after a failure. A NULL request counts as ended, and one that has
   ended with its team gives HEM_ERR_CANCELED. */
hem_status hem_test(hem_request **request, bool *done, hem_message *got);
hem_status hem_wait(hem_request **request, hem_message *got);
/* Ends one request, the oldest of those that can be, and gives its index, or count if all are NULL.
   All must be of one world. */
hem_status hem_wait_any(hem_request **requests, size_t count, size_t *index, hem_message *got);
/* Ends them all, and returns the first failure. got is NULL or has count entries. */
hem_status hem_wait_all(hem_request **requests, size_t count, hem_message *got);
/* Withdraws a receive that no message has matched: waiting for it then gives HEM_ERR_CANCELED. A
   matched receive, and any send, goes on. Either way the request must still be ended. */
hem_status hem_cancel(hem_request *request);

/* Describe the message that hem_recv would take, and leave it. hem_probe waits for one. */
hem_status hem_probe(hem_team *team, int source, uint32_t tag, hem_message *got);
hem_status hem_iprobe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got);

/* ---- Active messages ------------------------------------------------------------------------- */

#define HEM_AM_IDS 256

/* header and payload are aligned to 8 bytes, and valid until the handler returns. */
typedef struct {
    hem_team *team;
    int source;
    unsigned id;
    const void *header, *payload;
    size_t header_bytes, payload_bytes;
} hem_am;

/* Runs inside any hem call that waits or tests, or on the progress thread, one handler at a time.
   It may call hem_am_send, hem_am_register, hem_isend, hem_irecv, hem_cancel and hem_abort; a call
   that waits or tests gives HEM_ERR_ARGUMENT. */
typedef void (*hem_am_handler)(const hem_am *message, void *arg);

/* Sets the handler of an id below HEM_AM_IDS, or with NULL removes it. A message that finds no
   handler is kept until there is one. Those from one rank to one id are handled in order. */
hem_status hem_am_register(hem_team *team, unsigned id, hem_am_handler handler, void *arg);
/* Header and payload may have any size, and may be reused on return. Inside a handler the call
   copies them and never waits. */
hem_status hem_am_send(hem_team *team, int dest, unsigned id, const void *header,
                       size_t header_bytes, const void *payload, size_t payload_bytes);

/* Advances the world's requests and started plans and runs its handlers, without waiting. */
hem_status hem_progress(hem_team *team);
/* Does the same until done(arg) is true, and rests as any wait does. done must not call hem.
   It may run on any thread that is inside hem, but never at the same time as a handler. */
hem_status hem_progress_until(hem_team *team, bool (*done)(void *arg), void *arg);
/* For a host with a poll loop of its own. Does the same as hem_progress, and then tells how to
   sleep: until the descriptor is readable, and for at most so many milliseconds, which may be 0.
   Make it the last call of hem before every sleep. The descriptor is hem's: do not read or close
   it. It stays the same until the world ends or breaks, which closes it. */
hem_status hem_progress_arm(hem_team *team, int *descriptor, int *milliseconds);

/* ---- Byte streams ---------------------------------------------------------------------------- */

/* Each rank has one ordered stream to each rank, with no message borders. Streams belong to the
   world, and another team is refused. What has been sent and not received takes the receiver's
   memory, up to its `buffer_limit`. */

/* Returns once data may be reused. */
hem_status hem_stream_send(hem_team *world, const void *data, size_t bytes, int dest);
/* Waits for at least one byte, and tells how many it took. With no capacity, or from HEM_NO_RANK,
   that is 0. */
hem_status hem_stream_recv(hem_team *world, void *data, size_t capacity, int source, size_t *bytes);
/* Waits for exactly that many. */
hem_status hem_stream_recv_all(hem_team *world, void *data, size_t bytes, int source);

/* ---- Types and operators --------------------------------------------------------------------- */

/* 0 is no type and no operator, so that a forgotten one is caught. Integers wrap around. */
typedef enum {
    HEM_I8 = 1,
    HEM_I16,
    HEM_I32,
    HEM_I64,
    HEM_U8,
    HEM_U16,
    HEM_U32,
    HEM_U64,
    HEM_F16,  /* IEEE half precision */
    HEM_BF16, /* bfloat16 */
    HEM_F32,
    HEM_F64,
    HEM_COMPLEX_F32, /* two floats, the real part first */
    HEM_COMPLEX_F64
} hem_type;

typedef enum {
    HEM_SUM = 1,
    HEM_PRODUCT,
    /* Not for complex types. A NaN among the values gives NaN. */
    HEM_MIN,
    HEM_MAX,
    /* The same on pairs, `struct { T value; int64_t location; }`, which have 16 bytes for every T.
       Of equal values the lowest location wins. Only for collectives. MPI's pairs, whose location
       is an int, need HEM_MINLOC32 and HEM_MAXLOC32. */
    HEM_MINLOC,
    HEM_MAXLOC,
    /* Only for integers. The logical ones take all but 0 for true, and give 0 or 1 wherever two
       values meet. */
    HEM_BIT_AND,
    HEM_BIT_OR,
    HEM_BIT_XOR,
    HEM_LOGICAL_AND,
    HEM_LOGICAL_OR,
    HEM_LOGICAL_XOR,
    HEM_REPLACE, /* only for hem_redistribute_plan */
    /* As HEM_MINLOC and HEM_MAXLOC, on `struct { T value; int32_t location; }`: the layout of
       MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_2INT and their kin. */
    HEM_MINLOC32,
    HEM_MAXLOC32,
    /* Only for collectives, on real and complex types: HEM_SUM, divided by the number of ranks that
       it is over. */
    HEM_AVERAGE,
    HEM_FIRST_USER_OP = 256, /* what hem_op_create gives lies between these two */
    HEM_LAST_USER_OP = 0x7fffffff
} hem_op;

/* Sets out[i] to left[i] combined with right[i], for count values. out may be left or right. The
   operation must be associative. The function must not call hem. */
typedef void (*hem_op_function)(void *out, const void *left, const void *right, size_t count,
                                void *arg);

/* Makes an operator for the collectives of the team's world, on values of 1 to 2,048 bytes; their
   `type` is then ignored. Unless it commutes, lower ranks' values always stay on the left. */
hem_status hem_op_create(hem_team *team, hem_op_function function, void *arg, size_t value_bytes,
                         bool commutes, hem_op *op);
/* Plans made with the operator go on working, and still call its function. */
hem_status hem_op_free(hem_team *team, hem_op op);

/* Messages, collectives and plans take a GPU's memory as they take the host's, after the work in
   CUDA's default stream. Auto tells by the address: device and managed memory are the GPU's, and
   pinned memory goes with either. Where the work is the GPU's, it must reach all of this rank's
   buffers; other ranks choose for themselves. A rank can use one GPU. */
typedef enum { HEM_MEMORY_AUTO, HEM_HOST, HEM_CUDA } hem_memory;

/* ---- Collectives ----------------------------------------------------------------------------- */

/* All of these are collective, and the buffers are the caller's again on return.
   - `bytes`, and `count` in hem_reduce_scatter, is the size of one rank's block.
   - send == recv means in place, a rank's block lying at its own position in that buffer. Each rank
     decides this for itself. Otherwise the two must not overlap.
   - What only the root uses may be NULL elsewhere, and is ignored there, with one exception: in a
     gather or a scatter, send == recv means in place on every rank, where MPI would ignore it.
   - A reduction gives the same bits on every run with the same ranks, nodes and settings. */

hem_status hem_barrier(hem_team *team);
hem_status hem_bcast(hem_team *team, void *data, size_t bytes, int root);
hem_status hem_reduce(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                      hem_op op, int root);
/* Every rank gets the same bits. */
hem_status hem_allreduce(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                         hem_op op);
/* send holds a block for every rank; rank i gets the reduction of all ranks' block i. */
hem_status hem_reduce_scatter(hem_team *team, const void *send, void *recv, size_t count,
                              hem_type type, hem_op op);
/* Rank i gets the reduction over ranks 0 to i; in hem_exscan over 0 to i - 1, and rank 0's recv
   stays as it is. */
hem_status hem_scan(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                    hem_op op);
hem_status hem_exscan(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                      hem_op op);
hem_status hem_gather(hem_team *team, const void *send, void *recv, size_t bytes, int root);
hem_status hem_scatter(hem_team *team, const void *send, void *recv, size_t bytes, int root);
hem_status hem_allgather(hem_team *team, const void *send, void *recv, size_t bytes);
hem_status hem_alltoall(hem_team *team, const void *send, void *recv, size_t bytes);

/* With a size for each rank. Each list has an entry for every rank, and is in bytes; only the
   counts of hem_reduce_scatterv are in values. With NULL offsets the blocks follow each other.
   Blocks that are received must not overlap. A rank that works in place needs the lists, root or
   not. */
hem_status hem_reduce_scatterv(hem_team *team, const void *send, void *recv, const size_t *counts,
                               hem_type type, hem_op op);
hem_status hem_gatherv(hem_team *team, const void *send, size_t bytes, void *recv,
                       const size_t *recv_bytes, const size_t *recv_offsets, int root);
hem_status hem_scatterv(hem_team *team, const void *send, const size_t *send_bytes,
                        const size_t *send_offsets, void *recv, size_t bytes, int root);
hem_status hem_allgatherv(hem_team *team, const void *send, void *recv, const size_t *recv_bytes,
                          const size_t *recv_offsets);
/* In place, the lists for sending must be NULL or equal to those for receiving. */
hem_status hem_alltoallv(hem_team *team, const void *send, const size_t *send_bytes,
                         const size_t *send_offsets, void *recv, const size_t *recv_bytes,
                         const size_t *recv_offsets);

typedef enum {
    HEM_BARRIER = 1,
    HEM_BCAST,
    HEM_REDUCE,
    HEM_ALLREDUCE,
    HEM_REDUCE_SCATTER,
    HEM_SCAN,
    HEM_EXSCAN,
    HEM_GATHER,
    HEM_SCATTER,
    HEM_ALLGATHER,
    HEM_ALLTOALL,
    HEM_REDUCE_SCATTERV,
    HEM_GATHERV,
    HEM_SCATTERV,
    HEM_ALLGATHERV,
    HEM_ALLTOALLV
} hem_collective_kind;

/* Any of the calls above, as data. Fields that the call does not have are ignored. */
typedef struct {
    size_t struct_size;
    hem_collective_kind kind;
    const void *send;
    void *recv;    /* also the data of a broadcast */
    size_t count;  /* this and the lists count values of `type` */
    hem_type type; /* where nothing is reduced, 0 means bytes */
    hem_op op;
    int root;
    const size_t *send_counts, *send_offsets;
    const size_t *recv_counts, *recv_offsets; /* the first is also HEM_REDUCE_SCATTERV's */
    hem_memory memory;                        /* of both buffers */
} hem_collective;

/* Collective. */
hem_status hem_collective_run(hem_team *team, const hem_collective *collective);
/* Collective, but it returns at once, unless HEM_CHECK is set. The struct and its lists are copied;
   the buffers and the operator are hem's until a test or a wait has ended the request, which cannot
   be canceled. A team's collectives advance during any call that waits or tests, one after another,
   and each rank may start or run any of them. See also hem_collective_plan. */
hem_status hem_collective_start(hem_team *team, const hem_collective *collective,
                                hem_request **request);
/* Local. Tells which algorithm the collective would use. The buffers may be NULL. */
hem_status hem_collective_algorithm(hem_team *team, const hem_collective *collective,
                                    hem_algorithm *algorithm);

/* ---- Exact sums ------------------------------------------------------------------------------ */

/* Collective. The exact sum of all ranks' terms, rounded once to nearest with ties to even, so its
   bits depend neither on the terms' order nor on how ranks share them. Counts may differ, and be 0.
   A NaN, 0 times infinity, or infinities of both signs give NaN. Nothing overflows or underflows on
   the way, not even a product, and the caller's floating-point modes play no part. */
hem_status hem_sum_exact(hem_team *team, const double *values, size_t count, double *sum);
hem_status hem_dot_exact(hem_team *team, const double *x, const double *y, size_t count,
                         double *dot);

/* The same, for up to 2^64 terms that come piece by piece. An accumulator starts empty and belongs
   to no world. One thread at a time may use it, on host memory. */
typedef struct hem_accumulator hem_accumulator;

hem_status hem_accumulator_create(hem_accumulator **accumulator);
hem_status hem_accumulator_add(hem_accumulator *accumulator, const double *values, size_t count);
hem_status hem_accumulator_add_products(hem_accumulator *accumulator, const double *x,
                                        const double *y, size_t count);
/* Collective. The sum of what all ranks' accumulators hold, which they go on holding. */
hem_status hem_accumulator_total(hem_team *team, const hem_accumulator *accumulator, double *sum);
/* Empties it. */
hem_status hem_accumulator_reset(hem_accumulator *accumulator);
/* NULL is ignored. */
void hem_accumulator_free(hem_accumulator *accumulator);

/* ---- One-sided access ------------------------------------------------------------------------ */

/* Collective; sizes may differ, and be 0. The memory is zeroed, aligned to 128 bytes, registered,
   and mapped by the node's other ranks. One-sided access needs it, and no other call does. A rank
   can have 1,024 at once. With HEM_CUDA it is plain device memory, closed to one-sided access.
   It is hem's, and lasts until hem_free or the end of the team. */
hem_status hem_alloc(hem_team *team, size_t bytes, hem_memory kind, void **memory);
/* Collective. Completes all access to the memory first. NULL is ignored. */
hem_status hem_free(hem_team *team, void *memory);

/* These reach `rank`'s part of an allocation, at an offset in bytes that is checked against that
   part's size. `memory` is the caller's own part, as hem_alloc gave it.

   The memory model:
   - hem_put returns once data may be reused. A put, and an add whose `old` is NULL, is complete
     only after hem_flush; until then it is in no order with any other access or message.
   - A get, and an atomic that gives `old`, is complete on return.
   - What is complete is seen by every access that begins later, and by the target's own loads once
     the target has learnt of it through hem: by a message, a collective or an atomic.
   - Likewise a rank's own stores are seen by accesses that begin after it has told of them.
   - Atomics of one width on one word are atomic among each other, also on the rank's own part. They
     are not with respect to puts, gets or the processor's atomics.
   - Accesses that overlap in time and place, and are neither all reads nor all such atomics, leave
     those bytes undefined.

   The target need do nothing in shared memory, nor for puts and gets over verbs. Over TCP, and for
   atomics that the adapter lacks (from UCX 1.16: all), it must be in a call that waits or tests, or
   run the progress thread. Over verbs that also holds for the first access between two ranks, which
   connects them.
 */
hem_status hem_put(hem_team *team, const void *memory, int rank, size_t offset, const void *data,
                   size_t bytes);
hem_status hem_get(hem_team *team, const void *memory, int rank, size_t offset, void *data,
                   size_t bytes);
#define HEM_ALL_RANKS (-1)
/* Completes this rank's earlier puts and adds to a rank, or to HEM_ALL_RANKS of the team. For a
   target with several RDMA adapters, see the manual's page on one-sided access. */
hem_status hem_flush(hem_team *team, int rank);

/* offset is a multiple of the width. old gets the word as it was, and may be NULL. */
hem_status hem_atomic_add32(hem_team *team, const void *memory, int rank, size_t offset,
                            uint32_t value, uint32_t *old);
hem_status hem_atomic_add64(hem_team *team, const void *memory, int rank, size_t offset,
                            uint64_t value, uint64_t *old);
hem_status hem_atomic_swap32(hem_team *team, const void *memory, int rank, size_t offset,
                             uint32_t value, uint32_t *old);
hem_status hem_atomic_swap64(hem_team *team, const void *memory, int rank, size_t offset,
                             uint64_t value, uint64_t *old);
/* Stores value only if the word is `expected`. */
hem_status hem_atomic_compare_swap32(hem_team *team, const void *memory, int rank, size_t offset,
                                     uint32_t expected, uint32_t value, uint32_t *old);
hem_status hem_atomic_compare_swap64(hem_team *team, const void *memory, int rank, size_t offset,
                                     uint64_t expected, uint64_t value, uint64_t *old);

/* ---- Grids ----------------------------------------------------------------------------------- */

#define HEM_MAX_DIMS 6

typedef struct hem_grid hem_grid;

/* Cells start .. start + count - 1 along each of a grid's axes. */
typedef struct {
    int64_t start[HEM_MAX_DIMS], count[HEM_MAX_DIMS];
} hem_box;

/* A seam says that the positions in a box are copies of their images, and so are ghosts even inside
   a block. Positions count half cells: point i is at 2i, and the middle of cell i at 2i + 1. To
   find a value's owner, hem wraps the periodic axes, applies the first seam that covers the
   position, and repeats that until none does, at most 64 times. */
typedef struct {
    size_t struct_size;
    int64_t covers[HEM_MAX_DIMS][2]; /* begin, end; INT64_MIN, INT64_MAX: open; {0, 0}: all */
    int to[HEM_MAX_DIMS];            /* a permutation of the axes; all 0: none */
    bool flip[HEM_MAX_DIMS];         /* image[to[a]] = offset[a] + (flip[a] ? -x[a] : x[a]) */
    int64_t offset[HEM_MAX_DIMS];    /* even, and within 2^48 */
    bool negate[HEM_MAX_DIMS];       /* a component along a changes sign if flip[a] != negate[a] */
} hem_seam;

typedef struct {
    size_t struct_size;
    int ndims;
    int64_t cells[HEM_MAX_DIMS]; /* of the whole grid */
    bool periodic[HEM_MAX_DIMS];
    /* Along each axis, the last varying fastest. Each 0 is chosen for least surface. The first
       cells % ranks get one cell more; with fewer cells than ranks, the last blocks are empty. */
    int ranks[HEM_MAX_DIMS];
    /* Or, on every rank: its blocks in the caller's own decomposition. They may leave holes, but
       not overlap. A rank that owns nothing gives an empty box, which has no cells and no ghosts.
     */
    const hem_box *owned;
    size_t owned_count; /* 0 means 1; at most 2^24 */
    /* Where hem splits: the same blocks, but each node's ranks get a compact brick of them, so that
       fewer faces cross the network. Ask hem_grid_coords where a rank is. */
    bool by_node;
    /* At most 2^16, the same on all ranks, for at most 2^40 cells along an axis. Only halo and
       reverse plans follow them. */
    const hem_seam *seams;
    size_t seam_count;
} hem_grid_options;

/* Where a tripolar grid turns: on the middles of cells, on their corners as in MOM and POP, or on
   the faces between them along x. */
typedef enum { HEM_PIVOT_T, HEM_PIVOT_F, HEM_PIVOT_U } hem_pivot;

/* Local. Each appends to a list of so many places, and sets the options' seams and seam_count. Set
   ndims, cells and periodic first. A fold takes up to 3 places, a cube 26, and the others 1. */

/* At the upper end of y. Here and for a pole, x is periodic and has an even number of cells. */
hem_status hem_add_fold(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        hem_pivot pivot);
hem_status hem_add_pole(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        bool upper);
hem_status hem_add_mirror(hem_grid_options *options, hem_seam *list, size_t places, int axis,
                          bool upper);
/* FV3's cubed sphere: six square tiles along an axis of their own, which has no ghosts. */
hem_status hem_add_cube(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        int tile);

/* Collective. The options are copied. A grid has at most 2^60 cells. */
hem_status hem_grid_create(hem_team *team, const hem_grid_options *options, hem_grid **grid);
/* The same, with the size that a struct_size of zero stands for. */
hem_status hem_grid_create_sized(size_t struct_size, hem_team *team,
                                 const hem_grid_options *options, hem_grid **grid);
#define hem_grid_create(...) hem_grid_create_sized(sizeof(hem_grid_options), __VA_ARGS__)

/* An unstructured grid: cells have global ids, which may be any values, and lie in a flat array. */
typedef struct {
    size_t struct_size;
    const int64_t *owned; /* no id may be owned twice */
    size_t owned_count;
    const int64_t *needed; /* the ghosts; an id may repeat, or be this rank's own */
    size_t needed_count;
    /* Each cell's index in the array, below 2^40. By default owned cell i is at i, and needed cell
       i at owned_count + i. Two cells may share a place only if they have the same id. */
    const int64_t *owned_positions, *needed_positions;
} hem_id_grid_options;

/* Collective. The lists are copied. A needed id that nobody owns is an error. */
hem_status hem_id_grid_create(hem_team *team, const hem_id_grid_options *options, hem_grid **grid);

/* Local. Plans made on the grid go on working. NULL is ignored. */
hem_status hem_grid_free(hem_grid *grid);
/* The cells of one of this rank's blocks. A block that does not exist has no cells. */
hem_box hem_grid_block(const hem_grid *grid, size_t block);
/* The next five are only for a grid that hem split. These give the number of ranks along each axis,
   and a rank's place among them: ndims values each. */
hem_status hem_grid_ranks(const hem_grid *grid, int *ranks);
hem_status hem_grid_coords(const hem_grid *grid, int rank, int *coords);
/* The rank at coords, or at a distance from this one along an axis. Periodic axes wrap around;
   beyond the end of another lies HEM_NO_RANK. */
hem_status hem_grid_rank_at(const hem_grid *grid, const int *coords, int *rank);
hem_status hem_grid_neighbor(const hem_grid *grid, int axis, int distance, int *rank);
/* Collective over the grid's team. The ranks that differ from this one only along an axis, in
   order: a row or a column. Free it with hem_team_free. */
hem_status hem_grid_team(const hem_grid *grid, int axis, hem_team **line);

/* ---- Plans ----------------------------------------------------------------------------------- */

typedef struct hem_plan hem_plan;

/* What a seam does to a value: nothing; or it swaps components as it does axes, and changes a
   vector's signs but not a pair's, such as dx and dy. */
typedef enum { HEM_SCALAR, HEM_VECTOR, HEM_PAIR } hem_kind;

/* Ranks must agree on grid, type, components, staggered and what is for seams; the rest is each
   rank's own affair. On an unstructured grid, a field has no ghost, depth or staggered, and only
   stride[0]. */
typedef struct {
    size_t struct_size;
    const hem_grid *grid; /* fields of one plan may lie on different grids of the plan's team */
    void *data;           /* the array's first cell, ghosts included; may be bound later */
    void *const *blocks;  /* or: one such array for each block; the list is copied */
    hem_type type;
    int components;             /* adjacent values per cell; 0 means 1 */
    int ghost[HEM_MAX_DIMS][2]; /* allocated, below and above; up to 2^16 times the grid */
    int depth[HEM_MAX_DIMS][2]; /* exchanged; all 0: the whole ghost */
    bool corners;               /* edges and corners too */
    /* One more point per block along the axis, before the upper ghosts. It belongs to the block
       above if there is one, and is then filled like a ghost. Where several blocks touch a point
       that has no cell above it on all axes, the one that is above it on the earliest axes owns it.
     */
    bool staggered[HEM_MAX_DIMS];
    int64_t stride[HEM_MAX_DIMS]; /* in values, of either sign, for every block; all 0: dense */
    bool column_major;            /* a dense array has its first axis fastest instead of its last */
    hem_memory memory;            /* needed for a GPU's array that is bound later */
    /* These are for seams. */
    int shift[HEM_MAX_DIMS]; /* -1, 1: on each cell's lower or upper face; not with staggered */
    hem_kind kind;
    int along, group; /* a component's axis; its source is its group's field along to[along] */
    bool pseudo;      /* times the determinant of the vectors' map: vorticity, a magnetic field */
} hem_field;

/* Making a plan is collective, and gives one transfer for each peer however many fields there are.
   If ranks disagree about its arguments, all get HEM_ERR_MISMATCH and the world stays whole. The
   structs are copied. The arrays stay the caller's, except as hem_plan_start says. */

/* Fills each ghost that some rank owns (after periodic wrap and seams) and touches no other cell.
 */
hem_status hem_halo_plan(hem_team *team, const hem_field *fields, size_t count, hem_plan **plan);
/* The other way: reduces each of those ghosts into its owner, in an order that is the same on every
   run. With update_ghosts it then fills them, so that all copies of a point end equal. */
hem_status hem_reverse_plan(hem_team *team, const hem_field *fields, size_t count, hem_op op,
                            bool update_ghosts, hem_plan **plan);
/* Between two decompositions of the same cells: every cell of to[i] that from[i]'s grid has too is
   replaced by it (HEM_REPLACE) or reduced with it. Ghosts take no part, but a staggered block's
   last point is filled. The arrays must not overlap. For binding, from[i] is field i and to[i] is
   field count + i. */
hem_status hem_redistribute_plan(hem_team *team, const hem_field *from, const hem_field *to,
                                 size_t count, hem_op op, hem_plan **plan);

/* A block of a structured grid, cut for computing while a halo plan runs, in the grid's indices. */
typedef struct {
    hem_box interior; /* what a stencil as deep as the exchange can update without a ghost */
    hem_box strips[2 * HEM_MAX_DIMS]; /* the rest of the block; none is empty */
    size_t strip_count;
} hem_block_parts;
/* Local. */
hem_status hem_field_parts(const hem_field *field, size_t block, hem_block_parts *parts);

/* Those four, with the size that a field's struct_size of zero stands for. */
hem_status hem_halo_plan_sized(size_t struct_size, hem_team *team, const hem_field *fields,
                               size_t count, hem_plan **plan);
hem_status hem_reverse_plan_sized(size_t struct_size, hem_team *team, const hem_field *fields,
                                  size_t count, hem_op op, bool update_ghosts, hem_plan **plan);
hem_status hem_redistribute_plan_sized(size_t struct_size, hem_team *team, const hem_field *from,
                                       const hem_field *to, size_t count, hem_op op,
                                       hem_plan **plan);
hem_status hem_field_parts_sized(size_t struct_size, const hem_field *field, size_t block,
                                 hem_block_parts *parts);
#define hem_halo_plan(...) hem_halo_plan_sized(sizeof(hem_field), __VA_ARGS__)
#define hem_reverse_plan(...) hem_reverse_plan_sized(sizeof(hem_field), __VA_ARGS__)
#define hem_redistribute_plan(...) hem_redistribute_plan_sized(sizeof(hem_field), __VA_ARGS__)
#define hem_field_parts(...) hem_field_parts_sized(sizeof(hem_field), __VA_ARGS__)

typedef struct {
    size_t struct_size;
    int peer;     /* may be this rank, or HEM_NO_RANK */
    bool receive; /* false: send */
    void *data;   /* may be bound later */
    size_t bytes;
    hem_memory memory;
} hem_transfer;

/* Collective. A standing set of messages: a rank's n-th send to a peer goes to that peer's n-th
   receive from it, which must have the same length. No receive may overlap another transfer. */
hem_status hem_message_plan(hem_team *team, const hem_transfer *transfers, size_t count,
                            hem_plan **plan);

/* Collective. The lists are copied. For binding, send is field 0 and recv is field 1. The plan
   works in place if the two are equal now, and not NULL; both numbers then mean that one buffer.
   Ranks that disagree about the size of a block of their own find out when the plan runs. */
hem_status hem_collective_plan(hem_team *team, const hem_collective *collective, hem_plan **plan);

/* Local. Point a field or a transfer of an idle plan at other arrays of the same shape. The list of
   blocks is copied. */
hem_status hem_plan_bind(hem_plan *plan, size_t field, void *data);
hem_status hem_plan_bind_blocks(hem_plan *plan, size_t field, void *const *blocks);
/* Ties an idle plan on a GPU to a cudaStream_t, in place of the default stream. A run sees all that
   was in the stream when it started. Kernels launched meanwhile run beside it, and those launched
   after the wait see its result. Nothing synchronises the device. */
hem_status hem_plan_set_cuda_stream(hem_plan *plan, void *stream);
/* Not collective, but every rank runs a plan equally often. Plans may be started and waited for in
   any order, and advance during any call that waits or tests. An idle plan never touches its
   arrays. From the start until a wait, or a test that sets *done:
   - what it sends may be read but not written. For a halo plan those are the owned cells that are
     some block's ghosts, and for a reverse plan the ghosts;
   - what it fills or reduces into may be neither read nor written. For a halo plan those are the
     ghosts within `depth`, and for a reverse plan their owners (with update_ghosts, both);
   - every other cell is the caller's. */
hem_status hem_plan_start(hem_plan *plan);
hem_status hem_plan_wait(hem_plan *plan);
/* Once it has set *done the plan is idle; a wait is then allowed, and not needed. */
hem_status hem_plan_test(hem_plan *plan, bool *done);
hem_status hem_plan_run(hem_plan *plan); /* start, then wait */
/* Local. The plan must be idle, or its world broken. NULL is ignored. */
hem_status hem_plan_free(hem_plan *plan);

/* ---- Profile and trace ----------------------------------------------------------------------- */

/* These are local, and only check their arguments unless the `profile` or the `trace` option is
   set. A name has 1 to 255 bytes, and is copied. Plans of one name share a row, as regions do. */
hem_status hem_plan_set_name(hem_plan *plan, const char *name);
/* Around a part of the program, in the team's world. Each thread's regions nest, up to 64 deep. */
hem_status hem_region_begin(hem_team *team, const char *name);
hem_status hem_region_end(hem_team *team);

#ifdef __cplusplus
}
#endif

#endif
