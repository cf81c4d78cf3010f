#!/bin/bash
# clang keeps the bits of a result under any flags, as gcc does.
exec bash tests/simd/flags.sh clang
