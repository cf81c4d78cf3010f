#!/bin/sh
# Builds the exchange benchmark and runs it, from the top of the checkout: sh bench/halo/run.sh [PROCESSES]
set -eu
out=${BUILD:-build}/bench
mkdir -p "$out"
mpicc -std=c11 -O2 -DHD_MPI -Iruntime bench/halo/exchange.c runtime/*.c -lm -o "$out/halo"
mpiexec --bind-to core -n "${1:-2}" "$out/halo"
