/* One world's UCP context and worker, and its endpoints. Nothing in this folder waits, and a
   failure goes to `on_failure`. Ranks here are the world's. */
#ifndef HEM_UCX_UCX_H
#define HEM_UCX_UCX_H

#include "base/list.h"
#include "base/vec.h"
#include "node/node.h"
#include "ucx/loading.h"

#include <ucp/api/ucp.h>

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
    int event_fd, spare_fd;
    char *devices;   /* hem's value for UCX_NET_DEVICES, or NULL */
    bool has_sysv;   /* UCX may use System V memory, and so may hem */
    bool has_mapped; /* some peer's region */
    bool starved;    /* UCX ran out of memory, and would crash if the worker were destroyed */
    char complaint[HEM_COMPLAINT_BYTES]; /* UCX's first error in opening or mapping */
    bool told_shortage, told_unmapped;
} hem_ucx;

typedef struct {
    ucp_ep_h ep;
    hem_ucx *ucx;
    int rank;
    HEM_VEC(hem_mapping) mappings;
} hem_endpoint;

#endif
