! The C functions behind the calls that are written in Fortran.

  interface
    subroutine c_conclude(status, stat) bind(C, name="hem_f_conclude")
      import
      integer(c_int), value :: status
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_init(world, rank, size, allgather, idle, timeout, threads, stat) &
        bind(C, name="hem_f_init")
      import
      type(hem_team), intent(out) :: world
      integer(c_int), optional, intent(in) :: rank, size
      type(c_ptr), value :: allgather
      type(c_funptr), value :: idle
      real(c_double), optional, intent(in) :: timeout
      logical(c_bool), value :: threads
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    integer(c_int) function c_abort(handle, reason) bind(C, name="hem_abort")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: reason(*)
    end function

    integer(c_int) function c_plan_set_name(handle, name) bind(C, name="hem_plan_set_name")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_region_begin(handle, name) bind(C, name="hem_region_begin")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_region_end(handle) bind(C, name="hem_region_end")
      import
      type(c_ptr), value :: handle
    end function

    subroutine c_am_register(team, id, handler, stat) bind(C, name="hem_f_am_register")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: id
      type(c_funptr), value :: handler
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_progress_until(team, done, stat) bind(C, name="hem_f_progress_until")
      import
      type(hem_team), intent(in) :: team
      type(c_funptr), value :: done
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_isend(team, data, dest, tag, request, stat) bind(C, name="hem_f_isend")
      import
      type(hem_team), intent(in) :: team
      type(*), target :: data(..)
      integer(c_int), value :: dest, tag
      type(hem_request), intent(inout) :: request
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_irecv(team, data, source, tag, request, stat) bind(C, name="hem_f_irecv")
      import
      type(hem_team), intent(in) :: team
      type(*), target :: data(..)
      integer(c_int), value :: source, tag
      type(hem_request), intent(inout) :: request
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    integer(c_int) function c_test(request, done, got) bind(C, name="hem_test")
      import
      type(hem_request), intent(inout) :: request
      logical(c_bool), intent(inout) :: done
      type(hem_message), optional, intent(out) :: got
    end function

    integer(c_int) function c_iprobe(handle, source, tag, found, got) bind(C, name="hem_iprobe")
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: source, tag
      logical(c_bool), intent(inout) :: found
      type(hem_message), optional, intent(out) :: got
    end function

    subroutine c_grid_create(team, cells, grid, periodic, ranks, first, last, by_node, seams, &
        stat) bind(C, name="hem_f_grid_create")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), intent(in) :: cells(:)
      type(hem_grid), intent(inout) :: grid
      type(*), optional, intent(in) :: periodic(:)
      integer(c_int), optional, intent(in) :: ranks(:), first(..), last(..)
      logical(c_bool), value :: by_node
      type(hem_seam), optional, intent(in) :: seams(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_add_fold(added, cells, periodic, axes, pivot, stat) bind(C, name="hem_f_add_fold")
      import
      type(added_seams), intent(inout) :: added
      integer(c_int), intent(in) :: cells(:), axes(*)
      type(*), intent(in) :: periodic(:)
      integer(c_int), value :: pivot
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_add_pole(added, cells, periodic, axes, upper, stat) bind(C, name="hem_f_add_pole")
      import
      type(added_seams), intent(inout) :: added
      integer(c_int), intent(in) :: cells(:), axes(*)
      type(*), intent(in) :: periodic(:)
      logical(c_bool), value :: upper
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_add_mirror(added, cells, periodic, axes, upper, stat) &
        bind(C, name="hem_f_add_mirror")
      import
      type(added_seams), intent(inout) :: added
      integer(c_int), intent(in) :: cells(:), axes(*)
      type(*), intent(in) :: periodic(:)
      logical(c_bool), value :: upper
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_add_cube(added, cells, periodic, axes, stat) bind(C, name="hem_f_add_cube")
      import
      type(added_seams), intent(inout) :: added
      integer(c_int), intent(in) :: cells(:), axes(*)
      type(*), intent(in) :: periodic(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_describe(field, grid, data, whole_bytes, lower) bind(C, name="hem_f_describe")
      import
      type(hem_field), intent(inout) :: field
      type(hem_grid), intent(in) :: grid
      type(*), target :: data(..)
      integer(c_size_t), value :: whole_bytes
      integer(c_int64_t), intent(in) :: lower(*)
    end subroutine

    subroutine c_describe_layout(field, first, depth, corners, staggered, components, ghost, &
        block) bind(C, name="hem_f_describe_layout")
      import
      type(hem_field), intent(inout) :: field
      integer(c_int), optional, intent(in) :: first(:), depth(..), components, ghost(..), block
      logical(c_bool), value :: corners
      type(*), optional, intent(in) :: staggered(:)
    end subroutine

    subroutine c_describe_turning(field, shift, kind, along, group, pseudo) &
        bind(C, name="hem_f_describe_turning")
      import
      type(hem_field), intent(inout) :: field
      integer(c_int), optional, intent(in) :: shift(:), kind, along, group
      logical(c_bool), value :: pseudo
    end subroutine

    subroutine c_field_parts(field, first, last, shape, stat) bind(C, name="hem_f_field_parts")
      import
      type(hem_field), intent(in) :: field
      integer(c_int), intent(out) :: first(*), last(*), shape(2)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_redistribute_plan(team, fields, sources, count, op, plan, stat) &
        bind(C, name="hem_f_redistribute_plan")
      import
      type(hem_team), intent(in) :: team
      type(hem_field), intent(inout) :: fields(*)
      integer(c_int), value :: sources, count, op
      type(c_ptr), intent(inout) :: plan
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_plan_bind_blocks(plan, fields, count, field, blocks, arrays, stat) &
        bind(C, name="hem_f_plan_bind_blocks")
      import
      type(c_ptr), value :: plan
      type(hem_field), optional, intent(in) :: fields(*)
      integer(c_int), value :: count, field, arrays
      type(hem_field), intent(in) :: blocks(*)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    integer(c_int) function c_set_last_error(status, text) bind(C, name="hem_set_last_error")
      import
      integer(c_int), value :: status
      character(kind=c_char), intent(in) :: text(*)
    end function

    subroutine c_halo_plan(team, fields, count, plan, stat) bind(C, name="hem_f_halo_plan")
      import
      type(hem_team), intent(in) :: team
      type(hem_field), intent(inout) :: fields(*)
      integer(c_int), value :: count
      type(c_ptr), intent(inout) :: plan
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_reverse_plan(team, fields, count, op, update_ghosts, plan, stat) &
        bind(C, name="hem_f_reverse_plan")
      import
      type(hem_team), intent(in) :: team
      type(hem_field), intent(inout) :: fields(*)
      integer(c_int), value :: count, op
      logical(c_bool), value :: update_ghosts
      type(c_ptr), intent(inout) :: plan
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_plan_bind(plan, fields, count, field, data, whole_bytes, stat) &
        bind(C, name="hem_f_plan_bind")
      import
      type(c_ptr), value :: plan
      type(hem_field), optional, intent(in) :: fields(*)
      integer(c_int), value :: count, field
      type(*), target :: data(..)
      integer(c_size_t), value :: whole_bytes
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_op_create(team, function, arg, value_bytes, commutes, op, stat) &
        bind(C, name="hem_f_op_create")
      import
      type(hem_team), intent(in) :: team
      type(c_funptr), value :: function
      type(c_ptr), optional, intent(in) :: arg
      integer(c_int), value :: value_bytes
      logical(c_bool), value :: commutes
      integer(c_int), intent(out) :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine c_collective_plan(team, collective, plan, stat) bind(C, name="hem_f_collective_plan")
      import
      type(hem_team), intent(in) :: team
      type(hem_collective), target, intent(in) :: collective
      type(c_ptr), intent(inout) :: plan
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    integer(c_int) function c_message_plan(handle, transfers, count, plan) &
        bind(C, name="hem_message_plan")
      import
      type(c_ptr), value :: handle
      type(hem_transfer), target, intent(in) :: transfers(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(inout) :: plan
    end function

    subroutine c_plan_bind_address(plan, count, field, data, stat) &
        bind(C, name="hem_f_plan_bind_address")
      import
      type(c_ptr), value :: plan, data
      integer(c_int), value :: count, field
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    integer(c_int) function c_plan_set_cuda_stream(handle, stream) &
        bind(C, name="hem_plan_set_cuda_stream")
      import
      type(c_ptr), value :: handle, stream
    end function

    pure integer(c_int) function c_rank_in_world(handle, rank) bind(C, name="hem_rank_in_world")
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: rank
    end function

    type(c_ptr) function c_status_name(status) bind(C, name="hem_status_name")
      import
      integer(c_int), value :: status
    end function

    type(c_ptr) function c_ucx_version() bind(C, name="hem_ucx_version")
      import
    end function

    subroutine c_interrupt(handle) bind(C, name="hem_interrupt")
      import
      type(c_ptr), value :: handle
    end subroutine

    pure integer(c_int) function c_rank(handle) bind(C, name="hem_rank")
      import
      type(c_ptr), value :: handle
    end function

    pure integer(c_int) function c_size(handle) bind(C, name="hem_size")
      import
      type(c_ptr), value :: handle
    end function

    pure integer(c_int) function c_node_rank(handle) bind(C, name="hem_node_rank")
      import
      type(c_ptr), value :: handle
    end function

    pure integer(c_int) function c_node_size(handle) bind(C, name="hem_node_size")
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_plan_start(handle) bind(C, name="hem_plan_start")
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_plan_wait(handle) bind(C, name="hem_plan_wait")
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_plan_run(handle) bind(C, name="hem_plan_run")
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_plan_free(handle) bind(C, name="hem_plan_free")
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_plan_test(handle, done) bind(C, name="hem_plan_test")
      import
      type(c_ptr), value :: handle
      logical(c_bool), intent(inout) :: done
    end function

    integer(c_size_t) function c_element_bytes(data) bind(C, name="hem_f_element_bytes")
      import
      type(*), target :: data(..)
    end function

    type(c_ptr) function c_last_error() bind(C, name="hem_f_last_error")
      import
    end function

    type(c_ptr) function c_version() bind(C, name="hem_version")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(C, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface
