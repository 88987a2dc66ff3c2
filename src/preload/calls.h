/* The calls that are taken over, and how the two libraries of the preload meet. The front one knows
   no MPI. Once it has seen which the program has, it loads the back one for that MPI's ABI. */
#ifndef HEM_PRELOAD_CALLS_H
#define HEM_PRELOAD_CALLS_H

/* These also have a form with large counts, whose name ends in _c. */
/* clang-format off */
#define COUNTED_CALLS(X)                                                                           \
    X(Bcast) X(Reduce) X(Allreduce) X(Reduce_scatter_block) X(Reduce_scatter) X(Scan) X(Exscan)    \
    X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv) X(Alltoall)             \
    X(Alltoallv) X(Alltoallw)
#define OTHER_CALLS(X) X(Barrier) X(Init) X(Init_thread) X(Finalize)

#define NUMBER(name) CALL_##name,
#define LARGE_NUMBER(name) CALL_##name##_c,
typedef enum { COUNTED_CALLS(NUMBER) OTHER_CALLS(NUMBER) COUNTED_CALLS(LARGE_NUMBER) CALLS } call_number;
/* clang-format on */
enum { COLLECTIVES = CALL_Barrier + 1 };

typedef void any_function(void);

/* The back library's one export. It keeps the MPI's own functions, of which any may be NULL, and
   gives its own in their place. */
typedef void attach_function(any_function *const own[CALLS], any_function *taken[CALLS]);
#define ATTACH_NAME "hem_preload_attach"

#endif
