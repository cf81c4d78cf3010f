/* Parallel loops for the plain peers, which are written once. Compiled as C, each is the obvious nest under
   `omp parallel for`; compiled as CUDA, a kernel with one thread per iteration and the last index along a warp. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "device.h"

#define SERIAL(i, lo, hi) for (int64_t i = (lo); i < (hi); i++) // NOLINT(bugprone-macro-parentheses): OpenMP wants none

#ifndef __CUDACC__

#define IN_LOOP static inline __attribute__((always_inline))

/* Told that the arrays do not overlap, as Heddle is; gcc would otherwise leave the wider stencils scalar. */
#ifdef __clang__
#define INNER SERIAL
#else
#define INNER(i, lo, hi) _Pragma("GCC ivdep") SERIAL(i, lo, hi)
#endif

#define FOR_1D(i, lo, hi, ...) _Pragma("omp parallel for") SERIAL(i, lo, hi) __VA_ARGS__
#define FOR_2D(i, i0, i1, j, j0, j1, ...) FOR_1D(i, i0, i1, INNER(j, j0, j1) __VA_ARGS__)
#define FOR_3D(i, j, k, lo, hi, ...) FOR_1D(i, lo, hi, SERIAL(j, lo, hi) INNER(k, lo, hi) __VA_ARGS__)

/* For iterations of unequal cost. */
#define UNEVEN_1D(i, lo, hi, ...) _Pragma("omp parallel for schedule(dynamic, 16)") SERIAL(i, lo, hi) __VA_ARGS__
#define LOWER_TRIANGLE(i, j, n, ...) UNEVEN_1D(i, 0, n, SERIAL(j, 0, i + 1) __VA_ARGS__)

#else

#include "cuda_calls.cuh"

inline unsigned blocks_for(int64_t count, unsigned per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

template <typename Body> __global__ void each_1d(int64_t lo, int64_t hi, Body body) {
  int64_t i = lo + int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < hi) body(i);
}

template <typename Body> __global__ void each_2d(int64_t i0, int64_t i1, int64_t j0, int64_t j1, Body body) {
  int64_t i = i0 + blockIdx.y * blockDim.y + threadIdx.y, j = j0 + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < i1 && j < j1) body(i, j);
}

template <typename Body> __global__ void each_3d(int64_t lo, int64_t hi, Body body) {
  int64_t j = lo + blockIdx.y * blockDim.y + threadIdx.y, k = lo + blockIdx.x * blockDim.x + threadIdx.x;
  if (j < hi && k < hi) body(lo + blockIdx.z, j, k);
}

template <typename Body> void launch_1d(int64_t lo, int64_t hi, Body body) {
  each_1d<<<blocks_for(hi - lo, 256), 256, 0, stream()>>>(lo, hi, body);
}

/* Rows shorter than a warp are run as one flat range, so that no lane idles. */
template <typename Body> void launch_2d(int64_t i0, int64_t i1, int64_t j0, int64_t j1, Body body) {
  auto width = static_cast<unsigned>(j1 - j0);
  if (width < 32)
    launch_1d(0, (i1 - i0) * width, [=] __device__(unsigned p) { body(i0 + p / width, j0 + p % width); });
  else
    each_2d<<<dim3(blocks_for(width, 64), blocks_for(i1 - i0, 4)), dim3(64, 4), 0, stream()>>>(i0, i1, j0, j1, body);
}

template <typename Body> void launch_3d(int64_t lo, int64_t hi, Body body) {
  dim3 grid(blocks_for(hi - lo, 64), blocks_for(hi - lo, 4), blocks_for(hi - lo, 1));
  each_3d<<<grid, dim3(64, 4), 0, stream()>>>(lo, hi, body);
}

#define IN_LOOP static __device__ __forceinline__
#define FOR_1D(i, lo, hi, ...) launch_1d(lo, hi, [=] __device__(int64_t i) __VA_ARGS__)
#define FOR_2D(i, i0, i1, j, j0, j1, ...) launch_2d(i0, i1, j0, j1, [=] __device__(int64_t i, int64_t j) __VA_ARGS__)
#define FOR_3D(i, j, k, lo, hi, ...) launch_3d(lo, hi, [=] __device__(int64_t i, int64_t j, int64_t k) __VA_ARGS__)
#define UNEVEN_1D FOR_1D
#define LOWER_TRIANGLE(i, j, n, ...)                                                                                   \
  FOR_2D(i, 0, n, j, 0, n, {                                                                                           \
    if (j <= i) __VA_ARGS__                                                                                            \
  })

#endif

#endif
