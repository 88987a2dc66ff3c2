/* Start-up: ranks learn where the others are, open their workers and swap addresses. */
#include "net/net.h"

#include "base/settings.h"
#include "boot/boot.h"
#include "net/credit.h"
#include "net/devices.h"
#include "net/fault.h"
#include "net/guest.h"
#include "net/liveness.h"
#include "net/region.h"
#include "net/sysv.h"
#include "net/watch.h"
#include "net/worker.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever shares a kernel and a namespace gets the same number for it. */
typedef struct {
    uint64_t ipc, network, pids;
    int32_t pid;
    uint32_t lane;
    uint64_t buffer_limit;
    uint64_t sets_rendezvous; /* the user has, so a message of any length may be eager */
    hem_host_addresses addresses;
} whereabouts;

typedef struct {
    uint32_t address_bytes;
    int32_t notice_id; /* from the first rank of each node */
    int32_t beacon;
} heading;

typedef struct {
    hem_net *net;
    hem_boot boot;
    hem_interfaces interfaces;
    ucp_address_t *address;
    size_t address_bytes;
} startup;

static uint64_t namespace_id(const char *boot_id, const char *path)
{
    struct stat about;
    uint64_t hash = stat(path, &about) == 0 ? about.st_ino : 0;
    for (; *boot_id; boot_id++)
        hash = (hash ^ (unsigned char)*boot_id) * 0x100000001b3;
    return hash;
}

static whereabouts find_whereabouts(const startup *start)
{
    char boot_id[64] = "";
    FILE *const file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(boot_id, sizeof boot_id, file))
        gethostname(boot_id, sizeof boot_id - 1);
    if (file)
        fclose(file);
    return (whereabouts){.ipc = namespace_id(boot_id, "/proc/self/ns/ipc"),
                         .network = namespace_id(boot_id, "/proc/self/ns/net"),
                         .pids = namespace_id(boot_id, "/proc/self/ns/pid"),
                         .pid = getpid(),
                         .lane = start->net->options.lane,
                         .buffer_limit = start->net->options.buffer_limit,
                         .sets_rendezvous = getenv("UCX_RNDV_THRESH") != NULL,
                         .addresses = start->interfaces.addresses};
}

/* Each rank's record ends in a byte of status. */
static size_t stride_for(size_t bytes)
{
    return hem_round_up(bytes + 1, sizeof(uint64_t));
}

/* A rank with no memory still takes part, to say so, and leaves *all NULL. */
static hem_status swap_records(const startup *start, hem_status *mine, const void *record,
                               size_t bytes, size_t stride, char **all)
{
    /* Its pages cost nothing until then. */
    static char unread[1 << 20];
    const size_t total = (size_t)start->boot.size * stride;
    *all = calloc(1, total + stride);
    if (!*all && *mine == HEM_OK)
        *mine = HEM_NO_MEMORY("the other ranks' addresses");
    if (!*all && total + stride > sizeof unread)
        return *mine;
    char *const room = *all ? *all : unread;
    memcpy(room + total, record, bytes);
    room[total + stride - 1] = (char)*mine;
    return start->boot.allgather(room + total, room, stride, &start->net->options);
}

/* Gives every rank the text of the first one that failed. */
static hem_status share_failure(const startup *start, hem_status mine, int first, hem_status status)
{
    const size_t stride = HEM_TEXT_BYTES / 2;
    const char *const text = mine == HEM_OK ? "" : hem_last_error();
    char *all;
    if (swap_records(start, &mine, text, strnlen(text, stride - 2), stride, &all) == HEM_OK &&
        mine == HEM_OK)
        hem_set_error("rank %d cannot start: %s", first, all + (size_t)first * stride);
    free(all);
    if (mine == HEM_OK)
        hem_boot_tell_bystander();
    return mine != HEM_OK ? mine : status;
}

/* Fails on all ranks if it failed on one. The caller frees *all, whatever the result. */
static hem_status gather(const startup *start, hem_status mine, const void *record, size_t bytes,
                         size_t stride, char **all)
{
    HEM_TRY(swap_records(start, &mine, record, bytes, stride, all));
    if (mine != HEM_OK)
        return share_failure(start, mine, start->boot.rank, mine);
    for (int rank = 0; rank < start->boot.size; rank++) {
        const hem_status theirs = (hem_status)(*all)[(size_t)(rank + 1) * stride - 1];
        if (theirs != HEM_OK)
            return share_failure(start, mine, rank, theirs);
    }
    return HEM_OK;
}

