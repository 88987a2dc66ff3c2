#include "halo/directory.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    hem_directory *directory;
    int dims;
    hem_entry entry;
} entering;

static bool add_entry(const hem_tile *tile, void *arg)
{
    const entering *const work = arg;
    hem_entry entry = work->entry;
    entry.to = tile->rank;
    for (int axis = 0; axis < work->dims; axis++) {
        entry.box.start[axis] -= tile->shift[axis];
        entry.wrapped |= tile->shift[axis] != 0;
    }
    HEM_PUSH(*work->directory, entry);
    return !work->directory->failed;
}

hem_status hem_directory_enter(hem_directory *directory, const hem_space *space, int rank,
                               size_t block, const hem_box *box)
{
    static const bool unstaggered[HEM_MAX_DIMS];
    if (hem_box_is_empty(box, space->dims))
        return HEM_OK;
    entering work = {directory, space->dims, {.rank = rank, .block = (int)block, .box = *box}};
    /* It may own the staggered points just above it, so their keepers must know it too. */
    hem_box reach = *box;
    for (int axis = 0; axis < space->dims; axis++)
        reach.count[axis]++;
    return hem_space_tile(space, &reach, unstaggered, add_entry, &work)
               ? HEM_OK
               : HEM_NO_MEMORY("the directory of blocks");
}

static int64_t twice_centre(const hem_entry *entry, int axis)
{
    return 2 * entry->box.start[axis] + entry->box.count[axis];
}

static int compare_centres(const void *left, const void *right, void *axis)
{
    return HEM_COMPARE(twice_centre(left, *(int *)axis), twice_centre(right, *(int *)axis));
}

static void build_tree(hem_entry *entries, size_t count, int dims)
{
    if (count == 0)
        return;
    hem_box bounds = {0};
    int widest = 0;
    int64_t most_spread = 0;
    for (int axis = 0; axis < dims; axis++) {
        int64_t low = INT64_MAX, high = INT64_MIN, first = INT64_MAX, last = INT64_MIN;
        for (const hem_entry *entry = entries; entry < entries + count; entry++) {
            low = HEM_LESSER(low, entry->box.start[axis]);
            high = HEM_GREATER(high, entry->box.start[axis] + entry->box.count[axis]);
            first = HEM_LESSER(first, twice_centre(entry, axis));
            last = HEM_GREATER(last, twice_centre(entry, axis));
        }
        bounds.start[axis] = low;
        bounds.count[axis] = high - low;
        widest = last - first > most_spread ? axis : widest;
        most_spread = HEM_GREATER(most_spread, last - first);
    }
    qsort_r(entries, count, sizeof *entries, compare_centres, &widest);
    entries[count / 2].bounds = bounds;
    build_tree(entries, count / 2, dims);
    build_tree(entries + count / 2 + 1, count - count / 2 - 1, dims);
}

/* Returns the first entry that meets the box and for which `stop` is true. */
static const hem_entry *search(const hem_entry *entries, size_t count, int dims, const hem_box *box,
                               bool (*stop)(const hem_entry *entry, const void *arg),
                               const void *arg)
{
    if (count == 0 || !hem_boxes_meet(&entries[count / 2].bounds, box, dims))
        return NULL;
    const hem_entry *const root = &entries[count / 2];
    if (hem_boxes_meet(&root->box, box, dims) && stop(root, arg))
        return root;
    const hem_entry *const found = search(entries, count / 2, dims, box, stop, arg);
    return found ? found : search(root + 1, count - count / 2 - 1, dims, box, stop, arg);
}

static bool is_another(const hem_entry *entry, const void *self)
{
    return entry != self;
}

static hem_status report_overlap(const hem_entry *a, const hem_entry *b, int dims)
{
    const hem_box both = hem_box_intersect(&a->box, &b->box, dims);
    char cell[HEM_MAX_DIMS * 24];
    size_t used = 0;
    for (int axis = 0; axis < dims; axis++)
        used += (size_t)snprintf(cell + used, sizeof cell - used, "%s%" PRId64, axis ? ", " : "",
                                 both.start[axis]);
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "block %d of rank %d and block %d of rank %d overlap at cell (%s): give every "
                    "cell to one block at most",
                    a->block, a->rank, b->block, b->rank, cell);
}

hem_status hem_directory_build(hem_directory *directory, int dims)
{
    build_tree(directory->at, directory->count, dims);
    /* Wrapped entries overlap only where their originals do, and some keeper sees those. */
    HEM_EACH (entry, *directory) {
        const hem_entry *const other =
            entry->wrapped
                ? NULL
                : search(directory->at, directory->count, dims, &entry->box, is_another, entry);
        if (other)
            return report_overlap(entry, other, dims);
    }
    return HEM_OK;
}

/* A point touches the cell with its own index, and on each staggered axis also the one below. A
   side says on which axes to look below, the first axis being its highest bit. The point belongs to
   the block on the lowest side that has one. */
typedef struct {
    const hem_directory *directory;
    int dims;
    unsigned staggered, side;
    const hem_box *points;
    void (*visit)(const hem_entry *owner, const hem_box *part, void *arg);
    void *arg;
} finding;

static hem_box moved(const hem_box *box, int dims, unsigned side, int64_t by)
{
    hem_box result = *box;
    for (int axis = 0; axis < dims; axis++)
        result.start[axis] += side >> (dims - 1 - axis) & 1 ? by : 0;
    return result;
}

static void claim(const finding *work, const hem_entry *owner, const hem_box *part)
{
    static const uint8_t order[HEM_MAX_DIMS] = {0, 1, 2, 3, 4, 5};
    for (unsigned side = 0; side < work->side; side++) {
        const hem_box cells = moved(part, work->dims, side, -1);
        const hem_entry *const rival = side & ~work->staggered
                                           ? NULL
                                           : search(work->directory->at, work->directory->count,
                                                    work->dims, &cells, is_another, NULL);
        if (!rival)
            continue;
        const hem_box taken = moved(&rival->box, work->dims, side, 1);
        hem_box rest[2 * HEM_MAX_DIMS];
        const size_t count = hem_box_subtract(part, &taken, work->dims, order, rest);
        for (size_t i = 0; i < count; i++)
            claim(work, owner, &rest[i]);
        return;
    }
    work->visit(owner, part, work->arg);
}

static bool claim_touched(const hem_entry *entry, const void *arg)
{
    const finding *const work = arg;
    const hem_box touched = moved(&entry->box, work->dims, work->side, 1);
    const hem_box part = hem_box_intersect(&touched, work->points, work->dims);
    claim(work, entry, &part);
    return false;
}

void hem_directory_find(const hem_directory *directory, int dims, const hem_box *points,
                        const bool *staggered,
                        void (*visit)(const hem_entry *owner, const hem_box *part, void *arg),
                        void *arg)
{
    finding work = {directory, dims, .points = points, .visit = visit, .arg = arg};
    for (int axis = 0; axis < dims; axis++)
        work.staggered = work.staggered << 1 | staggered[axis];
    for (work.side = 0; work.side <= work.staggered; work.side++) {
        const hem_box cells = moved(points, dims, work.side, -1);
        if (!(work.side & ~work.staggered))
            search(directory->at, directory->count, dims, &cells, claim_touched, &work);
    }
}
