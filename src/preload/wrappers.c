/* MPI's functions, as the program calls them. */
#include "back.h"

any_function *mpi_functions[CALLS];

#define FORM(name) name
#define COUNT int
#define DISPLACEMENT int
#define LARGE false
#include "collectives.h"
#undef FORM
#undef COUNT
#undef DISPLACEMENT
#undef LARGE

/* One rank may give large counts where another does not. An MPI of this ABI may have those calls
   although this header lacks them. */
#define FORM(name) name##_c
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define LARGE true
#include "collectives.h"

static int on_Barrier(MPI_Comm comm)
{
    int error;
    return run_on_hem(&(collective){CALL_Barrier, HEM_BARRIER, .comm = comm}, &error)
               ? error
               : OWN(Barrier)(comm);
}

#define TAKE(name) taken[CALL_##name] = (any_function *)on_##name;
#define TAKE_LARGE(name) TAKE(name##_c)

__attribute__((visibility("default"))) attach_function hem_preload_attach;

void hem_preload_attach(any_function *const own[CALLS], any_function *taken[CALLS])
{
    memcpy(mpi_functions, own, sizeof mpi_functions);
    COUNTED_CALLS(TAKE)
    OTHER_CALLS(TAKE)
    COUNTED_CALLS(TAKE_LARGE)
}
