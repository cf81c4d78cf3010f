#!/bin/sh
# Usage: record.sh LOG COMMAND...
# Runs one test command with an empty $TMPDIR of its own, and leaves a log whose last line is
# "N passed, N failed, N skipped". A command that prints no such line is one test: exit status 0 passes, 77 skips.
log=$1
shift
mkdir -p "$(dirname "$log")"
# Make exports the variables of its command line, and these would steer the builds that a test starts.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD ONLY RUNS
TMPDIR=$(mktemp -d) || exit 1
export TMPDIR
start=$(date +%s)
timeout "${TEST_TIMEOUT:-900}" "$@" >"$log.part" 2>&1 </dev/null
status=$?
rm -rf "$TMPDIR"

tally=$(sed -nE -e 's/^([0-9]+ passed, [0-9]+ failed)$/\1, 0 skipped/p' -e t \
  -e '/^[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/p' "$log.part" | tail -n 1)
case $status:$tally in
0:) tally="1 passed, 0 failed, 0 skipped" ;;
77:) tally="0 passed, 0 failed, 1 skipped" ;;
0:*) ;;
*: | *", 0 failed"*)
  echo "exit status $status" >>"$log.part"
  tally="0 passed, 1 failed, 0 skipped"
  ;;
esac
[ "$(tail -n 1 "$log.part")" = "$tally" ] || echo "$tally" >>"$log.part"
mv "$log.part" "$log"

name=${log#*/results/}
reason=$(sed -n 's/^skipped: \(.*\)/ (\1)/p' "$log" | head -n 1)
printf '%-44s %3d s  %s%s\n' "${name%.log}" $(($(date +%s) - start)) "$tally" "$reason"
