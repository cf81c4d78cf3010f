#!/bin/bash
# A few random kernels on the widest instruction set that this CPU has.
way=generic
grep -qs avx2 /proc/cpuinfo && way=avx2
grep -qs avx512f /proc/cpuinfo && way=avx512
lua5.4 tests/fuzz/kernels.lua "$TMPDIR" --way $way --count 25
