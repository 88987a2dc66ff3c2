#include "mem/reduce.h"

#include "base/vec.h"
#include "mem/loops.h"

#define OP(op) [op] = #op
#define TYPE(type, size) [type] = {#type, size}

static const char *const op_names[] = {
    "no operator",       OP(HEM_SUM),        OP(HEM_PRODUCT),     OP(HEM_MIN),    OP(HEM_MAX),
    OP(HEM_MINLOC),      OP(HEM_MAXLOC),     OP(HEM_BIT_AND),     OP(HEM_BIT_OR), OP(HEM_BIT_XOR),
    OP(HEM_LOGICAL_AND), OP(HEM_LOGICAL_OR), OP(HEM_LOGICAL_XOR), OP(HEM_REPLACE)};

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

const char *hem_type_name(hem_type type)
{
    return types[(size_t)type < HEM_LENGTH(types) ? type : 0].name;
}

const char *hem_op_name(hem_op op)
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

hem_status hem_reducer_for(hem_type type, hem_op op, const hem_reducer **reducer)
{
    HEM_TRY(hem_check_type(type));
    if (op < HEM_SUM || op > HEM_LOGICAL_XOR)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the operator is %d: give one that reduces, such as HEM_SUM", (int)op);
    *reducer = hem_loops_reducer(hem_best_loops(), type, op);
    if (!*reducer)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s does not apply to %s: use %s", hem_op_name(op),
                        hem_type_name(type),
                        type >= HEM_COMPLEX_F32 ? "HEM_SUM or HEM_PRODUCT" : "an integer type");
    return HEM_OK;
}
