! Passes every kind of value and array between Fortran and Heddle, and stops at the first that is wrong.
program main
  use crossing_mod
  implicit none

  call own_bounds()
  call heddle_arrays()
  call sections()
  call values()
  print "(a)", "all crossed"

contains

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
    call expect(status == HD_ERR_ARGUMENT .and. index(hd_last_error(), reason) > 0, "not refused for " // reason)
  end subroutine

  subroutine own_bounds()
    real(c_double), target :: x(-2:3, 5:7)
    real(c_double), pointer :: p(:, :)
    type(Left) :: grid
    type(c_ptr) :: q
    type(hd_stats) :: stats
    call ok(hd_queue_create(q, "debug"))
    call ok(Left_wrap(grid, x))
    call ok(label(q, grid))
    call ok(Left_pointer(grid, p, HD_READ))
    call expect(nint(x(-2, 5)) == -195 .and. nint(x(3, 7)) == 307, "the kernel saw other bounds")
    call expect(associated(p, x) .and. all(lbound(p) == [-2, 5]), "the pointer is not the array")
    stats = hd_queue_stats(q)
    call expect(stats%launches == 1 .and. stats%bytes_to_host == 8 * size(x), "the counters")
    call Left_destroy(grid)
    call hd_queue_destroy(q)
  end subroutine

  subroutine heddle_arrays()
    integer(c_int32_t), pointer :: p(:, :)
    logical(c_bool), pointer :: flags(:, :, :, :, :, :, :, :)
    type(Rows), pointer :: inner(:)
    type(Rows) :: r, loaded
    type(Ragged) :: outer
    type(Deep) :: d
    call ok(Rows_create(r, 5))
    call ok(label_rows(HD_DEFAULT_QUEUE, r))
    call ok(Rows_save(r, "rows.npy  "))
    call ok(Rows_load(loaded, "rows.npy"))
    call ok(Rows_pointer(loaded, p, HD_READ))
    call expect(all(shape(p) == [3, 5]) .and. p(3, 5) == 42, "the right layout is not reversed")

    call ok(Ragged_create(outer, 2_c_int64_t))
    call ok(Ragged_pointer(outer, inner, HD_READ_WRITE))
    call Rows_swap(inner(2), loaded)
    call ok(Rows_create(inner(1), 0))
    call ok(Rows_pointer(inner(1), p, HD_READ))
    call expect(all(shape(p) == [3, 0]) .and. inner(2)%base%size == 15, "the inner arrays")

    call ok(Deep_create(d, 1, 2, 1, 1, 1, 1, 1, 3))
    call ok(Deep_fill(HD_DEFAULT_QUEUE, d, .true._c_bool))
    call ok(Deep_pointer(d, flags, HD_READ))
    call expect(count(flags) == 6 .and. size(flags, 1) == 3, "rank 8")
    call refused(Rows_create(loaded, -1), "-1")
    call Deep_destroy(d)
    call Ragged_destroy(outer)
    call Rows_destroy(r)
  end subroutine

  subroutine sections()
    real(c_double), target :: x(6, 4)
    integer(c_int32_t), target :: wide(4, 2)
    real(c_double), pointer :: p(:, :)
    type(Any) :: view
    type(Left) :: grid
    type(Rows) :: r
    x = 1
    call ok(Any_wrap(view, x(1:6:2, 2:3)))
    call ok(negate(HD_DEFAULT_QUEUE, view))
    call ok(Any_pointer(view, p, HD_READ))
    call expect(count(x < 0) == 6 .and. all(x(1:6:2, 2:3) < 0) .and. associated(p, x(1:6:2, 2:3)), "the section")
    call Any_destroy(view)

    call ok(Any_wrap(view, x(6:1:-1, :)))
    call refused(Any_pointer(view, p, HD_READ), "strides")
    call Any_destroy(view)
    call refused(Left_wrap(grid, x(1:6:2, :)), "stride")
    call refused(Left_wrap(grid, p), "not allocated")
    call refused(Rows_wrap(r, wide), "extent")
    call ok(Left_wrap(grid, x(:, 3:2)))
    call Left_destroy(grid)
  end subroutine

  subroutine values()
    type(Point), target :: list(2)
    complex(c_double_complex), target :: z(2)
    type(Point) :: p, first
    type(Points) :: ps
    type(A) :: zs
    real(c_double) :: y
    p = Point([1, 2, 3], 7, reshape(int([1, 2, 3, 4, 5, 6], c_int8_t), [3, 2]))
    call ok(Points_wrap(ps, list))
    call ok(A_wrap(zs, z))
    call ok(mix(HD_DEFAULT_QUEUE, ps, p, zs, (1d0, 2d0), 1.0, 20_c_int64_t, .true._c_bool, Pair([0, 300]), first, y))
    call ok(Points_access(ps, HD_READ))
    call ok(A_access(zs, HD_READ))
    call expect(list(2)%id == 7 .and. first%id == 4 .and. nint(y) == 321 .and. nint(z(2)%im) == 2, "the values")
    call Points_destroy(ps)
    call A_destroy(zs)
  end subroutine

end program
