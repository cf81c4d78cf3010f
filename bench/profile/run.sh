#!/bin/sh
# What HEDDLE_PROFILE adds to a step of the heat example, on the GPU if there is one and on the CPU. The settings take
# turns, and each one's best run counts. From the top of the checkout: sh bench/profile/run.sh [RUNS]
set -eu
build=${BUILD:-build}
make -s BUILD="$build" "$build/bin/heat"
for device in $("$build/bin/heat" 8 4 | grep -o cuda) cpu; do
  for _ in $(seq "${1:-5}"); do
    for setting in 0 1 "$build/heat.json"; do
      printf '%s ' "$(basename "$setting")"
      HEDDLE_DEVICE=$device HEDDLE_PROFILE=$setting "$build/bin/heat" 2>/dev/null | grep '^Heddle'
    done
  done | awk -v device="$device" '
    !($1 in best) || $4 < best[$1] { best[$1] = $4 }
    END { printf "%s: %.4f ms a step; the table adds %.1f%%, and the trace %.1f%% (the goal is under 2%%)\n", device,
                 best[0], 100 * (best[1] / best[0] - 1), 100 * (best["heat.json"] / best[0] - 1) }'
done
