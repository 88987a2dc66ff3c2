/* Takes the sizes and types of collectives from their arrays. */
#include "fortran/glue.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hem_f_buffer send, recv;
    hem_f_buffer block; /* the size of one rank's */
    hem_type type;
} operands;

/* libhem cannot be asked how long an operator's values are, and a reduction has to count them. So
   in Fortran a user's operator has their length, less one, above libhem's number. */
enum { OP_NUMBERS = 1 << 20 };

static hem_op plain_op(int op)
{
    return (hem_op)(op % OP_NUMBERS);
}

static bool is_own(int op)
{
    return op % OP_NUMBERS >= HEM_FIRST_USER_OP;
}

void hem_f_op_create(hem_team *const *team, hem_op_function function, void *const *arg,
                     int value_bytes, bool commutes, int *op, int *stat)
{
    hem_op made = 0;
    const hem_status status =
        hem_op_create(*team, function, arg ? *arg : NULL, value_bytes > 0 ? (size_t)value_bytes : 0,
                      commutes, &made);
    const bool fits = (int)made < OP_NUMBERS;
    if (!fits)
        hem_op_free(*team, made);
    *op = fits && status == HEM_OK ? (value_bytes - 1) * OP_NUMBERS + (int)made : 0;
    HEM_F_CALL(fits || hem_f_refuse("the world has made a million operators: reuse them"), status);
}

void hem_f_op_free(hem_team *const *team, int op, int *stat)
{
    HEM_F_CALL(true, hem_op_free(*team, plain_op(op)));
}

/* With no `send` the call works in place. */
static bool read_pair(const CFI_cdesc_t *send, const CFI_cdesc_t *recv, operands *is)
{
    *is = (operands){0};
    if (!send && !recv)
        return hem_f_refuse("there is no array: give send, recv or both");
    if (send && recv && (send->type != recv->type || send->elem_len != recv->elem_len))
        return hem_f_refuse("send and recv differ in type, kind or length: declare them alike");
    if (!hem_f_read_buffer(send, HEM_F_READ, &is->send) ||
        !hem_f_read_buffer(recv, HEM_F_WRITE, &is->recv))
        return false;
    if (!send)
        is->send = is->recv;
    return true;
}

/* The arrays hold so many equal blocks. */
static bool read_blocks(const CFI_cdesc_t *send, int sent, const CFI_cdesc_t *recv, int received,
                        operands *is)
{
    if (!read_pair(send, recv, is))
        return false;
    if (sent < 1 || received < 1)
        return true; /* there is no team, which libhem will say */
    const size_t blocks = (size_t)(send ? sent : received);
    if (is->send.count % blocks != 0)
        return hem_f_refuse("%s has %zu elements: give the same number for each of the %zu ranks",
                            send ? "send" : "recv", is->send.count, blocks);
    is->block = (hem_f_buffer){.count = is->send.count / blocks, .bytes = is->send.bytes / blocks};
    const size_t needed = is->block.count * (size_t)received;
    return !recv || is->recv.count == needed ||
           hem_f_refuse("recv has %zu elements: give %zu, to match the %zu of send", is->recv.count,
                        needed, is->send.count);
}

/* As MPI's pairs in Fortran, a value and its location are two elements of one type. Reals that are
   not negative are in the order of their bits, so libhem may take the location for an integer. */
static bool read_located(int op, size_t element_bytes, operands *is)
{
    const bool narrow = op == HEM_MINLOC32 || op == HEM_MAXLOC32;
    if (!narrow && op != HEM_MINLOC && op != HEM_MAXLOC)
        return true;
    if (element_bytes != (narrow ? sizeof(int32_t) : sizeof(int64_t)))
        return hem_f_refuse("the elements have %zu bits: give HEM_MINLOC and HEM_MAXLOC 64, and "
                            "HEM_MINLOC32 and HEM_MAXLOC32 32",
                            8 * element_bytes);
    if (is->block.count % 2 != 0)
        return hem_f_refuse("there are %zu elements: give pairs, each a value and its location",
                            is->block.count);
    is->block.count /= 2;
    return true;
}

static bool read_own(int op, operands *is)
{
    const size_t value_bytes = (size_t)(op / OP_NUMBERS) + 1;
    is->block.count = is->block.bytes / value_bytes;
    return is->block.bytes % value_bytes == 0 ||
           hem_f_refuse("there are %zu bytes: give the operator whole values, of %zu each",
                        is->block.bytes, value_bytes);
}

/* Counts a block in the operator's values. */
static bool read_values(const CFI_cdesc_t *array, int op, operands *is)
{
    if (is_own(op))
        return read_own(op, is);
    return hem_f_read_type(array, &is->type) && read_located(op, array->elem_len, is);
}

