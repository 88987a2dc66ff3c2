! Operators, accumulators, one-sided access, and collectives and transfers as data.
module affine_maps
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: affine, compose

  type, bind(C) :: affine
    integer(c_int) :: times, plus
  end type

contains

  ! The left map and then the right one, which do not commute. Counts its calls in arg.
  subroutine compose(out, left, right, count, arg) bind(C)
    type(c_ptr), value :: out, left, right, arg
    integer(c_size_t), value :: count
    type(affine), pointer :: o(:), l(:), r(:)
    integer(c_int), pointer :: calls
    integer(c_size_t) :: i
    call c_f_pointer(out, o, [count])
    call c_f_pointer(left, l, [count])
    call c_f_pointer(right, r, [count])
    call c_f_pointer(arg, calls)
    calls = calls + 1
    do i = 1, count
      o(i) = affine(l(i)%times*r(i)%times, l(i)%plus*r(i)%times + r(i)%plus)
    end do
  end subroutine

end module

module handlers
  use, intrinsic :: iso_c_binding
  use hem
  implicit none
  private
  public :: on_question, on_answer, is_answered, answer

  integer :: answer = -1

contains

  ! Its own section is copied while that of the receive which runs it is.
  subroutine on_question(message)
    type(hem_am), intent(in) :: message
    integer, pointer :: factor, terms(:)
    integer :: sums(3)
    call c_f_pointer(message%header, factor)
    call c_f_pointer(message%payload, terms, [message%payload_bytes/4])
    sums = factor*sum(terms)
    call hem_am_send(message%team, message%source, message%id + 1, payload=sums(1:3:2))
  end subroutine

  subroutine on_answer(message)
    type(hem_am), intent(in) :: message
    integer, pointer :: sums(:)
    call c_f_pointer(message%payload, sums, [2])
    answer = sums(2) + int(message%header_bytes)
  end subroutine

  logical function is_answered()
    is_answered = answer >= 0
  end function

end module

program direct
  use, intrinsic :: iso_c_binding
  use hem
  use affine_maps
  use handlers
  implicit none
  type(hem_team) :: world
  integer :: me, n, next, previous, stat

  call hem_init(world, timeout=30.0_c_double)
  me = hem_rank(world)
  n = hem_size(world)
  next = mod(me + 1, n)
  previous = mod(me + n - 1, n)
  call check(hem_status_name(HEM_ERR_PEER) == 'HEM_ERR_PEER', 'a name')
  call check(index(hem_ucx_version(), '1.') == 1, "UCX's version")
  call listed_team()
  call operators()
  call uneven_reduction()
  call accumulators()
  call collectives()
  call transfers()
  call one_sided()
  call active_messages()
  call streams()
  call hem_finalize(world)
  if (me == 0) print '(a)', 'passed'

