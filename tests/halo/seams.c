/* Grids with seams, split by hem and in scattered small blocks, on the host and on the GPU. */
#include "halo/globes.h"
#include "support/device.h"
#include "support/job.h"

#include <stdlib.h>

enum { GHOST = 3, BRICK = 2, MOST_BLOCKS = 64, MOST_FIELDS = 8, ROOM = 26, UNSET = 7777777 };

typedef struct {
    hem_grid_options options;
    hem_seam seams[ROOM];
    oracle *expect;
    int shape;
    size_t count, blocks;
    hem_field fields[MOST_FIELDS];
    void *arrays[MOST_FIELDS][MOST_BLOCKS];
} globe;

typedef struct {
    const hem_field *field;
    int64_t at[3];
    double *data, value, weight;
    cell_role role; /* in this array */
} cell;

typedef double cell_visitor(const cell *it);

static int64_t extent(const hem_field *field, const hem_box *block, int axis)
{
    return block->count[axis] + field->staggered[axis] + 2L * field->ghost[axis][0];
}

static double visit_block(const globe *it, const hem_field *field, size_t number,
                          cell_visitor *visit)
{
    const hem_box block = hem_grid_block(field->grid, number);
    const int64_t cells = extent(field, &block, X) * extent(field, &block, Y) * block.count[Z];
    double sum = 0, *const data = device_view(field->blocks[number]);
    for (int64_t i = 0; block.count[X] && block.count[Y] && i < cells; i++) {
        cell one = {.field = field,
                    .data = &data[i],
                    .weight = noise(i, (int64_t)number, my_rank, field - it->fields)};
        bool is_mine = true;
        for (int64_t k = 0, rest = i; k < 3; k++) {
            const int axis = (int)(field->column_major ? k : 2 - k);
            const int64_t within = rest % extent(field, &block, axis) - field->ghost[axis][0];
            const bool ends = block.start[axis] + block.count[axis] == it->options.cells[axis];
            one.at[axis] = block.start[axis] + within;
            is_mine &= within >= 0 && within < block.count[axis] + (ends && field->staggered[axis]);
            rest /= extent(field, &block, axis);
        }
        one.role = it->expect(it->options.cells, it->shape, field, one.at, &one.value);
        one.role = one.role == OWNED && !is_mine ? COPY : one.role;
        sum += visit(&one);
    }
    return sum;
}

/* The sum over all ranks. */
static double visit_all(const globe *it, cell_visitor *visit)
{
    double sum = 0;
    for (size_t i = 0; i < it->count * it->blocks; i++)
        sum += visit_block(it, &it->fields[i / it->blocks], i % it->blocks, visit);
    ASSERT_OK(hem_allreduce(world, &sum, &sum, 1, HEM_F64, HEM_SUM));
    return sum;
}

static double set_owned(const cell *it)
{
    *it->data = it->role == OWNED ? it->value : it->role == UNDEFINED ? 0 : UNSET;
    return 0;
}

static double check_and_weigh(const cell *it)
{
    const double expected = it->role == UNTOUCHED ? UNSET : it->value;
    if (it->role != UNDEFINED && !(*it->data >= expected - 1e-9 && *it->data <= expected + 1e-9))
        ck_abort_msg("kind %d along %d has %g at (%d, %d, %d), not %g", it->field->kind,
                     it->field->along, *it->data, (int)it->at[X], (int)it->at[Y], (int)it->at[Z],
                     expected);
    return it->role == UNTOUCHED ? 0 : *it->data * it->weight;
}

static double set_weight(const cell *it)
{
    *it->data = it->weight;
    return 0;
}

static double weigh_owned(const cell *it)
{
    return it->role == OWNED ? *it->data * it->value : 0;
}

