/* An MPI program that heats one edge of a plate, with its own halo exchange or with hem's. Both
   print the same checksum, on any number of ranks.
       mpicc mpi_jacobi.c $(pkg-config --cflags --libs hem) -o mpi_jacobi
       mpirun -n 4 ./mpi_jacobi mpi
       mpirun -n 4 ./mpi_jacobi hem */
#include <hem_mpi.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 23, COLUMNS = 37, ITERATIONS = 30 };

/* This rank's cells. Its arrays have a ring of ghosts around them. */
typedef struct {
    MPI_Comm comm;
    int start[2], count[2];
    int width; /* of an array */
} block;

static block split_plate(void)
{
    const int cells[2] = {ROWS, COLUMNS};
    int size, ranks[2] = {0, 0}, periodic[2] = {0, 0}, at[2];
    block mine;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, ranks);
    MPI_Cart_create(MPI_COMM_WORLD, 2, ranks, periodic, 1, &mine.comm);
    MPI_Cart_get(mine.comm, 2, ranks, periodic, at);
    for (int axis = 0; axis < 2; axis++) {
        mine.start[axis] = cells[axis] * at[axis] / ranks[axis];
        mine.count[axis] = cells[axis] * (at[axis] + 1) / ranks[axis] - mine.start[axis];
    }
    mine.width = mine.count[1] + 2;
    return mine;
}

/* ---- The exchange in MPI ---- */

static void exchange_by_mpi(const block *mine, double *u)
{
    for (int axis = 0; axis < 2; axis++) {
        const int step = axis == 0 ? mine->width : 1, along = axis == 0 ? 1 : mine->width;
        const int first = mine->width + 1, last = first + (mine->count[axis] - 1) * step;
        int below, above;
        MPI_Datatype edge;
        MPI_Cart_shift(mine->comm, axis, 1, &below, &above);
        MPI_Type_vector(mine->count[1 - axis], 1, along, MPI_DOUBLE, &edge);
        MPI_Type_commit(&edge);
        MPI_Sendrecv(&u[first], 1, edge, below, 0, &u[last + step], 1, edge, above, 0, mine->comm,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(&u[last], 1, edge, above, 0, &u[first - step], 1, edge, below, 0, mine->comm,
                     MPI_STATUS_IGNORE);
        MPI_Type_free(&edge);
    }
}

/* ---- The same in hem ---- */

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "mpi_jacobi: %s\n", hem_last_error());
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static hem_plan *plan_exchange(hem_team *world, const block *mine)
{
    const hem_box owned = {.start = {mine->start[0], mine->start[1]},
                           .count = {mine->count[0], mine->count[1]}};
    const hem_grid_options plate = {
        .struct_size = sizeof plate, .ndims = 2, .cells = {ROWS, COLUMNS}, .owned = &owned};
    hem_grid *grid;
    check(hem_grid_create(world, &plate, &grid));
    const hem_field field = {
        .struct_size = sizeof field, .grid = grid, .type = HEM_F64, .ghost = {{1, 1}, {1, 1}}};
    hem_plan *halo;
    check(hem_halo_plan(world, &field, 1, &halo));
    return halo;
}

static void exchange_by_hem(hem_plan *halo, double *u)
{
    check(hem_plan_bind(halo, 0, u));
    check(hem_plan_run(halo));
}

/* ---- The solver ---- */

static void relax(const block *mine, const double *u, double *next)
{
    const int width = mine->width;
    for (int i = 1; i <= mine->count[0]; i++)
        for (int at = i * width + 1; at <= i * width + mine->count[1]; at++)
            next[at] = (u[at - 1] + u[at + 1] + u[at - width] + u[at + width]) / 4;
}

/* Of every cell's bits and place. */
static void print_checksum(const block *mine, const double *u)
{
    uint64_t bits, sum = 0, total;
    for (int i = 0; i < mine->count[0]; i++) {
        for (int j = 0; j < mine->count[1]; j++) {
            const int place = (mine->start[0] + i) * COLUMNS + mine->start[1] + j;
            memcpy(&bits, &u[(i + 1) * mine->width + j + 1], sizeof bits);
            sum += bits * (2 * (uint64_t)place + 1);
        }
    }
    int rank;
    MPI_Comm_rank(mine->comm, &rank);
    MPI_Reduce(&sum, &total, 1, MPI_UINT64_T, MPI_SUM, 0, mine->comm);
    if (rank == 0)
        printf("Checksum %016" PRIx64 "\n", total);
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "mpi") != 0 && strcmp(argv[1], "hem") != 0)) {
        fprintf(stderr, "Usage: mpi_jacobi mpi|hem\n");
        return 2;
    }
    const bool use_hem = strcmp(argv[1], "hem") == 0;
    MPI_Init(&argc, &argv);
    block mine = split_plate();

    hem_team *world = NULL;
    hem_plan *halo = NULL;
    if (use_hem) {
        check(hem_init_mpi(mine.comm, NULL, &world));
        halo = plan_exchange(world, &mine);
    }

    static double arrays[2][(ROWS + 2) * (COLUMNS + 2)];
    for (int j = 0; j < mine.width && mine.start[0] == 0; j++)
        arrays[0][j] = arrays[1][j] = 100;
    for (int i = 0; i < ITERATIONS; i++) {
        if (use_hem)
            exchange_by_hem(halo, arrays[i % 2]);
        else
            exchange_by_mpi(&mine, arrays[i % 2]);
        relax(&mine, arrays[i % 2], arrays[(i + 1) % 2]);
    }
    print_checksum(&mine, arrays[ITERATIONS % 2]);

    if (use_hem)
        check(hem_finalize(world)); /* frees the grid and the plan too */
    MPI_Comm_free(&mine.comm);
    MPI_Finalize();
    return 0;
}
