/* Reading a struct that the caller may have compiled with another version of hem.h. */
#ifndef HEM_BASE_SIZED_H
#define HEM_BASE_SIZED_H

#include "base/need.h"

/* A public struct that begins with struct_size. */
typedef struct {
    const char *name;
    size_t first_bytes, bytes; /* in version 1.0, and now */
    size_t callers_bytes;      /* what a struct_size of zero stands for */
} hem_struct;

/* Copies item `index` of the caller's array, with zero for the fields that the caller's version
   lacks. After a failure the copy still has those of version 1.0. */
hem_status hem_read_grown_struct(hem_struct type, const void *given, size_t index, void *copy);

/* The same for a struct that is as in version 1.0. */
static inline hem_status hem_read_struct(const char *name, const void *given, size_t index,
                                         void *copy, size_t bytes)
{
    return hem_read_grown_struct((hem_struct){name, bytes, bytes, bytes}, given, index, copy);
}

#endif
