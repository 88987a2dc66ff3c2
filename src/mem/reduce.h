/* Types, operators and the loops that apply them on the host. */
#ifndef HEM_MEM_REDUCE_H
#define HEM_MEM_REDUCE_H

#include "base/error.h"

typedef struct hem_reducer {
    /* out may be left or right, and otherwise overlaps neither. */
    void (*apply)(void *out, const void *left, const void *right, size_t bytes,
                  const struct hem_reducer *self);
    size_t size;  /* of one value */
    bool ordered; /* it does not commute, so lower ranks must stay on the left */
} hem_reducer;

/* 0 if it is not a type. Every size is a power of two. */
size_t hem_type_size(hem_type type);
const char *hem_type_name(hem_type type);
const char *hem_op_name(hem_op op);

hem_status hem_check_type(hem_type type);
hem_status hem_reducer_for(hem_type type, hem_op op, const hem_reducer **reducer);

#endif
