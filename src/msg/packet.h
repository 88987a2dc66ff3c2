/* What travels on a channel. */
#ifndef HEM_MSG_PACKET_H
#define HEM_MSG_PACKET_H

#include "ucx/post.h"

typedef enum {
    HEM_PACKET_MORE, /* a later chunk of any packet */
    /* A tagged message; or the request to send one, the clearance, and its data. */
    HEM_PACKET_EAGER,
    HEM_PACKET_RTS,
    HEM_PACKET_CTS,
    HEM_PACKET_BODY,
    HEM_PACKET_ACTIVE,
    HEM_PACKET_STREAM,
    /* The handshake: my half of the lane; I have mapped yours; all that follows is in the lane. */
    HEM_PACKET_OFFER,
    HEM_PACKET_MAPPED,
    HEM_PACKET_SWITCH
} hem_packet_kind;

/* A packet's first chunk has its word, its front and the start of its data. */
typedef struct {
    hem_packet_kind kind;
    unsigned front_bytes; /* a multiple of 8 */
    uint64_t word;
    const void *front;
    const char *data;
    size_t bytes;
} hem_packet;

/* A packet on its way out. It stays in place, with its buffers, until all of it has left. */
typedef struct {
    hem_list node;
    hem_packet packet;
    hem_post *post; /* or NULL: it ends then */
} hem_outgoing;

#endif
