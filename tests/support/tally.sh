#!/bin/sh
# Usage: tally.sh LOG...
# Shows the logs of record.sh that hold failures, and ends with the totals. A log that is missing is a failure.
passed=0 failed=0 skipped=0
for log in "$@"; do
  if [ ! -f "$log" ]; then
    echo "FAILED $log: it did not build"
    failed=$((failed + 1))
    continue
  fi
  read -r p _ f _ s _ <<END
$(tail -n 1 "$log")
END
  if [ "$f" -gt 0 ]; then
    echo "FAILED $log:"
    sed '$d' "$log" | tail -n 40 | sed 's/^/    /'
  fi
  passed=$((passed + p)) failed=$((failed + f)) skipped=$((skipped + s))
done
if [ "$skipped" -gt 0 ]; then
  echo "$passed passed, $failed failed, $skipped skipped"
else
  echo "$passed passed, $failed failed"
fi
[ "$failed" -eq 0 ] && [ $((passed + skipped)) -gt 0 ]
