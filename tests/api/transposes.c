/* Redistributions that change the order of the axes, and so go in tiles and bands. */
#include "suites.h"

typedef struct {
    int64_t cells[3];
    hem_type type;
    size_t type_bytes;
    int components;
} shape;

/* A block of the grid, dense, with its axes in `order`, the fastest first. */
typedef struct {
    hem_grid *grid;
    hem_field field;
    hem_box box;
} array;

static array array_new(const shape *form, int split, const int order[3])
{
    hem_grid_options options = {.ndims = 3, .ranks = {1, 1, 1}};
    memcpy(options.cells, form->cells, sizeof form->cells);
    options.ranks[split] = world_size;
    array made = {.field = {.type = form->type, .components = form->components}};
    ASSERT_OK(hem_grid_create(world, &options, &made.grid));
    made.field.grid = made.grid;
    made.box = hem_grid_block(made.grid, 0);
    int64_t values = form->components;
    for (int i = 0; i < 3; i++) {
        made.field.stride[order[i]] = values;
        values *= made.box.count[order[i]] > 0 ? made.box.count[order[i]] : 1;
    }
    made.field.data = buffer_new((size_t)values * form->type_bytes);
    return made;
}

/* Fills the array, or checks it. Each byte is below 64, so two add up without a carry, and it
   depends on its place in the whole grid alone. */
static void visit(const shape *form, const array *own, unsigned times, bool checks)
{
    const int64_t *const count = own->box.count, *const start = own->box.start;
    const size_t cell_bytes = form->type_bytes * (size_t)form->components;
    for (int64_t i = 0; i < count[0] * count[1] * count[2]; i++) {
        const int64_t at[] = {i % count[0], i / count[0] % count[1], i / count[0] / count[1]};
        int64_t offset = 0;
        uint64_t name = 0;
        for (int axis = 0; axis < 3; axis++) {
            offset += at[axis] * own->field.stride[axis];
            name = name * 1000 + (uint64_t)(start[axis] + at[axis]);
        }
        uint8_t *const cell = (uint8_t *)own->field.data + (size_t)offset * form->type_bytes;
        for (size_t byte = 0; byte < cell_bytes; byte++) {
            const uint8_t value =
                (uint8_t)(((name * 64 + byte) * 0x9e3779b97f4a7c15 >> 58) * times);
            if (checks && cell[byte] != value)
                ck_abort_msg("byte %zu of cell %09llu, of %zu bytes, is %d and not %d", byte,
                             (unsigned long long)name, cell_bytes, cell[byte], value);
            cell[byte] = value;
        }
    }
}

static void assert_transposes(const shape *form, const int order[3], hem_op op)
{
    const array from = array_new(form, 0, (const int[]){2, 1, 0});
    const array to = array_new(form, order[2], order);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_redistribute_plan(world, &from.field, &to.field, 1, op, &plan));
    visit(form, &from, 1, false);
    visit(form, &to, 2, false);
    ASSERT_OK(hem_plan_run(plan));
    visit(form, &to, op == HEM_SUM ? 3 : 1, true);
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_grid_free(from.grid));
    ASSERT_OK(hem_grid_free(to.grid));
    buffers_free();
}

/* Extents end inside a band, a line and a vector. Rows of 256 long values collide in a cache. */
START_TEST(any_order_of_axes_keeps_every_cell)
{
    static const shape forms[] = {{{131, 2, 71}, HEM_U8, 1, 1},  {{70, 1, 133}, HEM_U16, 2, 1},
                                  {{67, 3, 37}, HEM_U32, 4, 1},  {{256, 1, 45}, HEM_U64, 8, 1},
                                  {{9, 66, 13}, HEM_U64, 8, 2},  {{77, 2, 19}, HEM_U32, 4, 3},
                                  {{1, 130, 21}, HEM_U64, 8, 1}, {{18, 5, 17}, HEM_U64, 8, 7}};
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 2, 0}, {1, 0, 2}, {2, 0, 1}};
    for (size_t i = 0; i < COUNT(forms); i++) {
        assert_transposes(&forms[i], orders[i % 2], HEM_REPLACE);
        assert_transposes(&forms[i], orders[i % COUNT(orders)], HEM_SUM);
        assert_transposes(&forms[i], orders[2 + i % 3], HEM_REPLACE);
    }
}

Suite *transposes_suite(void)
{
    return JOB_SUITE("transposes", any_order_of_axes_keeps_every_cell);
}
