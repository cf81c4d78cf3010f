#!/bin/bash
# A few random kernels on the widest instruction set that this CPU has, and on the GPU or else its emulator.
set -e
way=generic
grep -qs avx2 /proc/cpuinfo && way=avx2
grep -qs avx512f /proc/cpuinfo && way=avx512
lua5.4 tests/fuzz/kernels.lua "$TMPDIR/cpu" --way $way --count 25
way=emulated
[ -z "$GPU_NVCC" ] || way=cuda
NVCC="$GPU_NVCC -arch=native" lua5.4 tests/fuzz/kernels.lua "$TMPDIR/gpu" --way $way --seed 26 --count 40
