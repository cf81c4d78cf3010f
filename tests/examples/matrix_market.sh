#!/bin/bash
# The conjugate-gradient example reads files as people save them, and names the cause when it cannot.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR

example=specs/conjugate_gradients
lua5.4 gen/heddle.lua gen $example/conjugate_gradients.lua -o "$TMPDIR/gen" --target reference
cc -std=c11 -pthread -I "$TMPDIR/gen" $example/*.c "$TMPDIR"/gen/*.c -lm -o "$TMPDIR/solve"

solve() { printf '%b' "$1" >"$TMPDIR/my matrix.mtx" && "$TMPDIR/solve" "$TMPDIR/my matrix.mtx" 2>&1; }
refused() {
  if solve "$1" >"$TMPDIR/log"; then false; fi
  grep -q "$2" "$TMPDIR/log"
}

banner='%%MatrixMarket matrix coordinate real'
clean=$(solve "$banner general\n2 2 4\n1 1 2\n2 1 -1\n1 2 -1\n2 2 3\n")
[[ $clean == *"2 rows, 4 entries, 2 iterations"* ]]
[ "$(solve "$banner symmetric\n2 2 3\n1 1 2\n2 1 -1\n2 2 3\n")" = "$clean" ]
[ "$(solve "\xef\xbb\xbf$banner Symmetric\r\n% caf\xc3\xa9\r\n\r\n 2\t2 3\r\n1 1 2e0\r\n2 1 -1\r\n2 2 3")" = "$clean" ]

refused "" "empty"
refused "%%MatrixMarket matrix array real general\n" "coordinate format"
refused "%%MatrixMarket matrix coordinate complex general\n" "real and integer"
refused "$banner general\n2 3 4\n" ":2: the matrix is not square"
refused "$banner general\n2 2 1000000000\n1 1 2\n" "ends before its last entry"
refused "$banner general\n2 2 2\n1 1 2\n3 1 2\n" ":4: the row is outside"
refused "$banner general\n1 1 1\n1 1 2,5\n" ":3: expected a finite number"
refused "$banner general\n1 1 1\n1 1 2\n1 1 2\n" "more entries"
refused "$banner general\n2 2 4\n1 1 2\n2 1 -1\n1 2 1\n2 2 3\n" "not symmetric.*(1, 2) is 1, and (2, 1) is -1"
refused "$banner general\n2 2 3\n1 1 2\n2 1 -1\n2 2 3\n" "not symmetric.*(2, 1) is -1, and (1, 2) is 0"
refused "$banner symmetric\r2 2 3\r1 1 2\r2 1 -1\r2 2 3\r" ":1: the lines end with CR alone"
