/* Reductions. What hem has no loop for, the user's operators above all, MPI applies. */
#include "back.h"

enum { LONGEST_VALUE = 2048, PIECE_BYTES = 16 << 10, ALIGNMENT = 64 };

verdict choose_operator(communicator *own, MPI_Op op, const datatype *type, hem_collective *call,
                        bool *as_is)
{
    const hem_op known = predefined_op(op);
    if (known ? !(type->ops >> known & 1) : type->bytes == 0 || type->bytes > LONGEST_VALUE)
        return OPERATOR;
    *as_is = known && type->reduced_as;
    call->op = *as_is ? known : 0;
    call->type = *as_is ? type->reduced_as : 0;
    own->op = op;
    own->type = type;
    return TAKEN;
}

/* Where item 0 of one of the two operands lies, aligned as its first byte is in the user's array.
 */
static char *operand(const communicator *own, int which)
{
    const uintptr_t room = (uintptr_t)own->operands.at + (uintptr_t)(which * own->operand_bytes);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)(room - ((uintptr_t)own->first_byte & -(uintptr_t)ALIGNMENT));
}

/* MPI's result takes the place of the right operand. */
static void combine_piece(const communicator *own, char *out, const char *left, const char *right,
                          size_t count)
{
    const datatype *const type = own->type;
    char *const result = type->dense && out != left ? out : operand(own, 1);
    if (!type->dense) {
        unpack(type, operand(own, 0), count, left);
        unpack(type, result, count, right);
    } else if (result != right) {
        memcpy(result, right, count * type->bytes);
    }
    PMPI_Reduce_local(type->dense ? left : operand(own, 0), result, (int)count, type->handle,
                      own->op);
    if (!type->dense)
        pack(type, result, count, out);
    else if (result != out)
        memcpy(out, result, count * type->bytes);
}

static void combine(void *out, const void *left, const void *right, size_t count, void *arg)
{
    const communicator *const own = arg;
    for (size_t done = 0; done < count; done += own->operand_items) {
        const size_t at = done * own->type->bytes;
        combine_piece(own, (char *)out + at, (const char *)left + at, (const char *)right + at,
                      count - done < own->operand_items ? count - done : own->operand_items);
    }
}

static bool make_room(communicator *own)
{
    const datatype *const type = own->type;
    MPI_Count first = 0, span = (MPI_Count)type->bytes;
    if (!type->dense)
        PMPI_Type_get_true_extent_x(type->handle, &first, &span);
    const bool follow = type->extent > 0 && type->extent < PIECE_BYTES;
    own->operand_items = follow ? PIECE_BYTES / (size_t)type->extent : 1;
    own->first_byte = (MPI_Aint)first;
    own->operand_bytes =
        (MPI_Aint)(span + (follow ? PIECE_BYTES : 0) + 2L * ALIGNMENT) & -ALIGNMENT;
    return scratch_for(&own->operands, 2 * (size_t)own->operand_bytes);
}

hem_status lend_operator(communicator *own, hem_op *op)
{
    int commutes = true;
    if (!predefined_op(own->op))
        PMPI_Op_commutative(own->op, &commutes);
    if (!make_room(own))
        return HEM_ERR_MEMORY;
    hem_status status = HEM_OK;
    if (own->made_for_bytes != own->type->bytes || own->made_commuting != (commutes != 0)) {
        if (own->made_op)
            (void)hem_op_free(own->team, own->made_op);
        own->made_op = 0;
        status = hem_op_create(own->team, combine, own, own->type->bytes, commutes, &own->made_op);
        own->made_for_bytes = own->made_op ? own->type->bytes : 0;
        own->made_commuting = commutes;
    }
    *op = own->made_op;
    return status;
}
