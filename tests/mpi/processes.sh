# Runs grids.c and the heat example on 1, 2, 3, 4 and 6 processes, on the cpu and debug devices.
# MPICC and MPIEXEC choose another MPI.
set -eu
read -ra mpicc <<<"${MPICC:-mpicc} -std=c11 -O2 -fopenmp -Wall -Wextra -Werror -DHD_MPI"
read -ra mpiexec <<<"timeout 120 ${MPIEXEC:-mpiexec}"
export OMP_NUM_THREADS=1
top=$PWD
lua5.4 gen/heddle.lua gen specs/heat_mpi/heat_mpi.lua -o "$TMPDIR/gen"
cd "$TMPDIR"
"${mpicc[@]}" -c gen/*.c
"${mpicc[@]}" -Igen "$top/tests/mpi/grids.c" hd_*.o -Wl,--wrap=calloc,--wrap=posix_memalign -lm -o grids
"${mpicc[@]}" -Igen "$top/specs/heat_mpi/main.c" ./*.o -lm -o heat

passed=0 failed=0
count() {
  if "$@"; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "FAILED: $*"; fi
}

numpy() { /usr/bin/python3 -c "import numpy as np; box = np.arange(315).reshape(7, 9, 5); $1"; }

# The field is that of one process on the cpu device, bit for bit.
heat() {
  "${mpiexec[@]}" -n "$1" ./heat 23 "${2:-12}" heat.npy "${@:3}" && cmp heat.npy single.npy
}

numpy "np.save('numpy.npy', np.asfortranarray(box.astype('>i4')))"
count env HEDDLE_DEVICE=cpu "${mpiexec[@]}" -n 1 ./heat 23 12 single.npy
for HEDDLE_DEVICE in cpu debug; do
  export HEDDLE_DEVICE
  for processes in 1 2 3 4 6; do
    count "${mpiexec[@]}" -n $processes ./grids .
    count heat $processes
  done
done
count numpy "assert all(np.array_equal(np.load(f'box: {n}.npy'), box) for n in (1, 2, 3, 4, 6))"
count "${mpiexec[@]}" -n 4 ./heat 23 5 restart.npy
count heat 3 7 restart.npy 5

echo "$passed passed, $failed failed"
((failed == 0))