static hem_grid *make_grid(globe *it, bool scattered)
{
    hem_grid_options options = it->options;
    hem_box boxes[MOST_BLOCKS] = {0};
    const int64_t across = options.cells[X] / BRICK, down = options.cells[Y] / BRICK;
    for (int64_t i = my_rank; scattered && i < across * down * options.cells[Z]; i += world_size)
        boxes[options.owned_count++] = (hem_box){
            {i / across / down, i / across % down * BRICK, i % across * BRICK}, {1, BRICK, BRICK}};
    options.owned = scattered ? boxes : NULL;
    it->blocks = options.owned_count ? options.owned_count : 1;
    hem_grid *grid;
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    return grid;
}

static void give_arrays(globe *it, const hem_grid *grid, bool on_gpu)
{
    for (size_t i = 0; i < it->count; i++) {
        hem_field *const field = &it->fields[i];
        field->grid = grid;
        field->blocks = it->arrays[i];
        field->type = HEM_F64;
        field->corners = true;
        field->column_major = (i + (size_t)my_rank) % 3 == 0;
        field->ghost[X][0] = field->ghost[X][1] = field->ghost[Y][0] = field->ghost[Y][1] = GHOST;
        for (size_t number = 0; number < it->blocks; number++) {
            const hem_box block = hem_grid_block(grid, number);
            const size_t bytes =
                sizeof(double) *
                (size_t)(extent(field, &block, X) * extent(field, &block, Y) * block.count[Z] + 1);
            it->arrays[i][number] = on_gpu ? device_new(bytes) : malloc(bytes);
        }
    }
}

/* With whole numbers, <halo(x), y> = <x, reverse(y)> holds exactly. */
static void try_globe(globe *it)
{
    for (int way = 0; way < 3; way++) {
        hem_plan *halo, *reverse;
        hem_grid *const grid = make_grid(it, way == 1);
        give_arrays(it, grid, way == 2);
        ASSERT_OK(hem_halo_plan(world, it->fields, it->count, &halo));
        ASSERT_OK(hem_reverse_plan(world, it->fields, it->count, HEM_SUM, false, &reverse));
        visit_all(it, set_owned);
        ASSERT_OK(hem_plan_run(halo));
        ASSERT_OK(hem_plan_run(halo));
        const double forwards = visit_all(it, check_and_weigh);
        visit_all(it, set_weight);
        ASSERT_OK(hem_plan_run(reverse));
        ck_assert_double_eq(visit_all(it, weigh_owned), forwards);
        ASSERT_OK(hem_plan_free(halo));
        ASSERT_OK(hem_plan_free(reverse));
        ASSERT_OK(hem_grid_free(grid));
        for (size_t i = 0; way < 2 && i < it->count * it->blocks; i++)
            free(it->arrays[i / it->blocks][i % it->blocks]);
        device_free_all();
    }
}

static const hem_grid_options GLOBE = {
    .ndims = 3, .cells = {2, 6, 10}, .periodic[X] = true, .ranks[Z] = 1};
static const hem_grid_options CUBE = {.ndims = 3, .cells = {6, 4, 4}};

START_TEST(folds_agree_with_the_models_tables)
{
    device_install(world);
    for (int pivot = HEM_PIVOT_T; pivot <= HEM_PIVOT_U; pivot++) {
        globe it = {.options = GLOBE, .expect = on_fold, .shape = pivot, .count = 8};
        const int face = pivot == HEM_PIVOT_U ? -1 : 1;
        for (int i = 0; i < 8; i++)
            it.fields[i] = (hem_field){.shift = {[X] = i & 1 ? face : 0, [Y] = i & 2 ? face : 0},
                                       .kind = i & 4 ? HEM_VECTOR : HEM_SCALAR,
                                       .along = i & 1 ? X : Y};
        ASSERT_OK(hem_add_fold(&it.options, it.seams, 3, X, Y, (hem_pivot)pivot));
        try_globe(&it);
    }
}

