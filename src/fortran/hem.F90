! hem for Fortran. docs/fortran.md tells how the calls differ from those of hem.h.
module hem
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  implicit none
  private

  public :: hem_last_error, hem_version, hem_init, hem_finalize, hem_abort, hem_progress
  public :: hem_time, hem_interrupt, hem_region_begin, hem_region_end, hem_plan_set_name
  public :: hem_allgather_callback, hem_idle_callback
  public :: hem_team, hem_rank, hem_size, hem_team_split, hem_team_dup, hem_team_node, hem_team_free
  public :: hem_node_rank, hem_node_size
  public :: hem_message, hem_send, hem_recv, hem_sendrecv, hem_probe, hem_iprobe
  public :: hem_request, hem_isend, hem_irecv, hem_test, hem_wait, hem_wait_any, hem_wait_all
  public :: hem_cancel, hem_am, hem_am_handler, hem_am_register, hem_am_send, hem_progress_arm
  public :: hem_progress_until, hem_stream_send, hem_stream_recv, hem_stream_recv_all
  public :: hem_barrier, hem_bcast, hem_reduce, hem_allreduce, hem_reduce_scatter, hem_scan
  public :: hem_exscan, hem_gather, hem_scatter, hem_allgather, hem_alltoall
  public :: hem_gatherv, hem_scatterv, hem_allgatherv, hem_alltoallv
  public :: hem_sum_exact, hem_dot_exact
  public :: hem_grid, hem_grid_create, hem_grid_free, hem_grid_block, hem_grid_ranks
  public :: hem_grid_coords, hem_grid_neighbor, hem_grid_team
  public :: hem_field, hem_plan, hem_halo_plan, hem_reverse_plan, hem_plan_bind
  public :: hem_plan_start, hem_plan_wait, hem_plan_test, hem_plan_run, hem_plan_free
  public :: hem_seam, hem_add_fold, hem_add_pole, hem_add_mirror, hem_add_cube
  public :: hem_id_grid_create, hem_grid_rank_at, hem_redistribute_plan, hem_field_parts
  public :: hem_plan_bind_blocks, hem_plan_set_cuda_stream, hem_transfer, hem_message_plan
  public :: hem_collective, hem_collective_run, hem_collective_start, hem_collective_plan
  public :: hem_reduce_scatterv, hem_op_function, hem_op_create, hem_op_free
  public :: hem_accumulator, hem_accumulator_create, hem_accumulator_add, hem_accumulator_total
  public :: hem_accumulator_add_products, hem_accumulator_reset, hem_accumulator_free
  public :: hem_alloc, hem_free, hem_put, hem_get, hem_flush
  public :: hem_atomic_add32, hem_atomic_swap32, hem_atomic_compare_swap32
  public :: hem_atomic_add64, hem_atomic_swap64, hem_atomic_compare_swap64
  public :: hem_set_last_error, hem_status_name, hem_ucx_version, hem_team_create, hem_rank_in_world

  integer, parameter, public :: HEM_OK = 0, HEM_ERR_ARGUMENT = 1, HEM_ERR_MEMORY = 2, &
    HEM_ERR_UNSUPPORTED = 3, HEM_ERR_BOOTSTRAP = 4, HEM_ERR_TRANSPORT = 5, HEM_ERR_TRUNCATED = 6, &
    HEM_ERR_MISMATCH = 7, HEM_ERR_PEER = 8, HEM_ERR_TIMEOUT = 9, HEM_ERR_CANCELED = 10, &
    HEM_ERR_ABORTED = 11
  integer, parameter, public :: HEM_SUM = 1, HEM_PRODUCT = 2, HEM_MIN = 3, HEM_MAX = 4, &
    HEM_MINLOC = 5, HEM_MAXLOC = 6, HEM_MINLOC32 = 14, HEM_MAXLOC32 = 15, &
    HEM_BIT_AND = 7, HEM_BIT_OR = 8, HEM_BIT_XOR = 9, &
    HEM_LOGICAL_AND = 10, HEM_LOGICAL_OR = 11, HEM_LOGICAL_XOR = 12, HEM_REPLACE = 13, &
    HEM_AVERAGE = 16
  integer, parameter, public :: HEM_ANY_SOURCE = -1, HEM_NO_RANK = -2, HEM_ANY_TAG = -1, &
    HEM_ALL_RANKS = -1, HEM_MAX_DIMS = 6, HEM_AM_IDS = 256
  integer, parameter, public :: HEM_SCALAR = 0, HEM_VECTOR = 1, HEM_PAIR = 2
  integer, parameter, public :: HEM_PIVOT_T = 0, HEM_PIVOT_F = 1, HEM_PIVOT_U = 2
  integer, parameter, public :: HEM_MEMORY_AUTO = 0, HEM_HOST = 1, HEM_CUDA = 2
  integer, parameter, public :: HEM_I8 = 1, HEM_I16 = 2, HEM_I32 = 3, HEM_I64 = 4, HEM_U8 = 5, &
    HEM_U16 = 6, HEM_U32 = 7, HEM_U64 = 8, HEM_F16 = 9, HEM_BF16 = 10, HEM_F32 = 11, &
    HEM_F64 = 12, HEM_COMPLEX_F32 = 13, HEM_COMPLEX_F64 = 14
  ! C's names for these are those of the calls, to a language that ignores case.
  integer, parameter, public :: HEM_KIND_BARRIER = 1, HEM_KIND_BCAST = 2, HEM_KIND_REDUCE = 3, &
    HEM_KIND_ALLREDUCE = 4, HEM_KIND_REDUCE_SCATTER = 5, HEM_KIND_SCAN = 6, HEM_KIND_EXSCAN = 7, &
    HEM_KIND_GATHER = 8, HEM_KIND_SCATTER = 9, HEM_KIND_ALLGATHER = 10, HEM_KIND_ALLTOALL = 11, &
    HEM_KIND_REDUCE_SCATTERV = 12, HEM_KIND_GATHERV = 13, HEM_KIND_SCATTERV = 14, &
    HEM_KIND_ALLGATHERV = 15, HEM_KIND_ALLTOALLV = 16

  type, bind(C) :: hem_team
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(C) :: hem_request
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(C) :: hem_message
    integer(c_int) :: source, tag
    integer(c_size_t) :: bytes
  end type

  type, bind(C) :: hem_am
    type(hem_team) :: team
    integer(c_int) :: source, id
    type(c_ptr) :: header, payload
    integer(c_size_t) :: header_bytes, payload_bytes
  end type

  type, bind(C) :: hem_grid
    type(c_ptr), private :: handle = c_null_ptr
    integer(c_int), private :: ndims = 0, count = 0
  end type

  ! As it starts out, it covers every position and moves none.
  type, bind(C) :: hem_seam
    integer(c_int64_t) :: covers(2, HEM_MAX_DIMS) = &
      spread([-huge(0_c_int64_t), huge(0_c_int64_t)], 2, HEM_MAX_DIMS)
    integer(c_int) :: to(HEM_MAX_DIMS) = [1, 2, 3, 4, 5, 6]
    logical(c_bool) :: flip(HEM_MAX_DIMS) = .false.
    integer(c_int64_t) :: offset(HEM_MAX_DIMS) = 0
    logical(c_bool) :: negate(HEM_MAX_DIMS) = .false.
  end type

  type, bind(C) :: added_seams
    type(hem_seam) :: seams(26)
    integer(c_int) :: count = 0
  end type

  type, bind(C) :: hem_field
    integer(c_int64_t), private :: words(128) = 0 ! fields.h tells what they hold
  end type

  type, bind(C) :: hem_accumulator
    type(c_ptr), private :: handle = c_null_ptr
  end type

  ! These two are hem.h's. A struct_size of 0 stands for these fields, should they gain others.
  type, bind(C) :: hem_collective
    integer(c_size_t), private :: struct_size = 0
    integer(c_int) :: kind = 0
    type(c_ptr) :: send = c_null_ptr, recv = c_null_ptr
    integer(c_size_t) :: count = 0
    integer(c_int) :: type = 0, op = 0, root = 0
    type(c_ptr) :: send_counts = c_null_ptr, send_offsets = c_null_ptr
    type(c_ptr) :: recv_counts = c_null_ptr, recv_offsets = c_null_ptr
    integer(c_int) :: memory = HEM_MEMORY_AUTO
  end type

  type, bind(C) :: hem_transfer
    integer(c_size_t), private :: struct_size = 0
    integer(c_int) :: peer = HEM_NO_RANK
    logical(c_bool) :: receive = .false.
    type(c_ptr) :: data = c_null_ptr
    integer(c_size_t) :: bytes = 0
    integer(c_int) :: memory = HEM_MEMORY_AUTO
  end type

  type :: hem_plan
    private
    type(c_ptr) :: handle = c_null_ptr
    integer :: count = 0
    type(hem_field), allocatable :: fields(:) ! to check the arrays that are bound later
  end type

  abstract interface
    ! Puts every rank's bytes into all, in rank order, and sets stat to 0 on success.
    subroutine hem_allgather_callback(mine, all, stat)
      import
      integer(int8), intent(in) :: mine(:)
      integer(int8), intent(out) :: all(:)
      integer, intent(out) :: stat
    end subroutine

    subroutine hem_idle_callback()
    end subroutine

    subroutine hem_am_handler(message)
      import
      type(hem_am), intent(in) :: message
    end subroutine

    logical function condition()
    end function

    ! Addresses, since out may be left or right, which Fortran's arrays may not.
    subroutine hem_op_function(out, left, right, count, arg) bind(C)
      import
      type(c_ptr), value :: out, left, right, arg
      integer(c_size_t), value :: count
    end subroutine
  end interface

  type :: gatherer
    procedure(hem_allgather_callback), pointer, nopass :: allgather
    integer :: size
  end type

  ! One more optional argument would break the programs that are already compiled.
  interface hem_grid_create
    module procedure hem_grid_create, grid_create_by_node, grid_create_seams, grid_create_blocks
  end interface

  interface hem_field
    module procedure describe_i8, describe_i16, describe_i32, describe_i64, describe_logical
    module procedure describe_r32, describe_r64, describe_c32, describe_c64
  end interface

  ! What hem_field calls in programs that were compiled against 1.0. Beside the above they would be
  ! ambiguous, and a private procedure is exported only if something like this type names it.
  type :: compiled_earlier
  contains
    procedure, nopass :: field_i8, field_i16, field_i32, field_i64, field_logical
    procedure, nopass :: field_r32, field_r64, field_c32, field_c64
  end type

  interface hem_plan_bind
    module procedure bind_i8, bind_i16, bind_i32, bind_i64, bind_logical
    module procedure bind_r32, bind_r64, bind_c32, bind_c64, bind_address
  end interface

  interface hem_isend
    module procedure isend_i8, isend_i16, isend_i32, isend_i64, isend_logical
    module procedure isend_r32, isend_r64, isend_c32, isend_c64
  end interface

  interface hem_irecv
    module procedure irecv_i8, irecv_i16, irecv_i32, irecv_i64, irecv_logical
    module procedure irecv_r32, irecv_r64, irecv_c32, irecv_c64
  end interface

