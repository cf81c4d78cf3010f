/* Access to a span's elements as doubles, and the random numbers that fill them, for host and device code alike. */
#ifndef BENCH_ELEMENTS_H
#define BENCH_ELEMENTS_H

#include "device.h"

#include <math.h>

#ifdef __CUDACC__
#define ANYWHERE static inline __host__ __device__
#else
#define ANYWHERE static inline
#endif

ANYWHERE double element_at(const void *data, Element element, int64_t i) {
  switch (element) {
  case ELEMENT_F64:
    return ((const double *)data)[i];
  case ELEMENT_F32:
    return ((const float *)data)[i];
  case ELEMENT_I32:
    return ((const int32_t *)data)[i];
  default:
    return ((const uint8_t *)data)[i];
  }
}

ANYWHERE void set_random(Span span, int64_t i, uint64_t seed, double low, double high) {
  uint64_t bits = ((uint64_t)i + (seed << 40)) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 31)) * 0xd6e8feb86659fd93U;
  bits = (bits ^ (bits >> 29)) * 0xd6e8feb86659fd93U;
  double value = low + (high - low) * 0x1p-53 * (double)(int64_t)(bits >> 11);
  switch (span.element) {
  case ELEMENT_F64:
    ((double *)span.data)[i] = value;
    break;
  case ELEMENT_F32:
    ((float *)span.data)[i] = (float)value;
    break;
  case ELEMENT_I32:
    ((int32_t *)span.data)[i] = (int32_t)value;
    break;
  default:
    ((uint8_t *)span.data)[i] = (uint8_t)value;
  }
}

/* Raises the two running maxima by element i. A NaN counts as an infinite gap, because a maximum would lose it. */
ANYWHERE void widen_maxima(Span got, const void *wanted, int64_t i, double *gap, double *magnitude) {
  double want = element_at(wanted, got.element, i);
  double apart = fabs(element_at(got.data, got.element, i) - want);
  if (!(apart <= *gap)) *gap = isnan(apart) ? INFINITY : apart;
  if (fabs(want) > *magnitude) *magnitude = fabs(want);
}

static inline double relative_gap(double gap, double magnitude) {
  return gap == 0 || isinf(gap) ? gap : gap / magnitude;
}

#endif