START_TEST(a_cube_agrees_with_points_on_a_real_one)
{
    globe it = {
        .options = CUBE,
        .expect = on_cube,
        .count = 8,
        .fields = {
            {.pseudo = true},
            {.staggered = {[X] = true, [Y] = true}},
            {.kind = HEM_VECTOR, .along = X, .staggered[X] = true},
            {.kind = HEM_VECTOR, .along = Y, .shift[Y] = -1},
            {.kind = HEM_VECTOR, .along = X, .group = 1, .staggered = {[X] = true, [Y] = true}},
            {.kind = HEM_VECTOR, .along = Y, .group = 1, .staggered = {[X] = true, [Y] = true}},
            {.kind = HEM_PAIR, .along = X, .shift[Y] = -1},
            {.kind = HEM_PAIR, .along = Y, .shift[X] = -1}}};
    ASSERT_OK(hem_add_cube(&it.options, it.seams, ROOM, X, Y, Z));
    try_globe(&it);
}

START_TEST(tiles_join_in_all_eight_ways)
{
    for (int turn = 0; turn < 8; turn++) {
        globe it = {.options = {.ndims = 3, .cells = {2, 4, 4}, .seam_count = 2},
                    .expect = on_two_tiles,
                    .shape = turn,
                    .count = 5,
                    .fields = {{.pseudo = true},
                               {.kind = HEM_VECTOR, .along = X},
                               {.kind = HEM_VECTOR, .along = Y},
                               {.kind = HEM_VECTOR, .along = X, .group = 1, .pseudo = true},
                               {.kind = HEM_VECTOR, .along = Y, .group = 1, .pseudo = true}}};
        const int a = turn & 4 ? Y : X, b = X + Y - a;
        const bool west = turn & 1, south = turn & 2;
        hem_seam *const there = &it.seams[0], *const back = &it.seams[1];
        *there = (hem_seam){.covers = {[Z] = {0, 2}, [X] = {9, INT64_MAX}},
                            .to = {Z, b, a},
                            .flip = {false, south, west},
                            .offset = {2, south ? 8 : 0, west ? 16 : -8}};
        *back = (hem_seam){.covers[Z] = {2, 4}, .to = {Z, b, a}, .offset[Z] = -2};
        back->covers[a][0] = west ? 9 : INT64_MIN;
        back->covers[a][1] = west ? INT64_MAX : 0;
        back->flip[a] = west;
        back->flip[b] = south;
        back->offset[a] = west ? 16 : 8;
        back->offset[b] = south ? 8 : 0;
        it.options.seams = it.seams;
        try_globe(&it);
    }
}

START_TEST(winds_cross_the_poles)
{
    globe it = {.options = GLOBE,
                .expect = on_sphere,
                .count = 4,
                .fields = {{0},
                           {.pseudo = true},
                           {.kind = HEM_VECTOR, .along = X, .shift[X] = 1},
                           {.kind = HEM_VECTOR, .along = Y}}};
    for (int upper = 0; upper < 2; upper++)
        ASSERT_OK(hem_add_pole(&it.options, it.seams, 2, X, Y, upper));
    try_globe(&it);
}

START_TEST(ghosts_reach_through_several_mirrors)
{
    globe it = {.options = {.ndims = 3, .cells = {1, 2, 4}},
                .expect = between_mirrors,
                .count = 5,
                .fields = {{0},
                           {.pseudo = true},
                           {.kind = HEM_VECTOR, .along = X, .staggered[X] = true},
                           {.kind = HEM_VECTOR, .along = Y, .pseudo = true},
                           {.kind = HEM_PAIR, .along = Y}}};
    for (int i = 0; i < 4; i++)
        ASSERT_OK(hem_add_mirror(&it.options, it.seams, 4, Y + i / 2, i % 2));
    try_globe(&it);
}

/* One cell on rank 0, between its ghost and a mirror. */
static hem_grid *cell_at_mirror(void)
{
    hem_grid_options options = {.ndims = 1, .cells = {1}};
    hem_seam seam;
    hem_grid *grid;
    ASSERT_OK(hem_add_mirror(&options, &seam, 1, 0, true));
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    return grid;
}