contains

  include 'checks.inc'

  subroutine active_messages()
    integer :: row(4), descriptor, milliseconds
    call hem_am_register(world, 7, on_question)
    call hem_am_register(world, 8, on_answer)
    row = 0
    if (me == 1) call hem_recv(world, row(1:4:2), 0, 0)
    call hem_am_send(world, next, 7, 10, [me, 1, 2])
    call hem_progress_until(world, is_answered)
    call check(answer == 10*(me + 3), 'an answer')
    if (me == 0 .and. n > 1) call hem_send(world, [5, 6], 1, 0)
    if (me == 1) call check(all(row == [5, 0, 6, 0]), 'a receive around a handler')
    call hem_barrier(world)
    call hem_am_register(world, 7)
    call hem_am_register(world, HEM_AM_IDS, on_answer, stat)
    call refused('id is 256')
    call hem_progress_arm(world, descriptor, milliseconds)
    call check(descriptor > 2 .and. milliseconds >= 0, 'something to sleep on')
  end subroutine

  subroutine streams()
    character(5) :: word
    character :: letter
    integer(c_size_t) :: bytes
    call hem_stream_send(world, 'Ost', next)
    call hem_stream_send(world, 'see', next)
    call hem_stream_recv_all(world, word, previous)
    call hem_stream_recv(world, letter, previous, bytes)
    call check(word//letter == 'Ostsee' .and. bytes == 1, 'a stream')
  end subroutine

  subroutine listed_team()
    type(hem_team) :: part
    integer :: ranks(n), i
    ranks = [(i, i=0, n - 1)]
    call hem_team_create(world, ranks(n:1:-1), part)
    call check(hem_rank(part) == n - 1 - me .and. hem_rank_in_world(part, 0) == n - 1, 'a team')
  end subroutine

  ! Each rank appends a digit.
  subroutine operators()
    integer(c_int), target, volatile :: calls
    type(affine), target :: maps(2)
    integer :: op, digits, i, odd(3)
    digits = sum([(i*10**(n - i), i=1, n)])
    calls = 0
    call hem_op_create(world, compose, 8, .false., op, c_loc(calls))
    maps = affine(10, me + 1)
    call hem_allreduce(world, recv=maps, op=op)
    call check(all(maps%plus == digits), 'an operator')
    maps = affine(10, me + 1)
    call hem_collective_run(world, hem_collective(kind=HEM_KIND_ALLREDUCE, send=c_loc(maps), &
                                                  recv=c_loc(maps), count=2, op=op))
    call check(all(maps%plus == digits), 'an operator in a collective as data')
    call hem_allreduce(world, calls, i, HEM_SUM)
    call check(i > 0 .or. n == 1, 'its argument')
    odd = 0
    call hem_allreduce(world, recv=odd, op=op, stat=stat)
    call refused('whole values, of 8 each')
    call hem_op_free(world, op)
    call hem_op_create(world, compose, 0, .true., op, stat=stat)
    call refused('value_bytes')
  end subroutine

  subroutine uneven_reduction()
    integer :: got(me + 1), i
    call hem_reduce_scatterv(world, [(i, i=1, n*(n + 1)/2)], got, [(i, i=1, n)], HEM_SUM)
    call check(all(got == n*[(me*(me + 1)/2 + i, i=1, me + 1)]), 'reduce_scatterv')
    call hem_reduce_scatterv(world, [(i, i=1, n*(n + 1)/2)], got(2:), [(i, i=1, n)], HEM_SUM, stat)
    call refused("this rank's count")
  end subroutine

  subroutine accumulators()
    real(c_double), parameter :: big = 2.0_c_double**80
    type(hem_accumulator) :: terms
    real(c_double) :: total
    call hem_accumulator_create(terms)
    call hem_accumulator_add(terms, [big, 3.0_c_double])
    call hem_accumulator_add_products(terms, big/2, -2.0_c_double)
    call hem_accumulator_total(world, terms, total)
    call check(total == 3*n, 'an accumulator')
    call hem_accumulator_reset(terms)
    call hem_accumulator_total(world, terms, total)
    call check(total == 0, 'an empty accumulator')
    call hem_accumulator_free(terms)
    call hem_accumulator_free(terms)
  end subroutine

  subroutine collectives()
    real(c_double), target, asynchronous :: x(2), y(2), z(2)
    type(hem_collective) :: largest
    type(hem_request) :: request
    type(hem_plan) :: plan
    x = [me, -me]
    largest = hem_collective(kind=HEM_KIND_ALLREDUCE, send=c_loc(x), recv=c_loc(y), &
                             count=size(x), type=HEM_F64, op=HEM_MAX)
    call hem_collective_start(world, largest, request)
    call hem_wait(request)
    call check(all(y == [n - 1, 0]), 'a started collective')
    call hem_collective_plan(world, largest, plan)
    call hem_plan_bind(plan, 2, c_loc(z))
    call hem_plan_set_name(plan, 'largest')
    call hem_region_begin(world, 'once')
    call hem_plan_run(plan)
    call hem_region_end(world)
    call check(all(z == y), 'a planned collective')
    call hem_region_begin(world, '  ', stat)
    call refused('the name is empty')
    call hem_plan_free(plan)
    call hem_plan_set_cuda_stream(plan, c_null_ptr, stat)
    call refused('hem_plan_set_cuda_stream')
  end subroutine

  subroutine transfers()
    integer(c_int), target, asynchronous :: out, in
    type(hem_plan) :: plan
    out = me
    call hem_message_plan(world, [hem_transfer(peer=next, data=c_loc(out), bytes=4), &
                                  hem_transfer(peer=previous, receive=.true., data=c_loc(in), &
                                               bytes=4)], plan)
    call hem_plan_run(plan)
    call check(in == previous, 'a plan of messages')
    call hem_plan_free(plan)
  end subroutine

  subroutine one_sided()
    integer(c_size_t), parameter :: narrow = 8, wide = 16
    integer(c_int64_t), parameter :: far = 2_c_int64_t**40
    type(c_ptr) :: memory
    integer(c_int32_t), pointer :: own(:)
    integer(c_int32_t) :: got(3), old(2)
    integer(c_int64_t) :: old64(3)
    call hem_alloc(world, 24_c_size_t, memory)
    call c_f_pointer(memory, own, [6])
    call hem_put(world, memory, next, 0_c_size_t, [me, -me])
    call hem_atomic_add32(world, memory, next, narrow, -5)
    call hem_flush(world, HEM_ALL_RANKS)
    call hem_atomic_swap32(world, memory, next, narrow, 6, old(1))
    call hem_atomic_compare_swap32(world, memory, next, narrow, 6, 7, old(2))
    call hem_atomic_add64(world, memory, next, wide, far, old64(1))
    call hem_atomic_compare_swap64(world, memory, next, wide, far, -far, old64(2))
    call hem_atomic_swap64(world, memory, next, wide, far, old64(3))
    call check(all(old == [-5, 6]) .and. all(old64 == [0, 1, -1]*far), 'atomics')
    call hem_get(world, memory, next, 0_c_size_t, got(3:1:-1))
    call check(all(got == [7, -me, me]), 'get')
    call hem_barrier(world)
    call check(all(own(:3) == [previous, -previous, 7]), 'put')
    call hem_free(world, memory)
    call check(.not. c_associated(memory), 'free')
  end subroutine

end program
