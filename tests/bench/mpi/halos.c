/* Periodic halos of doubles, one cell wide, in arrays from malloc. MPI's time is the better of
   hand-packed Isend and Irecv, and persistent requests on subarray types. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A 2D block is a 3D one whose first axis has one cell and no ghosts. */
enum { AXES = 3, MOST_NEIGHBORS = 26 };

typedef struct {
    int start[AXES], count[AXES];
} region;

typedef struct {
    region edge, ghost;
    int rank, tag, cells;
    double *packed_out, *packed_in;
    MPI_Datatype edge_type, ghost_type;
} neighbor;

typedef struct {
    int rank, extent[AXES], count;
    size_t cells;
    double *field, stamp, seen;
    neighbor neighbors[MOST_NEIGHBORS];
    MPI_Request persistent[2 * MOST_NEIGHBORS];
    hem_plan *plan;
} halo;

typedef enum { PACK, UNPACK, WRITE, READ } visit;

__attribute__((always_inline)) static inline void visit_rows(halo *work, const region *part,
                                                             visit how, double *packed, int length)
{
    const double stamp = work->stamp;
    uint64_t seen = 0, bits;
    for (int i = part->start[0]; i < part->start[0] + part->count[0]; i++) {
        double *row = work->field +
                      ((size_t)i * (size_t)work->extent[1] + (size_t)part->start[1]) *
                          (size_t)work->extent[2] +
                      part->start[2];
        for (int j = 0; j < part->count[1]; j++, row += work->extent[2], packed += length) {
            if (how == PACK || how == UNPACK)
                memcpy(how == PACK ? packed : row, how == PACK ? row : packed,
                       (size_t)length * sizeof *row);
            for (int k = 0; how == WRITE && k < length; k++)
                row[k] = stamp;
            for (int k = 0; how == READ && k < length; k++) {
                memcpy(&bits, &row[k], sizeof bits);
                seen ^= bits;
            }
        }
    }
    work->seen += (double)(seen & 1);
}

/* Rows of one cell get a loop of their own, as they would in code written by hand. */
__attribute__((always_inline)) static inline void visit_region(halo *work, const region *part,
                                                               visit how, double *packed)
{
    if (part->count[2] == 1)
        visit_rows(work, part, how, packed, 1);
    else
        visit_rows(work, part, how, packed, part->count[2]);
}

static void touch(void *state)
{
    halo *const work = state;
    work->stamp++;
    for (neighbor *next = work->neighbors; next < work->neighbors + work->count; next++) {
        visit_region(work, &next->ghost, READ, next->packed_in);
        visit_region(work, &next->edge, WRITE, next->packed_out);
    }
}

static void reset(void *state)
{
    const halo *const work = state;
    for (size_t i = 0; i < work->cells; i++)
        work->field[i] = (double)(work->cells * (size_t)work->rank + i);
}

static void by_hem(void *state)
{
    bench_check(hem_plan_run(((halo *)state)->plan));
}

static void by_packing(void *state)
{
    halo *const work = state;
    MPI_Request requests[2 * MOST_NEIGHBORS];
    for (int i = 0; i < work->count; i++) {
        const neighbor *const next = &work->neighbors[i];
        MPI_Irecv(next->packed_in, next->cells, MPI_DOUBLE, next->rank, MOST_NEIGHBORS - next->tag,
                  MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < work->count; i++) {
        const neighbor *const next = &work->neighbors[i];
        visit_region(work, &next->edge, PACK, next->packed_out);
        MPI_Isend(next->packed_out, next->cells, MPI_DOUBLE, next->rank, next->tag, MPI_COMM_WORLD,
                  &requests[work->count + i]);
    }
    MPI_Waitall(2 * work->count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < work->count; i++)
        visit_region(work, &work->neighbors[i].ghost, UNPACK, work->neighbors[i].packed_in);
}

static void by_subarrays(void *state)
{
    halo *const work = state;
    MPI_Startall(2 * work->count, work->persistent);
    MPI_Waitall(2 * work->count, work->persistent, MPI_STATUSES_IGNORE);
}

static MPI_Datatype subarray(const halo *work, const region *part)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(AXES, work->extent, part->count, part->start, MPI_ORDER_C, MPI_DOUBLE,
                             &type);
    MPI_Type_commit(&type);
    return type;
}

typedef struct {
    int dims, side, ranks;
    int split; /* of AXES */
    bool corners;
} shape;

