! Makes a world from an MPI communicator.
! Build: mpifort from_mpi.f90 $(pkg-config --cflags --libs hem-fortran)
module hem_on_mpi
  use, intrinsic :: iso_fortran_env, only: int8
  use mpi_f08
  use hem
  implicit none
  private
  public :: start_hem
  type(MPI_Comm) :: comm

contains

  subroutine start_hem(communicator, world)
    type(MPI_Comm), intent(in) :: communicator
    type(hem_team), intent(out) :: world
    integer :: rank, ranks
    comm = communicator
    call MPI_Comm_rank(comm, rank)
    call MPI_Comm_size(comm, ranks)
    call hem_init(world, rank, ranks, allgather, idle)
  end subroutine

  subroutine allgather(mine, all, stat)
    integer(int8), intent(in) :: mine(:)
    integer(int8), intent(out) :: all(:)
    integer, intent(out) :: stat
    call MPI_Allgather(mine, size(mine), MPI_BYTE, all, size(mine), MPI_BYTE, comm, stat)
  end subroutine

  ! Keeps MPI's own transfers going while hem waits.
  subroutine idle()
    logical :: found
    call MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, found, MPI_STATUS_IGNORE)
  end subroutine

end module

program from_mpi
  use mpi_f08
  use hem
  use hem_on_mpi
  implicit none
  type(MPI_Comm) :: half
  type(hem_team) :: world
  integer :: rank, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half)
  call start_hem(half, world)

  call hem_allreduce(world, rank, total, HEM_SUM)
  if (hem_rank(world) == 0) print '(a, i0, a, i0)', 'Half ', rank, ': the ranks add up to ', total

  call hem_finalize(world)
  call MPI_Comm_free(half)
  call MPI_Finalize()
end program
