/* A growable array. Running out of memory is sticky, so that code which only appends need not check
   each step: whoever reads the result looks at `failed` once. */
#ifndef HEM_BASE_VEC_H
#define HEM_BASE_VEC_H

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define HEM_VEC(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
        bool failed;                                                                               \
    }

typedef HEM_VEC(char) hem_bytes;

/* Returns the array with room for `wanted` items, or as it was with *failed set. Once that is set,
   it does not try again. */
void *hem_vec_grow(void *at, size_t item_bytes, size_t wanted, size_t *capacity, bool *failed);

#define HEM_ITEM_BYTES(vec) sizeof(__typeof__(*(vec).at))

/* True if there is now room for `more` items after the last. */
#define HEM_RESERVE(vec, more)                                                                     \
    ((vec).count + (more) <= (vec).capacity ||                                                     \
     ((vec).at = hem_vec_grow((vec).at, HEM_ITEM_BYTES(vec), (vec).count + (more),                 \
                              &(vec).capacity, &(vec).failed),                                     \
      !(vec).failed))

#define HEM_PUSH(vec, ...)                                                                         \
    (HEM_RESERVE(vec, 1) ? (void)((vec).at[(vec).count++] = (__VA_ARGS__)) : (void)0)

#define HEM_EACH(item, vec)                                                                        \
    for (__typeof__ (&*(vec).at)(item) = (vec).at; (item) && (item) < (vec).at + (vec).count;      \
         (item)++)

#define HEM_SORT(vec, compare)                                                                     \
    ((vec).count > 1 ? qsort((vec).at, (vec).count, HEM_ITEM_BYTES(vec), compare) : (void)0)

#endif
