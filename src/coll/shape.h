/* A shape is a collective that has been checked: all of it but the addresses of its buffers. */
#ifndef HEM_COLL_SHAPE_H
#define HEM_COLL_SHAPE_H

#include "coll/algorithm.h"
#include "plan/signature.h"
#include "team/team.h"

typedef HEM_VEC(hem_span) hem_spans;

/* All zero at first. It may be read into again, and keeps its memory. */
typedef struct {
    hem_collective given; /* its pointers are not to be followed */
    bool in_place;
    bool changed; /* by the last hem_shape_recount */
    hem_purpose purpose;
    hem_reducer reducer;              /* apply is NULL where nothing is reduced */
    hem_reducer divider;              /* likewise where nothing is divided */
    hem_spans send_spans, recv_spans; /* empty unless a list was read */
    size_t unit, own_bytes;
    size_t count_unit; /* the most bytes of a buffer for each of `count`; 0 if that is not used */
    size_t send_blocks, recv_blocks; /* that this rank uses of each buffer */
    size_t send_bytes, recv_bytes;   /* how far into each buffer this rank reaches */
} hem_shape;

hem_status hem_shape_read(hem_shape *shape, const hem_team *team, const hem_collective *call);
/* The same for a call that is like the shape. After a failure the shape is of no use. */
hem_status hem_shape_recount(hem_shape *shape, const hem_team *team, const hem_collective *call);
void hem_shape_release(hem_shape *shape);
/* For the profile: the data that this rank gives, or in a broadcast or a scatter gets. The call's
   kind is valid, and the rest may be wrong. */
size_t hem_collective_bytes(const hem_team *team, const hem_collective *call);
/* Refuses buffers so long that this process cannot have them. */
hem_status hem_shape_check_size(const hem_shape *shape);
/* That, and as hem_shape_fits, with the reason. */
hem_status hem_shape_check_buffers(const hem_shape *shape, const void *send, const void *recv);
hem_status hem_shape_check_for_gpu(const hem_shape *shape);
/* Whether an alltoallv has data, either way, with the same peers as the shape. */
bool hem_shape_peers_match(const hem_shape *shape, const hem_collective *call);
/* Collective, also where `mine` is a failure; as hem_team_compare. */
hem_status hem_shape_compare(hem_team *team, hem_call call, hem_status mine,
                             const hem_shape *shape);
/* The shape must outlive the schedule, whose steps point to its reducer. */
hem_coll hem_shape_coll(const hem_shape *shape, const hem_team *team, const hem_nodes *nodes,
                        hem_schedule *schedule);

/* Brings that up to date after hem_shape_recount. */
static inline void hem_shape_recount_coll(const hem_shape *shape, hem_coll *coll)
{
    coll->bytes = shape->own_bytes;
    if (!shape->in_place)
        return;
    const hem_span *const spans = coll->recv_spans ? coll->recv_spans : coll->send_spans;
    const size_t own = hem_coll_block(coll, spans, coll->rank).offset;
    if (coll->kind == HEM_GATHER || coll->kind == HEM_ALLGATHER)
        coll->send.offset = own;
    else if (coll->kind == HEM_SCATTER || coll->kind == HEM_REDUCE_SCATTER)
        coll->recv.offset = own;
}

static inline bool hem_is_in_place(const hem_collective *call)
{
    return call->send == call->recv && call->recv;
}

/* Whether the two differ at most in their counts and lists. */
__attribute__((always_inline)) static inline bool hem_shape_is_like(const hem_shape *shape,
                                                                    const hem_collective *call)
{
    const hem_collective *const known = &shape->given;
    return known->kind == call->kind && known->type == call->type && known->op == call->op &&
           known->root == call->root && known->memory == call->memory &&
           shape->in_place == hem_is_in_place(call);
}

static inline bool hem_shape_fits(const hem_shape *shape, const void *send, const void *recv)
{
    if (send == recv)
        return recv || (shape->send_bytes | shape->recv_bytes) == 0;
    return (send || shape->send_bytes == 0) && (recv || shape->recv_bytes == 0) &&
           hem_are_apart(send, shape->send_bytes, recv, shape->recv_bytes);
}

#endif
