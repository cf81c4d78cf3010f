#!/bin/bash
# Mutated .npy headers, under the sanitizers. COUNT sets how many.
set -e
folder=$(mktemp -d)
lua5.4 gen/heddle.lua runtime -o "$folder"
cc -std=c11 -fsanitize=address,undefined -fno-sanitize-recover=all -I "$folder" tests/fuzz/headers.c \
  "$folder"/*.c -lm -o "$folder/headers"
setarch -R "$folder/headers" "${COUNT:-20000}" "$folder/a.npy"
rm -r "$folder"
