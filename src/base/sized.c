#include "base/sized.h"

#include <string.h>

enum { LARGEST_STRUCT = 1 << 16 };

/* A struct that grows needs a call that takes its size, and a macro that passes it, as hem_init
   has. Otherwise a program that leaves struct_size zero would lose the new field in silence. */
_Static_assert(sizeof(hem_path) == 208 && sizeof(hem_collective) == 96 &&
                   sizeof(hem_id_grid_options) == 56 && sizeof(hem_seam) == 192 &&
                   sizeof(hem_transfer) == 40,
               "a struct has grown: read it by hem_read_grown_struct");

hem_status hem_read_grown_struct(hem_struct type, const void *given, size_t index, void *copy)
{
    size_t stride;
    memcpy(&stride, given, sizeof stride);
    if (stride == 0)
        stride = type.callers_bytes;
    memset(copy, 0, type.bytes);
    if (stride < type.first_bytes || stride > LARGEST_STRUCT) {
        memcpy(copy, given, type.first_bytes);
        return HEM_FAIL(HEM_ERR_ARGUMENT, "struct_size is %zu: set it to sizeof(%s)", stride,
                        type.name);
    }
    const char *const item = (const char *)given + index * stride;
    memcpy(copy, item, HEM_LESSER(stride, type.bytes));
    for (size_t at = type.bytes; at < stride; at++)
        if (item[at])
            return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                            "%s sets a field that hem %s does not have: load a newer libhem",
                            type.name, hem_version());
    return HEM_OK;
}
