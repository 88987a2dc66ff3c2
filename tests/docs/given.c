/* Sets the stage for one block of the manual's C, and runs it on two ranks. */
#include "given.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 1 << 18 };

hem_team *world, *team;
hem_grid *grid, *volume, *surface, *x_pencils, *y_pencils;
hem_plan *plan, *halo, *transpose;
hem_field field;
MPI_Comm comm;

static double arrays[8][ROOM], *row_starts[16];
static int32_t masks[ROOM];
static int64_t ids[2][3] = {{40, 7, 12}, {9, 31, 5}};
double *u = arrays[0], *v = arrays[1], *a = arrays[2], *b = arrays[3], *wind = arrays[4];
double *density = arrays[5], *velocity = arrays[6], *momentum = arrays[7], **cells = row_starts;
double mine, total, error;
int32_t *mask = masks;
int64_t *owned, *needed, cell;
uint64_t old;
void *memory, *data = masks;
size_t bytes = 8, my_cells = 8;
int rank, size, peer, rows = 8, columns = 8, first_row, first_column, all_rows = 16,
                      all_columns = 8;
int my_socket = -1;

void update(hem_box box)
{
    total += (double)box.count[0];
}

void serve_my_socket(void)
{
    abort();
}

int my_allgather(const void *from, void *all, size_t length, void *arg)
{
    (void)arg;
    return MPI_Allgather(from, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE, comm);
}

/* A block defines one of these. */
__attribute__((weak)) void fragment(void);
__attribute__((weak)) hem_status start(MPI_Comm of, hem_team **made);
__attribute__((weak)) void on_sigint(int number);

/* A call that fails ends the job, by HEM_ON_ERROR. */
static void set_stage(void)
{
    hem_init_mpi(comm = MPI_COMM_WORLD, NULL, &world);
    team = world;
    rank = hem_rank(world), size = hem_size(world), peer = 1 - rank, first_row = rows * rank;
    owned = ids[rank], needed = ids[peer];
    for (size_t row = 0; row < 16; row++)
        cells[row] = u + 16 * row;
    hem_grid_create(world, &(hem_grid_options){.ndims = 3, .cells = {8, 8, 8}}, &volume);
    hem_grid_create(world, &(hem_grid_options){.ndims = 2, .cells = {16, 8}}, &grid);
    hem_grid_create(world, &(hem_grid_options){.ndims = 2, .cells = {16, 8}, .ranks = {1, 2}},
                    &y_pencils);
    surface = x_pencils = grid;
    field = (hem_field){.grid = grid, .data = u, .type = HEM_F64, .ghost = {{1, 1}, {1, 1}}};
    hem_halo_plan(world, &field, 1, &halo);
    plan = halo;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    set_stage();
    if (strstr(argv[1], "embedding"))
        hem_plan_start(plan);
    if (fragment) {
        fragment();
    } else if (start) {
        start(comm, &world);
    } else {
        hem_init_mpi(comm, &(hem_options){.on_error = HEM_ON_ERROR_RETURN}, &world);
        MPI_Barrier(comm);
        on_sigint(SIGINT);
        if (hem_barrier(world) != HEM_ERR_ABORTED)
            return EXIT_FAILURE;
    }
    MPI_Barrier(comm);
    hem_finalize(world);
    return MPI_Finalize();
}
