#!/bin/sh
# Builds the exchange benchmark and runs it, from the top of the checkout: sh bench/halo/run.sh [PROCESSES]
set -eu
out=${BUILD:-build}/bench
mkdir -p "$out"
lua5.4 gen/heddle.lua runtime -o "$out/runtime"
mpicc -std=c11 -O2 -DHD_MPI -I"$out/runtime" bench/halo/exchange.c "$out"/runtime/*.c -lm -o "$out/halo"
mpiexec --bind-to core -n "${1:-2}" "$out/halo"
