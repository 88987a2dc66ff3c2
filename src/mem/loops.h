/* The loops of every type and operator, compiled once for each kind of processor. */
#ifndef HEM_MEM_LOOPS_H
#define HEM_MEM_LOOPS_H

#include "mem/reduce.h"

/* A processor that runs one of these also runs those before it. All give the same bits. */
typedef enum { HEM_LOOPS_PLAIN, HEM_LOOPS_AVX2, HEM_LOOPS_AVX512 } hem_loops;

hem_loops hem_best_loops(void);

/* For a type, and an operator up to HEM_LAST_OP. NULL if the two do not go together. */
const hem_reducer *hem_loops_reducer(hem_loops loops, hem_type type, hem_op op);

#endif