static bool read_reduction(const CFI_cdesc_t *send, int sent, const CFI_cdesc_t *recv, int op,
                           operands *is)
{
    return read_blocks(send, sent, recv, 1, is) && read_values(send ? send : recv, op, is);
}

static const CFI_cdesc_t *at_root(const hem_team *team, int root, const CFI_cdesc_t *array)
{
    return hem_rank(team) == root ? array : NULL;
}

static bool root_sends(const hem_team *team, int root, const CFI_cdesc_t *send)
{
    return send || hem_rank(team) != root || hem_f_refuse("the root has no send: give it one");
}

void hem_f_barrier(hem_team *const *team, int *stat)
{
    HEM_F_CALL(true, hem_barrier(*team));
}

void hem_f_bcast(hem_team *const *team, const CFI_cdesc_t *data, int root, int *stat)
{
    hem_f_buffer all;
    HEM_F_CALL(hem_f_read_buffer(data, hem_rank(*team) == root ? HEM_F_READ : HEM_F_WRITE, &all),
               hem_bcast(*team, all.data, all.bytes, root));
}

void hem_f_reduce(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv, int op,
                  int root, int *stat)
{
    operands is;
    HEM_F_CALL(
        read_reduction(send, 1, send ? at_root(*team, root, recv) : recv, op, &is),
        hem_reduce(*team, is.send.data, is.recv.data, is.block.count, is.type, plain_op(op), root));
}

void hem_f_allreduce(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                     int op, int *stat)
{
    operands is;
    HEM_F_CALL(
        read_reduction(send, 1, recv, op, &is),
        hem_allreduce(*team, is.send.data, is.recv.data, is.block.count, is.type, plain_op(op)));
}

void hem_f_reduce_scatter(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                          int op, int *stat)
{
    operands is;
    HEM_F_CALL(read_reduction(send, hem_size(*team), recv, op, &is),
               hem_reduce_scatter(*team, is.send.data, is.recv.data, is.block.count, is.type,
                                  plain_op(op)));
}

void hem_f_scan(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv, int op,
                int *stat)
{
    operands is;
    HEM_F_CALL(read_reduction(send, 1, recv, op, &is),
               hem_scan(*team, is.send.data, is.recv.data, is.block.count, is.type, plain_op(op)));
}

void hem_f_exscan(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv, int op,
                  int *stat)
{
    operands is;
    HEM_F_CALL(
        read_reduction(send, 1, recv, op, &is),
        hem_exscan(*team, is.send.data, is.recv.data, is.block.count, is.type, plain_op(op)));
}

void hem_f_gather(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv, int root,
                  int *stat)
{
    operands is;
    HEM_F_CALL(read_blocks(send, 1, at_root(*team, root, recv), hem_size(*team), &is),
               hem_gather(*team, is.send.data, is.recv.data, is.block.bytes, root));
}

void hem_f_scatter(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                   int root, int *stat)
{
    operands is;
    send = at_root(*team, root, send);
    HEM_F_CALL(root_sends(*team, root, send) && read_blocks(send, hem_size(*team), recv, 1, &is),
               hem_scatter(*team, send ? is.send.data : NULL, is.recv.data, is.block.bytes, root));
}

void hem_f_allgather(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                     int *stat)
{
    operands is;
    HEM_F_CALL(read_blocks(send, 1, recv, hem_size(*team), &is),
               hem_allgather(*team, is.send.data, is.recv.data, is.block.bytes));
}

void hem_f_alltoall(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                    int *stat)
{
    operands is;
    HEM_F_CALL(read_blocks(send, hem_size(*team), recv, hem_size(*team), &is),
               hem_alltoall(*team, is.send.data, is.recv.data, is.block.bytes));
}

/* Turns each rank's count of the array's elements into bytes. The caller frees *bytes. */
static bool read_counts(const hem_team *team, const CFI_cdesc_t *counts, const CFI_cdesc_t *array,
                        size_t room, size_t **bytes)
{
    const int size = hem_size(team);
    if (!array || size < 1)
        return true;
    if (!counts)
        return hem_f_refuse("the root has no counts: give one for each rank");
    if (!hem_f_has_entries(counts, "counts", size, "rank"))
        return false;
    if (!(*bytes = calloc((size_t)size, sizeof **bytes)))
        return hem_f_refuse("out of memory for the counts: free some");
    size_t total = 0;
    for (int rank = 0; rank < size; rank++) {
        const int64_t count = hem_f_entry(counts, rank);
        if (count < 0)
            return hem_f_refuse("the count of rank %d is negative: give 0 or more", rank);
        (*bytes)[rank] = (size_t)count * array->elem_len;
        total += (size_t)count;
    }
    return total <= room ||
           hem_f_refuse("the counts add up to %zu, but their array has %zu elements: enlarge it",
                        total, room);
}

