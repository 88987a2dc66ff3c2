/* Arrays of the commonest types, holding whole numbers that the type represents exactly. */
#ifndef TESTS_VALUE_H
#define TESTS_VALUE_H

#include <hem.h>

enum { VALUE_TYPES = 4, VALUE_OPS = 3 };
static const hem_type value_types[VALUE_TYPES] = {HEM_I32, HEM_I64, HEM_F32, HEM_F64};
static const hem_op value_ops[VALUE_OPS] = {HEM_SUM, HEM_MIN, HEM_MAX};

static inline size_t type_bytes(hem_type type)
{
    return type == HEM_I32 || type == HEM_F32 ? 4 : 8;
}

static inline void value_store(void *array, size_t index, hem_type type, int64_t value)
{
    if (type == HEM_I32)
        ((int32_t *)array)[index] = (int32_t)value;
    else if (type == HEM_I64)
        ((int64_t *)array)[index] = value;
    else if (type == HEM_F32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = (double)value;
}

static inline bool value_equals(const void *array, size_t index, hem_type type, int64_t value)
{
    if (type == HEM_I32)
        return ((const int32_t *)array)[index] == value;
    if (type == HEM_I64)
        return ((const int64_t *)array)[index] == value;
    if (type == HEM_F32)
        return ((const float *)array)[index] == (float)value;
    return ((const double *)array)[index] == (double)value;
}

#endif
