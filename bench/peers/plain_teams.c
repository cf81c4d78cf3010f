/* The kernels of plain_teams.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain_teams.h"

#include "loops.h"

#include <math.h>

void plain_row_norms(double *norms, const double *a, int64_t n) {
  ROW_SUMS(FOR_1D, r, n, j, n, a[r * n + j] * a[r * n + j], norms[r] = sqrt(sum));
}

#ifdef __CUDACC__
/* A warp for each row. */
static __global__ void row_prefixes_by_warp(double *__restrict p, const double *__restrict a, int64_t n) {
  int64_t r = blockIdx.x * blockDim.y + threadIdx.y;
  double before = 0;
  for (int64_t j = threadIdx.x; r < n && j - threadIdx.x < n; j += 32) {
    double own = j < n ? a[r * n + j] : 0, sum = own;
    for (unsigned apart = 1; apart < 32; apart *= 2) {
      double earlier = __shfl_up_sync(~0U, sum, apart);
      if (threadIdx.x >= apart) sum += earlier;
    }
    if (j < n) p[r * n + j] = before + (sum - own);
    before += __shfl_sync(~0U, sum, 31);
  }
}

void plain_row_prefixes(double *p, const double *a, int64_t n) {
  row_prefixes_by_warp<<<blocks_for(n, 8), dim3(32, 8), 0, stream()>>>(p, a, n);
}

/* A block has a thread for each bin. */
static __global__ void count_in_shared_memory(int32_t *counts, const int32_t *keys, int64_t n) {
  __shared__ int32_t own[HISTOGRAM_BINS];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&own[keys[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

void plain_histogram(int32_t *counts, const int32_t *keys, int64_t n) {
  count_in_shared_memory<<<2048, HISTOGRAM_BINS, 0, stream()>>>(counts, keys, n);
}
#else
void plain_row_prefixes(double *p, const double *a, int64_t n) {
  FOR_1D(r, 0, n, {
    double before = 0;
    SERIAL(j, 0, n) {
      p[r * n + j] = before;
      before += a[r * n + j];
    }
  });
}

void plain_histogram(int32_t *counts, const int32_t *keys, int64_t n) {
#pragma omp parallel for reduction(+ : counts[:HISTOGRAM_BINS])
  SERIAL(i, 0, n) counts[keys[i]]++;
}
#endif

void plain_smooth(double *y, const double *x, int64_t n) {
  FOR_1D(i, 0, n, { y[i] = 0.25 * x[i] + 0.5 * x[i + 1] + 0.25 * x[i + 2]; });
}

void plain_run_sums(double *sums, const double *x, int64_t runs) {
  ROW_SUMS(FOR_1D, r, runs, i, TREE_RUN, x[r * TREE_RUN + i], sums[r] = sum);
}
