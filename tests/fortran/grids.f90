! Ghosts that are stated, seams, several blocks, redistribution and unstructured grids.
program grids
  use, intrinsic :: iso_fortran_env
  use hem
  implicit none
  integer, parameter :: unset = -7
  type(hem_team) :: world
  integer :: me, n, stat

  call hem_init(world, timeout=30.0_real64)
  me = hem_rank(world)
  n = hem_size(world)
  call stated_ghosts()
  call fold(HEM_PIVOT_T)
  call fold(HEM_PIVOT_F)
  call pole_and_mirror()
  call cube()
  call own_seam()
  call blocks()
  call unstructured()
  call hem_finalize(world)
  if (me == 0) print '(a)', 'passed'

contains

  include 'checks.inc'

  subroutine exchange(fields)
    type(hem_field), intent(in) :: fields(..)
    type(hem_plan) :: plan
    call hem_halo_plan(world, fields, plan)
    call hem_plan_run(plan)
    call hem_plan_free(plan)
  end subroutine

  subroutine refuse(field, text)
    type(hem_field), intent(in) :: field(..)
    character(*), intent(in) :: text
    type(hem_plan) :: plan
    call hem_halo_plan(world, field, plan, stat)
    call refused(text)
  end subroutine

  subroutine stated_ghosts()
    integer, target :: a(6)
    integer :: full(6), i
    type(hem_grid) :: grid
    call hem_grid_create(world, [4*n], grid, [.true.])
    full = [(modulo(4*me + i - 2, 4*n), i=1, 6)]
    a = [unset, full(2:5), unset]
    call exchange(hem_field(grid, a, ghost=1))
    call check(all(a == full), 'one width')
    a = [unset, full(2:5), unset]
    call exchange(hem_field(grid, a, ghost=[1], depth=reshape([0, 1], [2, 1])))
    call check(all(a == [unset, full(2:)]), 'a depth on one side')
    a = [full(2:5), unset, unset]
    call exchange(hem_field(grid, a, ghost=reshape([0, 2], [2, 1])))
    call check(all(a == modulo(full + 1, 4*n)), 'ghosts on one side')
    call refuse(hem_field(grid, a, ghost=2), 'give it 4 for the block and 4 for the ghosts')
    call refuse(hem_field(grid, a, ghost=[1, 1]), 'ghost has 2 entries')
    call refuse(hem_field(grid, a, ghost=-1), 'ghost(1) is negative')
    call refuse(hem_field(grid, a, ghost=1, first=[2]), 'give one')
    call refuse(hem_field(grid, a, ghost=1, kind=HEM_VECTOR), 'kind and along go together')
    ! suites.sh expects one warning from each rank.
    do i = 1, 2
      call exchange(hem_field(grid, a, first=[1]))
    end do
  end subroutine

  ! What NEMO's index tables put at (i, j), for the points T, U, V and F, numbered from 0.
  pure integer function nemo(pivot, point, i0, j, ni, nj)
    integer, intent(in) :: pivot, point, i0, j, ni, nj
    integer :: i, from(2)
    logical :: folded
    i = modulo(i0 - 1, ni) + 1
    select case (merge(0, 4, pivot == HEM_PIVOT_T) + point)
    case (0); from = [ni + 2 - i, 2*nj - j]; folded = j == nj .and. i > ni/2 + 1
    case (1); from = [ni + 1 - i, 2*nj - j]; folded = j == nj .and. i > ni/2
    case (2); from = [ni + 2 - i, 2*nj - 1 - j]; folded = j == nj
    case (3); from = [ni + 1 - i, 2*nj - 1 - j]; folded = j == nj
    case (4); from = [ni + 1 - i, 2*nj + 1 - j]; folded = .false.
    case (5); from = [ni - i, 2*nj + 1 - j]; folded = .false.
    case (6); from = [ni + 1 - i, 2*nj - j]; folded = j == nj .and. i > ni/2
    case default; from = [ni - i, 2*nj - j]; folded = j == nj .and. i > ni/2 .and. i < ni
    end select
    nemo = i + 100*j
    if (folded .or. j > nj) &
      nemo = (modulo(from(1) - 1, ni) + 1 + 100*from(2))*merge(-1, 1, point == 1 .or. point == 2)
    if (j < 1) nemo = unset
  end function

  subroutine fold(pivot)
    integer, intent(in) :: pivot
    integer, parameter :: cells(2) = [10, 8]
    logical, parameter :: periodic(2) = [.true., .false.]
    type(hem_seam), allocatable :: seams(:)
    type(hem_grid) :: grid
    integer, allocatable, target :: a(:, :, :), full(:, :, :)
    integer :: lo(2), hi(2), i, j, p
    call hem_add_fold(seams, cells, periodic, 1, 3, pivot, stat)
    call refused('an axis is 3')
    call hem_add_fold(seams, cells, periodic, 2, 1, pivot, stat)
    call refused('make it periodic')
    call hem_add_fold(seams, cells, periodic, 1, 2, pivot)
    call hem_grid_create(world, cells, grid, periodic, seams=seams)
    call hem_grid_block(grid, lo, hi)
    allocate (a(lo(1)-2:hi(1)+2, lo(2)-2:hi(2)+2, 0:3), source=unset)
    allocate (full, mold=a)
    do concurrent (i = lo(1)-2:hi(1)+2, j = lo(2)-2:hi(2)+2, p = 0:3)
      full(i, j, p) = nemo(pivot, p, i, j, cells(1), cells(2))
      if (all([i, j] >= lo .and. [i, j] <= hi)) a(i, j, p) = i + 100*j
    end do
    call exchange([hem_field(grid, a(:, :, 0), ghost=2, corners=.true.), &
                   hem_field(grid, a(:, :, 1), ghost=2, corners=.true., shift=[1, 0], &
                             kind=HEM_VECTOR, along=1), &
                   hem_field(grid, a(:, :, 2), ghost=2, corners=.true., shift=[0, 1], &
                             kind=HEM_VECTOR, along=2), &
                   hem_field(grid, a(:, :, 3), ghost=2, corners=.true., shift=[1, 1])])
    call check(all(a == full), 'a fold as in NEMO')
  end subroutine

  ! A pole in the north turns both winds; a wall in the south only v, and vorticity.
  subroutine pole_and_mirror()
    logical, parameter :: periodic(2) = [.true., .false.]
    type(hem_seam), allocatable :: seams(:)
    type(hem_grid) :: grid
    integer, target :: a(2, 0:2, 3)
    integer :: across(2), i
    call hem_add_pole(seams, [2*n, 1], periodic, 1, 2, upper=.true.)
    call hem_add_mirror(seams, [2*n, 1], periodic, 2, upper=.false.)
    call hem_grid_create(world, [2*n, 1], grid, periodic, ranks=[n, 1], seams=seams)
    a = unset
    a(:, 1, :) = spread(2*me + [1, 2], 2, 3)
    across = [(modulo(2*me + i + n, 2*n) + 1, i=0, 1)]
    call exchange([(hem_field(grid, a(:, :, i), ghost=[0, 1], kind=HEM_VECTOR, along=i), i=1, 2), &
                   hem_field(grid, a(:, :, 3), ghost=[0, 1], pseudo=.true.)])
    call check(all(a(:, 2, :) == reshape([-across, -across, across], [2, 3])), 'a pole')
    call check(all(a(:, 0, :) == a(:, 1, :)*spread([1, -1, -1], 1, 2)), 'a mirror')
  end subroutine

  ! In FV3, tile 1 has tiles 5, 2, 6 and 3 to its west, east, south and north.
  subroutine cube()
    logical, parameter :: periodic(3) = .false.
    type(hem_seam), allocatable :: seams(:)
    type(hem_grid) :: grid
    integer, allocatable, target :: a(:, :, :)
    integer :: lo(3), hi(3), i, j, t
    call hem_add_cube(seams, [2, 2, 6], periodic, 1, 2, 3)
    call hem_grid_create(world, [2, 2, 6], grid, ranks=[1, 1, n], seams=seams)
    call hem_grid_block(grid, lo, hi)
    allocate (a(0:3, 0:3, lo(3):hi(3)), source=unset)
    do concurrent (i = 1:2, j = 1:2, t = lo(3):hi(3))
      a(i, j, t) = 100*t + 10*i + j
    end do
    call exchange(hem_field(grid, a))
    if (me == 0) call check(all([a(0, 1:2, 1), a(3, 1:2, 1), a(1:2, 0, 1), a(1:2, 3, 1)] == &
                                [522, 512, 211, 212, 612, 622, 312, 311]), 'a cube')
  end subroutine

  ! The one cell's eastern ghost is the cell itself with its axes swapped.
  subroutine own_seam()
    type(hem_seam) :: seam
    type(hem_grid) :: grid
    integer, target :: a(0:2, 1, 4)
    integer :: i
    seam%covers(:, 1) = 3
    seam%to(:2) = [2, 1]
    seam%offset(1) = -2
    seam%negate(2) = .true.
    call hem_grid_create(world, [1, 1], grid, first=[1, 1], last=[1, 1 - me], seams=[seam])
    a = unset
    a(1, 1, :) = [1, 2, 3, 4]
    call exchange([(hem_field(grid, a(:, :, i), ghost=[1, 0], kind=HEM_VECTOR, along=i), i=1, 2), &
                   (hem_field(grid, a(:, :, 2 + i), ghost=[1, 0], kind=HEM_PAIR, along=i, &
                              group=1), i=1, 2)])
    if (me == 0) call check(all(a(2, 1, :) == [2, -1, 4, 3]) .and. all(a(0, 1, :) == unset), 'swap')
    seam%to(:2) = 2
    call hem_grid_create(world, [1, 1], grid, seams=[seam], stat=stat)
    call refused('has an axis twice')
  end subroutine

  ! Each rank has a block of 2 columns, an empty one, and one of 3 in the other part of the grid.
  subroutine blocks()
    type(hem_grid) :: grid, rows
    type(hem_plan) :: plan
    type(hem_field) :: list(3)
    integer, target :: a(0:3, 4), b(0:4, 4), c(0:3, 4), d(0:4, 4), none(0, 0)
    integer, allocatable, target :: whole(:, :)
    integer, allocatable :: from(:, :), to(:, :)
    integer :: first(2, 3), last(2, 3), lo(2), hi(2), i, j, rank
    first = reshape([2*me + 1, 1, 1, 1, 2*n + 3*me + 1, 1], [2, 3])
    last = first + reshape([1, 3, -1, -1, 2, 3], [2, 3])
    call hem_grid_create(world, [5*n, 4], grid, [.true., .false.], first=first, last=last)
    c = reshape([((modulo(first(1, 1) + i - 2, 5*n) + 100*j, i=0, 3), j=1, 4)], shape(c))
    d = reshape([((modulo(first(1, 3) + i - 2, 5*n) + 100*j, i=0, 4), j=1, 4)], shape(d))
    a = unset; a(1:2, :) = c(1:2, :)
    b = unset; b(1:3, :) = d(1:3, :)
    list = [hem_field(grid, a, ghost=[1, 0], block=1), hem_field(grid, none, block=2), &
            hem_field(grid, b, ghost=[1, 0], block=3)]
    call hem_halo_plan(world, list, plan)
    call hem_plan_run(plan)
    call check(all(a == c) .and. all(b == d), 'several blocks')
    c(0, :) = unset; d(4, :) = unset
    call hem_plan_bind_blocks(plan, 1, [hem_field(grid, c), list(2), hem_field(grid, d)])
    call hem_plan_run(plan)
    call check(all(a == c) .and. all(b == d), 'other blocks')
    call hem_plan_bind(plan, 1, c, stat)
    call refused('field 1 has 3 blocks')
    call refuse(list(:2), "each of this rank's 3 blocks")
    call refuse([list(:2), hem_field(grid, b(1:3, :), ghost=0, block=3)], 'block 3 differs')

    call hem_field_parts(list(3), from, to)
    call check(all(from(:, 1) == first(:, 3) + [1, 0] .and. to(:, 1) == last(:, 3) - [1, 0]) .and. &
               sum(product(to - from + 1, 1)) == 12, 'parts')

    call hem_grid_create(world, [5*n, 4], rows, [.true., .false.], ranks=[1, n])
    call hem_grid_rank_at(rows, [0, n - 1], rank)
    call check(rank == n - 1, 'a rank from its coordinates')
    call hem_grid_block(rows, lo, hi)
    allocate (whole(5*n, lo(2):hi(2)), source=unset)
    call hem_redistribute_plan(world, list, hem_field(rows, whole), HEM_REPLACE, plan)
    call hem_plan_run(plan)
    call check(all([((whole(i, j) == i - 1 + 100*j, i=1, 5*n), j=lo(2), hi(2))]), 'redistribution')
    call hem_redistribute_plan(world, list, [list, list], HEM_REPLACE, plan, stat)
    call refused('from has 1 fields and to has 2')
  end subroutine

  subroutine unstructured()
    integer(int64), parameter :: far = 2_int64**40
    type(hem_grid) :: grid
    integer, target :: a(3), v(2, 4)
    integer :: next
    next = mod(me + 1, n)
    call hem_id_grid_create(world, [me, me + n], [next + n], grid)
    a = [me, me + n, unset]
    call exchange(hem_field(grid, a))
    call check(all(a == [me, me + n, next + n]), 'ids')
    call refuse(hem_field(grid, a(:2)), 'give it the 3 of its grid')
    call refuse(hem_field(grid, a, ghost=[1]), 'leave out ghost')
    call hem_id_grid_create(world, [far*me], [far*next], grid, [4], [2])
    v = unset
    v(:, 4) = [me, -me]
    call exchange(hem_field(grid, v, components=2))
    call check(all(v(:, 2) == [next, -next]) .and. all(v(:, 1:3:2) == unset), 'positions')
    call hem_id_grid_create(world, [1.0], [2.0], grid, stat=stat)
    call refused('wrong type')
  end subroutine

end program
