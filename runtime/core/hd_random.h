/* Counter-based random numbers: Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). */
#ifndef HD_RANDOM_H
#define HD_RANDOM_H

#include "heddle.h"

#define HD_PHILOX_ROUNDS 10
#define HD_PHILOX_FACTOR_0 0xD2511F53U
#define HD_PHILOX_FACTOR_1 0xCD9E8D57U
#define HD_PHILOX_STEP_0 0x9E3779B9U
#define HD_PHILOX_STEP_1 0xBB67AE85U

/* Output words 0 and 1, or else 2 and 3, as the low and high halves of the result. */
HD_INLINE uint64_t hd_philox(uint64_t key, uint64_t a, uint64_t b, bool last_words) {
  uint32_t w0 = (uint32_t)a, w1 = (uint32_t)(a >> 32), w2 = (uint32_t)b, w3 = (uint32_t)(b >> 32);
  uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
#ifdef __CUDA_ARCH__
#pragma unroll
#elif defined(__OPTIMIZE__) && !defined(__NVCC__)
#pragma GCC unroll 10
#endif
  for (int round = 0; round < HD_PHILOX_ROUNDS; ++round) {
    const uint64_t first = (uint64_t)w0 * HD_PHILOX_FACTOR_0, second = (uint64_t)w2 * HD_PHILOX_FACTOR_1;
    w0 = (uint32_t)(second >> 32) ^ w1 ^ k0, w1 = (uint32_t)second;
    w2 = (uint32_t)(first >> 32) ^ w3 ^ k1, w3 = (uint32_t)first;
    k0 += HD_PHILOX_STEP_0, k1 += HD_PHILOX_STEP_1;
  }
  return last_words ? w2 | (uint64_t)w3 << 32 : w0 | (uint64_t)w1 << 32;
}

HD_INLINE double hd_uniform_of(uint64_t bits) { return (double)(int64_t)(bits >> 11) * 0x1p-53; }

HD_INLINE uint64_t hd_random_bits_u64(uint64_t key, uint64_t a, uint64_t b) { return hd_philox(key, a, b, false); }

HD_INLINE double hd_random_uniform_u64(uint64_t key, uint64_t a, uint64_t b) {
  return hd_uniform_of(hd_philox(key, a, b, false));
}

/* The second uniform number of a normal one. */
HD_INLINE double hd_random_phase_u64(uint64_t key, uint64_t a, uint64_t b) {
  return hd_uniform_of(hd_philox(key, a, b, true));
}

#endif
