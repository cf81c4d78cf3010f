/* All that generated CUDA code needs, on sm_75 and later. Blocks are one-dimensional throughout, and every join has a
 * fixed order, so results repeat bit for bit.
 *
 * What is joined is a *carry*: a plain struct with the members `reset()`, which makes it the identity, and
 * `join(other)`. */
#ifndef HD_GPU_CUH
#define HD_GPU_CUH

#include "hd_gpu_float.cuh"
#include "hd_gpu_index.cuh"
#include "hd_gpu_launch.cuh"
#include "hd_gpu_league.cuh"
#include "hd_gpu_locals.cuh"
#include "hd_gpu_reduce.cuh"
#include "hd_gpu_scan.cuh"
#include "hd_gpu_slices.cuh"
#include "hd_gpu_space.cuh"
#include "hd_gpu_team.cuh"
#include "hd_scalar.h"

#include <type_traits>

#define HD_UNROLLED _Pragma("unroll")

HD_DEVICE float hd_madd(float a, float b, float c) { return fmaf(a, b, c); }
HD_DEVICE double hd_madd(double a, double b, double c) { return fma(a, b, c); }

/* N neighbouring scalars that move in one instruction. */
template <class T, int N> struct alignas(N * sizeof(T)) hd_run { T at[N]; };

template <class T> static inline bool hd_is_aligned(const T *p, int scalars) {
  return (uintptr_t)p % (scalars * sizeof(T)) == 0;
}

/* What a run is moved as: nvcc would move a struct of bytes in small pieces. */
template <class T, int N>
using hd_moved =
    std::conditional_t<sizeof(T) >= 4 || N * sizeof(T) < 4, hd_run<T, N>, hd_run<unsigned, (N * sizeof(T) + 3) / 4>>;

template <int N, class T> HD_DEVICE hd_run<T, N> hd_load_run(const T *p, bool wanted = true) {
  hd_moved<T, N> word = {};
  if (wanted) word = *reinterpret_cast<const decltype(word) *>(p);
  hd_run<T, N> run;
  memcpy(&run, &word, sizeof run);
  if constexpr (std::is_same_v<T, bool>)
    for (int k = 0; k < N; k++) run.at[k] = hd_truth(reinterpret_cast<const char *>(&word) + k);
  return run;
}

template <class T, class... V> HD_DEVICE void hd_store_run(T *p, V... values) {
  const hd_run<T, sizeof...(V)> run = {{(T)values...}};
  hd_moved<T, sizeof...(V)> word;
  memcpy(&word, &run, sizeof run);
  *reinterpret_cast<decltype(word) *>(p) = word;
}

/* The same, beside a branch that stores the scalars one by one. nvcc would merge the two into narrow stores. */
template <class T, class... V> HD_DEVICE void hd_store_whole_run(T *p, V... values) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) * sizeof...(V) == sizeof(uint4)) {
    const hd_run<T, sizeof...(V)> run = {{(T)values...}};
    uint4 word;
    memcpy(&word, &run, sizeof run);
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(p), "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w)
                 : "memory");
  } else
#endif
    hd_store_run(p, values...);
}

/* sum + |a - b|, where the difference fits. */
HD_DEVICE int32_t hd_add_distance(int32_t sum, int32_t a, int32_t b) { return (int32_t)__sad(a, b, (unsigned)sum); }

/* No more than `value`, and as a rule the least of those in the lanes that are here together. */
HD_DEVICE int64_t hd_least_in_warp(int64_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const int least = __reduce_min_sync(__activemask(), value == (int)value ? (int)value : INT32_MAX);
  if (value == (int)value) return least;
#endif
  return value;
}

#endif
