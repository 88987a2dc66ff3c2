/* What matmul.c does to matrices, which lie either in the host's memory or in a GPU's. */
#ifndef MATMUL_H
#define MATMUL_H

#include <stddef.h>

typedef struct {
    double *(*zeros)(size_t count);
    void (*release)(void *values);
    /* The strides are the distances between rows. */
    void (*copy)(size_t rows, size_t columns, double *to, size_t to_stride, const double *from,
                 size_t from_stride);
    /* c += a b, where a is rows x depth and b is depth x columns. */
    void (*multiply)(size_t rows, size_t columns, size_t depth, const double *a, const double *b,
                     double *c);
} processor;

/* Ranks with consecutive places take a node's GPUs in turn. Its copy reaches the host too. */
const processor *open_gpu(int place);

#endif
