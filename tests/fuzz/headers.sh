#!/bin/bash
# Mutated .npy headers, under the sanitizers. COUNT sets how many.
set -e
folder=$(mktemp -d)
cc -std=c11 -fsanitize=address,undefined -fno-sanitize-recover=all -I runtime tests/fuzz/headers.c runtime/*.c -lm \
  -o "$folder/headers"
setarch -R "$folder/headers" "${COUNT:-20000}" "$folder/a.npy"
rm -r "$folder"
