#!/bin/bash
# A few random kernels on the GPU, or else its emulator.
way=emulated
[ -z "$GPU_NVCC" ] || way=cuda
NVCC="$GPU_NVCC -arch=native" lua5.4 tests/fuzz/kernels.lua "$TMPDIR" --way $way --seed 26 --count 60
