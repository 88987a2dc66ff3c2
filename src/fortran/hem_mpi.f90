! hem inside an MPI program. It is compiled with the caller's MPI, so libhem_fortran needs none:
! put `include 'hem_mpi.f90'` at the top of one source file, and then `use hem_mpi`.
module hem_mpi
  use, intrinsic :: iso_fortran_env, only: int8, real64
  use mpi_f08
  use hem
  implicit none
  private
  public :: hem_init_mpi

  ! Collective over comm, which may come from `use mpi` or from `use mpi_f08`. hem_init for a world
  ! of comm's ranks in comm's order. It keeps no hold on comm. One thread at a time may call it.
  interface hem_init_mpi
    module procedure init_from_comm, init_from_integer
  end interface

  ! A callback that reached it as its host's variable would need an executable stack.
  type(MPI_Comm) :: starting

contains

  subroutine init_from_comm(comm, world, timeout, threads, stat)
    type(MPI_Comm), intent(in) :: comm
    type(hem_team), intent(out) :: world
    real(real64), optional, intent(in) :: timeout
    logical, optional, intent(in) :: threads
    integer, optional, intent(out) :: stat
    integer :: rank, ranks
    if (refusal(comm) /= '') then
      call hem_set_last_error(HEM_ERR_ARGUMENT, 'hem_init_mpi: '//refusal(comm), stat)
      return
    end if
    starting = comm
    call MPI_Comm_rank(comm, rank)
    call MPI_Comm_size(comm, ranks)
    call hem_init(world, rank, ranks, allgather, idle, timeout, threads, stat)
  end subroutine

  subroutine init_from_integer(comm, world, timeout, threads, stat)
    integer, intent(in) :: comm
    type(hem_team), intent(out) :: world
    real(real64), optional, intent(in) :: timeout
    logical, optional, intent(in) :: threads
    integer, optional, intent(out) :: stat
    call init_from_comm(MPI_Comm(comm), world, timeout, threads, stat)
  end subroutine

  ! Blank, or why no world can be made.
  character(80) function refusal(comm)
    type(MPI_Comm), intent(in) :: comm
    logical :: initialized, finalized, inter
    call MPI_Initialized(initialized)
    call MPI_Finalized(finalized)
    refusal = ''
    if (finalized) then
      refusal = 'MPI is finalized: make the world before MPI_Finalize'
    else if (.not. initialized) then
      refusal = 'MPI is not initialized: call MPI_Init first'
    else if (comm == MPI_COMM_NULL) then
      refusal = "comm is MPI_COMM_NULL: call it only on the communicator's members"
    else
      call MPI_Comm_test_inter(comm, inter)
      if (inter) refusal = 'comm is an intercommunicator: join it by MPI_Intercomm_merge'
    end if
  end function

  subroutine allgather(mine, all, stat)
    integer(int8), intent(in) :: mine(:)
    integer(int8), intent(out) :: all(:)
    integer, intent(out) :: stat
    call MPI_Allgather(mine, size(mine), MPI_BYTE, all, size(mine), MPI_BYTE, starting, stat)
  end subroutine

  ! Advances MPI's transfers while hem waits, unless MPI is finalized or this thread might break its
  ! thread level. Under MPI_THREAD_SERIALIZED any might.
  recursive subroutine idle()
    logical :: finalized, is_main, found
    integer :: level, tag
    call MPI_Finalized(finalized)
    if (finalized) return
    call MPI_Query_thread(level)
    call MPI_Is_thread_main(is_main)
    if (level == MPI_THREAD_SERIALIZED) return
    if (level /= MPI_THREAD_MULTIPLE .and. .not. is_main) return
    ! A probe takes no message, but advances MPI only if it finds none. Every MPI has tag 32767.
    do tag = 32767, 0, -1
      call MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, found, MPI_STATUS_IGNORE)
      if (.not. found) exit
    end do
  end subroutine

end module
