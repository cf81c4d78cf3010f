/* Stream compaction without branches: from a row of flags to the positions of those that are set. */
#ifndef HD_COMPRESS_H
#define HD_COMPRESS_H

#include "hd_cpu.h"

/* The positions of the set bits of a byte, one to a byte, the lowest first. */
#define HD_POSITION(bits, k) ((uint64_t)((bits) >> (k)&1) * (k) << 8 * __builtin_popcount((bits) & ((1 << (k)) - 1)))
#define HD_POSITIONS(bits, ...)                                                                                        \
  (HD_POSITION(bits, 1) | HD_POSITION(bits, 2) | HD_POSITION(bits, 3) | HD_POSITION(bits, 4) | HD_POSITION(bits, 5) |  \
   HD_POSITION(bits, 6) | HD_POSITION(bits, 7))

/* Takes up to 256 flags of 0 or 1, and returns how many are 1. Both arrays have room for eight bytes more. */
HD_HOST_INLINE int64_t hd_compress(uint8_t *positions, uint8_t *flags, int64_t count) {
  static const uint64_t table[256] = {HD_EACH_64(HD_POSITIONS, 0, ), HD_EACH_64(HD_POSITIONS, 64, ),
                                      HD_EACH_64(HD_POSITIONS, 128, ), HD_EACH_64(HD_POSITIONS, 192, )};
  const uint64_t ones = 0x0101010101010101, gathers_bits = 0x0102040810204080;
  uint64_t found = 0, offsets = 0;
  __builtin_memset(flags + count, 0, 8);
  for (int64_t first = 0; first < count; first += 8, offsets += 8 * ones) {
    uint64_t eight;
    __builtin_memcpy(&eight, flags + first, 8);
    const uint64_t taken = table[eight * gathers_bits >> 56] + offsets;
    __builtin_memcpy(positions + found, &taken, 8);
    found += eight * ones >> 56;
  }
  return (int64_t)found;
}

#endif
