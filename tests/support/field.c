#include "support/field.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/buffer.h"
#include "support/job.h"
#include "support/value.h"

/* What a float holds exactly. */
enum { VALUE_RANGE = 1 << 24 };

static int64_t extent(const test_field *f, int axis)
{
    return f->field.ghost[axis][0] + f->block.count[axis] + f->field.ghost[axis][1];
}

static size_t components(const test_field *f)
{
    return f->field.components ? (size_t)f->field.components : 1;
}

test_field field_new(hem_team *team, hem_grid_options options, hem_field field)
{
    hem_grid *grid = NULL;
    ASSERT_OK(hem_grid_create(team, &options, &grid));
    test_field made = {.options = options, .field = field, .block = hem_grid_block(grid, 0)};
    made.bytes = components(&made) * type_bytes(field.type);
    for (int axis = 0; axis < options.ndims; axis++)
        made.bytes *= (size_t)extent(&made, axis);
    made.field.struct_size = sizeof made.field;
    made.field.grid = grid;
    made.field.data = buffer_new(made.bytes);
    return made;
}

test_field field_square(hem_team *team, int64_t side)
{
    return field_new(
        team, (hem_grid_options){.ndims = 2, .cells = {side, side}, .periodic = {true, true}},
        (hem_field){.type = HEM_F64, .ghost = {{1, 1}, {1, 1}}, .corners = true});
}

/* The global index of the cell whose value belongs at a place in the array, or -1 if none does.
   at counts from the block's first owned cell. */
static int64_t origin(const test_field *f, const int64_t *at, bool exchanged)
{
    int64_t index = 0;
    int axes_outside = 0;
    for (int axis = 0; axis < f->options.ndims; axis++) {
        const int64_t cells = f->options.cells[axis];
        int64_t global = f->block.start[axis] + at[axis];
        if (global < 0 || global >= cells) {
            if (!f->options.periodic[axis])
                return -1;
            global = (global % cells + cells) % cells;
        }
        if (f->block.count[axis] == 0)
            return -1;
        axes_outside += at[axis] < 0 || at[axis] >= f->block.count[axis];
        index = index * cells + global;
    }
    const bool filled = exchanged && (axes_outside == 1 || f->field.corners);
    return axes_outside == 0 || filled ? index : -1;
}

static void advance(const test_field *f, int64_t *at)
{
    for (int axis = f->options.ndims - 1; axis >= 0; axis--) {
        if (++at[axis] < f->block.count[axis] + f->field.ghost[axis][1])
            return;
        at[axis] = -f->field.ghost[axis][0];
    }
}

static void report(const test_field *f, const int64_t *at, int64_t expected)
{
    for (int axis = 0; axis < f->options.ndims; axis++)
        fprintf(stderr,
                "rank %d, axis %d: at %" PRId64 " in a block of %" PRId64 " from %" PRId64
                ", of %" PRId64 " cells%s, ghosts %d and %d\n",
                my_rank, axis, at[axis], f->block.count[axis], f->block.start[axis],
                f->options.cells[axis], f->options.periodic[axis] ? ", periodic" : "",
                f->field.ghost[axis][0], f->field.ghost[axis][1]);
    ck_abort_msg("that cell %s (type %d, %zu components, %s corners)",
                 expected < 0 ? "was to be left alone" : "lacks its owner's value", f->field.type,
                 components(f), f->field.corners ? "with" : "no");
}

typedef enum { FILL, ASSERT_UNTOUCHED, ASSERT_EXCHANGED } action;

static void visit(const test_field *f, int seed, action what)
{
    int64_t at[HEM_MAX_DIMS];
    for (int axis = 0; axis < HEM_MAX_DIMS; axis++)
        at[axis] = -f->field.ghost[axis][0];
    const size_t values = f->bytes / type_bytes(f->field.type);
    const int64_t width = (int64_t)components(f), shift = (int64_t)seed * 1000003;
    for (size_t i = 0; i < values; advance(f, at)) {
        const int64_t cell = origin(f, at, what == ASSERT_EXCHANGED);
        for (int64_t component = 0; component < width; component++, i++) {
            const int64_t value =
                cell < 0 ? -1 - ((int64_t)i * world_size + my_rank + shift) % VALUE_RANGE
                         : (cell * width + component + shift) % VALUE_RANGE;
            if (what == FILL)
                value_store(f->field.data, i, f->field.type, value);
            else if (!value_equals(f->field.data, i, f->field.type, value))
                report(f, at, value);
        }
    }
}

void field_fill(const test_field *field, int seed)
{
    visit(field, seed, FILL);
}

void field_assert_exchanged(const test_field *field, int seed)
{
    visit(field, seed, ASSERT_EXCHANGED);
}

void field_assert_untouched(const test_field *field, int seed)
{
    visit(field, seed, ASSERT_UNTOUCHED);
}
