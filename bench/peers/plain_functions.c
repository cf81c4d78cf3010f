/* The kernels of plain_functions.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain_functions.h"

#include "loops.h"

#include <math.h>

#ifndef __CUDACC__
#define rsqrt(x) (1 / sqrt(x))
#endif

#define DEFINE_MAP(name)                                                                                               \
  void plain_map_##name(double *y, const double *x, int64_t n) {                                                       \
    FOR_1D(i, 0, n, { y[i] = name(x[i]); });                                                                           \
  }
MAPPED_FUNCTIONS(DEFINE_MAP)

typedef struct {
  uint32_t word[4];
} Block;

IN_LOOP Block philox(uint64_t key, uint64_t counter) {
  uint32_t a = (uint32_t)counter, b = (uint32_t)(counter >> 32), c = 0, d = 0;
  for (uint32_t round = 0; round < 10; round++) {
    const uint64_t p = a * UINT64_C(0xD2511F53), q = c * UINT64_C(0xCD9E8D57);
    a = (uint32_t)(q >> 32) ^ b ^ ((uint32_t)key + round * 0x9E3779B9U);
    c = (uint32_t)(p >> 32) ^ d ^ ((uint32_t)(key >> 32) + round * 0xBB67AE85U);
    b = (uint32_t)q;
    d = (uint32_t)p;
  }
  const Block block = {{a, b, c, d}};
  return block;
}

IN_LOOP double fraction(const uint32_t *words) { return 0x1p-53 * (double)((int64_t)words[1] << 21 | words[0] >> 11); }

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
