/* Recursive bisection: the nodes are parted in two, and the blocks are cut across one axis in the
   same proportion. Where no plane does that, the cut has a step in it. */
#include "halo/space.h"

/* Some whole nodes, and as many blocks as they have ranks. */
typedef struct {
    hem_sort_key *ranks; /* by node */
    hem_sort_key *blocks;
    int count;
} part;

static void sort(hem_sort_key *pairs, int count)
{
    qsort(pairs, (size_t)count, sizeof *pairs, hem_sort_key_compare);
}

/* The border between nodes that is nearest to the middle, of those that fall between two of so
   many equal layers; or 0. */
static int middle_border(part whole, int layers)
{
    int best = 0;
    for (int i = 1; i < whole.count; i++)
        if (whole.ranks[i].key != whole.ranks[i - 1].key &&
            (int64_t)i * layers % whole.count == 0 &&
            abs(2 * i - whole.count) < abs(2 * best - whole.count))
            best = i;
    return best;
}

/* Keys the blocks by their place along the axis, and counts the layers that they span. */
static int measure(const hem_space *space, part whole, int axis)
{
    int least = INT32_MAX, most = 0;
    for (hem_sort_key *block = whole.blocks; block < whole.blocks + whole.count; block++) {
        int coords[HEM_MAX_DIMS];
        hem_space_coords_of_block(space, block->index, coords);
        block->key = (uint64_t)coords[axis];
        least = HEM_LESSER(least, coords[axis]);
        most = HEM_GREATER(most, coords[axis]);
    }
    return most - least + 1;
}

/* The cut across the longest side is the smallest. A plane near the middle is worth half as much
   again, and a side that closes on itself must be cut twice. */
static int choose_axis(const hem_space *space, part whole, int *border)
{
    const int any_border = *border;
    int best = 0;
    double longest = 0;
    for (int axis = 0; axis < space->dims; axis++) {
        const int layers = measure(space, whole, axis), plane = middle_border(whole, layers);
        const bool flat = 3 * HEM_LESSER(plane, whole.count - plane) >= whole.count;
        const bool closed = space->periodic[axis] && layers == space->ranks[axis];
        const double length = (double)space->cells[axis] * layers / space->ranks[axis] *
                              (flat ? 1.5 : 1) / (closed ? 2 : 1);
        if (layers > 1 && length > longest) {
            longest = length;
            best = axis;
            *border = flat ? plane : any_border;
        }
    }
    return best;
}

static void deal(const hem_space *space, part whole)
{
    int border = middle_border(whole, whole.count);
    if (border > 0) {
        measure(space, whole, choose_axis(space, whole, &border));
        sort(whole.blocks, whole.count);
        deal(space, (part){whole.ranks, whole.blocks, border});
        deal(space, (part){whole.ranks + border, whole.blocks + border, whole.count - border});
        return;
    }
    /* Inside a node the order is the plain one. */
    for (int i = 0; i < whole.count; i++)
        whole.blocks[i].key = 0;
    sort(whole.blocks, whole.count);
    for (int i = 0; i < whole.count; i++) {
        space->block_of[whole.ranks[i].index] = whole.blocks[i].index;
        space->rank_of[whole.blocks[i].index] = whole.ranks[i].index;
    }
}

hem_status hem_bricks_deal(hem_space *space, int size, hem_node_finder *node_of, const void *arg)
{
    space->block_of = calloc(2 * (size_t)size, sizeof *space->block_of);
    hem_sort_key *const pairs = space->block_of ? calloc(2 * (size_t)size, sizeof *pairs) : NULL;
    if (!pairs)
        return HEM_NO_MEMORY("a grid");
    space->rank_of = space->block_of + size;
    const part whole = {pairs, pairs + size, size};
    for (int i = 0; i < size; i++) {
        whole.ranks[i] = (hem_sort_key){node_of(arg, i), i};
        whole.blocks[i].index = i;
    }
    hem_nodes_group(whole.ranks, (size_t)size);
    deal(space, whole);
    free(pairs);
    return HEM_OK;
}
