#!/bin/sh
# Builds the benchmark of calls from Python and runs it, from the top of the checkout: sh bench/python/run.sh
set -eu
out=${BUILD:-build}/bench/python
lua5.4 gen/heddle.lua gen bench/python/calls.lua -o "$out/calls" --python --for avx2,avx512
python3 -m venv "$out/venv"
"$out/venv/bin/pip" install --quiet "$out/calls/"
"$out/venv/bin/python" bench/python/measure.py
