/* Finds the runs in a list of indices. */
#ifndef HD_RUNS_H
#define HD_RUNS_H

#include "hd_cpu.h"

/* How many of the first `most` entries, and at least one, are each `rise` above the one before. `rise` is 0 or 1. */
HD_HOST_INLINE int64_t hd_run_length(const int32_t *list, int64_t stride, int64_t most, uint32_t rise) {
  typedef uint32_t four __attribute__((vector_size(16), aligned(4), may_alias));
  const int64_t before_wrap = (int64_t)INT32_MAX - list[0] + 1;
  if (rise && most > before_wrap) most = before_wrap;
  int64_t length = 1;
  for (; stride == 1 && length + 16 <= most; length += 16) {
    const four *const next = (const four *)(list + length), *const before = (const four *)(list + length - 1);
    const four breaks = (next[0] - before[0] - rise) | (next[1] - before[1] - rise) | (next[2] - before[2] - rise) |
                        (next[3] - before[3] - rise);
    uint64_t halves[2];
    __builtin_memcpy(halves, &breaks, sizeof halves);
    if (halves[0] | halves[1]) break;
  }
  while (length < most && list[length * stride] == list[0] + length * rise) length++;
  return length;
}

#endif
