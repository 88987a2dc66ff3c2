! Makes a world from an MPI communicator.
! Build: mpifort from_mpi.f90 $(pkg-config --cflags --libs hem-fortran)
include 'hem_mpi.f90'

program from_mpi
  use mpi_f08
  use hem
  use hem_mpi
  implicit none
  type(MPI_Comm) :: half
  type(hem_team) :: world
  integer :: rank, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half)
  call hem_init_mpi(half, world)

  call hem_allreduce(world, rank, total, HEM_SUM)
  if (hem_rank(world) == 0) print '(a, i0, a, i0)', 'Half ', rank, ': the ranks add up to ', total

  call hem_finalize(world)
  call MPI_Comm_free(half)
  call MPI_Finalize()
end program
