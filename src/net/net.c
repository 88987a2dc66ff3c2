/* Start-up: ranks learn where the others are, open their workers and swap addresses. */
#include "net/net.h"

#include "base/settings.h"
#include "boot/boot.h"
#include "net/devices.h"
#include "net/fault.h"
#include "net/guest.h"
#include "net/region.h"
#include "net/wait.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever shares a kernel and a namespace gets the same number for it. */
typedef struct {
    uint64_t ipc, network, pids;
    int32_t pid;
    uint32_t lane;
    hem_host_addresses addresses;
} whereabouts;

/* The outcome of a stage on one rank. */
typedef struct {
    uint32_t status, address_bytes;
    int32_t notice_id; /* from the first rank of each node */
} outcome;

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
                         .addresses = start->interfaces.addresses};
}

/* The caller frees *all, whatever the result. */
static hem_status gather(const startup *start, const void *mine, size_t bytes, void **all)
{
    *all = calloc((size_t)start->boot.size, bytes);
    if (!*all)
        return HEM_NO_MEMORY("the other ranks' addresses");
    return start->boot.allgather(mine, *all, bytes, &start->net->options);
}

static hem_status locate_peers(startup *start)
{
    hem_net *const net = start->net;
    net->peers = calloc((size_t)start->boot.size, sizeof *net->peers);
    if (!net->peers)
        return HEM_NO_MEMORY("the table of ranks");
    start->interfaces = hem_interfaces_find();
    const whereabouts mine = find_whereabouts(start);
    void *gathered;
    const hem_status status = gather(start, &mine, sizeof mine, &gathered);
    const whereabouts *const all = gathered;
    for (int rank = 0; status == HEM_OK && rank < start->boot.size; rank++) {
        net->peers[rank].node = all[rank].ipc;
        net->peers[rank].pid = all[rank].pids == mine.pids ? (pid_t)all[rank].pid : 0;
        net->peers[rank].host = all[rank].network;
        net->peers[rank].lane = (hem_lane)all[rank].lane;
        if (all[rank].network != mine.network)
            hem_interfaces_meet(&start->interfaces, &all[rank].addresses);
    }
    free(gathered);
    return status;
}

static hem_status refused(const char *what, ucs_status_t status)
{
    return HEM_FAIL(status == UCS_ERR_NO_MEMORY ? HEM_ERR_MEMORY : HEM_ERR_TRANSPORT,
                    "UCX cannot %s (%s): compare the UCX_* variables with what ucx_dev_query lists",
                    what, ucs_status_string(status));
}

/* The user's own value wins. */
static void suggest(ucp_config_t *config, const char *variable, const char *value)
{
    if (!getenv(variable))
        ucp_config_modify(config, variable + strlen("UCX_"), value);
}

static void configure(const startup *start, ucp_config_t *config)
{
    /* Without this, asking for peer errors silently moves shared memory traffic to TCP. */
    suggest(config, "UCX_MM_ERROR_HANDLING", "y");
    suggest(config, "UCX_KEEPALIVE_INTERVAL", "500ms");
    suggest(config, "UCX_NET_DEVICES", start->net->devices);
}

static hem_status open_context(const startup *start)
{
    ucp_config_t *config;
    ucs_status_t answer = ucp_config_read(NULL, NULL, &config);
    if (answer != UCS_OK)
        return refused("read its settings", answer);
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM | UCP_FEATURE_RMA |
                    UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP,
        .estimated_num_eps = (size_t)start->boot.size};
    hem_status status = HEM_OK;
    configure(start, config);
    if ((answer = ucp_init(&params, config, &start->net->context)) != UCS_OK)
        status = answer == UCS_ERR_NO_DEVICE && getenv("UCX_TLS")
                     ? hem_devices_refuse_transports(getenv("UCX_TLS"))
                     : refused("start", answer);
    ucp_config_release(config);
    return status;
}

static hem_status open_worker(startup *start, hem_status (*attach)(hem_net *net))
{
    hem_net *const net = start->net;
    HEM_TRY(hem_devices_choose(&start->interfaces, &net->devices));
    HEM_TRY(open_context(start));
    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t answer = ucp_worker_create(net->context, &params, &net->worker);
    if (answer == UCS_OK)
        answer = ucp_worker_get_efd(net->worker, &net->event_fd);
    if (answer == UCS_OK)
        answer = ucp_worker_get_address(net->worker, &start->address, &start->address_bytes);
    if (answer != UCS_OK)
        return refused("open a worker", answer);
    HEM_TRY(hem_wait_attach(net));
    HEM_TRY(hem_fault_attach(net));
    return attach(net);
}