#define SIGNED(type, c_type, three, minus_three, six)                                              \
    {                                                                                              \
        type, sizeof(c_type), &(c_type){three}, &(c_type){minus_three}, &(c_type)                  \
        {                                                                                          \
            six                                                                                    \
        }                                                                                          \
    }

START_TEST(every_signed_type_changes_its_sign)
{
    const struct {
        hem_type type;
        size_t bytes;
        const void *three, *minus_three, *six;
    } types[] = {SIGNED(HEM_I8, int8_t, 3, -3, 6),
                 SIGNED(HEM_I16, int16_t, 3, -3, 6),
                 SIGNED(HEM_I32, int32_t, 3, -3, 6),
                 SIGNED(HEM_I64, int64_t, 3, -3, 6),
                 SIGNED(HEM_F16, uint16_t, 0x4200, 0xc200, 0x4600),
                 SIGNED(HEM_BF16, uint16_t, 0x4040, 0xc040, 0x40c0),
                 SIGNED(HEM_F32, float, 3, -3, 6),
                 SIGNED(HEM_F64, double, 3, -3, 6),
                 SIGNED(HEM_COMPLEX_F32, float, 3, -3, 6),
                 SIGNED(HEM_COMPLEX_F64, double, 3, -3, 6)};
    const hem_grid *const grid = cell_at_mirror();
    for (size_t i = 0; i < COUNT(types); i++) {
        _Alignas(16) char data[32] = {0};
        const size_t bytes = types[i].bytes, parts = types[i].type >= HEM_COMPLEX_F32 ? 2 : 1;
        const hem_field field = {.grid = grid,
                                 .data = data,
                                 .type = types[i].type,
                                 .ghost = {{0, 1}},
                                 .kind = HEM_VECTOR};
        hem_plan *halo, *reverse;
        ASSERT_OK(hem_halo_plan(world, &field, 1, &halo));
        ASSERT_OK(hem_reverse_plan(world, &field, 1, HEM_SUM, false, &reverse));
        for (size_t part = 0; part < parts; part++)
            memcpy(data + part * bytes, types[i].three, bytes);
        ASSERT_OK(hem_plan_run(halo));
        ASSERT_OK(hem_plan_run(reverse));
        for (size_t part = 0; my_rank == 0 && part < parts; part++) {
            ck_assert_mem_eq(data + (parts + part) * bytes, types[i].minus_three, bytes);
            ck_assert_mem_eq(data + part * bytes, types[i].six, bytes);
        }
    }
}

START_TEST(the_interior_avoids_what_a_fold_covers)
{
    const hem_box all = {.count = {2, 6, my_rank ? 0 : 10}};
    hem_grid_options options = GLOBE;
    hem_seam seams[3];
    hem_grid *grid;
    hem_block_parts parts;
    options.owned = &all;
    ASSERT_OK(hem_add_fold(&options, seams, 3, X, Y, HEM_PIVOT_T));
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    const hem_field field = {.grid = grid, .type = HEM_F32, .ghost = {{0}, {1, 1}, {1, 1}}};
    ASSERT_OK(hem_field_parts(&field, 0, &parts));
    const hem_box interior = {{0, 1, 1}, {2, 3, 8}};
    ck_assert(my_rank > 0 || memcmp(&parts.interior, &interior, sizeof interior) == 0);
}

#define ASSERT_REFUSED(call, text)                                                                 \
    do {                                                                                           \
        ASSERT_STATUS(call, HEM_ERR_ARGUMENT);                                                     \
        ASSERT_ERROR_SAYS(text);                                                                   \
    } while (0)

