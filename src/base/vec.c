#include "base/vec.h"

void *hem_vec_grow(void *at, size_t item_bytes, size_t wanted, size_t *capacity, bool *failed)
{
    const size_t roomy = HEM_GREATER(wanted, 2 * *capacity + 4);
    void *const grown = reallocarray(at, roomy, item_bytes);
    if (!grown) {
        *failed = true;
        return at;
    }
    *capacity = roomy;
    return grown;
}
