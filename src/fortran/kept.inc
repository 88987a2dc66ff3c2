! The calls that keep an array's address, for one type. A pointer argument brings its lower bounds
! along, and can never be a compiler's temporary; but it cannot be of assumed type.

  function NAMED(describe)(grid, data, first, depth, corners, staggered, components, ghost, &
                           block, shift, kind, along, group, pseudo) result(field)
    type(hem_grid), intent(in) :: grid
    ELEMENT, pointer, asynchronous, intent(in) :: data(..)
    integer, optional, intent(in) :: first(:), depth(..), components, ghost(..), block
    integer, optional, intent(in) :: shift(:), kind, along, group
    logical, optional, intent(in) :: corners, staggered(:), pseudo
    type(hem_field) :: field
    call c_describe(field, grid, data, whole_bytes(data), lbound(data, kind=c_int64_t))
    call c_describe_layout(field, first, depth, is_set(corners), staggered, components, ghost, &
                           block)
    call c_describe_turning(field, shift, kind, along, group, is_set(pseudo))
  end function

  function NAMED(field)(grid, data, first, depth, corners, staggered, components) result(field)
    type(hem_grid), intent(in) :: grid
    ELEMENT, pointer, asynchronous, intent(in) :: data(..)
    integer, optional, intent(in) :: first(:), depth(:), components
    logical, optional, intent(in) :: corners, staggered(:)
    type(hem_field) :: field
    ! In 1.0 a grid's count was padding, which such a program need not have copied.
    call c_describe(field, hem_grid(grid%handle, grid%ndims), data, whole_bytes(data), &
                    lbound(data, kind=c_int64_t))
    call c_describe_layout(field, first, depth, is_set(corners), staggered, components)
    call c_describe_turning(field, pseudo=.false._c_bool)
  end function

  subroutine NAMED(bind)(plan, field, data, stat)
    type(hem_plan), intent(in) :: plan
    integer, intent(in) :: field
    ELEMENT, pointer, asynchronous, intent(in) :: data(..)
    integer, optional, intent(out) :: stat
    call c_plan_bind(plan%handle, plan%fields, plan%count, field, data, whole_bytes(data), stat)
  end subroutine

  subroutine NAMED(isend)(team, data, dest, tag, request, stat)
    type(hem_team), intent(in) :: team
    ELEMENT, pointer, asynchronous, intent(in) :: data(..)
    integer, intent(in) :: dest, tag
    type(hem_request), intent(out) :: request
    integer, optional, intent(out) :: stat
    call c_isend(team, data, dest, tag, request, stat)
  end subroutine

  subroutine NAMED(irecv)(team, data, source, tag, request, stat)
    type(hem_team), intent(in) :: team
    ELEMENT, pointer, asynchronous, intent(in) :: data(..)
    integer, intent(in) :: source, tag
    type(hem_request), intent(out) :: request
    integer, optional, intent(out) :: stat
    call c_irecv(team, data, source, tag, request, stat)
  end subroutine

#undef ELEMENT
#undef NAMED
