#!/bin/bash
# The benchmark harness must not pass a wrong result. Runs the rows of trial.c, which are named for their verdicts.
set -eu
lua5.4 gen/heddle.lua runtime -o "$TMPDIR/runtime"
cc -std=gnu11 -D_GNU_SOURCE -DFAMILY=trial -fopenmp -I"$TMPDIR/runtime" -Ibench/harness tests/bench/trial.c \
  bench/harness/{main,race,row,results,device_cpu}.c "$TMPDIR"/runtime/*.c -lm -o "$TMPDIR/trial"

# expect STATUS ROWS FILTER
expect() {
  local status=0
  "$TMPDIR/trial" -s 0.001 -r "$3" -o "$TMPDIR/rows.jsonl" || status=$?
  [ "$status" = "$1" ]
  [ "$(wc -l <"$TMPDIR/rows.jsonl")" = "$2" ]
  [ "$(grep -cE '"name":"([a-z]+)".*"verdict":"\1"' "$TMPDIR/rows.jsonl")" = "$2" ]
}

expect 1 10 ""
expect 0 3 "met,short"
"$TMPDIR/trial" -a -s 0.001 -r "short" -o "$TMPDIR/rows.jsonl"
grep '"seconds".*"verdict":"measured"' "$TMPDIR/rows.jsonl" | grep -v '"peer"'
expect 0 2 "skipped"
lua5.4 bench/report/main.lua "$TMPDIR/rows.jsonl" | grep -F 'skipped: a "library" is not installed'
