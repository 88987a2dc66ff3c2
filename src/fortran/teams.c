#include "fortran/glue.h"

/* In hem.F90. Each calls the Fortran procedure that is its last argument. */
int hem_f_call_allgather(const void *mine, void *all, size_t bytes, void *callback);
void hem_f_call_idle(void *callback);

void hem_f_init(hem_team **world, const int *rank, const int *size, void *allgather, void *idle,
                const double *timeout, bool threads, int *stat)
{
    const hem_options options = {.struct_size = sizeof options,
                                 .rank = rank ? *rank : 0,
                                 .size = size ? *size : 0,
                                 .allgather = allgather ? hem_f_call_allgather : NULL,
                                 .allgather_arg = allgather,
                                 .idle = idle ? hem_f_call_idle : NULL,
                                 .idle_arg = idle,
                                 .timeout = timeout ? *timeout : 0,
                                 .threads = threads};
    HEM_F_CALL((!rank == !allgather && !size == !allgather) ||
                   hem_f_refuse("rank, size and allgather go together: give all three or none"),
               hem_init(&options, world));
}

/* In a broken world a call that frees does so, and fails all the same. */
static hem_status forget_if_freed(hem_team **team, hem_status status)
{
    if (status == HEM_OK || hem_size(*team) < 0)
        *team = NULL;
    return status;
}

void hem_f_finalize(hem_team **world, int *stat)
{
    HEM_F_CALL(true, forget_if_freed(world, hem_finalize(*world)));
}

void hem_f_progress(hem_team *const *team, int *stat)
{
    HEM_F_CALL(true, hem_progress(*team));
}

void hem_f_team_split(hem_team *const *team, int color, int key, hem_team **part, int *stat)
{
    HEM_F_CALL(true, hem_team_split(*team, color, key, part));
}

void hem_f_team_create(hem_team *const *team, const CFI_cdesc_t *ranks, hem_team **part, int *stat)
{
    hem_f_buffer list;
    HEM_F_CALL(hem_f_read_buffer(ranks, HEM_F_READ, &list),
               hem_team_create(*team, list.data, (int)list.count, part));
}

void hem_f_team_dup(hem_team *const *team, hem_team **copy, int *stat)
{
    HEM_F_CALL(true, hem_team_dup(*team, copy));
}

void hem_f_team_node(hem_team *const *team, hem_team **node, int *stat)
{
    HEM_F_CALL(true, hem_team_node(*team, node));
}

void hem_f_team_free(hem_team **team, int *stat)
{
    HEM_F_CALL(true, forget_if_freed(team, hem_team_free(*team)));
}