void hem_f_gatherv(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                   const CFI_cdesc_t *counts, int root, int *stat)
{
    operands is;
    size_t *bytes = NULL;
    recv = at_root(*team, root, recv);
    HEM_F_CALL(read_pair(send, recv, &is) &&
                   read_counts(*team, counts, recv, is.recv.count, &bytes),
               hem_gatherv(*team, is.send.data, is.send.bytes, is.recv.data, bytes, NULL, root));
    free(bytes);
}

void hem_f_scatterv(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *counts,
                    const CFI_cdesc_t *recv, int root, int *stat)
{
    operands is;
    size_t *bytes = NULL;
    send = at_root(*team, root, send);
    HEM_F_CALL(root_sends(*team, root, send) && read_pair(send, recv, &is) &&
                   read_counts(*team, counts, send, is.send.count, &bytes),
               hem_scatterv(*team, send ? is.send.data : NULL, bytes, NULL, is.recv.data,
                            is.recv.bytes, root));
    free(bytes);
}

static bool sends_own_count(const hem_team *team, const hem_f_buffer *send, const size_t *bytes)
{
    return !bytes || send->bytes == bytes[hem_rank(team)] ||
           hem_f_refuse("send has %zu elements: give this rank's count of them", send->count);
}

void hem_f_allgatherv(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                      const CFI_cdesc_t *counts, int *stat)
{
    operands is;
    size_t *bytes = NULL;
    HEM_F_CALL(read_pair(send, recv, &is) &&
                   read_counts(*team, counts, recv, is.recv.count, &bytes) &&
                   (!send || sends_own_count(*team, &is.send, bytes)),
               hem_allgatherv(*team, is.send.data, is.recv.data, bytes, NULL));
    free(bytes);
}

void hem_f_alltoallv(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *send_counts,
                     const CFI_cdesc_t *recv, const CFI_cdesc_t *recv_counts, int *stat)
{
    operands is;
    size_t *sent = NULL, *received = NULL;
    HEM_F_CALL(read_pair(send, recv, &is) &&
                   read_counts(*team, send_counts, send, is.send.count, &sent) &&
                   read_counts(*team, recv_counts, recv, is.recv.count, &received),
               hem_alltoallv(*team, is.send.data, sent, NULL, is.recv.data, received, NULL));
    free(sent);
    free(received);
}

/* Turns each rank's bytes into values, of which a pair or a user's may span several elements. */
static bool count_values(const hem_team *team, const CFI_cdesc_t *send, int op, size_t *sizes,
                         operands *is)
{
    if (sizes && is->recv.bytes != sizes[hem_rank(team)])
        return hem_f_refuse("recv has %zu elements: give this rank's count of them",
                            is->recv.count);
    for (int rank = 0; sizes && rank < hem_size(team); rank++) {
        is->block = (hem_f_buffer){.count = sizes[rank] / send->elem_len, .bytes = sizes[rank]};
        if (!read_values(send, op, is))
            return false;
        sizes[rank] = is->block.count;
    }
    return true;
}

void hem_f_reduce_scatterv(hem_team *const *team, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                           const CFI_cdesc_t *counts, int op, int *stat)
{
    operands is;
    size_t *sizes = NULL;
    HEM_F_CALL(
        read_pair(send, recv, &is) &&
            (send->elem_len > 0 || hem_f_refuse("the elements are empty: give numbers")) &&
            read_counts(*team, counts, send, is.send.count, &sizes) &&
            count_values(*team, send, op, sizes, &is),
        hem_reduce_scatterv(*team, is.send.data, is.recv.data, sizes, is.type, plain_op(op)));
    free(sizes);
}

/* type(hem_collective) ends with `memory`, whatever fields libhem's may gain. */
static hem_collective read_collective(const hem_collective *given)
{
    hem_collective collective = {0};
    memcpy(&collective, given, offsetof(hem_collective, memory) + sizeof given->memory);
    collective.op = plain_op((int)collective.op);
    return collective;
}

void hem_f_collective_run(hem_team *const *team, const hem_collective *given, int *stat)
{
    const hem_collective collective = read_collective(given);
    HEM_F_CALL(true, hem_collective_run(*team, &collective));
}

void hem_f_collective_start(hem_team *const *team, const hem_collective *given,
                            hem_request **request, int *stat)
{
    const hem_collective collective = read_collective(given);
    HEM_F_CALL(true, hem_collective_start(*team, &collective, request));
}

void hem_f_collective_plan(hem_team *const *team, const hem_collective *given, hem_plan **plan,
                           int *stat)
{
    const hem_collective collective = read_collective(given);
    HEM_F_CALL(true, hem_collective_plan(*team, &collective, plan));
}
