! Every call of the module, on any number of ranks. Values derive from ranks and global indices.
program suites
  use, intrinsic :: iso_fortran_env
  use, intrinsic :: ieee_arithmetic
  use hem
  implicit none
  integer, parameter :: unset = -7
  type(hem_team) :: world
  integer :: me, n, stat

  ! As -ffpe-trap=invalid,zero,overflow does.
  if (ieee_support_halting(ieee_invalid)) call ieee_set_halting_mode(ieee_usual, .true.)
  call hem_init(world, rank=0, stat=stat)
  call refused('go together')
  call hem_init(world, timeout=30.0_real64)
  me = hem_rank(world)
  n = hem_size(world)
  call check(index(hem_version(), '.') > 1, 'version')

  call teams()
  call blocking_messages()
  call requests()
  call reductions()
  call quiet_nans()
  call pairs_with_locations()
  call movements()
  call uneven_movements()
  call exact_sums()
  call grid_order()
  call halo_2d()
  call halo_3d()
  call own_boxes()
  call sections()
  call reverse()
  call bad_fields()

  call hem_barrier(world)
  call hem_finalize(world)
  call check(hem_rank(world) == -1, 'the world is gone')
  if (me == 0) print '(a)', 'passed'

contains

  include 'checks.inc'

  ! The number of a cell; beyond an edge that does not wrap, `unset`.
  pure integer function cell(at, cells, periodic)
    integer, intent(in) :: at(:), cells(:)
    logical, intent(in) :: periodic(:)
    integer :: axis
    cell = sum([((modulo(at(axis) - 1, cells(axis)) + 1)*100**(axis - 1), axis=1, size(at))])
    if (any(.not. periodic .and. (at < 1 .or. at > cells))) cell = unset
  end function

  pure integer function outside(at, first, last)
    integer, intent(in) :: at(:), first(:), last(:)
    outside = count(at < first .or. at > last)
  end function

  subroutine teams()
    type(hem_team) :: part, copy
    call hem_team_split(world, mod(me, 2), -me, part)
    call check(hem_rank(part) == (n - 1 - me)/2, 'split')
    call hem_team_dup(part, copy)
    call check(hem_size(copy) == (n + 1 - mod(me, 2))/2, 'dup')
    call hem_team_free(copy)
    call hem_team_free(part)
    call hem_team_node(world, part)
    call check(hem_size(part) == n, 'node')
    call check(hem_node_size(world) == n .and. hem_node_rank(world) == hem_rank(part), 'node rank')
    call hem_team_free(part)
    call hem_barrier(part, stat)
    call refused('hem_barrier')
  end subroutine

  subroutine blocking_messages()
    integer :: a(3, 4), left, i
    character(5) :: word
    type(hem_message) :: got
    logical :: found
    left = modulo(me - 1, n)
    a = unset
    a(1, :) = [(10*me + i, i=1, 4)]
    call hem_sendrecv(world, a(1, :), mod(me + 1, n), 3, a(3, 4:1:-1), left, HEM_ANY_TAG, got)
    call check(all(a(3, :) == [(10*left + i, i=4, 1, -1)]) .and. all(a(2, :) == unset), 'rows')
    call check(got%source == left .and. got%tag == 3 .and. got%bytes == 16, 'got')
    call hem_send(world, 'hello', me, 4)
    call hem_probe(world, HEM_ANY_SOURCE, 4, got)
    call hem_iprobe(world, me, 4, found)
    call check(found .and. got%bytes == 5, 'probe')
    call hem_recv(world, word, me, 4)
    call hem_iprobe(world, me, 4, found)
    call check(word == 'hello' .and. .not. found, 'text')
    call hem_send(world, a(1:0, 1), me, 5)
    call hem_recv(world, a, me, 5, got)
    call check(got%bytes == 0, 'empty message')
    call hem_send(world, a, me, 6)
    call hem_recv(world, i, me, 6, stat=stat)
    call check(stat == HEM_ERR_TRUNCATED, 'truncated')
  end subroutine

  subroutine requests()
    type :: pair
      real(real64) :: x, y
    end type
    type(pair), target :: pairs(3)
    complex(real32), target :: z(2, 2)
    integer(int64), target :: scalar
    type(hem_request) :: list(2)
    type(hem_message) :: got(2)
    integer :: left, which
    logical :: done
    left = modulo(me - 1, n)
    z = cmplx(me, 1)
    call hem_irecv(world, z(:, 2), left, 7, list(1))
    call hem_isend(world, z(:, 1), mod(me + 1, n), 7, list(2))
    call hem_wait_all(list, got)
    call check(all(z(:, 2) == cmplx(left, 1)) .and. got(1)%bytes == 16, 'wait_all')
    call hem_irecv(world, scalar, me, 8, list(2))
    call hem_progress(world)
    call hem_test(list(2), done)
    call hem_send(world, 2_int64**40, me, 8)
    call hem_wait_any(list, which)
    call check(.not. done .and. which == 2 .and. scalar == 2_int64**40, 'wait_any')
    call hem_wait_any(list, which)
    call hem_test(list(2), done)
    call check(which == 0 .and. done, 'no request left')
    call hem_irecv(world, scalar, me, 9, list(1))
    call hem_cancel(list(1))
    call hem_wait(list(1), stat=stat)
    call check(stat == HEM_ERR_CANCELED, 'cancel')
    call hem_irecv(world, z(1, :), me, 9, list(1), stat)
    call refused('hem_irecv: the section is not contiguous')
    call hem_isend(world, pairs%y, me, 9, list(1), stat)
    call refused('not contiguous')
  end subroutine

  subroutine reductions()
    real(real32) :: a(2, 3)
    complex(real64) :: z
    integer(int16) :: small
    integer :: total, i, two(2)
    logical :: flags(2)
    real(selected_real_kind(16)) :: wide
    a = real(me)
    call hem_allreduce(world, recv=a(2, :), op=HEM_MAX)
    call check(all(a(2, :) == n - 1) .and. all(a(1, :) == me), 'in place on a row')
    call hem_allreduce(world, cmplx(me, 1, real64), z, HEM_SUM)
    call check(z == cmplx(n*(n - 1)/2, n, real64), 'complex')
    call hem_allreduce(world, [me == 0, .true.], flags, HEM_LOGICAL_AND)
    call check((flags(1) .eqv. n == 1) .and. flags(2), 'logical')
    call hem_scan(world, 2_int16, small, HEM_PRODUCT)
    call check(small == 2**(me + 1), 'scan')
    total = 0
    call hem_exscan(world, 3, total, HEM_SUM)
    call check(total == 3*me, 'exscan')
    if (me == n - 1) call hem_reduce(world, -me, total, HEM_MIN, n - 1)
    if (me /= n - 1) call hem_reduce(world, -me, op=HEM_MIN, root=n - 1)
    call check(total == merge(1 - n, 3*me, me == n - 1), 'reduce')
    call hem_reduce_scatter(world, [(i, i=1, 2*n)], two, HEM_SUM)
    call check(all(two == n*[2*me + 1, 2*me + 2]), 'reduce_scatter')
    call hem_allreduce(world, 1.0, total, HEM_SUM, stat)
    call refused('differ in type')
    call hem_allreduce(world, 1, two, HEM_SUM, stat)
    call refused('recv has 2 elements: give 1')
    wide = 0
    call hem_allreduce(world, recv=wide, op=HEM_SUM, stat=stat)
    call refused('this type')
    call assumed_size(two)
  end subroutine

  subroutine quiet_nans()
    real(real64) :: wide(9)
    real(real32) :: narrow(9)
    integer :: op
    do op = HEM_SUM, HEM_MAX
      wide = merge(ieee_value(wide, ieee_quiet_nan), 1.0_real64, me == n - 1)
      narrow = real(wide, real32)
      call hem_allreduce(world, recv=wide, op=op)
      call hem_allreduce(world, recv=narrow, op=op)
      call check(all(ieee_is_nan(wide)) .and. all(ieee_is_nan(narrow)), 'a NaN wins')
    end do
  end subroutine

  ! The second pair of each array ties, and the last rank has its lowest location.
  subroutine pairs_with_locations()
    integer(int32) :: whole(2, 3)
    real(real32) :: narrow(2, 2)
    real(real64) :: wide(2, 2), got(2, 2)
    whole = reshape([-me, me + 5, 3, -me, unset, unset], [2, 3])
    call hem_allreduce(world, recv=whole(:, :2), op=HEM_MINLOC32)
    call check(all([whole] == [1 - n, n + 4, 3, 1 - n, unset, unset]), 'pairs of integers')
    wide = reshape([-me, me + 5, 3, n - me], [2, 2])
    narrow = real(wide, real32)
    call hem_allreduce(world, wide, got, HEM_MAXLOC)
    call hem_allreduce(world, recv=narrow, op=HEM_MAXLOC32)
    call check(all([got] == [0, 5, 3, 1]) .and. all(narrow == got), 'pairs of reals')
    call hem_allreduce(world, recv=whole, op=HEM_MINLOC, stat=stat)
    call refused('the elements have 32 bits')
    call hem_allreduce(world, recv=wide(1, 1), op=HEM_MINLOC, stat=stat)
    call refused('give pairs')
  end subroutine

  subroutine assumed_size(a)
    integer :: a(*)
    call hem_bcast(world, a, 0, stat)
    call refused('declared with *')
  end subroutine

  subroutine movements()
    type :: setting
      integer :: steps
      real(real64) :: dt
    end type
    type(setting) :: settings(2)
    integer :: table(2, n), two(2), row(n), r
    real(real64) :: total
    settings = setting(me, 0.5_real64*me)
    call hem_bcast(world, settings%steps, n - 1)
    call check(all(settings%steps == n - 1) .and. all(settings%dt == 0.5*me), 'bcast of a part')
    call hem_allreduce(world, settings(1:1)%dt, total, HEM_MAX)
    call check(total == 0.5*(n - 1), 'one element of a part')
    table = me
    call hem_bcast(world, table(2, 1:1), n - 1)
    call check(all(table(:, 1) == [me, n - 1]), 'one element of a row')
    call hem_bcast(world, settings, n - 1)
    call check(all(settings%dt == 0.5*(n - 1)), 'bcast')
    table = unset
    call hem_gather(world, [me, -me], table, 0)
    call check(all(table(2, :) == [(merge(-r, unset, me == 0), r=0, n - 1)]), 'gather')
    call hem_scatter(world, table, two, 0)
    call check(all(two == [me, -me]), 'scatter')
    call hem_allgather(world, 2*me, row)
    call check(all(row == [(2*r, r=0, n - 1)]), 'allgather')
    table(:, me + 1) = 5*me
    call hem_allgather(world, recv=table)
    call check(all(table(2, :) == [(5*r, r=0, n - 1)]), 'allgather in place')
    call hem_alltoall(world, [(10*me + r, r=0, n - 1)], row)
    call check(all(row == [(10*r + me, r=0, n - 1)]), 'alltoall')
  end subroutine

  subroutine uneven_movements()
    integer :: counts(n), everyone(n*(n - 1)/2), mine(me), back(n*me), r, i
    counts = [(r, r=0, n - 1)]
    mine = me
    call hem_allgatherv(world, mine, everyone, counts)
    call check(all(everyone == [((r, i=1, r), r=0, n - 1)]), 'allgatherv')
    call hem_gatherv(world, -mine, everyone, counts, 0)
    call hem_scatterv(world, everyone, counts, mine, 0)
    call check(all(mine == -me), 'gatherv and scatterv')
    everyone = me
    call hem_alltoallv(world, everyone, counts, back, [(me, r=1, n)])
    call check(all(back == [((r, i=1, me), r=0, n - 1)]), 'alltoallv')
    call hem_allgatherv(world, mine, everyone, counts + 1, stat)
    call refused('the counts add up to')
  end subroutine

  subroutine exact_sums()
    real(real64) :: terms(2, 3), total
    terms(1, :) = [1e300_real64, me + 1.0_real64, -1e300_real64]
    terms(2, :) = 2
    call hem_sum_exact(world, terms(1, :), total)
    call check(total == n*(n + 1)/2, 'sum')
    call hem_dot_exact(world, terms(1, :), terms(2, :), total)
    call check(total == n*(n + 1), 'dot')
    call hem_dot_exact(world, terms, terms(2, :), total, stat)
    call refused('x has 6 elements and y has 3')
  end subroutine

  subroutine grid_order()
    type(hem_grid) :: grid
    type(hem_team) :: line
    integer :: across, ranks(2), coords(2), first(2), last(2), next
    across = max(n/2, 1)
    call hem_grid_create(world, [5*across, 3*(n/across)], grid, ranks=[across, 0])
    call hem_grid_ranks(grid, ranks)
    call hem_grid_coords(grid, me, coords)
    call hem_grid_block(grid, first, last)
    call check(all(ranks == [across, n/across]), 'ranks')
    call check(all(coords == [mod(me, across), me/across]), 'the first axis is fastest')
    call check(all(first == coords*[5, 3] + 1 .and. last == first + [4, 2]), 'block')
    call hem_grid_neighbor(grid, 2, 1, next)
    call check(next == merge(me + across, HEM_NO_RANK, me + across < n), 'neighbor')
    call hem_grid_team(grid, 1, line)
    call check(hem_size(line) == across .and. hem_rank(line) == coords(1), 'line')
    call hem_grid_neighbor(grid, 0, 1, next, stat)
    call refused('axis is 0: give 1 to 2')
    call hem_grid_free(grid)
    call hem_grid_create(world, [4, 4], grid, periodic=[.true.], stat=stat)
    call refused('periodic has 1 entries')
    call hem_grid_create(world, [5*across, 3*(n/across)], grid, ranks=[across, 0], by_node=.true.)
    call hem_grid_coords(grid, me, coords)
    call check(all(coords == [mod(me, across), me/across]), 'one node keeps the plain order')
    call hem_grid_free(grid)
    call hem_grid_create(world, [4, 4], grid, by_node=me == 0, stat=stat)
    call check(stat == merge(HEM_ERR_MISMATCH, HEM_OK, n > 1), 'by_node reaches the library')
  end subroutine

  ! Arrays of explicit shape, with global and with local indices, in one plan.
  subroutine check_2d(grid, cells, periodic, lo, hi)
    type(hem_grid), intent(in) :: grid
    integer, intent(in) :: cells(2), lo(2), hi(2)
    logical, intent(in) :: periodic(2)
    real(real64), target, dimension(lo(1)-1:hi(1)+1, lo(2)-2:hi(2)+3) :: u, other
    integer(int32), target :: local(-4:hi(1)-lo(1)-2, 0:hi(2)-lo(2)+5)
    integer :: full(lo(1)-1:hi(1)+1, lo(2)-2:hi(2)+3), i, j
    logical, dimension(lo(1)-1:hi(1)+1, lo(2)-2:hi(2)+3) :: owned, shallow
    type(hem_plan) :: plan
    logical :: done
    do concurrent (i = lo(1)-1:hi(1)+1, j = lo(2)-2:hi(2)+3)
      full(i, j) = merge(cell([i, j], cells, periodic), unset, all(hi >= lo))
      owned(i, j) = outside([i, j], lo, hi) == 0
      shallow(i, j) = outside([i, j], lo, hi) <= 1 .and. outside([i, j], lo - 1, hi + 1) == 0
    end do
    u = merge(full, unset, owned)
    other = u
    local = merge(full, unset, owned)
    call hem_halo_plan(world, [hem_field(grid, local, first=[-3, 2], corners=.true.), &
                               hem_field(grid, u, depth=[1, 1])], plan)
    call hem_plan_run(plan)
    call check(all(local == full), 'local indices')
    call check(all(u == merge(full, unset, shallow)), 'global indices')
    call hem_plan_bind(plan, 2, other)
    call hem_plan_start(plan)
    call hem_plan_test(plan, done)
    call hem_plan_wait(plan)
    call check(all(other == u), 'bind')
    call hem_plan_bind(plan, 1, other, stat)
    call refused('differs from the field')
    call hem_plan_bind(plan, 3, other, stat)
    call refused('field is 3')
    call hem_plan_free(plan)
    call hem_plan_run(plan, stat)
    call refused('hem_plan_run')
  end subroutine

  subroutine halo_2d()
    type(hem_grid) :: grid
    integer :: first(2), last(2)
    call hem_grid_create(world, [11, 7], grid, periodic=[.false., .true.])
    call hem_grid_block(grid, first, last)
    call check_2d(grid, [11, 7], [.false., .true.], first, last)
  end subroutine

  ! Rank r owns r columns, from the right; so rank 0 of several owns nothing.
  subroutine own_boxes()
    type(hem_grid) :: grid
    integer :: cells(2), first(2), last(2)
    cells = [max(n*(n - 1)/2, 1), 4]
    last = [cells(1) - me*(me - 1)/2, 4]
    first = [last(1) - merge(me, 1, n > 1) + 1, 1]
    call hem_grid_create(world, cells, grid, periodic=[.true., .false.], first=first, last=last)
    call check_2d(grid, cells, [.true., .false.], first, last)
    if (me == n - 1) first(2) = 0
    call hem_grid_create(world, cells, grid, first=first, last=last, stat=stat)
    call check(stat /= HEM_OK, 'all ranks fail together')
    if (me == n - 1) call refused('the block is 0:4 on axis 2')
  end subroutine

  subroutine halo_3d()
    integer, parameter :: cells(3) = [5, 6, 7]
    logical, parameter :: periodic(3) = [.true., .true., .false.]
    complex(real64), allocatable, target :: v(:, :, :, :), full(:, :, :, :)
    type(hem_grid) :: grid
    type(hem_plan) :: plan
    integer :: lo(3), hi(3), c, i, j, k
    call hem_grid_create(world, cells, grid, periodic)
    call hem_grid_block(grid, lo, hi)
    allocate (full(0:2, lo(1)-3:hi(1)+1, lo(2):hi(2)+2, lo(3)-1:hi(3)))
    allocate (v, mold=full)
    do concurrent (c = 0:2, i = lo(1)-3:hi(1)+1, j = lo(2):hi(2)+2, k = lo(3)-1:hi(3))
      full(c, i, j, k) = cmplx(cell([i, j, k], cells, periodic), c, real64)
      v(c, i, j, k) = cmplx(unset, c, real64)
      if (outside([i, j, k], lo, hi) == 0) v(c, i, j, k) = full(c, i, j, k)
    end do
    call hem_halo_plan(world, hem_field(grid, v, corners=.true., components=3, &
                                        staggered=[.false., .true., .false.]), plan)
    call hem_plan_run(plan)
    call check(all(v == full), '3D with components')
    call hem_halo_plan(world, hem_field(grid, v, components=3, &
                                        staggered=[.false., .false., .true.]), plan, stat)
    call refused('dimension 4 is')
  end subroutine

  ! A backward section with gaps, and a part of a derived type, are exchanged where they lie.
  subroutine sections()
    type :: pair
      integer :: x, y
    end type
    type(pair), target :: pairs(0:3)
    integer, target :: a(8)
    integer, pointer :: part(:)
    type(hem_grid) :: grid
    type(hem_plan) :: plan
    integer :: full(4), i
    call hem_grid_create(world, [2*n], grid, [.true.])
    full = [(cell([i], [2*n], [.true.]), i=2*me, 2*me + 3)]
    part => pairs(:)%y
    a = unset
    a(6:4:-2) = full(2:3)
    pairs = pair(unset, unset)
    pairs(1:2)%y = full(2:3)
    call hem_halo_plan(world, [hem_field(grid, a(8:2:-2), first=[2]), &
                               hem_field(grid, part, first=[2])], plan)
    call hem_plan_run(plan)
    call check(all(a(8:2:-2) == full) .and. all(a(1::2) == unset), 'section')
    call check(all(pairs%y == full) .and. all(pairs%x == unset), 'part of a type')
    pairs(0)%y = unset
    call hem_plan_bind(plan, 2, pairs(:)%y, stat)
    if (stat /= HEM_OK) call refused('give a pointer')
    call hem_plan_run(plan)
    call check(all(pairs%y == full), 'a part is bound rightly or refused')
    call hem_halo_plan(world, hem_field(grid, pairs(:)%y, first=[2]), plan, stat)
    if (stat /= HEM_OK) call refused('give a pointer')
    pairs(0)%y = unset
    if (stat == HEM_OK) call hem_plan_run(plan)
    call check(stat /= HEM_OK .or. all(pairs%y == full), 'a part is exchanged rightly or refused')
  end subroutine

  ! Each cell deposits its number on its left and upper neighbours.
  subroutine reverse()
    integer, parameter :: cells(2) = [7, 5]
    logical, parameter :: wrap(2) = .true.
    real(real32), pointer :: w(:, :)
    type(hem_grid) :: grid
    type(hem_plan) :: plan
    integer :: lo(2), hi(2), i, j
    call hem_grid_create(world, cells, grid, wrap)
    call hem_grid_block(grid, lo, hi)
    allocate (w(lo(1)-1:hi(1), lo(2):hi(2)+1), source=0.0)
    do j = lo(2), hi(2)
      do i = lo(1), hi(1)
        w(i - 1, j) = w(i - 1, j) + real(cell([i, j], cells, wrap))
        w(i, j + 1) = w(i, j + 1) + real(cell([i, j], cells, wrap))
      end do
    end do
    call hem_reverse_plan(world, hem_field(grid, w, corners=.true.), HEM_SUM, plan, &
                          update_ghosts=.true.)
    call hem_plan_run(plan)
    call check(all([((w(i, j) == cell([i + 1, j], cells, wrap) + cell([i, j - 1], cells, wrap), &
                      i=lo(1) - 1, hi(1)), j=lo(2), hi(2) + 1)]), 'reverse')
    call hem_plan_free(plan)
    deallocate (w)
  end subroutine

  subroutine bad_fields()
    real, allocatable, target :: a(:), b(:, :)
    type(hem_grid) :: grid
    type(hem_plan) :: plan
    call hem_grid_create(world, [4*n], grid)
    call hem_halo_plan(world, hem_field(grid, a), plan, stat)
    call refused('not allocated')
    allocate (a(4*me:4*me + merge(3, 5, me == 0)), b(2, 2))
    call hem_halo_plan(world, hem_field(grid, b), plan, stat)
    call refused('the array has 2 dimensions and the grid 1')
    call hem_halo_plan(world, hem_field(grid, a), plan, stat)
    call check(stat /= HEM_OK, 'all ranks fail together')
    if (me == 0) call refused('field 1: dimension 1 is 0:3, but the block is 1:4')
  end subroutine

end program
