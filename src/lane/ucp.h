/* What the two UCP lanes share: a window of staging buffers each way, and an id at each end. */
#ifndef HEM_LANE_UCP_H
#define HEM_LANE_UCP_H

#include "lane/lane.h"
#include "ucx/post.h"

enum { HEM_WINDOW = 4, HEM_LANE_ID_BITS = HEM_TAG_CLASS_SHIFT - HEM_SIGNATURE_BITS };

/* The header of a chunk that goes as an active message. */
#define HEM_RECEIPT UINT64_MAX /* in place of a signature */

typedef struct {
    uint64_t signature;
    uint32_t id;
    uint16_t number, taken; /* both modulo 2^16, as no more than a window is ever in flight */
} hem_chunk_header;

typedef struct hem_ucp_end {
    hem_lane_end end;
    uint32_t id, their_id;
    uint64_t sent, taken;
    uint16_t acknowledged;  /* by the peer: chunks, or on a tag lane stretches */
    char *memory, *staging; /* the latter is aligned: the outgoing window, then the incoming one */
    hem_post sends[HEM_WINDOW], receives[HEM_WINDOW];
    struct {
        hem_expected transfer;
        size_t bytes_sent, bytes_taken; /* of the stretch under way */
        uint16_t stretches_sent, stretches_taken;
        unsigned vain_peeks, events_probed;
        bool on_gpu;                 /* all that it sends and receives */
        uint64_t first, posted, end; /* numbers of the expected transfer's chunks */
    } tag;
    struct {
        hem_chunk_header headers[HEM_WINDOW], receipt;
        hem_post receipt_post;
        bool arrived[HEM_WINDOW];
        uint16_t reported;
    } am;
} hem_ucp_end;

extern const hem_lane_ops hem_tag_ops, hem_am_ops;

/* Takes an id; NULL, with the error set, if memory or ids ran out. */
hem_ucp_end *hem_ucp_prepare(hem_lanes *lanes, hem_link *link);
/* False if memory ran out. */
bool hem_ucp_open(hem_ucp_end *lane, hem_lane kind, size_t chunk_bytes, uint32_t their_id);
void hem_ucp_close(hem_lane_end *end);

char *hem_ucp_claim(hem_lane_end *end, size_t bytes);
bool hem_ucp_drained(hem_lane_end *end);

static inline char *hem_ucp_incoming(const hem_ucp_end *lane, uint64_t number)
{
    return lane->staging + (HEM_WINDOW + number % HEM_WINDOW) * lane->end.chunk_bytes;
}

#endif
