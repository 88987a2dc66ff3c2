/* Types, operators and the loops that apply them on the host. */
#ifndef HEM_MEM_REDUCE_H
#define HEM_MEM_REDUCE_H

#include "base/need.h"
#include "mem/loops.h"

/* Where ranks compare operators, these stand for any of the caller's. */
#define HEM_OWN_OP ((hem_op)(HEM_LAST_OP + 1))
#define HEM_OWN_ORDERED_OP ((hem_op)(HEM_LAST_OP + 2))
/* A value is never cut, so it must fit the shortest chunk of a lane. */
enum { HEM_LONGEST_VALUE = 2048 };

typedef struct {
    hem_op op;
    hem_reducer reducer;
} hem_own_operator;

/* A world's. A number is never given twice. */
typedef struct hem_operators {
    HEM_VEC(hem_own_operator) own; /* by number */
    size_t freed;                  /* of those, whose size is then 0 */
    int made;
} hem_operators;

/* 0 if it is not a type. Every size is a power of two. */
size_t hem_type_size(hem_type type);
const char *hem_type_name(hem_type type);
const char *hem_op_name(hem_op op);

hem_status hem_check_type(hem_type type);
/* For the values of a field. */
hem_status hem_reducer_for(hem_type type, hem_op op, const hem_reducer **reducer);
/* For a collective, which also takes pairs and the caller's operators. */
hem_status hem_operator_find(const hem_operators *operators, hem_type type, hem_op op,
                             hem_reducer *reducer);
hem_status hem_operator_add(hem_operators *operators, hem_reducer own, hem_op *op);
hem_status hem_operator_remove(hem_operators *operators, hem_op op);

#endif
