/* A cloud is blown once round a cubed sphere, over four of its corners. Run: hem_run -n 6 ./cube
   [PICTURE.pgm], which shows the cloud's trail on the unfolded cube. */
#include <hem.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, STEPS = 16 * N, TILES = 6 };
enum { TILE, Y, X };

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "cube: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The height along a direction, of the point that is i and j cells into a tile. */
static double height(const double direction[3], int64_t tile, double j, double i)
{
    /* Each tile's x, y and outward normal, as axes from 1 to 3 with a sign. */
    static const int frames[TILES][3] = {{2, 3, 1},    {-1, 3, 2},  {-1, -2, 3},
                                         {-3, -2, -1}, {-3, 1, -2}, {2, 1, -3}};
    const double place[] = {2 * i / N - 1, 2 * j / N - 1, 1};
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += copysign(1, frames[tile][k]) * direction[abs(frames[tile][k]) - 1] * place[k];
    return sum / sqrt(place[0] * place[0] + place[1] * place[1] + 1);
}

/* Of the part of a tile between its middle and that point. */
static double solid_angle(double j, double i)
{
    const double x = 2 * i / N - 1, y = 2 * j / N - 1;
    return atan(x * y / sqrt(1 + x * x + y * y));
}

static double area(double j, double i)
{
    return solid_angle(j + 1, i + 1) - solid_angle(j + 1, i) - solid_angle(j, i + 1) +
           solid_angle(j, i);
}

/* This rank's block in a ring of ghosts. u and v are what a step carries through a cell's lower
   faces. */
static hem_box block;
static double *cloud, *next, *trail, *u, *v;

static void for_each_cell(void (*visit)(int64_t at, int64_t tile, double j, double i))
{
    for (int64_t t = 0; t < block.count[TILE]; t++)
        for (int64_t j = 0; j < block.count[Y]; j++)
            for (int64_t i = 0; i < block.count[X]; i++)
                visit((t * (block.count[Y] + 2) + j + 1) * (block.count[X] + 2) + i + 1,
                      block.start[TILE] + t, (double)(block.start[Y] + j),
                      (double)(block.start[X] + i));
}

/* The height along the axis of the rotation is its stream function. */
static void begin(int64_t at, int64_t tile, double j, double i)
{
    const double turn = 2 * acos(-1) / STEPS, axis[] = {0, turn / sqrt(2), turn / sqrt(2)};
    u[at] = height(axis, tile, j + 1, i) - height(axis, tile, j, i);
    v[at] = height(axis, tile, j, i) - height(axis, tile, j, i + 1);
    cloud[at] = height((const double[]){1, 0, 0}, tile, j + 0.5, i + 0.5) > 0.95;
}

static double upwind(double flow, double before, double after)
{
    return flow * (flow > 0 ? before : after);
}

static void advect(int64_t at, int64_t tile, double j, double i)
{
    (void)tile;
    const int64_t row = block.count[X] + 2;
    const double gain =
        upwind(u[at], cloud[at - 1], cloud[at]) - upwind(u[at + 1], cloud[at], cloud[at + 1]) +
        upwind(v[at], cloud[at - row], cloud[at]) - upwind(v[at + row], cloud[at], cloud[at + row]);
    next[at] = cloud[at] + gain / area(j, i);
    trail[at] = fmax(trail[at], next[at]);
}

static double mass;

static void weigh(int64_t at, int64_t tile, double j, double i)
{
    (void)tile;
    mass += cloud[at] * area(j, i);
}

static double total_mass(hem_team *world)
{
    mass = 0;
    for_each_cell(weigh);
    check(hem_allreduce(world, &mass, &mass, 1, HEM_F64, HEM_SUM));
    return mass;
}

static double whole[TILES][N][N]; /* on rank 0 */

static void gather(hem_team *world, const hem_field *field)
{
    const hem_box all = {.count = {hem_rank(world) == 0 ? TILES : 0, N, N}};
    hem_grid *on_root;
    hem_plan *plan;
    check(hem_grid_create(
        world, &(hem_grid_options){.ndims = 3, .cells = {TILES, N, N}, .owned = &all}, &on_root));
    check(hem_redistribute_plan(world, field,
                                &(hem_field){.grid = on_root, .data = whole, .type = HEM_F64}, 1,
                                HEM_REPLACE, &plan));
    check(hem_plan_run(plan));
}

/* The tiles lie side by side in a staircase. */
static bool draw(const char *name)
{
    FILE *const file = fopen(name, "wb");
    if (!file)
        return false;
    fprintf(file, "P5 %d %d 255\n", 4 * N, 3 * N);
    for (int y = 3 * N - 1; y >= 0; y--)
        for (int x = 0; x < 4 * N; x++) {
            const int step = x / N - y / N, tile = x / N + y / N;
            fputc(step == 0 || step == 1 ? (int)(40 + 215 * whole[tile][y % N][x % N]) : 0, file);
        }
    return fclose(file) == 0;
}

static void report(double kept)
{
    double checksum = 0;
    for (int i = 0; i < TILES * N * N; i++)
        checksum += whole[i / N / N][i / N % N][i % N] * (i % 7 + 1);
    printf("Mass kept %.9f, checksum %.17g\n", kept, checksum);
}

int main(int argc, char **argv)
{
    hem_team *world;
    hem_grid *grid;
    hem_seam seams[26];
    hem_grid_options sphere = {.ndims = 3, .cells = {TILES, N, N}};
    check(hem_init(NULL, &world));
    check(hem_add_cube(&sphere, seams, 26, X, Y, TILE));
    check(hem_grid_create(world, &sphere, &grid));

    block = hem_grid_block(grid, 0);
    const size_t cells = (size_t)(block.count[TILE] * (block.count[Y] + 2) * (block.count[X] + 2));
    double *const memory = calloc(5 * cells + 1, sizeof *memory);
    if (!memory) {
        perror("cube");
        return EXIT_FAILURE;
    }
    cloud = memory, next = cloud + cells, trail = next + cells, u = trail + cells, v = u + cells;
    for_each_cell(begin);

    /* Across some edges, u comes from the other tile's v. */
    hem_field scalar = {.grid = grid, .type = HEM_F64, .ghost = {[Y] = {1, 1}, [X] = {1, 1}}};
    hem_field wind[] = {scalar, scalar};
    for (int k = 0; k < 2; k++) {
        wind[k].data = k ? v : u;
        wind[k].kind = HEM_VECTOR;
        wind[k].along = k ? Y : X;
        wind[k].shift[wind[k].along] = -1;
    }
    hem_plan *wind_halo, *halo;
    check(hem_halo_plan(world, wind, 2, &wind_halo));
    check(hem_halo_plan(world, &scalar, 1, &halo));
    check(hem_plan_run(wind_halo));

    const double first_mass = total_mass(world);
    for (int step = 0; step < STEPS; step++) {
        check(hem_plan_bind(halo, 0, cloud));
        check(hem_plan_run(halo));
        for_each_cell(advect);
        double *const old = cloud;
        cloud = next;
        next = old;
    }
    const double kept = total_mass(world) / first_mass;
    scalar.data = trail;
    gather(world, &scalar);
    if (hem_rank(world) == 0)
        report(kept);
    const bool failed = hem_rank(world) == 0 && argc > 1 && !draw(argv[1]);
    if (failed)
        perror(argv[1]);
    check(hem_finalize(world));
    free(memory);
    return failed;
}
