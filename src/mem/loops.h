/* The loops of every type and operator, compiled once for each kind of processor. */
#ifndef HEM_MEM_LOOPS_H
#define HEM_MEM_LOOPS_H

#include "base/public.h"

typedef struct hem_reducer {
    /* out may be left or right, and otherwise overlaps neither. */
    void (*apply)(void *out, const void *left, const void *right, size_t bytes,
                  const struct hem_reducer *self);
    size_t size;              /* of one value */
    bool ordered;             /* it does not commute, so lower ranks must stay on the left */
    int formula;              /* only in a built-in one */
    hem_op_function function; /* only in the caller's own */
    void *arg;
} hem_reducer;

#define HEM_LAST_OP HEM_MAXLOC32 /* that is built in */

/* A processor that runs one of these also runs those before it. All give the same bits. */
typedef enum { HEM_LOOPS_PLAIN, HEM_LOOPS_AVX2, HEM_LOOPS_AVX512 } hem_loops;

hem_loops hem_best_loops(void);

/* For a type, and an operator up to HEM_LAST_OP. NULL if the two do not go together. */
const hem_reducer *hem_loops_reducer(hem_loops loops, hem_type type, hem_op op);

#endif
