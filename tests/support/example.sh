#!/bin/sh
# Runs an example, which checks its own answer, unless $TEST_SKIP gives a reason why it cannot run here.
if [ -n "$TEST_SKIP" ]; then
  echo "skipped: $TEST_SKIP"
  exit 77
fi
exec "$@"
