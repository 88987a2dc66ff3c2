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

    subroutine hem_team_split(team, color, key, part, stat) bind(C, name="hem_f_team_split")
      import
      type(hem_team), intent(in) :: team
      integer(c_int), value :: color, key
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

    ! Grids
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
