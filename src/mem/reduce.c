#include "mem/reduce.h"

#include "base/vec.h"

#define LOOP(name, type, result)                                                                   \
    static void name(void *out, const void *left, const void *right, size_t bytes,                 \
                     const hem_reducer *self)                                                      \
    {                                                                                              \
        (void)self;                                                                                \
        _Pragma("omp simd") for (size_t i = 0; i < bytes / sizeof(type); i++)                      \
        {                                                                                          \
            const type a = ((const type *)left)[i], b = ((const type *)right)[i];                  \
            ((type *)out)[i] = (type)(result);                                                     \
        }                                                                                          \
    }

/* Sums of signed integers use the unsigned type, which wraps around. */
#define LOOPS(name, type, sum_type)                                                                \
    LOOP(sum_##name, sum_type, a + b)                                                              \
    LOOP(min_##name, type, b < a ? b : a)                                                          \
    LOOP(max_##name, type, b > a ? b : a)

LOOPS(i32, int32_t, uint32_t)
LOOPS(i64, int64_t, uint64_t)
LOOPS(f32, float, float)
LOOPS(f64, double, double)

#define REDUCERS(name, size)                                                                       \
    {                                                                                              \
        [HEM_SUM] = {sum_##name, size, false}, [HEM_MIN] = {min_##name, size, false},              \
        [HEM_MAX] = {                                                                              \
            max_##name,                                                                            \
            size,                                                                                  \
            false                                                                                  \
        }                                                                                          \
    }

static const char *const op_names[] = {"no operator", "HEM_SUM", "HEM_PRODUCT", "HEM_MIN",
                                       "HEM_MAX"};

static const struct {
    const char *name;
    size_t size;
    hem_reducer reducers[HEM_LENGTH(op_names)];
} types[] = {{.name = "no type"},
             [HEM_I32] = {"HEM_I32", 4, REDUCERS(i32, 4)},
             [HEM_I64] = {"HEM_I64", 8, REDUCERS(i64, 8)},
             [HEM_F32] = {"HEM_F32", 4, REDUCERS(f32, 4)},
             [HEM_F64] = {"HEM_F64", 8, REDUCERS(f64, 8)}};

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
    if (op == HEM_REPLACE)
        return "HEM_REPLACE";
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
    if (op == 0 || (size_t)op >= HEM_LENGTH(op_names))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the operator is %d: give one that reduces, such as HEM_SUM", (int)op);
    *reducer = &types[type].reducers[op];
    return HEM_OK;
}
