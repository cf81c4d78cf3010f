// The few helpers that the examples share.
#ifndef SPECS_EXAMPLE_H
#define SPECS_EXAMPLE_H

#include "heddle.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PI 3.14159265358979323846

// Stops the program with Heddle's message unless a call succeeded.
static inline void must(hd_status status) {
  if (status == HD_OK) return;
  fprintf(stderr, "%s\n", hd_last_error());
  exit(EXIT_FAILURE);
}

// Prints an error beside its limit, and says whether it is within it.
static inline bool within(const char *what, double error, double limit) {
  const bool right = error <= limit;
  printf("%s: %.3g (at most %.3g): %s\n", what, error, limit, right ? "ok" : "WRONG");
  return right;
}

// The larger of two errors, where NaN is the largest.
static inline double worse(double a, double b) { return a > b || __builtin_isnan(a) ? a : b; }

static inline double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The next of a fixed sequence of numbers between 0 and 1.
static inline double uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (double)(state >> 11) * 0x1p-53;
}

#endif
