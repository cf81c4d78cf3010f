/* The user's own functions, which random kernels call. */
#ifndef FUZZ_EXTERNS_H
#define FUZZ_EXTERNS_H

#include <stdint.h>

#ifdef __CUDACC__
__host__ __device__
#endif
    static inline int32_t
    fuzz_pick(int64_t a, double b) {
  return b > 1 ? (int32_t)(a % 7) : 3;
}

#endif
