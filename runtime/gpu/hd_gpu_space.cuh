/* A nest of loops is numbered through, and a thread finds its indices by dividing its number by their counts. The host
 * turns each count into a multiplication and a shift, in 32 bits where the numbers allow. */
#ifndef HD_GPU_SPACE_CUH
#define HD_GPU_SPACE_CUH

#include "hd_gpu_launch.cuh"

#include <type_traits>

struct hd_divisor {
  uint64_t factor;
  int64_t count;
  int shift;
  bool narrow;
};

/* For dividends under `limit`. With 2^(s-1) < count <= 2^s and dividends of b bits, the factor 2^(b+s) / count, rounded
 * up, has b + 1 bits and is off by too little to change a quotient. */
HD_OUT_OF_LINE hd_divisor hd_divide_by(int64_t count, int64_t limit) {
  const bool narrow = limit <= INT32_MAX;
  if (count <= 1 || limit == 0) return {(uint64_t)1 << (narrow ? 31 : 63), 1, 0, narrow};
  const int shift = 64 - __builtin_clzll((uint64_t)count - 1);
  const uint64_t factor = narrow ? (((uint64_t)1 << (31 + shift)) - 1) / (uint64_t)count
                                 : (uint64_t)((((unsigned __int128)1 << (63 + shift)) - 1) / (uint64_t)count);
  return {factor + 1, count, shift, narrow};
}

HD_DEVICE int64_t hd_quotient(int64_t n, const hd_divisor &by) {
  if (by.narrow) return __umulhi(2 * (unsigned)n, (unsigned)by.factor) >> by.shift;
  return (int64_t)(__umul64hi(2 * (uint64_t)n, by.factor) >> by.shift);
}

/* `a % n` and `mod(a, n)`, with no division where `a` is within a period of 0..n. */
template <class T> HD_DEVICE T hd_near_rem(T a, T n) {
  using Unsigned = std::make_unsigned_t<T>;
  const Unsigned wrapped = (Unsigned)a - (a >= n ? (Unsigned)n : 0);
  if (HD_UNLIKELY(wrapped >= (Unsigned)(n > 0 ? n : 0))) return n == 0 || n == -1 ? 0 : a % n;
  return (T)wrapped;
}

template <class T> HD_DEVICE T hd_near_mod(T a, T n) {
  const T rest = hd_near_rem<T>(a < 0 && n > 0 ? a + n : a, n);
  return rest != 0 && (rest < 0) != (n < 0) ? rest + n : rest;
}

/* The width, at most `most`, that cuts `count` columns into patches with the fewest to spare. Whole warps where there
 * are several patches, so that each starts on a cache line if the first does. */
HD_OUT_OF_LINE int64_t hd_patch_width(int64_t count, int64_t most) {
  if (count <= most) return count > 0 ? count : 1;
  int64_t best = most;
  for (int64_t width = most / 2; width >= 32; width /= 2)
    if (hd_pieces(count, width) * width < hd_pieces(count, best) * best - count / 16) best = width;
  return best;
}

/* Into how many bands to cut `rows` of `each` iterations, for none to have many more than `most`. At least one. */
HD_OUT_OF_LINE int64_t hd_bands(int64_t rows, int64_t each, int64_t most) {
  return rows > 0 && each > 0 ? hd_pieces(rows, hd_pieces(most, each)) : 1;
}

#endif