static hem_status locate_peers(startup *start, hem_status status)
{
    hem_net *const net = start->net;
    if (status == HEM_OK && !(net->peers = calloc((size_t)start->boot.size, sizeof *net->peers)))
        status = HEM_NO_MEMORY("the table of ranks");
    start->interfaces = hem_interfaces_find();
    const whereabouts mine = find_whereabouts(start);
    const size_t stride = stride_for(sizeof mine);
    char *all;
    status = gather(start, status, &mine, sizeof mine, stride, &all);
    bool all_may_be_eager = false;
    for (int rank = 0; status == HEM_OK && net->peers && rank < start->boot.size; rank++) {
        const whereabouts *const theirs = (void *)(all + (size_t)rank * stride);
        net->peers[rank].node = theirs->ipc;
        net->peers[rank].pid = theirs->pids == mine.pids ? (pid_t)theirs->pid : 0;
        net->peers[rank].host = theirs->network;
        net->peers[rank].lane = (hem_lane)theirs->lane;
        net->options.buffer_limit = HEM_LESSER(net->options.buffer_limit, theirs->buffer_limit);
        all_may_be_eager |= theirs->sets_rendezvous;
        if (theirs->network != mine.network)
            hem_interfaces_meet(&start->interfaces, &theirs->addresses);
    }
    if (status == HEM_OK && net->peers)
        hem_credit_set_limit(net, net->options.buffer_limit, all_may_be_eager);
    free(all);
    return status;
}

static hem_status open_worker(startup *start, hem_status (*attach)(hem_net *net))
{
    hem_net *const net = start->net;
    HEM_TRY(hem_worker_open(net, &start->interfaces));
    const ucs_status_t answer =
        ucp_worker_get_address(net->worker, &start->address, &start->address_bytes);
    if (answer != UCS_OK)
        return hem_worker_refused(net, "give its address", answer);
    HEM_TRY(hem_wait_attach(net));
    HEM_TRY(hem_fault_attach(net));
    HEM_TRY(hem_posts_attach(net));
    HEM_TRY(hem_credit_attach(net));
    HEM_TRY(hem_watch_attach(net));
    HEM_TRY(hem_regions_attach(net));
    return attach(net);
}

static int first_on_node(const hem_net *net)
{
    int rank = 0;
    while (!hem_shares_node(net, rank))
        rank++;
    return rank;
}

/* Addresses differ in length, so the lengths go first, and the node's notice with them. */
static hem_status swap_addresses(const startup *start, hem_status status)
{
    hem_net *const net = start->net;
    const int first = first_on_node(net);
    heading own = {(uint32_t)start->address_bytes, HEM_NO_SEGMENT, HEM_NO_SEGMENT};
    if (first == start->boot.rank)
        net->fault.notice = hem_notice_create(&own.notice_id);
    net->beacon = hem_beacon_create(&own.beacon);
    const size_t stride = stride_for(sizeof own);
    char *all;
    status = gather(start, status, &own, sizeof own, stride, &all);
    for (int rank = 0; status == HEM_OK && rank < start->boot.size; rank++) {
        const heading *const theirs = (void *)(all + (size_t)rank * stride);
        net->address_bytes = HEM_GREATER(net->address_bytes, stride_for(theirs->address_bytes));
        net->peers[rank].beacon = hem_shares_node(net, rank) ? theirs->beacon : HEM_NO_SEGMENT;
        if (rank == first && first != start->boot.rank)
            net->fault.notice = hem_notice_open(theirs->notice_id);
    }
    free(all);
    HEM_TRY(status);
    return gather(start, HEM_OK, start->address, start->address_bytes, net->address_bytes,
                  &net->addresses);
}

hem_status hem_net_open(hem_net *net, const hem_options *options, hem_status earlier,
                        hem_status (*attach)(hem_net *net))
{
    net->options = *options;
    net->call = "hem_init";
    net->threads.bell = net->spare_fd = -1;
    hem_list_init(&net->threads.sleepers);
    hem_gpu_init(&net->gpu);
    hem_list_init(&net->hooks);
    hem_list_init(&net->posts);
    hem_list_init(&net->spare_posts);
    hem_list_init(&net->links);
    hem_list_init(&net->regions);
    hem_list_init(&net->credit.starved);
    startup start = {.net = net};
    HEM_TRY(hem_boot_open(options, &start.boot));
    net->options.rank = start.boot.rank;
    net->options.size = start.boot.size;
    if (start.boot.rank == 0)
        hem_settings_warn_of_unknown(&net->options);
    HEM_TRY(locate_peers(&start, earlier));
    hem_route_ucx_log(&net->options);
    hem_status status = open_worker(&start, attach);
    hem_route_ucx_log(NULL);
    status = swap_addresses(&start, status);
    if (start.address)
        ucp_worker_release_address(net->worker, start.address);
    return status;
}

void hem_net_close(hem_net *net)
{
    hem_net_disconnect(net);
    HEM_LIST_EACH (node, &net->links) {
        hem_link *const link = HEM_CONTAINER(node, hem_link, node);
        free(link->mappings.at);
        free(link->stream.bills.at);
        free(link->throttle);
        free(link);
    }
    HEM_LIST_EACH (node, &net->regions)
        hem_region_free(net, HEM_CONTAINER(node, hem_region, node));
    if (net->context && !net->fault.starved)
        ucp_cleanup(net->context);
    hem_notice_close(net->fault.notice);
    hem_sysv_detach(net->beacon);
    hem_watch_release(net);
    hem_posts_release(net);
    free(net->devices);
    hem_gpu_release(&net->gpu);
    free(net->addresses);
    free(net->peers);
}

bool hem_net_reaches_gpu(const hem_net *net)
{
    ucp_context_attr_t about = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return ucp_context_query(net->context, &about) == UCS_OK &&
           (about.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA));
}
