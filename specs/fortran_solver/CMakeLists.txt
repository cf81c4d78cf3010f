cmake_minimum_required(VERSION 3.18)
project(solver LANGUAGES Fortran)

find_package(Heddle REQUIRED)
heddle_add_library(kernels FORTRAN SPECS fortran_solver.lua)

add_executable(solver solver.f90)
target_link_libraries(solver PRIVATE kernels)
