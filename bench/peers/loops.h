/* Parallel loops for the plain peers, which are written once. Compiled as C, each is an OpenMP nest in the order of the
   layout; compiled as CUDA, a kernel whose last index runs along a warp. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "device.h"

#define SERIAL(i, lo, hi) for (int64_t i = (lo); i < (hi); i++) // NOLINT(bugprone-macro-parentheses): OpenMP wants none

#ifndef __CUDACC__

#include <omp.h>

#define IN_LOOP static inline __attribute__((always_inline))

/* Told that the arrays do not overlap, as Heddle is; gcc would otherwise leave the wider stencils scalar. */
#ifdef __clang__
#define INNER SERIAL
#else
#define INNER(i, lo, hi) _Pragma("GCC ivdep") SERIAL(i, lo, hi)
#endif

#define FOR_1D(i, lo, hi, ...) _Pragma("omp parallel for") SERIAL(i, lo, hi) __VA_ARGS__
#define SIMD_1D(i, lo, hi, ...) _Pragma("omp parallel for simd") SERIAL(i, lo, hi) __VA_ARGS__
#define FOR_2D(i, i0, i1, j, j0, j1, ...) FOR_1D(i, i0, i1, INNER(j, j0, j1) __VA_ARGS__)
#define FOR_3D(i, j, k, lo, hi, ...) FOR_1D(i, lo, hi, SERIAL(j, lo, hi) INNER(k, lo, hi) __VA_ARGS__)

/* For iterations of unequal cost. */
#define UNEVEN_1D(i, lo, hi, ...) _Pragma("omp parallel for schedule(dynamic, 16)") SERIAL(i, lo, hi) __VA_ARGS__

/* Declares `sum`, the total of a term over j in 0..count, which may be regrouped. */
#define SUM(j, count, term)                                                                                            \
  double sum = 0;                                                                                                      \
  _Pragma("omp simd reduction(+ : sum)") SERIAL(j, 0, count) sum += (term)

/* For each row i, a SUM along it and then the statement. */
#define ROW_SUMS(LOOP, i, rows, j, count, term, ...)                                                                   \
  LOOP(i, 0, rows, {                                                                                                   \
    SUM(j, count, term);                                                                                               \
    __VA_ARGS__;                                                                                                       \
  })

/* Each thread takes a band of the n columns, and walks through it row by row. */
#define DOWN_COLUMNS(i, i0, i1, j, n, ...)                                                                             \
  _Pragma("omp parallel") {                                                                                            \
    const int64_t first = (n)*omp_get_thread_num() / omp_get_num_threads();                                            \
    const int64_t last = (n) * (omp_get_thread_num() + 1) / omp_get_num_threads();                                     \
    SERIAL(i, i0, i1) INNER(j, first, last) __VA_ARGS__                                                                \
  }

/* Adds to each s[j] the total of a term over the rows i, which threads share. */
/* NOLINTBEGIN(bugprone-macro-parentheses): OpenMP wants none. */
#define COLUMN_SUMS(s, i, rows, j, n, term)                                                                            \
  PRAGMA(omp parallel for reduction(+ : s[:n])) SERIAL(i, 0, rows) INNER(j, 0, n) s[j] += (term)
/* NOLINTEND(bugprone-macro-parentheses) */
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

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

/* A warp for each row. */
template <typename Term, typename Count, typename Finish>
__global__ void each_row_sum(int64_t rows, Count count, Term term, Finish finish) {
  int64_t i = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (i >= rows) return;
  double sum = 0;
  for (int64_t j = threadIdx.x, end = count(i); j < end; j += 32) sum += term(i, j);
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart);
  if (threadIdx.x == 0) finish(i, sum);
}

/* A thread for each column of each band of rows. */
constexpr int BAND = 128;
template <typename Term> __global__ void each_column_sum(double *s, int64_t rows, int64_t n, Term term) {
  int64_t j = int64_t{blockIdx.x} * blockDim.x + threadIdx.x, first = int64_t{blockIdx.y} * BAND;
  if (j >= n) return;
  double sum = 0;
  SERIAL(i, first, min(first + BAND, rows)) sum += term(i, j);
  atomicAdd(&s[j], sum);
}

#define IN_LOOP static __device__ __forceinline__
#define FOR_1D(i, lo, hi, ...) launch_1d(lo, hi, [=] __device__(int64_t i) __VA_ARGS__)
#define SIMD_1D FOR_1D
#define FOR_2D(i, i0, i1, j, j0, j1, ...) launch_2d(i0, i1, j0, j1, [=] __device__(int64_t i, int64_t j) __VA_ARGS__)
#define FOR_3D(i, j, k, lo, hi, ...) launch_3d(lo, hi, [=] __device__(int64_t i, int64_t j, int64_t k) __VA_ARGS__)
#define ROW_SUMS(LOOP, i, rows, j, count, term, ...)                                                                   \
  each_row_sum<<<blocks_for(rows, 8), dim3(32, 8), 0, stream()>>>(                                                     \
      rows, [=] __device__([[maybe_unused]] int64_t i) { return int64_t{count}; },                                     \
      [=] __device__(int64_t i, int64_t j) { return term; }, [=] __device__(int64_t i, double sum) { __VA_ARGS__; })
#define COLUMN_SUMS(s, i, rows, j, n, term)                                                                            \
  each_column_sum<<<dim3(blocks_for(n, 256), blocks_for(rows, BAND)), 256, 0, stream()>>>(                             \
      s, rows, n, [=] __device__(int64_t i, int64_t j) { return term; })

#endif

#endif
