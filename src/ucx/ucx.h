/* One world's UCP context and worker, and its endpoints. Nothing in this folder waits, and a
   failure goes to `on_failure`. Ranks here are the world's. */
#ifndef HEM_UCX_UCX_H
#define HEM_UCX_UCX_H

#include "base/list.h"
#include "base/vec.h"
#include "ucx/devices.h"
#include "ucx/events.h"
#include "ucx/loading.h"
#include "ucx/log.h"

#include <ucp/api/ucp.h>
#include <unistd.h>

/* Every active message id that hem gives to UCP. */
enum {
    HEM_UCP_AM_WAKE,
    HEM_UCP_AM_FAULT,
    HEM_UCP_AM_LANE,
    HEM_UCP_AM_USER,
    HEM_UCP_AM_ATOMIC,
    HEM_UCP_AM_CREDIT,
    HEM_UCP_AM_WATCH,
    HEM_UCP_AM_CHANNEL
};

/* The top two bits of a UCP tag. */
typedef enum { HEM_TAG_USER, HEM_TAG_SETUP, HEM_TAG_LANE, HEM_TAG_BODY } hem_tag_class;
#define HEM_TAG_CLASS_SHIFT 62

/* A peer's region, as this process sees it. */
typedef struct {
    uint64_t serial; /* of the region, in the peer */
    ucp_rkey_h rkey;
    char *base;    /* NULL: it cannot be mapped */
    bool attached; /* by hem, and not by UCX */
} hem_mapping;

typedef struct hem_ucx {
    ucp_worker_h worker; /* NULL once the world has broken */
    hem_list posts;      /* hem_post: requests that UCX has not finished */
    hem_list spare_posts;
    hem_list regions; /* hem_region */
    uint64_t regions_made;
    const hem_options *options;
    hem_node *node;
    /* With a rank or HEM_ANY_SOURCE, and UCS_OK if that rank is known to be dead. It may be called
       from UCX's callbacks. */
    void (*on_failure)(struct hem_ucx *ucx, int rank, ucs_status_t symptom);
    ucp_context_h context;
    hem_events events;
    int spare_fd;
    char *devices;   /* hem's value for UCX_NET_DEVICES, or NULL */
    bool has_sysv;   /* UCX may use System V memory, and so may hem */
    bool has_mapped; /* some peer's region */
    bool starved;    /* UCX ran out of memory, and would crash if the worker were destroyed */
    char complaint[HEM_COMPLAINT_BYTES]; /* UCX's first error in opening or mapping */
    bool admits_gpu, told_shortage, told_unmapped;
} hem_ucx;

typedef struct {
    ucp_ep_h ep;
    hem_ucx *ucx;
    int rank;
    HEM_VEC(hem_mapping) mappings;
} hem_endpoint;

/* Sets context, worker and events. */
hem_status hem_worker_open(hem_ucx *ucx, const hem_interfaces *interfaces);
/* Words a failure of UCX, with its complaint if it has made one. */
hem_status hem_worker_refused(const hem_ucx *ucx, const char *what, ucs_status_t answer);

hem_status hem_ucx_set_handler(hem_ucx *ucx, unsigned id, ucp_am_recv_callback_t handler,
                               void *arg);

/* Readies UCX for addresses in the GPU's memory. False if it has no CUDA support. */
bool hem_ucx_admit_gpu(hem_ucx *ucx);

/* UCX aborts the process if it cannot open a socket while it closes, so one descriptor is kept. */
void hem_worker_free_spare(hem_ucx *ucx);

/* Fails if the process could not open so many more. */
hem_status hem_need_descriptors(int wanted);
/* Tells the user, the first time only, what a lack of shared memory has led to. */
void hem_worker_tell_shortage(hem_ucx *ucx, const char *consequence);

/* Its ucx and rank are set, and the complaint is empty. UCS_ERR_UNREACHABLE: no transport fits. */
ucs_status_t hem_endpoint_open(hem_endpoint *endpoint, const void *address,
                               char complaint[HEM_COMPLAINT_BYTES]);
/* What a status of failure stands for. */
ucs_status_t hem_ucx_true_symptom(const hem_ucx *ucx, ucs_status_t symptom);
/* Fills in the transports and devices. */
hem_status hem_endpoint_describe(const hem_endpoint *endpoint, hem_path *path);

static inline bool hem_has_rdma(void)
{
    return access("/dev/infiniband", F_OK) == 0;
}

#endif
