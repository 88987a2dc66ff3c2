/* What type(hem_field) holds. It is checked only when a plan is made, where there is a `stat`. */
#ifndef HEM_FORTRAN_FIELDS_H
#define HEM_FORTRAN_FIELDS_H

#include "fortran/glue.h"

#pragma GCC visibility push(hidden)

enum { MOST_DIMS = HEM_MAX_DIMS + 1, FIELD_WORDS = 128 };

typedef struct {
    hem_type type;
    int rank;
    CFI_index_t extent[MOST_DIMS], stride[MOST_DIMS]; /* in Fortran's order; the second in bytes */
} hem_f_shape;

typedef struct {
    char *data;
    size_t value_bytes;
    hem_f_shape shape;
    const char *problem; /* or NULL */
} hem_f_array;

typedef struct {
    int count; /* -1: left out */
    int at[HEM_MAX_DIMS];
} hem_f_list;

typedef struct {
    hem_f_grid grid;
    hem_f_array array;
    int64_t lower[MOST_DIMS];
    hem_f_list first, ghost[2], depth[2], staggered, shift; /* the pairs: below and above */
    bool corners, has_components, pseudo;
    int components, block, kind, along, group;
    ptrdiff_t skipped; /* bytes before the first ghost that libhem knows of */
} hem_f_description;

typedef union {
    hem_f_description is;
    int64_t words[FIELD_WORDS];
} hem_f_field;
_Static_assert(sizeof(hem_f_field) == FIELD_WORDS * sizeof(int64_t), "see hem_field in hem.F90");

hem_f_array hem_f_array_of(const CFI_cdesc_t *data, size_t whole_bytes);

/* An entry of a plan's list is one array, so a field on several blocks takes as many entries. */
int hem_f_entries_of(const hem_f_field *field);
/* The field whose entries begin a list of count. `blocks` needs a place for each. */
bool hem_f_lay_out(hem_f_field *given, int count, int number, void **blocks, hem_field *field);

#pragma GCC visibility pop

#endif
