! A toy weather model on any number of processes, whose arrays are Fortran's own. It checks that no water is lost, and
! saves the vapour as one .npy file, with the same bits however the columns are shared out.
! Usage: weather OUTPUT
program weather
  use mpi_f08
  use weather_mpi_mod
  implicit none
  integer, parameter :: nx = 48, ny = 30, levels = 17, steps = 60
  real(c_double), parameter :: lift = 0.05d0
  real(c_double), allocatable, target :: vapour(:, :, :), spare(:, :, :), east(:, :), north(:, :), rain(:, :)
  type(Air) :: vapour_air, spare_air
  type(Surface) :: east_surface, north_surface, rain_surface
  type(hd_grid) :: grid
  character(4096) :: path
  integer :: lo(2), hi(2), process, processes, step
  real(c_double) :: before(2), after(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, process)
  call MPI_Comm_size(MPI_COMM_WORLD, processes)
  if (command_argument_count() /= 1) call give_up("usage: weather OUTPUT")
  call get_command_argument(1, path)

  ! The grid has only the two horizontal dimensions, so every column is whole.
  call check(hd_grid_create(grid, MPI_COMM_WORLD, [nx, ny], periodic=[.true., .false.]))
  call hd_grid_block(grid, lo, hi)
  call set_the_scene()
  before = water()

  call check(Air_wrap(vapour_air, vapour))
  call check(Air_wrap(spare_air, spare))
  call check(Surface_wrap(east_surface, east))
  call check(Surface_wrap(north_surface, north))
  call check(Surface_wrap(rain_surface, rain))
  call check(hd_halo_exchange_all(HD_DEFAULT_QUEUE, grid, [east_surface%base, north_surface%base]))
  do step = 1, steps, 2
    call advance(spare_air, vapour_air)
    call advance(vapour_air, spare_air)
  end do
  call check(hd_grid_save(grid, vapour_air%base, path))

  ! On a GPU these bring the results back. On the CPU they are there already.
  call check(Air_access(vapour_air, HD_READ))
  call check(Surface_access(rain_surface, HD_READ))
  after = water()
  if (process == 0) print "(i0, a, i0, a, f0.4, a, f0.4, a, f0.4, a)", nx * ny, " columns on ", processes, &
    " processes: ", before(1), " of vapour became ", after(1), " and ", after(2), " of rain"
  if (.not. abs(sum(after) / sum(before) - 1) < 1d-12) call give_up("water was lost")

  call Air_destroy(vapour_air)
  call Air_destroy(spare_air)
  call Surface_destroy(east_surface)
  call Surface_destroy(north_surface)
  call Surface_destroy(rain_surface)
  call hd_grid_destroy(grid)
  deallocate (vapour, spare, east, north, rain)
  call MPI_Finalize()

contains

  ! The wind comes from the west and the south, so only those sides need ghosts. None blows through a pole.
  subroutine set_the_scene()
    integer :: i, j
    allocate (vapour(lo(1) - 1:hi(1), lo(2) - 1:hi(2), levels), source=0d0)
    allocate (east(lo(1) - 1:hi(1), lo(2):hi(2)), north(lo(1):hi(1), lo(2) - 1:hi(2)), source=0d0)
    allocate (rain(lo(1):hi(1), lo(2):hi(2)), source=0d0)
    spare = vapour
    do j = lo(2), hi(2)
      do i = lo(1), hi(1)
        east(i, j) = 0.2d0 + 1.2d0 * j * (ny - j) / ny**2
        north(i, j) = 0.8d0 * i * (nx - i) / nx**2 * (ny - j) / ny
        vapour(i, j, 1) = 1 / (1 + ((i - 40)**2 + (j - 12)**2) / 200d0)
      end do
    end do
  end subroutine

  subroutine advance(new, old)
    type(Air), intent(inout) :: new, old
    call check(hd_halo_exchange(HD_DEFAULT_QUEUE, grid, old%base))
    call check(carry(HD_DEFAULT_QUEUE, new, old, east_surface, north_surface, rain_surface))
    call check(condense(HD_DEFAULT_QUEUE, new, rain_surface, lift))
  end subroutine

  ! The vapour and the rain of all the processes.
  function water() result(total)
    real(c_double) :: total(2)
    total = [sum(vapour(lo(1):, lo(2):, :)), sum(rain)]
    call MPI_Allreduce(MPI_IN_PLACE, total, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  end function

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= HD_OK) call give_up(hd_last_error())
  end subroutine

  subroutine give_up(reason)
    use, intrinsic :: iso_fortran_env, only: error_unit
    character(*), intent(in) :: reason
    write (error_unit, "(a)") reason
    flush (error_unit)
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
