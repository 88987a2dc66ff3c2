/* Conjugate gradients for A x = b, where A is the identity plus the Laplacian of a random graph.
   b is made from a chosen x, which the solver must find again. Run: hem_run -n 4 ./cg */
#include <hem.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, EDGES = 3000 };

/* A -1 in the matrix, by local indices. It also adds 1 to its row's diagonal. */
typedef struct {
    size_t row, column;
} entry;

static hem_team *world;
static size_t rows, near_count, far_count;
static entry near[2 * EDGES], far[2 * EDGES]; /* in this rank's own columns, and in others' */
static int64_t owned[N], needed[2 * EDGES];
static double x[N], r[N], q[N], p[N + 2 * EDGES]; /* p has its ghosts after its rows */

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "cg: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static double solution(int64_t id)
{
    return sin((double)id);
}

/* Rows are dealt out like cards. The residual r starts as b. */
static void assemble(int rank, int size)
{
    for (int64_t id = rank; id < N; id += size) {
        owned[rows] = id;
        r[rows++] = solution(id);
    }
    uint64_t state = 1;
    for (int edge = 0; edge < EDGES; edge++) {
        state = state * 6364136223846793005U + 1;
        const int64_t ends[] = {(int64_t)(state >> 44) % N, (int64_t)(state >> 24) % N};
        for (int end = 0; end < 2; end++) {
            const int64_t id = ends[end], other = ends[1 - end];
            if (id % size != rank)
                continue;
            const size_t row = (size_t)(id / size);
            r[row] += solution(id) - solution(other);
            if (other % size == rank) {
                near[near_count++] = (entry){row, (size_t)(other / size)};
            } else {
                far[far_count] = (entry){row, rows + far_count};
                needed[far_count++] = other; /* an id may repeat */
            }
        }
    }
}

/* q = A p. The entries that need no ghost are done while the ghosts travel. */
static void multiply(hem_plan *halo)
{
    check(hem_plan_start(halo));
    for (size_t i = 0; i < rows; i++)
        q[i] = p[i];
    for (const entry *at = near; at < near + near_count; at++)
        q[at->row] += p[at->row] - p[at->column];
    check(hem_plan_wait(halo));
    for (const entry *at = far; at < far + far_count; at++)
        q[at->row] += p[at->row] - p[at->column];
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += a[i] * b[i];
    check(hem_allreduce(world, &sum, &sum, 1, HEM_F64, HEM_SUM));
    return sum;
}

static int solve(hem_plan *halo)
{
    int iterations = 0;
    for (double norm = dot(r, r), beta = 0; norm > 1e-20 && iterations < N; iterations++) {
        for (size_t i = 0; i < rows; i++)
            p[i] = r[i] + beta * p[i];
        multiply(halo);
        const double alpha = norm / dot(p, q), old_norm = norm;
        for (size_t i = 0; i < rows; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        norm = dot(r, r);
        beta = norm / old_norm;
    }
    return iterations;
}

int main(void)
{
    check(hem_init(NULL, &world));
    assemble(hem_rank(world), hem_size(world));

    hem_grid *grid;
    hem_plan *halo;
    const hem_id_grid_options ids = {.struct_size = sizeof ids,
                                     .owned = owned,
                                     .owned_count = rows,
                                     .needed = needed,
                                     .needed_count = far_count};
    check(hem_id_grid_create(world, &ids, &grid));
    const hem_field field = {.struct_size = sizeof field, .grid = grid, .data = p, .type = HEM_F64};
    check(hem_halo_plan(world, &field, 1, &halo));

    const int iterations = solve(halo);
    for (size_t i = 0; i < rows; i++)
        q[i] = x[i] - solution(owned[i]);
    const double error = sqrt(dot(q, q));
    if (hem_rank(world) == 0)
        printf("Error %.1e after %d iterations\n", error, iterations);

    check(hem_finalize(world)); /* frees the grid and the plan too */
    return error < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
