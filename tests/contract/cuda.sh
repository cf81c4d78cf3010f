#!/bin/bash
# The rules of the language on the GPU, or else its emulator.
way=emulated
[ -z "$GPU_NVCC" ] || way=cuda
NVCC="$GPU_NVCC -arch=native" lua5.4 tests/contract/run.lua "$TMPDIR" --way $way
