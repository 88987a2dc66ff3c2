/* Reads Fortran's array descriptors. */
#include "fortran/glue.h"

#include <stdlib.h>
#include <string.h>

static bool is_sized(const CFI_cdesc_t *array)
{
    if (!array->base_addr)
        return hem_f_refuse("the array is not allocated: allocate it first");
    if (array->rank > 0 && array->dim[array->rank - 1].extent == -1)
        return hem_f_refuse("the size of an array declared with * is unknown: pass a(1:n)");
    return true;
}

static size_t count_of(const CFI_cdesc_t *array)
{
    size_t count = 1;
    for (int i = 0; i < array->rank; i++)
        count *= array->dim[i].extent > 0 ? (size_t)array->dim[i].extent : 0;
    return count;
}

/* Strict even about one element, which catches gfortran 12 passing `a` for a pointer to `a%x`. */
static bool is_contiguous(const CFI_cdesc_t *array)
{
    CFI_index_t dense = (CFI_index_t)array->elem_len;
    for (int i = 0; i < array->rank; i++) {
        if ((i == 0 || array->dim[i].extent > 1) && array->dim[i].sm != dense)
            return false;
        dense *= array->dim[i].extent;
    }
    return true;
}

/* Copies the array's first `rank` dimensions from `at` on, and returns the end of `dense`. */
static char *copy_section(const CFI_cdesc_t *array, int rank, char *at, char *dense, bool back)
{
    if (rank == 0) {
        memcpy(back ? at : dense, back ? dense : at, array->elem_len);
        return dense + array->elem_len;
    }
    const CFI_dim_t *const dim = &array->dim[rank - 1];
    for (CFI_index_t i = 0; i < dim->extent; i++)
        dense = copy_section(array, rank - 1, at + i * dim->sm, dense, back);
    return dense;
}

/* Of the call in progress, which has at most two arrays. */
typedef struct {
    const CFI_cdesc_t *array;
    char *dense;
    hem_f_use use;
} copy;
static _Thread_local copy copies[2];
static _Thread_local int copy_count;

void hem_f_call_within(void (*procedure)(const void *first, void *second), const void *first,
                       void *second)
{
    const copy outer[] = {copies[0], copies[1]};
    const int count = copy_count;
    copy_count = 0;
    procedure(first, second);
    memcpy(copies, outer, sizeof copies);
    copy_count = count;
}

bool hem_f_read_buffer(const CFI_cdesc_t *array, hem_f_use use, hem_f_buffer *buffer)
{
    *buffer = (hem_f_buffer){0};
    if (!array)
        return true;
    if (!is_sized(array))
        return false;
    const size_t count = count_of(array);
    *buffer = (hem_f_buffer){array->base_addr, count, count * array->elem_len};
    if (buffer->bytes == 0 || is_contiguous(array))
        return true;
    if (use == HEM_F_KEEP)
        return hem_f_refuse("the section is not contiguous: copy it to an array of its own");
    if (!(buffer->data = malloc(buffer->bytes)))
        return hem_f_refuse("out of memory for a copy of the section: pass a contiguous array");
    copy_section(array, array->rank, array->base_addr, buffer->data, false);
    copies[copy_count].array = array;
    copies[copy_count].dense = buffer->data;
    copies[copy_count++].use = use;
    return true;
}

void hem_f_return_copies(void)
{
    while (copy_count > 0) {
        const CFI_cdesc_t *const array = copies[--copy_count].array;
        if (copies[copy_count].use == HEM_F_WRITE)
            copy_section(array, array->rank, array->base_addr, copies[copy_count].dense, true);
        free(copies[copy_count].dense);
    }
}

bool hem_f_read_type(const CFI_cdesc_t *array, hem_type *type)
{
    static const struct {
        CFI_type_t code;
        hem_type type;
    } types[] = {
        {CFI_type_double, HEM_F64},
        {CFI_type_float, HEM_F32},
        {CFI_type_int32_t, HEM_I32},
        {CFI_type_int64_t, HEM_I64},
        {CFI_type_int16_t, HEM_I16},
        {CFI_type_int8_t, HEM_I8},
        {CFI_type_double_Complex, HEM_COMPLEX_F64},
        {CFI_type_float_Complex, HEM_COMPLEX_F32},
        {CFI_type_Bool, HEM_I8},
#ifdef CFI_type_Logical /* the standard has no code for the default logical */
        {CFI_type_Logical + (4 << CFI_type_kind_shift), HEM_I32},
#else
        {CFI_type_int_least32_t, HEM_I32}, /* flang's */
#endif
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i].code == array->type) {
            *type = types[i].type;
            return true;
        }
    }
    return hem_f_refuse("hem cannot compute with this type: use integer, logical, or real or "
                        "complex of kind real32 or real64");
}

size_t hem_f_element_bytes(const CFI_cdesc_t *array)
{
    return array->elem_len;
}

int64_t hem_f_entry(const CFI_cdesc_t *list, int i)
{
    return *(const int *)((const char *)list->base_addr + i * list->dim[0].sm);
}

bool hem_f_has_entries(const CFI_cdesc_t *list, const char *name, int count, const char *each)
{
    return !list || count_of(list) == (size_t)count ||
           hem_f_refuse("%s has %zu entries: give %d, one for each %s", name, count_of(list), count,
                        each);
}

bool hem_f_read_axes(const CFI_cdesc_t *list, const char *name, int ndims, int64_t *values)
{
    if (!hem_f_has_entries(list, name, ndims, "axis"))
        return false;
    for (int i = 0; list && i < ndims; i++)
        values[ndims - 1 - i] = hem_f_entry(list, i);
    return true;
}
