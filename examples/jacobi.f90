! The temperature of a plate with one edge at 100 degrees and three at 0, by Jacobi's iteration.
! The result has the same bits on any number of ranks. Run: hem_run -n 4 ./jacobi_fortran
program jacobi
  use, intrinsic :: iso_fortran_env, only: real64
  use hem
  implicit none
  integer, parameter :: nx = 24, ny = 17, steps = 200
  type(hem_team) :: world
  type(hem_grid) :: grid
  type(hem_plan) :: halo
  real(real64), allocatable, target :: u(:, :)
  real(real64) :: total
  integer :: first(2), last(2), is, ie, js, je, step

  call hem_init(world)
  call hem_grid_create(world, [nx, ny], grid)
  call hem_grid_block(grid, first, last)
  is = first(1); ie = last(1)
  js = first(2); je = last(2)

  ! Ghosts beyond the plate's edge belong to no rank, so they can hold the boundary values.
  allocate (u(is-1:ie+1, js-1:je+1), source=0.0_real64)
  if (is == 1) u(0, :) = 100
  call hem_halo_plan(world, hem_field(grid, u), halo)

  do step = 1, steps
    call hem_plan_run(halo)
    u(is:ie, js:je) = ((u(is-1:ie-1, js:je) + u(is+1:ie+1, js:je)) + &
                       (u(is:ie, js-1:je-1) + u(is:ie, js+1:je+1)))/4
  end do

  call hem_sum_exact(world, u(is:ie, js:je), total)
  if (hem_rank(world) == 0) print '(a, f0.15)', 'Mean temperature ', total/(nx*ny)

  call hem_plan_free(halo)
  call hem_grid_free(grid)
  call hem_finalize(world)
  deallocate (u)
end program
