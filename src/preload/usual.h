/* The fast path beside the long way of run.c, for the usual call: one with predefined types without
   gaps, whose buffers go as they lie. Each gives false for any other, and makes the same call of
   hem as the long way. */
#ifndef HEM_PRELOAD_USUAL_H
#define HEM_PRELOAD_USUAL_H

#include "back.h"

static inline bool describe_operator(MPI_Op op, const datatype *type, hem_collective *made)
{
    made->op = predefined_op(op);
    made->type = type->reduced_as;
    return made->op && made->type && type->ops >> made->op & 1;
}

static inline bool describe_unlisted(const collective *call, bool reduces, hem_collective *made)
{
    const side *const recv = &call->recv, *const send =
                                              call->kind == HEM_BCAST ? recv : &call->send;
    const bool in_place = call->kind == HEM_ALLREDUCE && send->buffer == MPI_IN_PLACE;
    const datatype *const type = predefined_type(recv->type);
    if (!type || !type->dense || recv->count <= 0 || send->type != recv->type ||
        send->count != recv->count || recv->buffer == MPI_IN_PLACE ||
        (send->buffer == MPI_IN_PLACE && !in_place) ||
        (send != recv && send->buffer == recv->buffer))
        return false;
    made->send = in_place ? recv->buffer : send->buffer;
    made->recv = (void *)recv->buffer;
    made->count = (size_t)recv->count * (reduces ? 1 : type->bytes);
    return !reduces || describe_operator(call->op, type, made);
}

static inline bool describe_reduce_scatter(const collective *call, const communicator *own,
                                           hem_collective *made)
{
    const datatype *const type = predefined_type(call->send.type);
    const int *const counts = call->send.counts;
    int signs = 0;
    if (!type || !type->dense || !counts || call->send.buffer == call->recv.buffer)
        return false;
    for (int i = 0; i < own->size; i++) {
        signs |= counts[i];
        own->lists[i] = (size_t)counts[i];
    }
    made->send = call->send.buffer;
    made->recv = counts[own->rank] > 0 ? (void *)call->recv.buffer : NULL;
    made->recv_counts = own->lists;
    return signs >= 0 && describe_operator(call->op, type, made);
}

/* `room` takes the sizes, and then the offsets. */
static inline bool scale_lists(const side *given, size_t unit, int size, size_t *room)
{
    const int *const counts = given->counts, *const places = given->displacements;
    int signs = 0;
    if (!counts || !places)
        return false;
    for (int i = 0; i < size; i++) {
        signs |= counts[i] | places[i];
        room[i] = (size_t)counts[i] * unit;
        room[size + i] = counts[i] > 0 ? (size_t)places[i] * unit : 0;
    }
    return signs >= 0;
}

/* The same where each block has a type of its own. */
static inline bool scale_typed_lists(const side *given, int size, size_t *room)
{
    const int *const counts = given->counts, *const places = given->displacements;
    if (!counts || !places || !given->types)
        return false;
    for (int i = 0; i < size; i++) {
        const datatype *const type = counts[i] > 0 ? predefined_type(given->types[i]) : NULL;
        if (counts[i] != 0 && (!type || !type->dense || places[i] < 0))
            return false;
        room[i] = type ? (size_t)counts[i] * type->bytes : 0;
        room[size + i] = type ? (size_t)places[i] : 0;
    }
    return true;
}

static inline bool describe_alltoallw(const collective *call, const communicator *own, size_t *out,
                                      size_t *in, hem_collective *made)
{
    made->send = call->send.buffer;
    made->recv = (void *)call->recv.buffer;
    return made->send && made->recv && made->send != made->recv &&
           scale_typed_lists(&call->send, own->size, out) &&
           scale_typed_lists(&call->recv, own->size, in) && out[own->rank] == in[own->rank];
}

static inline bool describe_listed(const collective *call, const communicator *own,
                                   hem_collective *made)
{
    const side *const send = &call->send, *const recv = &call->recv;
    if (call->large || send->buffer == MPI_IN_PLACE || recv->buffer == MPI_IN_PLACE)
        return false;
    if (call->kind == HEM_REDUCE_SCATTERV)
        return describe_reduce_scatter(call, own, made);
    size_t *const out = own->lists, *const in = out + 2L * own->size;
    made->send_counts = out, made->send_offsets = out + own->size;
    made->recv_counts = in, made->recv_offsets = in + own->size;
    if (call->number == CALL_Alltoallw)
        return describe_alltoallw(call, own, out, in, made);
    const bool sends_list = call->kind == HEM_SCATTERV || call->kind == HEM_ALLTOALLV;
    const bool receives_list = call->kind != HEM_SCATTERV;
    const bool is_leaf =
        (call->kind == HEM_GATHERV || call->kind == HEM_SCATTERV) && own->rank != call->root;
    const side *const single = receives_list ? send : recv;
    if (single->count < 0 ||
        (!is_leaf && (send->buffer == recv->buffer || send->type != recv->type)))
        return false;
    const datatype *const type = predefined_type(single->type);
    if (!type || !type->dense)
        return false;
    made->count = (size_t)single->count * type->bytes;
    made->send = is_leaf && sends_list ? NULL : send->buffer;
    made->recv = is_leaf && receives_list ? NULL : (void *)recv->buffer;
    if (is_leaf)
        return true;
    if ((sends_list && !scale_lists(send, type->bytes, own->size, out)) ||
        (receives_list && !scale_lists(recv, type->bytes, own->size, in)))
        return false;
    return (sends_list ? out[own->rank] : made->count) ==
           (receives_list ? in[own->rank] : made->count);
}

/* Also false if hem has refused the call, and done nothing. */
static inline bool run_usual(const collective *call, bool reduces, const communicator *own,
                             hem_status *status)
{
    hem_collective made = {sizeof made, call->kind, .root = call->root};
    if (call->kind != HEM_BARRIER &&
        ((unsigned)call->root >= (unsigned)own->size ||
         !(call->kind < HEM_REDUCE_SCATTERV ? describe_unlisted(call, reduces, &made)
                                            : describe_listed(call, own, &made))))
        return false;
    *status = hem_collective_run(own->team, &made);
    return *status != HEM_ERR_ARGUMENT && *status != HEM_ERR_UNSUPPORTED;
}

#endif
