#!/bin/bash
# The rules of the language on the reference, the CPU, and the GPU or else its emulator.
set -e
lua5.4 tests/contract/run.lua "$TMPDIR/cpu" --way generic
NVCC="$GPU_NVCC -arch=native" lua5.4 tests/contract/run.lua "$TMPDIR/gpu" --way "$([ -n "$GPU_NVCC" ] && echo cuda || echo emulated)"
