/* Types, operators and the loops that apply them on the host. */
#ifndef HEM_MEM_REDUCE_H
#define HEM_MEM_REDUCE_H

#include "base/need.h"

typedef struct hem_reducer {
    /* out may be left or right, and otherwise overlaps neither. */
    void (*apply)(void *out, const void *left, const void *right, size_t bytes,
                  const struct hem_reducer *self);
    size_t size;              /* of one value */
    bool ordered;             /* it does not commute, so lower ranks must stay on the left */
    int formula;              /* only in a built-in one */
    int divisor;              /* only in a divider */
    hem_op_function function; /* only in the caller's own */
    void *arg;
} hem_reducer;

#define HEM_LAST_OP HEM_AVERAGE /* that is built in */

/* The loops are compiled once for each kind of processor. One that runs one of these also runs
   those before it. All give the same bits. */
typedef enum { HEM_LOOPS_PLAIN, HEM_LOOPS_AVX2, HEM_LOOPS_AVX512 } hem_loops;

hem_loops hem_best_loops(void);
/* For a type, and an operator up to HEM_LAST_OP. NULL if the two do not go together. */
const hem_reducer *hem_loops_reducer(hem_loops loops, hem_type type, hem_op op);
/* HEM_AVERAGE is a sum, and then this, which divides `out` and reads no operand. */
hem_reducer hem_divider(hem_type type, int divisor);
/* They give -right and left - right. NULL for an unsigned type. */
const hem_reducer *hem_negator(hem_type type);
const hem_reducer *hem_subtracter(hem_type type);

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
/* Of any number, so that they can spell a hem_fact. */
const char *hem_type_name(int64_t type);
const char *hem_op_name(int64_t op);

hem_status hem_check_type(hem_type type);
/* For the values of a field. */
hem_status hem_reducer_for(hem_type type, hem_op op, const hem_reducer **reducer);
/* For a collective, which also takes pairs and the caller's operators. */
hem_status hem_operator_find(const hem_operators *operators, hem_type type, hem_op op,
                             hem_reducer *reducer);
hem_status hem_operator_add(hem_operators *operators, hem_reducer own, hem_op *op);
hem_status hem_operator_remove(hem_operators *operators, hem_op op);

#endif