/* Gives every rank the text of the first one that failed. */
static hem_status share_failure(const startup *start, hem_status mine, int first, hem_status status)
{
    enum { TEXT_BYTES = 256 };
    char text[TEXT_BYTES] = "";
    snprintf(text, sizeof text, "%.255s", mine == HEM_OK ? "" : hem_last_error());
    void *all;
    const hem_status shared = gather(start, text, sizeof text, &all);
    if (shared == HEM_OK && mine == HEM_OK)
        hem_set_error("rank %d cannot start: %s", first, (char *)all + (size_t)first * TEXT_BYTES);
    free(all);
    return mine != HEM_OK ? mine : status;
}

static int first_on_node(const hem_net *net)
{
    int rank = 0;
    while (!hem_shares_node(net, rank))
        rank++;
    return rank;
}

/* Fails on all ranks if it failed on one; otherwise finds the longest address, and the notice. */
static hem_status compare_outcomes(const startup *start, hem_status mine)
{
    hem_notice **const notice = &start->net->fault.notice;
    const int first = first_on_node(start->net);
    outcome own = {mine, (uint32_t)start->address_bytes, -1};
    if (first == start->boot.rank)
        *notice = hem_notice_create(&own.notice_id);
    void *gathered;
    hem_status status = gather(start, &own, sizeof own, &gathered);
    const outcome *const all = gathered;
    for (int rank = 0; status == HEM_OK && rank < start->boot.size; rank++) {
        if (all[rank].status != HEM_OK)
            status = share_failure(start, mine, rank, (hem_status)all[rank].status);
        start->net->address_bytes = HEM_GREATER(start->net->address_bytes, all[rank].address_bytes);
    }
    if (status == HEM_OK && first != start->boot.rank)
        *notice = hem_notice_open(all[first].notice_id);
    free(gathered);
    return status != HEM_OK ? status : mine;
}

static hem_status swap_addresses(const startup *start)
{
    hem_net *const net = start->net;
    net->address_bytes = hem_round_up(net->address_bytes, sizeof(uint64_t));
    char *const padded = calloc(1, net->address_bytes);
    if (!padded)
        return HEM_NO_MEMORY("this rank's address");
    memcpy(padded, start->address, start->address_bytes);
    void *all;
    const hem_status status = gather(start, padded, net->address_bytes, &all);
    net->addresses = all;
    free(padded);
    return status;
}

hem_status hem_net_open(hem_net *net, const hem_options *options, hem_status earlier,
                        hem_status (*attach)(hem_net *net))
{
    net->options = *options;
    net->call = "hem_init";
    net->threads.bell = -1;
    hem_list_init(&net->threads.sleepers);
    hem_list_init(&net->hooks);
    hem_list_init(&net->posts);
    hem_list_init(&net->links);
    hem_list_init(&net->regions);
    startup start = {.net = net};
    HEM_TRY(hem_boot_open(options, &start.boot));
    net->options.rank = start.boot.rank;
    net->options.size = start.boot.size;
    if (start.boot.rank == 0)
        hem_settings_warn_of_unknown(&net->options);
    HEM_TRY(locate_peers(&start));
    hem_route_ucx_log(&net->options);
    hem_status status = earlier != HEM_OK ? earlier : open_worker(&start, attach);
    hem_route_ucx_log(NULL);
    status = compare_outcomes(&start, status);
    if (status == HEM_OK)
        status = swap_addresses(&start);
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
        free(link);
    }
    HEM_LIST_EACH (node, &net->regions)
        hem_region_free(net, HEM_CONTAINER(node, hem_region, node));
    if (net->context)
        ucp_cleanup(net->context);
    hem_notice_close(net->fault.notice);
    free(net->devices);
    free(net->addresses);
    free(net->peers);
}

hem_status hem_net_set_handler(hem_net *net, unsigned id, ucp_am_recv_callback_t handler, void *arg)
{
    const ucp_am_handler_param_t params = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
        .id = id,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = handler,
        .arg = arg};
    const ucs_status_t answer = ucp_worker_set_am_recv_handler(net->worker, &params);
    return answer == UCS_OK ? HEM_OK : refused("set a message handler", answer);
}

const char *hem_ucx_version(void)
{
    return ucp_get_version_string();
}