/* A direction's digits in base 3 are its steps along the axes, each plus one. */
static void add_neighbor(halo *work, const shape *form, int direction)
{
    const int step[AXES] = {direction / 9 - 1, direction / 3 % 3 - 1, direction % 3 - 1};
    const int moved = abs(step[0]) + abs(step[1]) + abs(step[2]);
    if (moved == 0 || (moved > 1 && !form->corners) || (form->dims == 2 && step[0] != 0))
        return;
    neighbor next = {.rank = (work->rank + step[form->split] + form->ranks) % form->ranks,
                     .tag = direction,
                     .cells = 1};
    for (int axis = 0; axis < AXES; axis++) {
        const bool flat = work->extent[axis] == 1;
        next.edge.start[axis] = step[axis] > 0 ? form->side : !flat;
        next.ghost.start[axis] = next.edge.start[axis] + step[axis];
        next.edge.count[axis] = next.ghost.count[axis] = step[axis] || flat ? 1 : form->side;
        next.cells *= next.edge.count[axis];
    }
    next.packed_out = bench_allocate((size_t)next.cells * sizeof(double));
    next.packed_in = bench_allocate((size_t)next.cells * sizeof(double));
    next.edge_type = subarray(work, &next.edge);
    next.ghost_type = subarray(work, &next.ghost);
    work->neighbors[work->count++] = next;
}

static void prepare_mpi(halo *work, const shape *form)
{
    for (int direction = 0; direction <= MOST_NEIGHBORS; direction++)
        add_neighbor(work, form, direction);
    for (int i = 0; i < work->count; i++) {
        const neighbor *const next = &work->neighbors[i];
        MPI_Recv_init(work->field, 1, next->ghost_type, next->rank, MOST_NEIGHBORS - next->tag,
                      MPI_COMM_WORLD, &work->persistent[i]);
        MPI_Send_init(work->field, 1, next->edge_type, next->rank, next->tag, MPI_COMM_WORLD,
                      &work->persistent[work->count + i]);
    }
}

static void prepare_hem(halo *work, const shape *form, hem_team *world)
{
    hem_grid_options options = {.struct_size = sizeof options, .ndims = form->dims};
    hem_field field = {.struct_size = sizeof field,
                       .data = work->field,
                       .type = HEM_F64,
                       .corners = form->corners};
    for (int axis = 0; axis < form->dims; axis++) {
        options.ranks[axis] = axis + AXES - form->dims == form->split ? form->ranks : 1;
        options.cells[axis] = (int64_t)form->side * options.ranks[axis];
        options.periodic[axis] = true;
        field.ghost[axis][0] = field.ghost[axis][1] = 1;
    }
    hem_grid *grid;
    bench_check(hem_grid_create(world, &options, &grid));
    field.grid = grid;
    bench_check(hem_halo_plan(world, &field, 1, &work->plan));
    bench_check(hem_grid_free(grid));
}

static void release(halo *work)
{
    for (int i = 0; i < work->count; i++) {
        MPI_Request_free(&work->persistent[i]);
        MPI_Request_free(&work->persistent[work->count + i]);
        MPI_Type_free(&work->neighbors[i].edge_type);
        MPI_Type_free(&work->neighbors[i].ghost_type);
        free(work->neighbors[i].packed_out);
        free(work->neighbors[i].packed_in);
    }
    bench_check(hem_plan_free(work->plan));
    free(work->field);
}

static void run_case(hem_team *world, const shape *form)
{
    const int wide = form->side + 2;
    halo work = {.rank = hem_rank(world), .extent = {form->dims == 2 ? 1 : wide, wide, wide}};
    contest race = {.state = &work,
                    .touch = touch,
                    .reset = reset,
                    .hem = by_hem,
                    .mpi = {by_packing, by_subarrays}};
    snprintf(race.name, sizeof race.name, "halo %d^%d, %s axis%s", form->side, form->dims,
             form->split == AXES - 1 ? "fastest" : "slowest", form->corners ? ", corners" : "");
    if (!bench_wanted(race.name))
        return;
    work.cells = (size_t)work.extent[0] * (size_t)wide * (size_t)wide;
    race.result_bytes = work.cells * sizeof(double);
    race.result = work.field = bench_allocate(race.result_bytes);
    prepare_mpi(&work, form);
    prepare_hem(&work, form, world);
    bench_run(&race);
    release(&work);
}

void bench_halos(hem_team *world)
{
    static const int blocks[][2] = {{2, 50}, {2, 200}, {2, 500}, {2, 1000}, {2, 2000},
                                    {3, 16}, {3, 32},  {3, 64},  {3, 128}};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        for (int variant = 0; variant < 4; variant++)
            run_case(world, &(shape){.dims = blocks[i][0],
                                     .side = (int)bench_skewed((size_t)blocks[i][1]),
                                     .ranks = hem_size(world),
                                     .split = variant / 2 ? AXES - 1 : AXES - blocks[i][0],
                                     .corners = variant % 2});
}
