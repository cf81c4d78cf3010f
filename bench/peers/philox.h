/* Philox4x32-10 in scalar C, for the peers. */
#ifndef BENCH_PHILOX_H
#define BENCH_PHILOX_H

#include "loops.h"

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

#endif