START_TEST(wrong_seams_are_refused)
{
    hem_grid_options options = GLOBE;
    hem_seam seams[ROOM];
    hem_grid *grid;
    hem_plan *plan;
    ASSERT_REFUSED(hem_add_fold(&options, seams, 2, X, Y, HEM_PIVOT_T), "2 places: give it 3");
    ASSERT_REFUSED(hem_add_fold(&options, seams, 3, Y, X, HEM_PIVOT_T), "make it periodic");
    ASSERT_REFUSED(hem_add_pole(&options, seams, 3, X, X, true), "different axes");
    ASSERT_REFUSED(hem_add_mirror(&options, seams, 3, X, true), "has no end");
    ASSERT_REFUSED(hem_add_cube(&options, seams, ROOM, X, Y, Z), "square tiles");
    options.seam_count = 1;
    options.seams = &(hem_seam){.offset = {1}};
    ASSERT_REFUSED(hem_grid_create(world, &options, &grid), "seam 0: offset[0] is 1");
    options.seams = &(hem_seam){.to = {1, 1, 0}};
    ASSERT_REFUSED(hem_grid_create(world, &options, &grid), "to[1] is 1");
    options.seams = &(hem_seam){.covers = {{4, 2}}};
    ASSERT_REFUSED(hem_grid_create(world, &options, &grid), "covers[0] is 4 to 2");
    options.seams = &(hem_seam){.flip = {my_rank == 1}};
    if (world_size > 1)
        ASSERT_STATUS(hem_grid_create(world, &options, &grid), HEM_ERR_MISMATCH);
    options.seams = &(hem_seam){0};
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    ASSERT_REFUSED(hem_halo_plan(world, &(hem_field){.grid = grid, .type = HEM_F32}, 1, &plan),
                   "after 64 seams");
}

START_TEST(fields_that_cannot_cross_are_refused)
{
    hem_grid_options options = CUBE;
    hem_seam seams[ROOM];
    hem_grid *grid;
    hem_plan *plan;
    ASSERT_OK(hem_add_cube(&options, seams, ROOM, X, Y, Z));
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    const hem_field u = {.grid = grid, .type = HEM_F32, .kind = HEM_VECTOR, .along = X};
    hem_field fields[] = {u, u, u};
    fields[1].along = fields[2].along = Y;
    ASSERT_REFUSED(hem_halo_plan(world, fields, 1, &plan), "along axis 1, and the plan has 0");
    ASSERT_REFUSED(hem_halo_plan(world, fields, 3, &plan), "the plan has 2");
    ASSERT_REFUSED(hem_reverse_plan(world, fields, 2, HEM_MAX, false, &plan), "use HEM_SUM");
    fields[0].type = fields[1].type = HEM_U8;
    ASSERT_REFUSED(hem_halo_plan(world, fields, 2, &plan), "give a signed type");
    /* As a program built against 1.0 calls it: what lies behind its struct is not read. */
    ASSERT_OK((hem_halo_plan)(world, fields, 1, &plan));
    fields[0] = (hem_field){.grid = grid, .type = HEM_F32, .shift[X] = -1};
    ASSERT_REFUSED(hem_halo_plan(world, fields, 1, &plan), "half a cell off");
    fields[0].staggered[X] = true;
    ASSERT_REFUSED(hem_halo_plan(world, fields, 1, &plan), "shift[2] is -1");
    fields[0] = (hem_field){.grid = grid, .type = HEM_F32, .pseudo = my_rank == 1};
    if (world_size > 1)
        ASSERT_STATUS(hem_halo_plan(world, fields, 1, &plan), HEM_ERR_MISMATCH);
}

int main(void)
{
    Suite *const suite = JOB_SUITE(
        "seams", folds_agree_with_the_models_tables, a_cube_agrees_with_points_on_a_real_one,
        tiles_join_in_all_eight_ways, winds_cross_the_poles, ghosts_reach_through_several_mirrors,
        every_signed_type_changes_its_sign, the_interior_avoids_what_a_fold_covers,
        wrong_seams_are_refused, fields_that_cannot_cross_are_refused);
    return job_run(&suite, 1);
}
