! Carries a tracer north across the fold of a tripolar grid, with NEMO's T pivot and upwind fluxes.
! The result has the same bits on any number of ranks. Run: hem_run -n 4 ./fold
program fold
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use hem
  implicit none
  integer, parameter :: nx = 32, ny = 20, steps = 40
  logical, parameter :: periodic(2) = [.true., .false.]
  real(real64), parameter :: pi = acos(-1.0_real64)
  type(hem_team) :: world
  type(hem_seam), allocatable :: seams(:)
  type(hem_grid) :: grid
  type(hem_plan) :: currents, halo
  ! u and v lie on each cell's eastern and northern face, in cells per step.
  real(real64), allocatable, target :: tracer(:, :), u(:, :), v(:, :)
  integer :: first(2), last(2), is, ie, js, je, step

  call hem_init(world)
  call hem_add_fold(seams, [nx, ny], periodic, x=1, y=2, pivot=HEM_PIVOT_T)
  call hem_grid_create(world, [nx, ny], grid, periodic, seams=seams)
  call hem_grid_block(grid, first, last)
  is = first(1); ie = last(1)
  js = first(2); je = last(2)
  allocate (tracer(is-1:ie+1, js-1:je+1), u(is-1:ie+1, js-1:je+1), v(is-1:ie+1, js-1:je+1), &
            source=0.0_real64)
  call set_up()

  call hem_halo_plan(world, [hem_field(grid, u, shift=[1, 0], kind=HEM_VECTOR, along=1), &
                             hem_field(grid, v, shift=[0, 1], kind=HEM_VECTOR, along=2)], currents)
  call hem_plan_run(currents)
  call hem_halo_plan(world, hem_field(grid, tracer), halo)
  call hem_plan_run(halo)

  call report('Before')
  do step = 1, steps
    call advect()
    call hem_plan_run(halo)
  end do
  call report('After')

  call hem_plan_free(currents)
  call hem_plan_free(halo)
  call hem_grid_free(grid)
  call hem_finalize(world)
  deallocate (tracer, u, v, seams)

contains

  ! A patch in the western half, where the current runs north. In the eastern half it runs south.
  subroutine set_up()
    integer :: i, j
    do j = js, je
      do i = is, ie
        u(i, j) = 0.03_real64*sin(2*pi*(i - 0.5_real64)/nx)
        v(i, j) = 0.4_real64*sin(2*pi*(i - 1)/nx)
        if (abs(i - 9) <= 2 .and. abs(j - 14) <= 2) tracer(i, j) = 1
      end do
    end do
  end subroutine

  elemental real(real64) function flux(speed, behind, ahead)
    real(real64), intent(in) :: speed, behind, ahead
    flux = speed*merge(behind, ahead, speed > 0)
  end function

  subroutine advect()
    real(real64) :: east(is-1:ie, js:je), north(is:ie, js-1:je)
    east = flux(u(is-1:ie, js:je), tracer(is-1:ie, js:je), tracer(is:ie+1, js:je))
    north = flux(v(is:ie, js-1:je), tracer(is:ie, js-1:je), tracer(is:ie, js:je+1))
    tracer(is:ie, js:je) = tracer(is:ie, js:je) - (east(is:ie, :) - east(is-1:ie-1, :)) - &
                           (north(:, js:je) - north(:, js-1:je-1))
  end subroutine

  ! The last row lies on the fold, so each of its cells is there twice and counts half.
  subroutine report(when)
    character(*), intent(in) :: when
    real(real64) :: mass(is:ie, js:je), column(is:ie, js:je), total, eastern, checksum
    integer :: i
    mass = tracer(is:ie, js:je)
    if (je == ny) mass(:, je:) = mass(:, je:)/2
    column = spread([(i, i=is, ie)], 2, je - js + 1)
    call hem_sum_exact(world, mass, total)
    call hem_sum_exact(world, merge(mass, 0.0_real64, column > nx/2 + 1), eastern)
    call hem_dot_exact(world, mass, column, checksum)
    if (hem_rank(world) == 0) print '(2a, f0.9, a, i0, a, z16.16)', when, ': mass ', total, ', ', &
      nint(100*eastern/total), '% beyond the fold, checksum ', transfer(checksum, 0_int64)
  end subroutine

end program
