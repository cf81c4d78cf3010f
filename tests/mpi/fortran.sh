#!/bin/bash
# Runs grids.f90 and the weather example on 1, 2 and 4 processes. MPICC, MPIFORT and MPIEXEC choose another MPI.
set -eu
read -ra mpicc <<<"${MPICC:-mpicc} -std=c11 -O1 -DHD_MPI"
read -ra mpifort <<<"${MPIFORT:-mpifort} -O2 -Wall -Wextra -Werror"
read -ra mpiexec <<<"timeout 120 ${MPIEXEC:-mpiexec}"
top=$PWD
lua5.4 gen/heddle.lua gen specs/weather_mpi/weather_mpi.lua -o "$TMPDIR/gen" --fortran
cd "$TMPDIR"

"${mpicc[@]}" -c gen/*.c "$top/tests/mpi/yielding.c"
"${mpifort[@]}" -c gen/*.f90
"${mpifort[@]}" "$top/tests/mpi/grids.f90" ./*.o -o grids
"${mpifort[@]}" "$top/specs/weather_mpi/weather.f90" ./*.o -o weather

passed=0
for device in cpu debug; do
  export HEDDLE_DEVICE=$device
  for processes in 1 2 4; do
    "${mpiexec[@]}" -n "$processes" ./grids
    "${mpiexec[@]}" -n "$processes" ./weather "$processes.npy"
    cmp 1.npy "$processes.npy"
    passed=$((passed + 2))
  done
done
echo "$passed passed, 0 failed, 0 skipped"
