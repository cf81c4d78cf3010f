/* The kernels of specs/functions.lua as scalar loops (see loops.h), on the C library or on CUDA's. */
#ifndef BENCH_PLAIN_FUNCTIONS_H
#define BENCH_PLAIN_FUNCTIONS_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MAPPED_FUNCTIONS(X) X(rsqrt) X(exp) X(log) X(cbrt) X(log10) X(tan) X(asin) X(atan) X(sinh) X(erf) X(erfc)
#define DECLARE_MAP(name) void plain_map_##name(double *y, const double *x, int64_t n);
MAPPED_FUNCTIONS(DECLARE_MAP)

void plain_uniform_numbers(double *y, uint64_t key, int64_t n);
void plain_normal_numbers(double *y, uint64_t key, int64_t n);

#ifdef __cplusplus
}
#endif

#endif