#include "calls.inc"
#include "private.inc"

contains

  logical(c_bool) function is_set(flag)
    logical, optional, intent(in) :: flag
    is_set = .false.
    if (present(flag)) is_set = logical(flag, c_bool)
  end function

  ! Given `a%x` for a pointer, gfortran 12 passes `a`. That shows only through an assumed type.
  integer(c_size_t) function whole_bytes(data)
    type(*), target :: data(..)
    whole_bytes = c_element_bytes(data)
  end function

  function string_at(address) result(string)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: string
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: string)
    string = transfer(letters, string)
  end function

  function hem_last_error() result(text)
    character(:), allocatable :: text
    text = string_at(c_last_error())
  end function

  subroutine hem_set_last_error(status, text, stat)
    integer, intent(in) :: status
    character(*), intent(in) :: text
    integer, optional, intent(out) :: stat
    call c_conclude(c_set_last_error(status, trim(text)//c_null_char), stat)
  end subroutine

  function hem_status_name(status) result(text)
    integer, intent(in) :: status
    character(:), allocatable :: text
    text = string_at(c_status_name(status))
  end function

  function hem_ucx_version() result(text)
    character(:), allocatable :: text
    text = string_at(c_ucx_version())
  end function

  function hem_version() result(text)
    character(:), allocatable :: text
    text = string_at(c_version())
  end function

  integer(c_int) function call_allgather(mine, all, bytes, callback) &
      bind(C, name="hem_f_call_allgather")
    integer(c_size_t), value :: bytes
    integer(c_int8_t), intent(in) :: mine(bytes)
    integer(c_int8_t), intent(out) :: all(*)
    type(c_ptr), value :: callback
    type(gatherer), pointer :: host
    call c_f_pointer(callback, host)
    call host%allgather(mine, all(:bytes*host%size), call_allgather)
  end function

  subroutine call_idle(callback) bind(C, name="hem_f_call_idle")
    type(c_funptr), value :: callback
    procedure(hem_idle_callback), pointer :: idle
    call c_f_procpointer(callback, idle)
    call idle()
  end subroutine

  subroutine call_handler(message, callback) bind(C, name="hem_f_call_handler")
    type(hem_am), intent(in) :: message
    type(c_funptr), value :: callback
    procedure(hem_am_handler), pointer :: handler
    call c_f_procpointer(callback, handler)
    call handler(message)
  end subroutine

  logical(c_bool) function call_condition(callback) bind(C, name="hem_f_call_condition")
    type(c_funptr), value :: callback
    procedure(condition), pointer :: done
    call c_f_procpointer(callback, done)
    call_condition = logical(done(), c_bool)
  end function

  subroutine hem_am_register(team, id, handler, stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: id
    procedure(hem_am_handler), optional :: handler
    integer, optional, intent(out) :: stat
    type(c_funptr) :: address
    address = c_null_funptr
    if (present(handler)) address = c_funloc(handler)
    call c_am_register(team, id, address, stat)
  end subroutine

  subroutine hem_progress_until(team, done, stat)
    type(hem_team), intent(in) :: team
    procedure(condition) :: done
    integer, optional, intent(out) :: stat
    call c_progress_until(team, c_funloc(done), stat)
  end subroutine

  subroutine hem_init(world, rank, size, allgather, idle, timeout, threads, stat)
    type(hem_team), intent(out) :: world
    integer, optional, intent(in) :: rank, size
    procedure(hem_allgather_callback), optional :: allgather
    procedure(hem_idle_callback), optional :: idle
    real(real64), optional, intent(in) :: timeout
    logical, optional, intent(in) :: threads
    integer, optional, intent(out) :: stat
    type(gatherer), target :: host
    type(c_ptr) :: host_address
    type(c_funptr) :: idle_address
    host_address = c_null_ptr
    idle_address = c_null_funptr
    if (present(allgather)) then
      host%allgather => allgather
      if (present(size)) host%size = size
      host_address = c_loc(host)
    end if
    if (present(idle)) idle_address = c_funloc(idle)
    call c_init(world, rank, size, host_address, idle_address, timeout, is_set(threads), stat)
  end subroutine

  subroutine hem_abort(team, reason, stat)
    type(hem_team), intent(in) :: team
    character(*), intent(in) :: reason
    integer, optional, intent(out) :: stat
    call c_conclude(c_abort(team%handle, trim(reason)//c_null_char), stat)
  end subroutine

  subroutine hem_region_begin(team, name, stat)
    type(hem_team), intent(in) :: team
    character(*), intent(in) :: name
    integer, optional, intent(out) :: stat
    call c_conclude(c_region_begin(team%handle, trim(name)//c_null_char), stat)
  end subroutine

  subroutine hem_region_end(team, stat)
    type(hem_team), intent(in) :: team
    integer, optional, intent(out) :: stat
    call c_conclude(c_region_end(team%handle), stat)
  end subroutine

  subroutine hem_plan_set_name(plan, name, stat)
    type(hem_plan), intent(in) :: plan
    character(*), intent(in) :: name
    integer, optional, intent(out) :: stat
    call c_conclude(c_plan_set_name(plan%handle, trim(name)//c_null_char), stat)
  end subroutine

  ! Recursive, since one signal's handler may be interrupted by another's.
  recursive subroutine hem_interrupt(team)
    type(hem_team), intent(in) :: team
    call c_interrupt(team%handle)
  end subroutine

  pure integer function hem_rank(team)
    type(hem_team), intent(in) :: team
    hem_rank = c_rank(team%handle)
  end function

  pure integer function hem_size(team)
    type(hem_team), intent(in) :: team
    hem_size = c_size(team%handle)
  end function

  pure integer function hem_node_rank(team)
    type(hem_team), intent(in) :: team
    hem_node_rank = c_node_rank(team%handle)
  end function

  pure integer function hem_node_size(team)
    type(hem_team), intent(in) :: team
    hem_node_size = c_node_size(team%handle)
  end function

  pure integer function hem_rank_in_world(team, rank)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: rank
    hem_rank_in_world = c_rank_in_world(team%handle, rank)
  end function

  subroutine hem_op_create(team, function, value_bytes, commutes, op, arg, stat)
    type(hem_team), intent(in) :: team
    procedure(hem_op_function) :: function
    integer, intent(in) :: value_bytes
    logical, intent(in) :: commutes
    integer, intent(out) :: op
    type(c_ptr), optional, intent(in) :: arg
    integer, optional, intent(out) :: stat
    call c_op_create(team, c_funloc(function), arg, value_bytes, is_set(commutes), op, stat)
  end subroutine

  subroutine hem_test(request, done, got, stat)
    type(hem_request), intent(inout) :: request
    logical, intent(out) :: done
    type(hem_message), optional, intent(out) :: got
    integer, optional, intent(out) :: stat
    logical(c_bool) :: answer
    answer = .false.
    call c_conclude(c_test(request, answer, got), stat)
    done = answer
  end subroutine

  subroutine hem_iprobe(team, source, tag, found, got, stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: source, tag
    logical, intent(out) :: found
    type(hem_message), optional, intent(out) :: got
    integer, optional, intent(out) :: stat
    logical(c_bool) :: answer
    answer = .false.
    call c_conclude(c_iprobe(team%handle, source, tag, answer, got), stat)
    found = answer
  end subroutine

  subroutine hem_grid_create(team, cells, grid, periodic, ranks, first, last, stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: cells(:)
    type(hem_grid), intent(out) :: grid
    logical, optional, intent(in) :: periodic(:)
    integer, optional, intent(in) :: ranks(:), first(:), last(:)
    integer, optional, intent(out) :: stat
    call c_grid_create(team, cells, grid, periodic, ranks, first, last, .false._c_bool, stat=stat)
  end subroutine

  subroutine grid_create_by_node(team, cells, grid, periodic, ranks, by_node, stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: cells(:)
    type(hem_grid), intent(out) :: grid
    logical, optional, intent(in) :: periodic(:)
    integer, optional, intent(in) :: ranks(:)
    logical, intent(in) :: by_node
    integer, optional, intent(out) :: stat
    call c_grid_create(team, cells, grid, periodic, ranks, by_node=is_set(by_node), stat=stat)
  end subroutine

  subroutine grid_create_seams(team, cells, grid, periodic, ranks, first, last, by_node, seams, &
                               stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: cells(:)
    type(hem_grid), intent(out) :: grid
    logical, optional, intent(in) :: periodic(:), by_node
    integer, optional, intent(in) :: ranks(:), first(:), last(:)
    type(hem_seam), intent(in) :: seams(:)
    integer, optional, intent(out) :: stat
    call c_grid_create(team, cells, grid, periodic, ranks, first, last, is_set(by_node), seams, &
                       stat)
  end subroutine

  subroutine grid_create_blocks(team, cells, grid, periodic, first, last, seams, stat)
    type(hem_team), intent(in) :: team
    integer, intent(in) :: cells(:), first(:, :), last(:, :)
    type(hem_grid), intent(out) :: grid
    logical, optional, intent(in) :: periodic(:)
    type(hem_seam), optional, intent(in) :: seams(:)
    integer, optional, intent(out) :: stat
    call c_grid_create(team, cells, grid, periodic, first=first, last=last, &
                       by_node=.false._c_bool, seams=seams, stat=stat)
  end subroutine

  subroutine append(seams, added)
    type(hem_seam), allocatable, intent(inout) :: seams(:)
    type(added_seams), intent(in) :: added
    if (.not. allocated(seams)) allocate (seams(0))
    seams = [seams, added%seams(:added%count)]
  end subroutine

  subroutine hem_add_fold(seams, cells, periodic, x, y, pivot, stat)
    type(hem_seam), allocatable, intent(inout) :: seams(:)
    integer, intent(in) :: cells(:), x, y, pivot
    logical, intent(in) :: periodic(:)
    integer, optional, intent(out) :: stat
    type(added_seams) :: added
    call c_add_fold(added, cells, periodic, [x, y], pivot, stat)
    call append(seams, added)
  end subroutine

  subroutine hem_add_pole(seams, cells, periodic, x, y, upper, stat)
    type(hem_seam), allocatable, intent(inout) :: seams(:)
    integer, intent(in) :: cells(:), x, y
    logical, intent(in) :: periodic(:), upper
    integer, optional, intent(out) :: stat
    type(added_seams) :: added
    call c_add_pole(added, cells, periodic, [x, y], is_set(upper), stat)
    call append(seams, added)
  end subroutine

  subroutine hem_add_mirror(seams, cells, periodic, axis, upper, stat)
    type(hem_seam), allocatable, intent(inout) :: seams(:)
    integer, intent(in) :: cells(:), axis
    logical, intent(in) :: periodic(:), upper
    integer, optional, intent(out) :: stat
    type(added_seams) :: added
    call c_add_mirror(added, cells, periodic, [axis], is_set(upper), stat)
    call append(seams, added)
  end subroutine

  subroutine hem_add_cube(seams, cells, periodic, x, y, tile, stat)
    type(hem_seam), allocatable, intent(inout) :: seams(:)
    integer, intent(in) :: cells(:), x, y, tile
    logical, intent(in) :: periodic(:)
    integer, optional, intent(out) :: stat
    type(added_seams) :: added
    call c_add_cube(added, cells, periodic, [x, y, tile], stat)
    call append(seams, added)
  end subroutine

  subroutine hem_field_parts(field, first, last, stat)
    type(hem_field), intent(in) :: field
    integer, allocatable, intent(out) :: first(:, :), last(:, :)
    integer, optional, intent(out) :: stat
    integer :: from(HEM_MAX_DIMS, 2*HEM_MAX_DIMS + 1), to(HEM_MAX_DIMS, 2*HEM_MAX_DIMS + 1), used(2)
    call c_field_parts(field, from, to, used, stat)
    first = from(:used(1), :used(2))
    last = to(:used(1), :used(2))
  end subroutine

  ! Appends one field or a list.
  subroutine keep_fields(plan, fields)
    type(hem_plan), intent(inout) :: plan
    type(hem_field), intent(in) :: fields(..)
    if (.not. allocated(plan%fields)) allocate (plan%fields(0))
    select rank (fields)
    rank (0)
      plan%fields = [plan%fields, fields]
    rank (1)
      plan%fields = [plan%fields, fields]
    end select
    plan%count = size(plan%fields)
  end subroutine

  subroutine hem_halo_plan(team, fields, plan, stat)
    type(hem_team), intent(in) :: team
    type(hem_field), intent(in) :: fields(..)
    type(hem_plan), intent(out) :: plan
    integer, optional, intent(out) :: stat
    call keep_fields(plan, fields)
    call c_halo_plan(team, plan%fields, plan%count, plan%handle, stat)
    if (.not. c_associated(plan%handle)) plan = hem_plan()
  end subroutine

  subroutine hem_reverse_plan(team, fields, op, plan, update_ghosts, stat)
    type(hem_team), intent(in) :: team
    type(hem_field), intent(in) :: fields(..)
    integer, intent(in) :: op
    type(hem_plan), intent(out) :: plan
    logical, optional, intent(in) :: update_ghosts
    integer, optional, intent(out) :: stat
    call keep_fields(plan, fields)
    call c_reverse_plan(team, plan%fields, plan%count, op, is_set(update_ghosts), plan%handle, stat)
    if (.not. c_associated(plan%handle)) plan = hem_plan()
  end subroutine

  subroutine hem_redistribute_plan(team, from, to, op, plan, stat)
    type(hem_team), intent(in) :: team
    type(hem_field), intent(in) :: from(..), to(..)
    integer, intent(in) :: op
    type(hem_plan), intent(out) :: plan
    integer, optional, intent(out) :: stat
    integer :: sources
    call keep_fields(plan, from)
    sources = plan%count
    call keep_fields(plan, to)
    call c_redistribute_plan(team, plan%fields, sources, plan%count, op, plan%handle, stat)
    if (.not. c_associated(plan%handle)) plan = hem_plan()
  end subroutine

  subroutine hem_message_plan(team, transfers, plan, stat)
    type(hem_team), intent(in) :: team
    type(hem_transfer), target, intent(in) :: transfers(:)
    type(hem_plan), intent(out) :: plan
    integer, optional, intent(out) :: stat
    call c_conclude(c_message_plan(team%handle, transfers, size(transfers, kind=c_size_t), &
                                   plan%handle), stat)
  end subroutine

  subroutine hem_collective_plan(team, collective, plan, stat)
    type(hem_team), intent(in) :: team
    type(hem_collective), target, intent(in) :: collective
    type(hem_plan), intent(out) :: plan
    integer, optional, intent(out) :: stat
    call c_collective_plan(team, collective, plan%handle, stat)
  end subroutine

  subroutine hem_plan_set_cuda_stream(plan, stream, stat)
    type(hem_plan), intent(in) :: plan
    type(c_ptr), intent(in) :: stream
    integer, optional, intent(out) :: stat
    call c_conclude(c_plan_set_cuda_stream(plan%handle, stream), stat)
  end subroutine

  subroutine bind_address(plan, field, data, stat)
    type(hem_plan), intent(in) :: plan
    integer, intent(in) :: field
    type(c_ptr), intent(in) :: data
    integer, optional, intent(out) :: stat
    call c_plan_bind_address(plan%handle, plan%count, field, data, stat)
  end subroutine

  subroutine hem_plan_bind_blocks(plan, field, blocks, stat)
    type(hem_plan), intent(in) :: plan
    integer, intent(in) :: field
    type(hem_field), intent(in) :: blocks(:)
    integer, optional, intent(out) :: stat
    call c_plan_bind_blocks(plan%handle, plan%fields, plan%count, field, blocks, size(blocks), stat)
  end subroutine

  subroutine hem_plan_start(plan, stat)
    type(hem_plan), intent(in) :: plan
    integer, optional, intent(out) :: stat
    call c_conclude(c_plan_start(plan%handle), stat)
  end subroutine

  subroutine hem_plan_wait(plan, stat)
    type(hem_plan), intent(in) :: plan
    integer, optional, intent(out) :: stat
    call c_conclude(c_plan_wait(plan%handle), stat)
  end subroutine

  subroutine hem_plan_run(plan, stat)
    type(hem_plan), intent(in) :: plan
    integer, optional, intent(out) :: stat
    call c_conclude(c_plan_run(plan%handle), stat)
  end subroutine

  subroutine hem_plan_test(plan, done, stat)
    type(hem_plan), intent(in) :: plan
    logical, intent(out) :: done
    integer, optional, intent(out) :: stat
    logical(c_bool) :: answer
    answer = .false.
    call c_conclude(c_plan_test(plan%handle, answer), stat)
    done = answer
  end subroutine

  subroutine hem_plan_free(plan, stat)
    type(hem_plan), intent(inout) :: plan
    integer, optional, intent(out) :: stat
    integer :: status
    status = c_plan_free(plan%handle)
    if (status == HEM_OK) plan = hem_plan()
    call c_conclude(status, stat)
  end subroutine

! gfortran joins tokens without ##, and flang not across a comment. Both do after a macro.
#define SAME(name) name
#define ELEMENT integer(int8)
#define NAMED(name) SAME(name)_i8
#include "kept.inc"
#define ELEMENT integer(int16)
#define NAMED(name) SAME(name)_i16
#include "kept.inc"
#define ELEMENT integer(int32)
#define NAMED(name) SAME(name)_i32
#include "kept.inc"
#define ELEMENT integer(int64)
#define NAMED(name) SAME(name)_i64
#include "kept.inc"
#define ELEMENT logical
#define NAMED(name) SAME(name)_logical
#include "kept.inc"
#define ELEMENT real(real32)
#define NAMED(name) SAME(name)_r32
#include "kept.inc"
#define ELEMENT real(real64)
#define NAMED(name) SAME(name)_r64
#include "kept.inc"
#define ELEMENT complex(real32)
#define NAMED(name) SAME(name)_c32
#include "kept.inc"
#define ELEMENT complex(real64)
#define NAMED(name) SAME(name)_c64
#include "kept.inc"

end module
