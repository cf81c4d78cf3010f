#!/bin/bash
# Runs grids.c and the heat example on 1, 2, 3, 4 and 6 processes, on the cpu and debug devices, and on 1 and 2 that
# share the GPU where there is one. MPICC and MPIEXEC choose another MPI.
set -eu
read -ra mpicc <<<"${MPICC:-mpicc} -std=c11 -O1 -fopenmp -Wall -Wextra -Werror -DHD_MPI"
read -ra mpiexec <<<"timeout 120 ${MPIEXEC:-mpiexec}"
export OMP_NUM_THREADS=1
top=$PWD
lua5.4 gen/heddle.lua gen specs/heat_mpi/heat_mpi.lua -o "$TMPDIR/gen"
cd "$TMPDIR"

libraries=(-lm)
if [ -n "${GPU_NVCC:-}" ]; then
  "$GPU_NVCC" -O2 -arch=native -DHD_CUDA -c gen/*.cu
  mpicc+=(-DHD_CUDA)
  # The shared library, so that CUDA's own allocations are not counted.
  folder=$(dirname "$(realpath "$(command -v "$GPU_NVCC")")")/../lib64
  libraries+=(-L"$folder" -Wl,-rpath,"$folder" -lcudart -lstdc++)
fi
"${mpicc[@]}" -c gen/*.c "$top/tests/mpi/yielding.c"
"${mpicc[@]}" -Igen "$top"/tests/mpi/{grids,exchanges,refusals,files}.c hd_*.o yielding.o \
  -Wl,--wrap={calloc,posix_memalign,pwrite,pread,fsync} "${libraries[@]}" -o grids
"${mpicc[@]}" -Igen "$top/specs/heat_mpi/main.c" ./*.o "${libraries[@]}" -o heat

passed=0 failed=0 skipped=0
count() {
  if "$@"; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "FAILED: $*"; fi
}

numpy() { /usr/bin/python3 -c "import numpy as np; box = np.arange(315).reshape(7, 9, 5); $1"; }

# The field is that of one process, bit for bit.
heat() {
  "${mpiexec[@]}" -n "$1" ./heat 23 "${2:-12}" heat.npy "${@:3}" && cmp heat.npy single.npy
}

on() {
  export HEDDLE_DEVICE=$1
  for processes in "${@:2}"; do
    count "${mpiexec[@]}" -n "$processes" ./grids .
    count heat "$processes"
  done
}

numpy "np.save('numpy.npy', np.asfortranarray(box.astype('>i4')))"
count env HEDDLE_DEVICE=cpu "${mpiexec[@]}" -n 1 ./heat 23 12 single.npy
on cpu 1 2 3 4 6
on debug 1 2 3 4 6
count numpy "assert all(np.array_equal(np.load(f'box: {n}.npy'), box) for n in (1, 2, 3, 4, 6))"
count "${mpiexec[@]}" -n 4 ./heat 23 5 restart.npy
count heat 3 7 restart.npy 5

if [ -n "${GPU_NVCC:-}" ]; then
  count env HEDDLE_DEVICE=cuda "${mpiexec[@]}" -n 1 ./heat 23 12 single.npy
  on cuda 1 2
else
  echo "skipped: no GPU"
  skipped=5
fi

echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
