! The grid calls from Fortran, on the communicators of the mpi module. The weather example has those of mpi_f08.
program grids
  use mpi
  use weather_mpi_mod
  implicit none
  integer, parameter :: nx = 12, ny = 5, levels = 3
  real(c_double), allocatable, target :: u(:, :, :)
  real(c_double), pointer :: s(:, :)
  type(Air) :: u_air
  type(Surface) :: s_surface
  type(hd_grid) :: grid
  integer :: error, process, processes, alone, lo(2), hi(2), blocks(2), i, j, k
  integer(c_int64_t) :: long_lo(1), long_hi(1)

  call expect(hd_grid_create(grid, MPI_COMM_WORLD, [nx]) == HD_ERR_STATE, "a grid before MPI_Init")
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, process, error)
  call MPI_Comm_size(MPI_COMM_WORLD, processes, error)

  call refused(hd_grid_create(grid, MPI_COMM_WORLD, [nx, ny], origin=[(1, k = 0, min(process, 1))]), "size of origin")
  call refused(hd_grid_create(grid, MPI_COMM_WORLD, [nx, ny], blocks=[processes, 2]), "multiply")
  call refused(hd_halo_exchange(HD_DEFAULT_QUEUE, grid, u_air%base), "the grid is null")

  call MPI_Comm_split(MPI_COMM_WORLD, process, 0, alone, error)
  call ok(hd_grid_create(grid, alone, [2_c_int64_t**40], origin=[-7_c_int64_t]))
  call hd_grid_block(grid, long_lo, long_hi)
  call expect(long_lo(1) == -7 .and. long_hi(1) == 2_c_int64_t**40 - 8, "a block of its own")
  call hd_grid_destroy(grid)
  call hd_grid_destroy(grid)

  call ok(hd_grid_create(grid, MPI_COMM_WORLD, [nx, ny], periodic=[.true., .true.], blocks=[0, 1]))
  call hd_grid_block(grid, lo, hi)
  call hd_grid_blocks(grid, blocks)
  call expect(all(blocks == [processes, 1]), "the blocks")
  call expect(all(lo == [1 + process * nx / processes, 1] .and. hi == [(process + 1) * nx / processes, ny]), "lo:hi")

  allocate (u(lo(1) - 2:hi(1) + 1, 0:ny + 1, levels), source=-1d0)
  do concurrent (i = lo(1):hi(1), j = 1:ny, k = 1:levels)
    u(i, j, k) = label(i, j, k)
  end do
  call ok(Air_wrap(u_air, u))
  call ok(Surface_create(s_surface, hi(1) - lo(1) + 3, ny, lower=[lo(1) - 1, 1]))
  call ok(Surface_pointer(s_surface, s, HD_READ_WRITE))
  s(lo(1):hi(1), :) = u(lo(1):hi(1), 1:ny, 2)
  call ok(hd_halo_exchange_all(HD_DEFAULT_QUEUE, grid, [u_air%base, s_surface%base]))
  call expect_ghosts()
  call expect(all(nint(s) == nint(u(lo(1) - 1:, 1:ny, 2))), "the second array's ghosts")

  call ok(hd_grid_save(grid, u_air%base, "fortran.npy  "))
  call ok(Air_fill(HD_DEFAULT_QUEUE, u_air, 0d0))
  call ok(hd_grid_load(grid, u_air%base, "fortran.npy"))
  call ok(hd_halo_begin(HD_DEFAULT_QUEUE, grid, u_air%base))
  call ok(hd_halo_end(HD_DEFAULT_QUEUE, grid, u_air%base))
  call expect_ghosts()

  call Air_destroy(u_air)
  call Surface_destroy(s_surface)
  call hd_grid_destroy(grid)
  call MPI_Comm_free(alone, error)
  call MPI_Finalize(error)

contains

  pure integer function label(i, j, k)
    integer, intent(in) :: i, j, k
    label = 100 * modulo(i - 1, nx) + 10 * modulo(j - 1, ny) + k
  end function

  subroutine expect_ghosts()
    call ok(Air_access(u_air, HD_READ))
    do k = 1, levels
      do j = 0, ny + 1
        call expect(all(nint(u(:, j, k)) == [(label(i, j, k), i = lo(1) - 2, hi(1) + 1)]), "the ghosts")
      end do
    end do
  end subroutine

  include "../projects/fortran/assertions.inc"

end program
