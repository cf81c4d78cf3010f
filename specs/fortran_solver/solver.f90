! Solves Poisson's equation twice, with its own loop and with the same loop in Heddle, on arrays that it owns.
! Stops with an error unless both take the same sweeps to the same answer.
program solver
  use fortran_solver_mod
  implicit none
  integer, parameter :: n = 63
  real(c_double), parameter :: h = 1d0 / (n + 1), pi = acos(-1d0), tolerance = 1d-7
  real(c_double), allocatable, target :: f(:, :), u(:, :), v(:, :)
  real(c_double), allocatable :: expected(:, :)
  real(c_double) :: difference
  integer :: i, j, plain_sweeps, heddle_sweeps

  allocate (f(n, n), u(0:n + 1, 0:n + 1), v(0:n + 1, 0:n + 1))
  do concurrent (i = 1:n, j = 1:n)
    f(i, j) = 5 * pi**2 * sin(pi * i * h) * sin(2 * pi * j * h)
  end do

  call solve_plainly(plain_sweeps)
  expected = u
  call solve_with_heddle(heddle_sweeps)

  difference = maxval(abs(u - expected))
  print "(a, i0, a, i0, a, es8.1)", "sweeps: ", plain_sweeps, " in Fortran, ", heddle_sweeps, &
    " in Heddle; largest difference ", difference
  if (plain_sweeps /= heddle_sweeps .or. .not. difference < 1d-12) error stop "the answers differ"
  deallocate (f, u, v, expected)

contains

  subroutine plain_sweep(to, from, change)
    real(c_double), intent(inout) :: to(0:, 0:)
    real(c_double), intent(in) :: from(0:, 0:)
    real(c_double), intent(out) :: change
    change = 0
    do j = 1, n
      do i = 1, n
        to(i, j) = 0.25d0 * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1) + h**2 * f(i, j))
        change = max(change, abs(to(i, j) - from(i, j)))
      end do
    end do
  end subroutine

  subroutine solve_plainly(sweeps)
    integer, intent(out) :: sweeps
    real(c_double) :: change
    u = 0
    v = 0
    do sweeps = 2, 100000, 2
      call plain_sweep(v, u, change)
      call plain_sweep(u, v, change)
      if (change < tolerance) exit
    end do
  end subroutine

  subroutine solve_with_heddle(sweeps)
    integer, intent(out) :: sweeps
    type(Grid) :: f_grid, u_grid, v_grid
    real(c_double) :: change
    u = 0
    v = 0
    call check(Grid_wrap(f_grid, f))
    call check(Grid_wrap(u_grid, u))
    call check(Grid_wrap(v_grid, v))
    do sweeps = 2, 100000, 2
      call check(sweep(HD_DEFAULT_QUEUE, v_grid, u_grid, f_grid, h**2, change))
      call check(sweep(HD_DEFAULT_QUEUE, u_grid, v_grid, f_grid, h**2, change))
      if (change < tolerance) exit
    end do
    ! On a GPU this brings the answer back into u. On the CPU it is there already.
    call check(Grid_access(u_grid, HD_READ))
    call Grid_destroy(f_grid)
    call Grid_destroy(u_grid)
    call Grid_destroy(v_grid)
  end subroutine

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= HD_OK) error stop hd_last_error()
  end subroutine

end program
