! The public calls that are written in C. Their arrays are not declared contiguous, because
! gfortran 12 then passes the address of `a` for `a%x`. Calls that are alike do not share an
! interface through procedure(), where it passes a `value` argument wrongly.

  interface
    ! Start-up and teams
    subroutine hem_finalize(world, stat) bind(C, name="hem_f_finalize")
      import
      type(hem_team), intent(inout) :: world
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    function hem_time() bind(C, name="hem_time")
      import
      real(c_double) :: hem_time
    end function

    subroutine hem_progress(team, stat) bind(C, name="hem_f_progress")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_progress_arm(team, descriptor, milliseconds, stat) &
        bind(C, name="hem_f_progress_arm")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), intent(out) :: descriptor, milliseconds
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_am_send(team, dest, id, header, payload, stat) bind(C, name="hem_f_am_send")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: dest, id
      type(*), optional, intent(in) :: header(..), payload(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_stream_send(world, data, dest, stat) bind(C, name="hem_f_stream_send")
      import
      type(hem_team), intent(in) :: world
      type(*), intent(in) :: data(..)
      integer(c_int), value :: dest
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_stream_recv(world, data, source, bytes, stat) bind(C, name="hem_f_stream_recv")
      import
      type(hem_team), intent(in) :: world
      type(*), intent(inout) :: data(..)
      integer(c_int), value :: source
      integer(c_size_t), intent(out) :: bytes
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_stream_recv_all(world, data, source, stat) bind(C, name="hem_f_stream_recv_all")
      import
      type(hem_team), intent(in) :: world
      type(*), intent(inout) :: data(..)
      integer(c_int), value :: source
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_team_split(team, color, key, part, stat) bind(C, name="hem_f_team_split")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: color, key
      type(hem_team), intent(out) :: part
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_team_create(team, ranks, part, stat) bind(C, name="hem_f_team_create")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), intent(in) :: ranks(:)
      type(hem_team), intent(out) :: part
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_team_dup(team, copy, stat) bind(C, name="hem_f_team_dup")
      import
      type(hem_team), intent(in) :: team
      type(hem_team), intent(out) :: copy
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_team_node(team, node, stat) bind(C, name="hem_f_team_node")
      import
      type(hem_team), intent(in) :: team
      type(hem_team), intent(out) :: node
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_team_free(team, stat) bind(C, name="hem_f_team_free")
      import
      type(hem_team), intent(inout) :: team
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! Tagged messages
    subroutine hem_send(team, data, dest, tag, stat) bind(C, name="hem_f_send")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: data(..)
      integer(c_int), value :: dest, tag
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_recv(team, data, source, tag, got, stat) bind(C, name="hem_f_recv")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(inout) :: data(..)
      integer(c_int), value :: source, tag
      type(hem_message), optional, intent(out) :: got
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_sendrecv(team, send, dest, send_tag, recv, source, recv_tag, got, stat) &
        bind(C, name="hem_f_sendrecv")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: dest, send_tag, source, recv_tag
      type(hem_message), optional, intent(out) :: got
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_wait(request, got, stat) bind(C, name="hem_f_wait")
      import
      type(hem_request), intent(inout) :: request
      type(hem_message), optional, intent(out) :: got
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_wait_any(requests, index, got, stat) bind(C, name="hem_f_wait_any")
      import
      type(hem_request), intent(inout) :: requests(:)
      integer(c_int), intent(out) :: index
      type(hem_message), optional, intent(out) :: got
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_wait_all(requests, got, stat) bind(C, name="hem_f_wait_all")
      import
      type(hem_request), intent(inout) :: requests(:)
      type(hem_message), optional, intent(out) :: got(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_cancel(request, stat) bind(C, name="hem_f_cancel")
      import
      type(hem_request), intent(in) :: request
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_probe(team, source, tag, got, stat) bind(C, name="hem_f_probe")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: source, tag
      type(hem_message), optional, intent(out) :: got
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! Collectives
    subroutine hem_barrier(team, stat) bind(C, name="hem_f_barrier")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_bcast(team, data, root, stat) bind(C, name="hem_f_bcast")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(inout) :: data(..)
      integer(c_int), value :: root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_reduce(team, send, recv, op, root, stat) bind(C, name="hem_f_reduce")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), optional, intent(inout) :: recv(..)
      integer(c_int), value :: op, root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_allreduce(team, send, recv, op, stat) bind(C, name="hem_f_allreduce")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_reduce_scatter(team, send, recv, op, stat) bind(C, name="hem_f_reduce_scatter")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_scan(team, send, recv, op, stat) bind(C, name="hem_f_scan")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_exscan(team, send, recv, op, stat) bind(C, name="hem_f_exscan")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_gather(team, send, recv, root, stat) bind(C, name="hem_f_gather")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), optional, intent(inout) :: recv(..)
      integer(c_int), value :: root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_scatter(team, send, recv, root, stat) bind(C, name="hem_f_scatter")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_allgather(team, send, recv, stat) bind(C, name="hem_f_allgather")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_alltoall(team, send, recv, stat) bind(C, name="hem_f_alltoall")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_gatherv(team, send, recv, counts, root, stat) bind(C, name="hem_f_gatherv")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), optional, intent(inout) :: recv(..)
      integer(c_int), optional, intent(in) :: counts(:)
      integer(c_int), value :: root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_scatterv(team, send, counts, recv, root, stat) bind(C, name="hem_f_scatterv")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      integer(c_int), optional, intent(in) :: counts(:)
      type(*), intent(inout) :: recv(..)
      integer(c_int), value :: root
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_allgatherv(team, send, recv, counts, stat) bind(C, name="hem_f_allgatherv")
      import
      type(hem_team), intent(in) :: team
      type(*), optional, intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), intent(in) :: counts(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_alltoallv(team, send, send_counts, recv, recv_counts, stat) &
        bind(C, name="hem_f_alltoallv")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), intent(in) :: send_counts(:), recv_counts(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_reduce_scatterv(team, send, recv, counts, op, stat) &
        bind(C, name="hem_f_reduce_scatterv")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: send(..)
      type(*), intent(inout) :: recv(..)
      integer(c_int), intent(in) :: counts(:)
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! Without `target`, gfortran takes it that no array whose address is in the struct can change.
    subroutine hem_collective_run(team, collective, stat) bind(C, name="hem_f_collective_run")
      import
      type(hem_team), intent(in) :: team
      type(hem_collective), target, intent(in) :: collective
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_collective_start(team, collective, request, stat) &
        bind(C, name="hem_f_collective_start")
      import
      type(hem_team), intent(in) :: team
      type(hem_collective), target, intent(in) :: collective
      type(hem_request), intent(out) :: request
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_op_free(team, op, stat) bind(C, name="hem_f_op_free")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: op
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! Exact sums
    subroutine hem_sum_exact(team, values, sum, stat) bind(C, name="hem_f_sum_exact")
      import
      type(hem_team), intent(in) :: team
      real(c_double), intent(in) :: values(..)
      real(c_double), intent(out) :: sum
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_dot_exact(team, x, y, dot, stat) bind(C, name="hem_f_dot_exact")
      import
      type(hem_team), intent(in) :: team
      real(c_double), intent(in) :: x(..), y(..)
      real(c_double), intent(out) :: dot
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_create(accumulator, stat) bind(C, name="hem_f_accumulator_create")
      import
      type(hem_accumulator), intent(out) :: accumulator
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_add(accumulator, values, stat) bind(C, name="hem_f_accumulator_add")
      import
      type(hem_accumulator), intent(in) :: accumulator
      real(c_double), intent(in) :: values(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_add_products(accumulator, x, y, stat) &
        bind(C, name="hem_f_accumulator_add_products")
      import
      type(hem_accumulator), intent(in) :: accumulator
      real(c_double), intent(in) :: x(..), y(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_total(team, accumulator, sum, stat) &
        bind(C, name="hem_f_accumulator_total")
      import
      type(hem_team), intent(in) :: team
      type(hem_accumulator), intent(in) :: accumulator
      real(c_double), intent(out) :: sum
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_reset(accumulator, stat) bind(C, name="hem_f_accumulator_reset")
      import
      type(hem_accumulator), intent(in) :: accumulator
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_accumulator_free(accumulator, stat) bind(C, name="hem_f_accumulator_free")
      import
      type(hem_accumulator), intent(inout) :: accumulator
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! One-sided access
    subroutine hem_alloc(team, bytes, memory, kind, stat) bind(C, name="hem_f_alloc")
      import
      type(hem_team), intent(in) :: team
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: memory
      integer(c_int), optional, intent(in) :: kind
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_free(team, memory, stat) bind(C, name="hem_f_free")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), intent(inout) :: memory
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_put(team, memory, rank, offset, data, stat) bind(C, name="hem_f_put")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      type(*), intent(in) :: data(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_get(team, memory, rank, offset, data, stat) bind(C, name="hem_f_get")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      type(*), intent(inout) :: data(..)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_flush(team, rank, stat) bind(C, name="hem_f_flush")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: rank
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_add32(team, memory, rank, offset, value, old, stat) &
        bind(C, name="hem_f_atomic_add32")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int32_t), value :: value
      integer(c_int32_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_add64(team, memory, rank, offset, value, old, stat) &
        bind(C, name="hem_f_atomic_add64")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int64_t), value :: value
      integer(c_int64_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_swap32(team, memory, rank, offset, value, old, stat) &
        bind(C, name="hem_f_atomic_swap32")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int32_t), value :: value
      integer(c_int32_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_swap64(team, memory, rank, offset, value, old, stat) &
        bind(C, name="hem_f_atomic_swap64")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int64_t), value :: value
      integer(c_int64_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_compare_swap32(team, memory, rank, offset, expected, value, old, stat) &
        bind(C, name="hem_f_atomic_compare_swap32")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int32_t), value :: expected, value
      integer(c_int32_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_atomic_compare_swap64(team, memory, rank, offset, expected, value, old, stat) &
        bind(C, name="hem_f_atomic_compare_swap64")
      import
      type(hem_team), intent(in) :: team
      type(c_ptr), value :: memory
      integer(c_int), value :: rank
      integer(c_size_t), value :: offset
      integer(c_int64_t), value :: expected, value
      integer(c_int64_t), optional, intent(out) :: old
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    ! Grids
    subroutine hem_id_grid_create(team, owned, needed, grid, owned_positions, needed_positions, &
        stat) bind(C, name="hem_f_id_grid_create")
      import
      type(hem_team), intent(in) :: team
      type(*), intent(in) :: owned(:), needed(:)
      type(hem_grid), intent(out) :: grid
      integer(c_int), optional, intent(in) :: owned_positions(:), needed_positions(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_rank_at(grid, coords, rank, stat) bind(C, name="hem_f_grid_rank_at")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), intent(in) :: coords(:)
      integer(c_int), intent(out) :: rank
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_free(grid, stat) bind(C, name="hem_f_grid_free")
      import
      type(hem_grid), intent(inout) :: grid
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_block(grid, first, last, stat) bind(C, name="hem_f_grid_block")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), intent(out) :: first(:), last(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_ranks(grid, ranks, stat) bind(C, name="hem_f_grid_ranks")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), intent(out) :: ranks(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_coords(grid, rank, coords, stat) bind(C, name="hem_f_grid_coords")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), value :: rank
      integer(c_int), intent(out) :: coords(:)
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_neighbor(grid, axis, distance, rank, stat) &
        bind(C, name="hem_f_grid_neighbor")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), value :: axis, distance
      integer(c_int), intent(out) :: rank
      integer(c_int), optional, intent(out) :: stat
    end subroutine

    subroutine hem_grid_team(grid, axis, line, stat) bind(C, name="hem_f_grid_team")
      import
      type(hem_grid), intent(in) :: grid
      integer(c_int), value :: axis
      type(hem_team), intent(out) :: line
      integer(c_int), optional, intent(out) :: stat
    end subroutine
  end interface
