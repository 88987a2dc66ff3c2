#include "fortran/glue.h"

void hem_f_alloc(hem_team *const *team, size_t bytes, void **memory, const int *kind, int *stat)
{
    HEM_F_CALL(true, hem_alloc(*team, bytes, kind ? (hem_memory)*kind : HEM_HOST, memory));
}

void hem_f_free(hem_team *const *team, void **memory, int *stat)
{
    const hem_status status = hem_free(*team, *memory);
    HEM_F_CALL(true, status);
    /* In a broken world it is freed all the same, and there any call fails. */
    if (status == HEM_OK || (hem_size(*team) > 0 && hem_progress(*team) != HEM_OK))
        *memory = NULL;
}

void hem_f_put(hem_team *const *team, const void *memory, int rank, size_t offset,
               const CFI_cdesc_t *data, int *stat)
{
    hem_f_buffer out;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_READ, &out),
               hem_put(*team, memory, rank, offset, out.data, out.bytes));
}

void hem_f_get(hem_team *const *team, const void *memory, int rank, size_t offset,
               const CFI_cdesc_t *data, int *stat)
{
    hem_f_buffer in;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_WRITE, &in),
               hem_get(*team, memory, rank, offset, in.data, in.bytes));
}

void hem_f_flush(hem_team *const *team, int rank, int *stat)
{
    HEM_F_CALL(true, hem_flush(*team, rank));
}

void hem_f_atomic_add32(hem_team *const *team, const void *memory, int rank, size_t offset,
                        uint32_t value, uint32_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_add32(*team, memory, rank, offset, value, old));
}

void hem_f_atomic_add64(hem_team *const *team, const void *memory, int rank, size_t offset,
                        uint64_t value, uint64_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_add64(*team, memory, rank, offset, value, old));
}

void hem_f_atomic_swap32(hem_team *const *team, const void *memory, int rank, size_t offset,
                         uint32_t value, uint32_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_swap32(*team, memory, rank, offset, value, old));
}

void hem_f_atomic_swap64(hem_team *const *team, const void *memory, int rank, size_t offset,
                         uint64_t value, uint64_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_swap64(*team, memory, rank, offset, value, old));
}

void hem_f_atomic_compare_swap32(hem_team *const *team, const void *memory, int rank, size_t offset,
                                 uint32_t expected, uint32_t value, uint32_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_compare_swap32(*team, memory, rank, offset, expected, value, old));
}

void hem_f_atomic_compare_swap64(hem_team *const *team, const void *memory, int rank, size_t offset,
                                 uint64_t expected, uint64_t value, uint64_t *old, int *stat)
{
    HEM_F_CALL(true, hem_atomic_compare_swap64(*team, memory, rank, offset, expected, value, old));
}
