/* Arithmetic on boxes of `dims` axes. */
#include "halo/space.h"

bool hem_box_is_empty(const hem_box *box, int dims)
{
    for (int axis = 0; axis < dims; axis++)
        if (box->count[axis] <= 0)
            return true;
    return false;
}

hem_box hem_box_intersect(const hem_box *a, const hem_box *b, int dims)
{
    hem_box both = {0};
    for (int axis = 0; axis < dims; axis++) {
        const int64_t end =
            HEM_LESSER(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
        both.start[axis] = HEM_GREATER(a->start[axis], b->start[axis]);
        both.count[axis] = HEM_GREATER(end - both.start[axis], 0);
    }
    return both;
}

bool hem_boxes_meet(const hem_box *a, const hem_box *b, int dims)
{
    for (int axis = 0; axis < dims; axis++)
        if (HEM_GREATER(a->start[axis], b->start[axis]) >=
            HEM_LESSER(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]))
            return false;
    return true;
}

size_t hem_box_subtract(const hem_box *box, const hem_box *hole, int dims, const uint8_t *order,
                        hem_box *slabs)
{
    if (!hem_boxes_meet(box, hole, dims)) {
        slabs[0] = *box;
        return !hem_box_is_empty(box, dims);
    }
    const hem_box core = hem_box_intersect(box, hole, dims);
    hem_box rest = *box;
    size_t count = 0;
    for (int i = 0; i < dims; i++) {
        const int axis = order[i];
        const int64_t edges[] = {rest.start[axis], core.start[axis],
                                 core.start[axis] + core.count[axis],
                                 rest.start[axis] + rest.count[axis]};
        for (int low = 0; low <= 2; low += 2) {
            rest.start[axis] = edges[low];
            rest.count[axis] = edges[low + 1] - edges[low];
            if (rest.count[axis] > 0)
                slabs[count++] = rest;
        }
        rest.start[axis] = core.start[axis];
        rest.count[axis] = core.count[axis];
    }
    return count;
}
