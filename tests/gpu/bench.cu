/* Times a periodic halo exchange of 256^3 doubles a rank, one cell deep and without corners, by hem
   and by a baseline. The baseline copies each face to pinned memory with one cudaMemcpy3D, swaps it
   as a host message unless the neighbor is the rank itself, and copies it back with another. */
#include "gpu/must.h"

#include <algorithm>
#include <chrono>

enum { SIDE = 256, PADDED = SIDE + 2, FACE_BYTES = SIDE * SIDE * sizeof(double), BATCHES = 9 };

static hem_team *world;

struct block {
    hem_grid *grid;
    double *cells, *out, *in;
    int axis, rank, size; /* of the split */
};

/* A cell's number in the whole grid. Ghosts have their owner's, or -1 if none is to fill them. */
static __device__ double number_of(const block &own, bool filled)
{
    const int place[] = {(int)blockIdx.y - 1, (int)blockIdx.x - 1, (int)threadIdx.x - 1};
    int outside = 0;
    double number = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int cells = axis == own.axis ? SIDE * own.size : SIDE;
        const int start = axis == own.axis ? SIDE * own.rank : 0;
        outside += place[axis] < 0 || place[axis] >= SIDE;
        number = number * cells + (start + place[axis] + cells) % cells;
    }
    return outside > (filled ? 1 : 0) ? -1 : number;
}

static __device__ double &cell_of(const block &own)
{
    return own.cells[(blockIdx.y * PADDED + blockIdx.x) * PADDED + threadIdx.x];
}

static __global__ void fill(block own)
{
    cell_of(own) = number_of(own, false);
}

static __global__ void find_wrong(block own, bool *wrong)
{
    if (cell_of(own) != number_of(own, true))
        *wrong = true;
}

static void copy_face(const block &own, int axis, int layer, double *face, cudaMemcpyKind way)
{
    size_t at[] = {1, 1, 1}, count[] = {SIDE, SIDE, SIDE};
    at[axis] = (size_t)layer, count[axis] = 1;
    const size_t row = count[2] * sizeof(double);
    const bool down = way == cudaMemcpyDeviceToHost;
    cudaMemcpy3DParms copy = {};
    (down ? copy.srcPtr : copy.dstPtr) = {own.cells, PADDED * sizeof(double), PADDED, PADDED};
    (down ? copy.srcPos : copy.dstPos) = {at[2] * sizeof(double), at[1], at[0]};
    (down ? copy.dstPtr : copy.srcPtr) = {face, row, count[2], count[1]};
    copy.extent = {row, count[1], count[0]};
    copy.kind = way;
    MUST(cudaMemcpy3D(&copy));
}

static void exchange_by_faces(const block &own)
{
    for (int axis = 0; axis < 3; axis++)
        for (const int step : {-1, 1}) {
            int to, from;
            MUST(hem_grid_neighbor(own.grid, axis, step, &to));
            MUST(hem_grid_neighbor(own.grid, axis, -step, &from));
            copy_face(own, axis, step > 0 ? SIDE : 1, own.out, cudaMemcpyDeviceToHost);
            if (to != own.rank)
                MUST(hem_sendrecv(world, own.out, FACE_BYTES, to, 0, own.in, FACE_BYTES, from, 0,
                                  NULL));
            copy_face(own, axis, step > 0 ? 0 : SIDE + 1, to == own.rank ? own.out : own.in,
                      cudaMemcpyHostToDevice);
        }
}

/* Microseconds for one step: the median of the batches, each on its slowest rank. */
template <class function> static double time_of(int steps, function step)
{
    using clock = std::chrono::steady_clock;
    double times[BATCHES];
    step();
    for (double &time : times) {
        MUST(hem_barrier(world));
        const auto began = clock::now();
        for (int i = 0; i < steps; i++)
            step();
        time = std::chrono::duration<double, std::micro>(clock::now() - began).count() / steps;
    }
    MUST(hem_allreduce(world, times, times, BATCHES, HEM_F64, HEM_MAX));
    std::sort(times, times + BATCHES);
    return times[BATCHES / 2];
}

template <class function> static double verified_time_of(const block &own, function exchange)
{
    bool *const wrong = (bool *)own.in;
    fill<<<dim3(PADDED, PADDED), PADDED>>>(own);
    const double time = time_of(20, exchange);
    *wrong = false;
    find_wrong<<<dim3(PADDED, PADDED), PADDED>>>(own, wrong);
    MUST(cudaDeviceSynchronize());
    if (*wrong) {
        fprintf(stderr, "rank %d has a wrong cell after a split along axis %d\n", own.rank,
                own.axis);
        _exit(1);
    }
    return time;
}

static void compare(block own)
{
    hem_grid_options shape = {sizeof shape, 3, {SIDE, SIDE, SIDE}, {true, true, true}, {1, 1, 1}};
    shape.cells[own.axis] *= shape.ranks[own.axis] = own.size;
    MUST(hem_grid_create(world, &shape, &own.grid));
    const hem_field field = {
        sizeof field, own.grid, own.cells, NULL, HEM_F64, 1, {{1, 1}, {1, 1}, {1, 1}}};
    hem_plan *plan;
    hem_path path = {sizeof path};
    MUST(hem_halo_plan(world, &field, 1, &plan));
    MUST(hem_path_to(world, (own.rank + 1) % own.size, &path));
    const double ours = verified_time_of(own, [=] { MUST(hem_plan_run(plan)); });
    const double baseline = verified_time_of(own, [=] { exchange_by_faces(own); });
    if (own.rank == 0)
        printf("%d ranks, %s axis split, route %s: hem %.1f us, baseline %.1f us, ratio %.1f\n",
               own.size, own.axis ? "fastest" : "slowest", hem_gpu_route_name(path.gpu_route), ours,
               baseline, baseline / ours);
    MUST(hem_plan_free(plan));
    MUST(hem_grid_free(own.grid));
}

static void time_host_allreduce(const char *when)
{
    double value = 0;
    const hem_collective stated = {sizeof stated, HEM_ALLREDUCE, &value,  &value, 1,
                                   HEM_F64,       HEM_SUM,       0,       NULL,   NULL,
                                   NULL,          NULL,          HEM_HOST};
    const double by_address =
        time_of(20000, [&] { MUST(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM)); });
    const double as_stated = time_of(20000, [&] { MUST(hem_collective_run(world, &stated)); });
    if (hem_rank(world) == 0)
        printf("8-byte host allreduce %s: %.3f us, with HEM_HOST stated %.3f us\n", when,
               by_address, as_stated);
}

int main(void)
{
    MUST(hem_init(NULL, &world));
    block own = {NULL, NULL, NULL, NULL, 0, hem_rank(world), hem_size(world)};
    time_host_allreduce("before the program uses CUDA");
    MUST(cudaMalloc(&own.cells, sizeof(double[PADDED][PADDED][PADDED])));
    MUST(cudaMallocHost(&own.out, FACE_BYTES));
    MUST(cudaMallocHost(&own.in, FACE_BYTES));
    time_host_allreduce("with CUDA initialised");
    for (own.axis = 0; own.axis < (own.size > 1 ? 3 : 1); own.axis += 2)
        compare(own);
    MUST(hem_finalize(world));
    return 0;
}
