#include "base/vec.h"

#include "base/room.h"

#include <stdint.h>

/* NULL if so many items are not to be had. A long array grows in place, so only the rest counts. */
static void *resize(void *at, size_t item_bytes, size_t from, size_t to)
{
    if (to > SIZE_MAX / item_bytes || !hem_can_have((to - from) * item_bytes))
        return NULL;
    return realloc(at, to * item_bytes);
}

void *hem_vec_grow(void *at, size_t item_bytes, size_t wanted, size_t *capacity, bool *failed)
{
    if (*failed)
        return at;
    size_t roomy = HEM_GREATER(wanted, 2 * *capacity);
    void *grown = resize(at, item_bytes, *capacity, roomy);
    /* Where it cannot double, it takes the shortest step that hem_can_have looks into. */
    const size_t modest = HEM_GREATER(wanted, *capacity + HEM_SMALL_BYTES / item_bytes + 1);
    if (!grown && modest < roomy)
        grown = resize(at, item_bytes, *capacity, roomy = modest);
    *failed = !grown;
    if (!grown)
        return at;
    *capacity = roomy;
    return grown;
}
