! How programs end. The argument names the scene.
module on_signal
  use, intrinsic :: iso_c_binding
  use hem
  implicit none
  integer(c_int), parameter :: sigalrm = 14
  type(hem_team) :: world

  interface
    type(c_funptr) function c_signal(number, handler) bind(C, name="signal")
      import
      integer(c_int), value :: number
      type(c_funptr), value :: handler
    end function

    integer(c_int) function ualarm(microseconds, interval) bind(C)
      import
      integer(c_int), value :: microseconds, interval
    end function
  end interface

contains

  subroutine interrupt(number) bind(C)
    integer(c_int), value :: number
    if (number == sigalrm) call hem_interrupt(world)
  end subroutine

end module

program endings
  use on_signal
  implicit none
  character(20) :: scene
  type(hem_grid) :: grid
  type(hem_plan) :: plan
  real, allocatable, target :: missing(:)
  integer :: stat, two(2)

  call get_command_argument(1, scene)
  call hem_init(world)
  print '(a)', 'written before'
  select case (scene)
  case ('without-stat')
    call hem_send(world, 0, hem_size(world), 0)
  case ('in-libhem')
    call hem_send(world, 0, hem_size(world), 0, stat)
  case ('in-module')
    call hem_allreduce(world, 1, two, HEM_SUM, stat)
  case ('in-set-up')
    call hem_grid_create(world, [4], grid)
    ! The compiler's own code computes with its bounds, which a sanitizer wants defined.
    allocate (missing(1))
    deallocate (missing)
    call hem_halo_plan(world, hem_field(grid, missing), plan, stat)
  case ('interrupted')
    call free_after_interrupt()
  end select
  print '(a)', 'went on'

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'failed: '//what
  end subroutine

  subroutine free_after_interrupt()
    type(hem_team) :: team, kept_team, kept_world
    type(hem_grid) :: kept_grid
    type(hem_plan) :: kept_plan
    real, target :: u(0:3)
    real(c_double) :: began
    type(c_funptr) :: old
    call hem_team_dup(world, team)
    call hem_team_dup(world, kept_team)
    call hem_grid_create(team, [2*hem_size(team)], grid)
    call hem_halo_plan(team, hem_field(grid, u, first=[1]), plan)
    call hem_grid_create(world, [2*hem_size(world)], kept_grid)
    call hem_halo_plan(world, hem_field(kept_grid, u, first=[1]), kept_plan)
    call hem_barrier(world, stat) ! a slow rank may be interrupted here already
    kept_world = world

    old = c_signal(sigalrm, c_funloc(interrupt))
    began = hem_time()
    if (hem_rank(world) == 0) stat = ualarm(50000, 0)
    call hem_recv(world, two, HEM_ANY_SOURCE, 0, stat=stat)
    call check(stat == HEM_ERR_ABORTED, 'the wait is interrupted')
    if (hem_rank(world) == 0) call check(hem_time() - began >= 0.05, 'time has passed')

    call hem_team_free(team, stat)
    call check(stat == HEM_ERR_ABORTED .and. transfer(team, 0_c_intptr_t) == 0, 'team is forgotten')
    call hem_team_free(team)
    call hem_plan_free(plan)
    call hem_grid_free(grid)
    call hem_finalize(kept_team, stat)
    call check(stat /= HEM_OK .and. hem_size(kept_team) > 0, 'what is not freed is kept')
    call hem_finalize(world, stat)
    call check(stat == HEM_ERR_ABORTED .and. hem_size(world) == -1, 'the world is gone')
    call hem_plan_free(kept_plan)
    call hem_grid_free(kept_grid)
    call hem_team_free(kept_team)
    call hem_interrupt(kept_world)
    call hem_finalize(kept_world)
    call hem_interrupt(world)
  end subroutine

end program
