  ! The assertions of the Fortran tests, to include after `contains`. Each stops the program if it fails.
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what // "; last error: " // hd_last_error()
  end subroutine

  subroutine ok(status)
    integer(c_int), intent(in) :: status
    call expect(status == HD_OK, "a call failed")
  end subroutine

  subroutine refused(status, reason)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: reason
    call expect(status == HD_ERR_ARGUMENT, "not refused for " // reason)
    call expect(index(hd_last_error(), reason) > 0, "refused, but not for " // reason)
  end subroutine
