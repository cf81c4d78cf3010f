// The loops of the suite's peers, beyond those of loops.h. A peer is C++ for the CPU and CUDA for the GPU.
#ifndef BENCH_SUITE_LOOPS_H
#define BENCH_SUITE_LOOPS_H

#include "loops.h"

#include <cmath>

#ifndef __CUDACC__

// A GPU thread keeps a local array in registers only if its loops are written out.
#define GPU_UNROLLED_FOR for
#define UNROLLED_OR_SIMD_FOR PRAGMA(omp simd) for
#define SUMMING_FOR(total, ...) PRAGMA(omp simd reduction(+ : total)) for (__VA_ARGS__)
#define UNROLLED_FOR PRAGMA(GCC unroll 32) for
#define DYNAMIC(chunk, i, lo, hi, ...) PRAGMA(omp parallel for schedule(dynamic, chunk)) SERIAL(i, lo, hi) __VA_ARGS__
#define ALONG(k, lo, hi, ...) PRAGMA(omp simd) SERIAL (k, lo, hi) __VA_ARGS__
#define FOR_BOX(i, i0, i1, j, j0, j1, ...)                                                                             \
  PRAGMA(omp parallel for collapse(2)) SERIAL(i, i0, i1) SERIAL(j, j0, j1) { ALONG(__VA_ARGS__) }
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define ATOMIC_ADD(place, value) PRAGMA(omp atomic) place += value

// Where a compiler will not vectorise an outer loop, the peer takes a bundle of W iterations from `first` in step.
// LANES does a step for each of them, l, and ANY tests them all. W divides n, and on a GPU it is 1.
#define BUNDLES(first, n, width, ...)                                                                                  \
  PRAGMA(omp parallel for schedule(guided)) for (int64_t first = 0; first < (n); first += width) {                     \
    constexpr int W = width;                                                                                           \
    __VA_ARGS__                                                                                                        \
  }
#define LANES(...) PRAGMA(omp simd) for (int l = 0; l < W; l++) __VA_ARGS__
#define ANY(...)                                                                                                       \
  ({                                                                                                                   \
    int any = 0;                                                                                                       \
    PRAGMA(omp simd reduction(| : any)) for (int l = 0; l < W; l++) any |= (__VA_ARGS__);                              \
    any;                                                                                                               \
  })

// glibc's vector math, which its header offers only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
extern "C" __attribute__((simd("notinbranch"))) float expf(float x) noexcept, sinf(float x) noexcept,
    powf(float x, float y) noexcept;
extern "C" __attribute__((simd("notinbranch"))) double exp(double x) noexcept, log(double x) noexcept,
    sin(double x) noexcept, cos(double x) noexcept;
#if __GLIBC_PREREQ(2, 35)
extern "C" __attribute__((simd("notinbranch"))) float tanhf(float x) noexcept;
extern "C" __attribute__((simd("notinbranch"))) double erfc(double x) noexcept, asin(double x) noexcept,
    acos(double x) noexcept;
#endif
#endif

#else

template <class Body>
__global__ __launch_bounds__(256) void each_in_box(int64_t i0, int64_t j0, int64_t j1, int64_t k0, int64_t k1,
                                                   Body body) {
  const int64_t j = j0 + blockIdx.y * 8 + threadIdx.y, k = k0 + blockIdx.x * 32 + threadIdx.x;
  if (j < j1 && k < k1) body(i0 + blockIdx.z, j, k);
}

template <class T> __device__ T warp_sum(T value) {
  for (int apart = 16; apart > 0; apart /= 2) value += __shfl_xor_sync(~0U, value, apart);
  return value;
}

#define UNROLLED_FOR _Pragma("unroll") for
#define DYNAMIC(chunk, ...) FOR_1D(__VA_ARGS__)
#define FOR_BOX(i, i0, i1, j, j0, j1, k, k0, k1, ...)                                                                  \
  each_in_box<<<dim3(blocks_for((k1) - (k0), 32), blocks_for((j1) - (j0), 8), (i1) - (i0)), dim3(32, 8), 0,            \
                stream()>>>(i0, j0, j1, k0, k1, [=] __device__(int64_t i, int64_t j, int64_t k) __VA_ARGS__)
#define GPU_UNROLLED_FOR UNROLLED_FOR
#define UNROLLED_OR_SIMD_FOR UNROLLED_FOR
#define SUMMING_FOR(total, ...) for (__VA_ARGS__)
#define LESSER min
#define GREATER max
#define ATOMIC_ADD(place, value) atomicAdd(&(place), value)
#define BUNDLES(first, n, width, ...)                                                                                  \
  FOR_1D(first, 0, n, {                                                                                                \
    constexpr int W = 1;                                                                                               \
    __VA_ARGS__                                                                                                        \
  })
#define LANES(...)                                                                                                     \
  {                                                                                                                    \
    constexpr int l = 0;                                                                                               \
    __VA_ARGS__                                                                                                        \
  }
#define ANY(...)                                                                                                       \
  ({                                                                                                                   \
    constexpr int l = 0;                                                                                               \
    (__VA_ARGS__);                                                                                                     \
  })

#endif

#endif
