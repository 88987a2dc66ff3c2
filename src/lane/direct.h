/* A long transfer between two spans of hem_alloc memory needs no slots. The writer lends its span
   in one cell of a shared lane. The reader copies from one end, and the writer from the other for
   as long as it is inside hem. A reader with other memory, which could only copy alone, declines,
   and the transfer goes in chunks after all. */
#ifndef HEM_LANE_DIRECT_H
#define HEM_LANE_DIRECT_H

#include "lane/shared.h"

/* One side of a loan. All zero before the transfer. */
typedef struct {
    char *theirs;    /* the other side's buffer, or NULL */
    uint64_t seen;   /* the loan's state */
    uint32_t copied; /* pieces, by this side */
    bool begun, declined;
} hem_direct;

/* Both give HEM_READY once the transfer is done, or else set `declined` if it is to go in chunks.
   The lane carries nothing else that way meanwhile. */
hem_motion hem_direct_send(hem_shared_end *lane, hem_direct *direct, const char *data, size_t bytes,
                           uint64_t signature);
/* Of the lane's next chunk, which has come. */
static inline bool hem_shared_lends(const hem_shared_end *lane, uint64_t signature)
{
    return (hem_shared_label(lane) & (HEM_LABEL_HANDED_BACK - 1)) == (signature | HEM_LABEL_LOAN);
}

/* The lane's next chunk must be a loan. A NULL place declines it. */
hem_motion hem_direct_receive(hem_shared_end *lane, hem_direct *direct, char *place, size_t bytes);

#endif
