! Passes every kind of value and array between Fortran and Heddle, and stops at the first that is wrong.
program main
  use crossing_mod
  implicit none

  call own_bounds()
  call heddle_arrays()
  call sections()
  call components()
  call bounds_and_shares()
  call refilled_handles()
  call values()
  call bundles_and_constants()
  print "(a)", "all crossed"

contains

  include "assertions.inc"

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

  ! Either the wrap is refused for want of the first element, or it is right.
  subroutine unless_refused(status, a, first)
    integer(c_int), intent(in) :: status
    type(Line), intent(in) :: a
    real(c_double), intent(in) :: first
    real(c_double), pointer :: seen(:)
    if (status /= HD_OK) then
      call refused(status, "first=")
    else
      call ok(Line_pointer(a, seen, HD_READ))
      call expect(nint(seen(1)) == nint(first), "another component was wrapped")
    end if
  end subroutine

  subroutine double(status, a)
    integer(c_int), intent(in) :: status
    type(Line), intent(inout) :: a
    call ok(status)
    call ok(twice(HD_DEFAULT_QUEUE, a))
    call ok(Line_access(a, HD_READ))
    call Line_destroy(a)
  end subroutine

  subroutine components()
    type :: particle
      real(c_double) :: x = 1, mass = 5, v(2) = [7, 9]
      complex(c_double_complex) :: z = (11, 13)
    end type
    type(particle), target :: p(0:3)
    type(particle), allocatable, target :: held(:)
    type(particle), pointer :: some(:)
    complex(c_double_complex), allocatable, target :: z(:)
    real(c_double), pointer :: masses(:)
    type(Line) :: view
    allocate (held(4))
    z = [(1, 2), (3, 4)]
    some => held(::2)
    masses => held%mass
    call unless_refused(Line_wrap(view, p%mass), view, 5d0)
    call unless_refused(Line_wrap(view, p(1::2)%v(2)), view, 9d0)
    call unless_refused(Line_wrap(view, held%mass), view, 5d0)
    call unless_refused(Line_wrap(view, some%z%im), view, 13d0)
    call unless_refused(Line_wrap(view, z%im), view, 2d0)
    call unless_refused(Line_wrap(view, masses), view, 5d0)
    call refused(Line_wrap(view, p%mass, first=p(1)%mass), "not the first element")

    call double(Line_wrap(view, p%mass, first=p(0)%mass), view)
    call double(Line_wrap(view, p(3:1:-1)%v(2), first=p(3)%v(2)), view)
    call double(Line_wrap(view, held%mass, first=held(1)%mass), view)
    call double(Line_wrap(view, masses, first=masses(1)), view)
    call double(Line_wrap(view, some%z%im, first=some(1)%z%im), view)
    call double(Line_wrap(view, z%im, first=z(1)%im), view)
    masses => p%mass
    call double(Line_wrap(view, masses), view)
    call double(Line_wrap(view, p(1)%v), view)
    call expect(all(nint(p%x) == 1) .and. all(nint(p%mass) == 20), "p%mass")
    call expect(all(nint(p%v(1)) == [7, 14, 7, 7]) .and. all(nint(p%v(2)) == [9, 36, 18, 18]), "p%v")
    call expect(all(nint(held%x) == 1) .and. all(nint(held%mass) == 20), "held%mass")
    call expect(all(nint(real(held%z)) == 11) .and. all(nint(aimag(held%z)) == [26, 13, 26, 13]), "some%z%im")
    call expect(all(nint(real(z)) == [1, 3]) .and. all(nint(aimag(z)) == [4, 8]), "z%im")
  end subroutine

  subroutine bounds_and_shares()
    real(c_double), pointer :: p(:, :)
    integer(c_int32_t), pointer :: part(:, :)
    type(Left) :: whole, inside, shared
    type(Rows) :: r, middle
    type(A) :: fixed
    call ok(Left_create(whole, 4, 3, lower=[0, -1]))
    call ok(Left_slice(inside, whole, [1, 0], [2, 1]))
    call ok(label(HD_DEFAULT_QUEUE, inside))
    call Left_share(shared, whole)
    call ok(Left_save(whole, "left.npy"))
    call Left_destroy(whole)
    call ok(Left_pointer(shared, p, HD_READ))
    call expect(all(lbound(p) == [0, -1]) .and. nint(p(2, 1)) == 201 .and. count(p > 0) == 4, "the slice")
    call ok(Left_offset(shared, [10_c_int64_t, 20_c_int64_t]))
    call ok(Left_pointer(shared, p, HD_READ))
    call expect(nint(p(12, 22)) == 201, "the offset")
    call ok(Left_load(whole, "left.npy", lower=[1, 1]))
    call ok(Left_pointer(whole, p, HD_READ))
    call expect(nint(p(3, 3)) == 201, "the loaded bounds")

    call ok(Rows_create(r, 5))
    call ok(label_rows(HD_DEFAULT_QUEUE, r))
    call ok(Rows_slice(middle, r, [2, 1], [4, 3]))
    call ok(Rows_pointer(middle, part, HD_READ))
    call expect(all(shape(part) == [3, 3]) .and. part(1, 1) == 10, "a slice with no offset counts from 1")
    call ok(Left_slice(inside, whole, [9, 1], [0, 3]))
    call expect(inside%base%size == 0, "an empty slice")
    call ok(A_create(fixed))

    call expect(Left_slice(inside, whole, [1, 1], [5, 3]) == HD_ERR_BOUNDS, "a slice that is too long")
    call expect(index(hd_last_error(), "1:5 is not a part of 1:4") > 0, "the slice's message")
    call refused(Left_create(whole, 1, 1, lower=[1]), "size of lower is 1")
    call refused(Left_offset(whole, [1, 2, 3, 4, 5, 6, 7, 8, 9]), "size of lower is 9")
    call refused(Rows_create(r, 1, lower=[1, 1]), "offset = true")
    call expect(whole%base%size == 12 .and. r%base%size == 15, "a refusal changed the handle")
    call Left_destroy(whole)
    call Left_destroy(inside)
    call Left_destroy(shared)
    call Rows_destroy(r)
    call Rows_destroy(middle)
    call A_destroy(fixed)
  end subroutine

  subroutine refilled_handles()
    interface
      integer(c_int64_t) function use_count(a) bind(c, name="hd_array_use_count")
        import :: c_int64_t, hd_array
        type(hd_array), intent(in) :: a
      end function
    end interface
    real(c_double), target :: x(2, 2)
    real(c_double), pointer :: p(:, :)
    type(Left) :: kept, other, again
    integer :: way
    call ok(Left_create(kept, 2, 2))
    call ok(Left_create(other, 2, 2))
    do way = 1, 5
      call Left_share(again, kept)
      if (way == 1) call ok(Left_wrap(again, x))
      if (way == 2) call ok(Left_create(again, 1, 1))
      if (way == 3) call ok(Left_load(again, "left.npy"))
      if (way == 4) call ok(Left_slice(again, other, [0, 0], [0, 0]))
      if (way == 5) call Left_share(again, other)
      call expect(use_count(kept%base) == 1, "a refilled handle kept its old array")
    end do
    call ok(Left_pointer(kept, p, HD_READ))
    call refused(Left_wrap(kept, p(:, 1:)), "would free it")
    call Left_destroy(kept)
    call Left_destroy(other)
    call Left_destroy(again)
  end subroutine

  subroutine values()
    type(Point), target :: list(2)
    complex(c_double_complex), target :: z(2)
    type(Point) :: p, first
    type(Points) :: ps
    type(A) :: zs
    real(c_double) :: y
    type(hd_grid) :: grid
    call expect(hd_grid_create(grid, 0, [1]) == HD_ERR_STATE, "a grid without MPI")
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

  subroutine bundles_and_constants()
    use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
    real(c_double), target :: rho(CELLS)
    real(c_double), pointer :: energy(:)
    type(Mixture) :: m
    logical(c_bool) :: same
    rho = [2, 4, 6]
    m%at%id = 10
    m%dial%f_turns = 100
    call ok(Masses_wrap(m%heavy%rho, rho))
    call ok(Masses_create(m%heavy%energy, CELLS))
    call ok(heat_up(HD_DEFAULT_QUEUE, m, Gas(gamma=1.5d0), MASK, same))
    call ok(Masses_pointer(m%heavy%energy, energy, HD_READ))
    call expect(all(nint(energy) == [113, 116, 119]) .and. same .and. ON, "the bundle")
    call Mixture_destroy(m)
    call expect(m%heavy%rho%base%size == 0 .and. m%heavy%energy%base%size == 0, "the bundle's arrays remain")

    call expect(LEAST + 1 == -huge(0) .and. MIN + 1 == -huge(MIN) .and. MERGE == 2_c_int64_t**40, "the integers")
    call expect(all(transfer([THIRD, SMALL], [MIN]) == transfer([1d0 / 3, -1d-300], [MIN])), "the reals")
    call expect(transfer(TINY, MIN) == 1 .and. FAR < -huge(FAR) .and. ieee_is_nan(NOTHING), "the special reals")
  end subroutine

end program
