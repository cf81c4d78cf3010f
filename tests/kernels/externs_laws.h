#ifndef TESTS_KERNELS_EXTERNS_LAWS_H
#define TESTS_KERNELS_EXTERNS_LAWS_H

#include "externs.h"

static inline HD_HOST_DEVICE double law_pressure(double rho, int32_t power) { return power == 2 ? rho * rho : rho; }

static inline HD_HOST_DEVICE State law_turned(State s, hd_cf32 by) {
  s.rho += 1;
  s.flags[0][1] = s.flags[1][0];
  s.phase *= (hd_cf64)by;
  return s;
}

#endif
