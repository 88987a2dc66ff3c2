/* C = A B by SUMMA. Each rank owns a block of all three matrices. Panels of A are broadcast along
   the grid's rows and panels of B along its columns, and every rank adds their product to its block
   of C. Run: hem_run -n 4 ./matmul [--memory cuda] 2000 */
#include "matmul.h"

#include <hem.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A tile of C stays in registers, and a band of A's panel in the cache. */
enum { TILE = 4, BAND = 128, PANEL = 128, MAX_SIZE = 100000 };

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "matmul: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static double *zeros(size_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    if (!values) {
        fputs("matmul: out of memory: choose a smaller size\n", stderr);
        exit(EXIT_FAILURE);
    }
    return values;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Whole numbers from 1 to 16, so that every sum is exact. */
static double entry(char matrix, size_t row, size_t column)
{
    const uint64_t mixed = (row * MAX_SIZE + column + (uint64_t)matrix) * 0x9e3779b97f4a7c15;
    return (double)(1 + ((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 60));
}

static void copy(size_t rows, size_t columns, double *to, size_t to_stride, const double *from,
                 size_t from_stride)
{
    for (size_t i = 0; i < rows; i++)
        memcpy(&to[i * to_stride], &from[i * from_stride], columns * sizeof *to);
}

/* c is made of whole tiles. */
static void multiply(size_t rows, size_t columns, size_t depth, const double *a, const double *b,
                     double *c)
{
#ifdef _OPENMP
#pragma omp parallel for collapse(2)
#endif
    for (size_t band = 0; band < rows; band += BAND)
        for (size_t left = 0; left < columns; left += TILE) {
            double strip[PANEL][TILE];
            for (size_t k = 0; k < depth; k++)
                memcpy(strip[k], &b[k * columns + left], sizeof strip[k]);
            for (size_t top = band; top < least(band + BAND, rows); top += TILE) {
                double tile[TILE][TILE] = {0};
                for (size_t k = 0; k < depth; k++)
#pragma GCC unroll 4
                    for (size_t i = 0; i < TILE; i++)
#pragma GCC unroll 4
                        for (size_t j = 0; j < TILE; j++)
                            tile[i][j] += a[(top + i) * depth + k] * strip[k][j];
                for (size_t i = 0; i < TILE; i++)
                    for (size_t j = 0; j < TILE; j++)
                        c[(top + i) * columns + left + j] += tile[i][j];
            }
        }
}

static const processor host = {zeros, free, copy, multiply};

static const processor *choose_gpu(hem_team *world)
{
    hem_team *node;
    check(hem_team_node(world, &node));
#ifdef WITH_CUDA
    return open_gpu(hem_rank(node));
#else
    fputs("matmul: --memory cuda is not in this build: configure hem with nvcc on the PATH\n",
          stderr);
    exit(EXIT_FAILURE);
#endif
}

/* The grid along one axis, as this rank sees it. */
typedef struct {
    hem_team *line;
    size_t start, count, padded; /* of this rank's block; padded with zeros to whole tiles */
} axis;

static axis make_axis(const hem_grid *grid, int along)
{
    const hem_box block = hem_grid_block(grid, 0);
    axis made = {.start = (size_t)block.start[along], .count = (size_t)block.count[along]};
    made.padded = (made.count + TILE - 1) / TILE * TILE;
    check(hem_grid_team(grid, along, &made.line));
    return made;
}

/* The rank of the line that owns index k. Shortens a panel from k on to what that rank has. */
static int owner(const axis *along, size_t n, size_t k, size_t *depth)
{
    const size_t ranks = (size_t)hem_size(along->line);
    size_t rank = 0, end = 0;
    while ((end += n / ranks + (rank < n % ranks)) <= k)
        rank++;
    *depth = least(*depth, end - k);
    return (int)rank;
}

/* Takes a block from the host to a GPU or back, and returns its new address. */
static double *move(double *block, axis y, axis x, const processor *from, const processor *to)
{
    if (from == to)
        return block;
    double *moved = to->zeros(y.padded * x.padded);
    (to == &host ? from : to)->copy(y.padded, x.padded, moved, x.padded, block, x.padded);
    from->release(block);
    return moved;
}

/* hem sees by a panel's address where it lies. */
static void summa(const processor *on, size_t n, axis y, axis x, const double *a, const double *b,
                  double *c)
{
    double *a_panel = on->zeros(y.padded * PANEL), *b_panel = on->zeros(PANEL * x.padded);
    for (size_t k = 0, depth; k < n; k += depth) {
        depth = PANEL;
        const int a_owner = owner(&x, n, k, &depth), b_owner = owner(&y, n, k, &depth);
        if (hem_rank(x.line) == a_owner)
            on->copy(y.padded, depth, a_panel, depth, &a[k - x.start], x.padded);
        if (hem_rank(y.line) == b_owner)
            on->copy(depth, x.padded, b_panel, x.padded, &b[(k - y.start) * x.padded], x.padded);
        check(hem_bcast(x.line, a_panel, y.padded * depth * sizeof *a, a_owner));
        check(hem_bcast(y.line, b_panel, depth * x.padded * sizeof *b, b_owner));
        on->multiply(y.padded, x.padded, depth, a_panel, b_panel, c);
    }
    on->release(a_panel);
    on->release(b_panel);
}

/* Freivalds' test, in n^2 steps: for an arbitrary vector v, C v must equal A (B v). */
static bool is_product(size_t n, axis y, axis x, const double *c)
{
    double *bv = zeros(n);
    for (size_t k = 0; k < n; k++)
        for (size_t j = 0; j < x.count; j++)
            bv[k] += entry('B', k, x.start + j) * entry('v', j, 0);
    bool right = true;
    for (size_t i = 0; i < y.count; i++) {
        double difference = 0;
        for (size_t j = 0; j < x.count; j++)
            difference += c[i * x.padded + j] * entry('v', j, 0);
        for (size_t k = 0; k < n; k++)
            difference -= entry('A', y.start + i, k) * bv[k];
        right &= difference == 0;
    }
    free(bv);
    return right;
}

/* Multiplies on the team's ranks, and returns the GFLOP/s. Exits if the result is wrong. */
static double measure(const processor *on, hem_team *team, size_t n)
{
    hem_grid *grid;
    const hem_grid_options options = {
        .struct_size = sizeof options, .ndims = 2, .cells = {(int64_t)n, (int64_t)n}};
    check(hem_grid_create(team, &options, &grid));
    const axis y = make_axis(grid, 0), x = make_axis(grid, 1);
    const size_t cells = y.padded * x.padded;
    double *a = zeros(cells), *b = zeros(cells), *c = on->zeros(cells);
    for (size_t i = 0; i < y.count; i++)
        for (size_t j = 0; j < x.count; j++) {
            a[i * x.padded + j] = entry('A', y.start + i, x.start + j);
            b[i * x.padded + j] = entry('B', y.start + i, x.start + j);
        }
    a = move(a, y, x, &host, on);
    b = move(b, y, x, &host, on);

    check(hem_barrier(team));
    const double start = now();
    summa(on, n, y, x, a, b, c);
    check(hem_barrier(team));
    const double seconds = now() - start;

    c = move(c, y, x, on, &host);
    if (!is_product(n, y, x, c)) {
        fprintf(stderr, "matmul: wrong result on rank %d\n", hem_rank(team));
        exit(EXIT_FAILURE);
    }
    on->release(a);
    on->release(b);
    free(c);
    return 2e-9 * (double)(n * n * n) / seconds;
}

int main(int argc, char **argv)
{
    const bool has_memory = argc > 2 && strcmp(argv[1], "--memory") == 0;
    const char *const memory = has_memory ? argv[2] : "host";
    const bool on_gpu = strcmp(memory, "cuda") == 0;
    const int size_at = has_memory ? 3 : 1;
    char *rest = "";
    const long n = argc > size_at ? strtol(argv[size_at], &rest, 10) : 1000;
    if (argc > size_at + 1 || *rest || n < 1 || n > MAX_SIZE ||
        (!on_gpu && strcmp(memory, "host") != 0)) {
        fprintf(stderr, "Usage: matmul [--memory host|cuda] [SIZE], from 1 to %d\n", MAX_SIZE);
        return 2;
    }
    hem_team *world, *first;
    check(hem_init(NULL, &world));
    check(hem_team_split(world, hem_rank(world) == 0 ? 0 : -1, 0, &first));
    const processor *on = on_gpu ? choose_gpu(world) : &host;
    if (on_gpu)
        measure(on, world, PANEL); /* loads the kernels, which is not to be timed */

    const double alone = first ? measure(on, first, (size_t)n) : 0;
    const double together = measure(on, world, (size_t)n);
    check(hem_barrier(world)); /* every rank has verified its block */
    if (first)
        printf("Verified %ld x %ld: %.2f GFLOP/s on %d rank%s, %.2f on one, speed-up %.2f\n", n, n,
               together, hem_size(world), hem_size(world) > 1 ? "s" : "", alone, together / alone);

    check(hem_finalize(world)); /* frees the teams and the grids too */
    return EXIT_SUCCESS;
}
