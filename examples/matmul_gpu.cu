/* matmul.c's arithmetic on a GPU. It works in CUDA's default stream, which hem's calls follow. */
extern "C" {
#include "matmul.h"
}

#include <stdio.h>
#include <stdlib.h>

enum { TILE = 16 };

static void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "matmul: cannot use a GPU: %s\n", cudaGetErrorString(result));
        exit(EXIT_FAILURE);
    }
}

static double *zeros(size_t count)
{
    double *values;
    check(cudaMalloc(&values, (count + 1) * sizeof *values));
    check(cudaMemset(values, 0, (count + 1) * sizeof *values));
    return values;
}

static void release(void *values)
{
    check(cudaFree(values));
}

static void copy(size_t rows, size_t columns, double *to, size_t to_stride, const double *from,
                 size_t from_stride)
{
    if (rows > 0 && columns > 0)
        check(cudaMemcpy2D(to, to_stride * sizeof *to, from, from_stride * sizeof *from,
                           columns * sizeof *to, rows, cudaMemcpyDefault));
}

/* A block of threads computes a tile of c, from tiles of a and b that it loads together. */
static __global__ void multiply_tiles(size_t rows, size_t columns, size_t depth, const double *a,
                                      const double *b, double *c)
{
    __shared__ double a_tile[TILE][TILE], b_tile[TILE][TILE];
    const unsigned y = threadIdx.y, x = threadIdx.x;
    const size_t row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    double sum = 0;
    for (size_t k = 0; k < depth; k += TILE) {
        a_tile[y][x] = row < rows && k + x < depth ? a[row * depth + k + x] : 0;
        b_tile[y][x] = column < columns && k + y < depth ? b[(k + y) * columns + column] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        __syncthreads();
    }
    if (row < rows && column < columns)
        c[row * columns + column] += sum;
}

static void multiply(size_t rows, size_t columns, size_t depth, const double *a, const double *b,
                     double *c)
{
    if (rows == 0 || columns == 0)
        return;
    const dim3 blocks((columns + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    multiply_tiles<<<blocks, dim3(TILE, TILE)>>>(rows, columns, depth, a, b, c);
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0)); /* or the clock would stop too early */
}

const processor *open_gpu(int place)
{
    static const processor gpu = {zeros, release, copy, multiply};
    int gpus;
    check(cudaGetDeviceCount(&gpus));
    check(cudaSetDevice(place % gpus));
    return &gpu;
}
