! Assertions, for the `contains` part of a program that has `stat`.
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'failed: '//what
  end subroutine

  subroutine refused(text)
    character(*), intent(in) :: text
    call check(stat == HEM_ERR_ARGUMENT, 'a refusal with "'//text//'"')
    call check(index(hem_last_error(), text) > 0, '"'//text//'" in "'//hem_last_error()//'"')
  end subroutine
