/* hem inside an MPI program. All of it is compiled with the caller's MPI, so libhem needs none. */
#ifndef HEM_MPI_H
#define HEM_MPI_H

#include <mpi.h>

#include <hem.h>

#include <limits.h>
#include <string.h>

/* The `idle` option that hem_init_mpi sets; arg is ignored. Advances MPI's transfers, unless MPI is
   finalized or this thread might break its thread level. Under MPI_THREAD_SERIALIZED any might. */
static inline void hem_mpi_idle(void *arg)
{
    int finalized, level, is_main;
    (void)arg;
    MPI_Finalized(&finalized);
    if (finalized)
        return;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    if (level == MPI_THREAD_SERIALIZED || (level != MPI_THREAD_MULTIPLE && !is_main))
        return;
    /* A probe takes no message, but advances MPI only if it finds none. Every MPI has tag 32767. */
    for (int tag = 32767, found = 1; found && tag >= 0; tag--)
        MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static inline int hem_mpi_allgather_(const void *mine, void *all, size_t bytes, void *comm)
{
    if (bytes > INT_MAX)
        return MPI_ERR_COUNT;
    return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, *(MPI_Comm *)comm);
}

/* NULL, or why no world can be made. */
static inline const char *hem_mpi_refusal_(MPI_Comm comm)
{
    int initialized, finalized, inter;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (finalized)
        return "hem_init_mpi: MPI is finalized: make the world before MPI_Finalize";
    if (!initialized)
        return "hem_init_mpi: MPI is not initialized: call MPI_Init first";
    if (comm == MPI_COMM_NULL)
        return "hem_init_mpi: comm is MPI_COMM_NULL: call it only on the communicator's members";
    if (MPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS)
        return "hem_init_mpi: MPI does not know comm: give a communicator that has not been freed";
    if (inter)
        return "hem_init_mpi: comm is an intercommunicator: join it by MPI_Intercomm_merge";
    return NULL;
}

/* Collective over comm, as an MPI call. hem_init for a world of comm's ranks in comm's order. It
   keeps no hold on comm, and hem_finalize may come before or after MPI_Finalize. options may be
   NULL; its rank, size and allgather are ignored. An `idle` of your own takes the place of
   hem_mpi_idle, and should call it. */
static inline hem_status hem_init_mpi(MPI_Comm comm, const hem_options *options, hem_team **world)
{
    const char *const refusal = hem_mpi_refusal_(comm);
    if (refusal)
        return hem_set_last_error(HEM_ERR_ARGUMENT, refusal);
    hem_options all;
    if (options)
        all = *options;
    else
        memset(&all, 0, sizeof all);
    all.struct_size = sizeof all;
    MPI_Comm_rank(comm, &all.rank);
    MPI_Comm_size(comm, &all.size);
    all.allgather = hem_mpi_allgather_;
    all.allgather_arg = &comm;
    if (!all.idle)
        all.idle = hem_mpi_idle;
    return hem_init(&all, world);
}

#endif
