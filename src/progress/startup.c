#include "progress/startup.h"

#include "base/environment.h"
#include "base/settings.h"
#include "progress/credit.h"
#include "progress/threads.h"
#include "progress/wait.h"
#include "progress/watch.h"
#include "ucx/region.h"

#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void set_out(hem_net *net, const hem_options *options)
{
    net->options = *options;
    net->call = "hem_init";
    net->ucx.options = &net->options;
    net->ucx.node = &net->node;
    net->threads.bell = net->ucx.spare_fd = -1;
    hem_gpu_init(&net->gpu);
    hem_list *const lists[] = {&net->threads.sleepers, &net->hooks,     &net->links,
                               &net->credit.starved,   &net->ucx.posts, &net->ucx.spare_posts,
                               &net->ucx.regions};
    for (size_t i = 0; i < sizeof lists / sizeof(hem_list *); i++)
        hem_list_init(lists[i]);
}

static hem_status learn_of_peers(hem_net *net, hem_interfaces *interfaces)
{
    if (!(net->peers = calloc((size_t)net->options.size, sizeof *net->peers)))
        return HEM_NO_MEMORY("the table of ranks");
    bool all_may_be_eager = false;
    for (int rank = 0; rank < net->options.size; rank++) {
        const hem_location *const theirs = &net->node.ranks[rank].at;
        net->options.buffer_limit = HEM_LESSER(net->options.buffer_limit, theirs->buffer_limit);
        all_may_be_eager |= theirs->sets_rendezvous;
        if (!hem_shares_host(&net->node, rank))
            hem_interfaces_meet(interfaces, &theirs->addresses);
    }
    hem_credit_set_limit(net, net->options.buffer_limit, all_may_be_eager);
    return HEM_OK;
}

static hem_status open_worker(hem_net *net, hem_interfaces *interfaces,
                              hem_status (*attach)(hem_net *net), ucp_address_t **address,
                              size_t *bytes)
{
    HEM_TRY(learn_of_peers(net, interfaces));
    HEM_TRY(hem_worker_open(&net->ucx, interfaces));
    const ucs_status_t answer = ucp_worker_get_address(net->ucx.worker, address, bytes);
    if (answer != UCS_OK)
        return hem_worker_refused(&net->ucx, "give its address", answer);
    HEM_TRY(hem_fault_attach(net));
    HEM_TRY(hem_posts_attach(&net->ucx));
    HEM_TRY(hem_regions_attach(&net->ucx));
    HEM_TRY(hem_wait_attach(net));
    HEM_TRY(hem_credit_attach(net));
    HEM_TRY(hem_watch_attach(net));
    return attach(net);
}

hem_status hem_net_open(hem_net *net, const hem_options *options, hem_status earlier,
                        hem_status (*attach)(hem_net *net))
{
    set_out(net, options);
    HEM_TRY(hem_boot_open(&net->options, &net->node.boot));
    net->options.rank = net->node.boot.rank;
    net->options.size = net->node.boot.size;
    if (net->options.rank == 0)
        hem_settings_warn_of_unknown(&net->options);
    hem_interfaces interfaces = hem_interfaces_find();
    hem_location mine = {.addresses = interfaces.addresses,
                         .buffer_limit = options->buffer_limit,
                         .lane = options->lane,
                         .sets_rendezvous = getenv("UCX_RNDV_THRESH") != NULL};
    bool lost;
    hem_status status = hem_node_meet(&net->node, earlier, &mine, &lost);
    if (lost)
        return status;
    ucp_address_t *address = NULL;
    size_t bytes = 0;
    hem_route_ucx_log(&net->options);
    if (status == HEM_OK)
        status = open_worker(net, &interfaces, attach, &address, &bytes);
    hem_route_ucx_log(NULL);
    status = hem_node_share_address(&net->node, status, address, bytes);
    if (address)
        ucp_worker_release_address(net->ucx.worker, address);
    return status;
}

void hem_net_close(hem_net *net)
{
    hem_ucx *const ucx = &net->ucx;
    hem_net_disconnect(net);
    hem_links_free(net);
    HEM_LIST_EACH (node, &ucx->regions)
        hem_region_free(ucx, HEM_CONTAINER(node, hem_region, node));
    if (ucx->context && !ucx->starved)
        ucp_cleanup(ucx->context);
    hem_posts_release(ucx);
    free(ucx->devices);
    free(net->watch.arrivals.at);
    hem_gpu_release(&net->gpu);
    hem_node_close(&net->node);
    hem_profile_free(net->profile);
    free(net->peers);
}

static hem_motion look_for_stop(void *arg)
{
    return ((const hem_threads *)arg)->background_stops ? HEM_READY : HEM_STILL;
}

/* A fault that ends its wait stays with the world, where the next call finds it. */
static void *work_in_background(void *arg)
{
    static const hem_condition stop = {.look = look_for_stop, .background = true};
    hem_net *const net = arg;
    hem_gate_lock(&net->gate);
    net->call = "the progress thread";
    (void)hem_wait_for(net, &stop, &net->threads);
    hem_net_unlock(net);
    return NULL;
}

hem_status hem_threads_start(hem_net *net)
{
    hem_threads *const threads = &net->threads;
    if (net->options.threads &&
        (threads->bell = HEM_IN_PLAIN_ENV(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0)
        return HEM_FAIL(HEM_ERR_MEMORY, "no descriptor is left for threads (%m): raise ulimit -n");
    if (!net->options.progress_thread)
        return HEM_OK;
    /* The host's signals are for the host's threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&threads->background, NULL, work_in_background, net);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return HEM_FAIL(HEM_ERR_MEMORY, "cannot start the progress thread (%s): raise ulimit -u",
                        strerror(failure));
    threads->has_background = true;
    pthread_setname_np(threads->background, "hem progress");
    return HEM_OK;
}

void hem_threads_stop(hem_net *net)
{
    hem_threads *const threads = &net->threads;
    if (threads->has_background) {
        hem_gate_lock(&net->gate);
        threads->background_stops = true;
        hem_net_unlock(net);
        pthread_join(threads->background, NULL);
    }
    if (threads->bell >= 0)
        close(threads->bell);
}
