! Each of MPI's three Fortran interfaces, with a buffer in place and an operator of the program's.
subroutine by_header()
  implicit none
  include 'mpif.h'
  integer :: ierror
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
end subroutine

subroutine larger(left, right, count, type)
  implicit none
  integer :: count, type, left(count), right(count)
  right = max(left, right)
end subroutine

subroutine by_module(rank, ranks)
  use mpi
  implicit none
  external :: larger
  integer :: rank, ranks, op, value(1), ierror
  logical :: any_odd(1)
  call MPI_Op_create(larger, .true., op, ierror)
  value = rank
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
  if (value(1) /= ranks - 1) error stop 'the operator'
  any_odd = mod(rank, 2) == 1
  call MPI_Scan(MPI_IN_PLACE, any_odd, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, ierror)
  if (any_odd(1) .neqv. rank > 0) error stop 'the scan'
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: rank, ranks
  double precision :: pair(2), spaced(4)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  pair = [-rank, rank]
  call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, MPI_COMM_WORLD)
  if (nint(pair(2)) /= ranks - 1) error stop 'the pair'
  spaced = rank
  call MPI_Bcast(spaced(1:3:2), 2, MPI_DOUBLE_PRECISION, 1, MPI_COMM_WORLD)
  if (any(nint(spaced) /= [1, rank, 1, rank])) error stop 'the broadcast'
  call by_header()
  call by_module(rank, ranks)
  call MPI_Finalize()
end program
