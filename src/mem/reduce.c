#include "mem/reduce.h"

#define OP(op) [op] = #op
#define TYPE(type, size) [type] = {#type, size}

static const char *const op_names[] = {"no operator",
                                       OP(HEM_SUM),
                                       OP(HEM_PRODUCT),
                                       OP(HEM_MIN),
                                       OP(HEM_MAX),
                                       OP(HEM_MINLOC),
                                       OP(HEM_MAXLOC),
                                       OP(HEM_BIT_AND),
                                       OP(HEM_BIT_OR),
                                       OP(HEM_BIT_XOR),
                                       OP(HEM_LOGICAL_AND),
                                       OP(HEM_LOGICAL_OR),
                                       OP(HEM_LOGICAL_XOR),
                                       OP(HEM_REPLACE),
                                       OP(HEM_MINLOC32),
                                       OP(HEM_MAXLOC32),
                                       OP(HEM_AVERAGE),
                                       "the caller's commuting operator",
                                       "the caller's ordered operator"};

static const struct {
    const char *name;
    size_t size;
} types[] = {{"no type", 0},   TYPE(HEM_I8, 1),          TYPE(HEM_I16, 2),         TYPE(HEM_I32, 4),
             TYPE(HEM_I64, 8), TYPE(HEM_U8, 1),          TYPE(HEM_U16, 2),         TYPE(HEM_U32, 4),
             TYPE(HEM_U64, 8), TYPE(HEM_F16, 2),         TYPE(HEM_BF16, 2),        TYPE(HEM_F32, 4),
             TYPE(HEM_F64, 8), TYPE(HEM_COMPLEX_F32, 8), TYPE(HEM_COMPLEX_F64, 16)};

size_t hem_type_size(hem_type type)
{
    return (size_t)type < HEM_LENGTH(types) ? types[type].size : 0;
}

const char *hem_type_name(int64_t type)
{
    return types[(size_t)type < HEM_LENGTH(types) ? type : 0].name;
}

const char *hem_op_name(int64_t op)
{
    return op_names[(size_t)op < HEM_LENGTH(op_names) ? op : 0];
}

hem_status hem_check_type(hem_type type)
{
    if (hem_type_size(type) == 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the type is %d: give a hem_type, such as HEM_F64",
                        (int)type);
    return HEM_OK;
}

static hem_status find_built_in(hem_type type, hem_op op, const hem_reducer **reducer)
{
    HEM_TRY(hem_check_type(type));
    if (op < HEM_SUM || op > HEM_LAST_OP || op == HEM_REPLACE)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the operator is %d: give one that reduces, such as HEM_SUM", (int)op);
    *reducer = hem_loops_reducer(hem_best_loops(), type, op);
    if (!*reducer)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s does not apply to %s: use %s", hem_op_name(op),
                        hem_type_name(type),
                        op == HEM_AVERAGE         ? "a real or complex type, or HEM_SUM"
                        : type >= HEM_COMPLEX_F32 ? "HEM_SUM or HEM_PRODUCT"
                                                  : "an integer type");
    return HEM_OK;
}

hem_status hem_reducer_for(hem_type type, hem_op op, const hem_reducer **reducer)
{
    if (op == HEM_MINLOC || op == HEM_MAXLOC || op == HEM_MINLOC32 || op == HEM_MAXLOC32 ||
        op == HEM_AVERAGE || op >= HEM_FIRST_USER_OP)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "that operator is only for collectives: give one that "
                                          "works on a field's values, such as HEM_SUM");
    return find_built_in(type, op, reducer);
}

static void apply_own(void *out, const void *left, const void *right, size_t bytes,
                      const hem_reducer *self)
{
    self->function(out, left, right, bytes / self->size, self->arg);
}

hem_status hem_operator_add(hem_operators *operators, hem_reducer own, hem_op *op)
{
    HEM_TRY(own.function ? hem_need(op, "op") : hem_need(NULL, "function"));
    if (own.size == 0 || own.size > HEM_LONGEST_VALUE)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "value_bytes is %zu: give 1 to %d", own.size,
                        HEM_LONGEST_VALUE);
    if (operators->made > HEM_LAST_USER_OP - HEM_FIRST_USER_OP)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED, "a world can make 2^31 operators: reuse them");
    operators->own.failed = false;
    if (!HEM_RESERVE(operators->own, 1))
        return HEM_NO_MEMORY("an operator");
    own.apply = apply_own;
    *op = (hem_op)(HEM_FIRST_USER_OP + operators->made++);
    HEM_PUSH(operators->own, (hem_own_operator){*op, own});
    return HEM_OK;
}

static int compare_op(const void *op, const void *own)
{
    return HEM_COMPARE(*(const hem_op *)op, ((const hem_own_operator *)own)->op);
}

static hem_status find_own(const hem_operators *operators, hem_op op, hem_own_operator **found)
{
    const size_t count = operators->own.count;
    *found = count ? bsearch(&op, operators->own.at, count, sizeof **found, compare_op) : NULL;
    if (*found && (*found)->reducer.size > 0)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "the operator is %d: give one that hem_op_create has made in this world, and "
                    "that has not been freed",
                    (int)op);
}

hem_status hem_operator_remove(hem_operators *operators, hem_op op)
{
    hem_own_operator *found;
    HEM_TRY(find_own(operators, op, &found));
    found->reducer.size = 0;
    if (2 * ++operators->freed <= operators->own.count)
        return HEM_OK;
    size_t kept = 0;
    HEM_EACH (own, operators->own)
        if (own->reducer.size > 0)
            operators->own.at[kept++] = *own;
    operators->own.count = kept;
    operators->freed = 0;
    return HEM_OK;
}

hem_status hem_operator_find(const hem_operators *operators, hem_type type, hem_op op,
                             hem_reducer *reducer)
{
    const hem_reducer *built_in;
    hem_own_operator *own;
    if (op >= HEM_FIRST_USER_OP) {
        HEM_TRY(find_own(operators, op, &own));
        *reducer = own->reducer;
    } else {
        HEM_TRY(find_built_in(type, op, &built_in));
        *reducer = *built_in;
    }
    return HEM_OK;
}
