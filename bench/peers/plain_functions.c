/* The kernels of plain_functions.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain_functions.h"

#include "loops.h"
#include "philox.h"

#include <math.h>

#ifndef __CUDACC__
#define rsqrt(x) (1 / sqrt(x))
#endif

#define DEFINE_MAP(name)                                                                                               \
  void plain_map_##name(double *y, const double *x, int64_t n) {                                                       \
    FOR_1D(i, 0, n, { y[i] = name(x[i]); });                                                                           \
  }
MAPPED_FUNCTIONS(DEFINE_MAP)

void plain_uniform_numbers(double *y, uint64_t key, int64_t n) {
  FOR_1D(i, 0, n, {
    const Block block = philox(key, (uint64_t)i);
    y[i] = fraction(block.word);
  });
}

void plain_normal_numbers(double *y, uint64_t key, int64_t n) {
  FOR_1D(i, 0, n, {
    const Block block = philox(key, (uint64_t)i);
    y[i] = sqrt(-2 * log(1 - fraction(block.word))) * cos(2 * M_PI * fraction(block.word + 2));
  });
}
