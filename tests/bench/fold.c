/* Times a tripolar exchange against a doubly periodic one, and against one written in MPI. A scalar
   and a vector lie on cells, and the ranks, of which there are an even number, split x.
   Build it with mpicc, and run: mpirun -n 2 ./fold COLUMNS ROWS LEVELS */
#include <hem_mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { Z, Y, X, GHOST = 2, FIELDS = 3, TRIALS = 21 };

static int rank, size;
static long levels, rows, columns, pitch, plane; /* of this rank */
static double *values, *out[2], *in[2];

static double *row_of(long sheet, long j)
{
    return values + sheet * plane + (j + GHOST) * pitch;
}

static void exchange_sides(void)
{
    const int count = (int)(FIELDS * levels * rows * GHOST),
              peers[] = {(rank + size - 1) % size, (rank + 1) % size};
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++)
        MPI_Irecv(in[side], count, MPI_DOUBLE, peers[side], side, MPI_COMM_WORLD, &requests[side]);
    for (long sheet = 0, at = 0; sheet < FIELDS * levels; sheet++)
        for (long j = 0; j < rows; j++, at += GHOST) {
            memcpy(out[0] + at, row_of(sheet, j) + GHOST, GHOST * sizeof(double));
            memcpy(out[1] + at, row_of(sheet, j) + columns, GHOST * sizeof(double));
        }
    for (int side = 0; side < 2; side++)
        MPI_Isend(out[side], count, MPI_DOUBLE, peers[side], !side, MPI_COMM_WORLD,
                  &requests[2 + side]);
    MPI_Waitall(4, requests, (MPI_Status[4]){0});
    for (long sheet = 0, at = 0; sheet < FIELDS * levels; sheet++)
        for (long j = 0; j < rows; j++, at += GHOST) {
            memcpy(row_of(sheet, j), in[0] + at, GHOST * sizeof(double));
            memcpy(row_of(sheet, j) + GHOST + columns, in[1] + at, GHOST * sizeof(double));
        }
}

/* Whole rows, whose ends fill the corners. */
static void exchange_fold(void)
{
    const int count = (int)(FIELDS * levels * GHOST * pitch), peer = size - 1 - rank;
    for (long sheet = 0; sheet < FIELDS * levels; sheet++)
        memcpy(out[0] + sheet * GHOST * pitch, row_of(sheet, rows - GHOST),
               (size_t)pitch * GHOST * sizeof(double));
    MPI_Sendrecv(out[0], count, MPI_DOUBLE, peer, 2, in[0], count, MPI_DOUBLE, peer, 2,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (long sheet = 0; sheet < FIELDS * levels; sheet++) {
        const double sign = sheet < levels ? 1 : -1, *const last =
                                                         in[0] + (sheet + 1) * GHOST * pitch - 1;
        double *const ghosts = row_of(sheet, rows);
        for (long i = 0; i < GHOST * pitch; i++)
            ghosts[i] = sign * last[-i];
    }
}

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "fold: %s\n", hem_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static hem_plan *make_plan(hem_team *world, bool folds)
{
    hem_grid_options options = {.ndims = 3,
                                .cells = {levels, rows, columns * size},
                                .periodic = {false, !folds, true},
                                .ranks = {1, 1, size}};
    hem_seam seams[3];
    hem_grid *grid = NULL;
    hem_field fields[FIELDS];
    hem_plan *plan = NULL;
    check(folds ? hem_add_fold(&options, seams, 3, X, Y, HEM_PIVOT_F) : HEM_OK);
    check(hem_grid_create(world, &options, &grid));
    for (int i = 0; i < FIELDS; i++)
        fields[i] = (hem_field){.grid = grid,
                                .data = values + i * levels * plane,
                                .type = HEM_F64,
                                .ghost = {{0}, {GHOST, GHOST}, {GHOST, GHOST}},
                                .corners = true,
                                .kind = i ? HEM_VECTOR : HEM_SCALAR,
                                .along = i};
    check(hem_halo_plan(world, fields, FIELDS, &plan));
    return plan;
}

/* Without a plan, by MPI. */
static double time_of(hem_plan *plan, long repeats)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long i = 0; i < repeats; i++) {
        if (plan) {
            check(hem_plan_run(plan));
        } else {
            exchange_sides();
            exchange_fold();
        }
    }
    return (MPI_Wtime() - start) / (double)repeats;
}

static double checksum_after(hem_plan *plan)
{
    double sum = 0;
    for (long i = 0; i < FIELDS * levels * plane; i++)
        values[i] = (double)(i % 1009 + rank);
    time_of(plan, 1);
    for (long i = 0; i < FIELDS * levels * plane; i++)
        sum += values[i] * (double)(i % 101);
    return sum;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    hem_team *world = NULL;
    MPI_Init(&argc, &argv);
    check(hem_init_mpi(MPI_COMM_WORLD, NULL, &world));
    rank = hem_rank(world), size = hem_size(world);
    if (argc != 4)
        return fputs("fold: give COLUMNS ROWS LEVELS\n", stderr), EXIT_FAILURE;
    columns = strtol(argv[1], NULL, 10) / size, rows = strtol(argv[2], NULL, 10),
    levels = strtol(argv[3], NULL, 10);
    pitch = columns + 2L * GHOST, plane = pitch * (rows + 2L * GHOST);
    const long face = FIELDS * levels * GHOST * (rows + pitch);
    if (!(values = calloc((size_t)(FIELDS * levels * plane + 4 * face), sizeof *values)))
        return perror("fold"), EXIT_FAILURE;
    for (long side = 0; side < 2; side++) {
        out[side] = values + FIELDS * levels * plane + 2 * side * face;
        in[side] = out[side] + face;
    }
    hem_plan *const plans[] = {make_plan(world, true), make_plan(world, false), NULL};
    if (checksum_after(plans[0]) != checksum_after(NULL))
        return fputs("fold: hem and MPI differ\n", stderr), EXIT_FAILURE;
    double times[3][TRIALS];
    for (int i = 0; i < 3 * TRIALS; i++)
        times[i % 3][i / 3] = time_of(plans[i % 3], 3000000 / face + 3);
    for (int i = 0; i < 3; i++)
        qsort(times[i], TRIALS, sizeof **times, compare);
    if (rank == 0)
        printf("median us: tripolar %.2f, periodic %.2f, MPI %.2f\n", 1e6 * times[0][TRIALS / 2],
               1e6 * times[1][TRIALS / 2], 1e6 * times[2][TRIALS / 2]);
    check(hem_finalize(world));
    free(values);
    return MPI_Finalize();
}
