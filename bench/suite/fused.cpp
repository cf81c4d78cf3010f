// Loops that store a result and also reduce it.
#include "fused.h"

#include "trial.h"

CASE_WITH(product_norm, NEEDS_BLAS) { // the peer takes two passes
  const int64_t n = ON_GPU ? t.pick(1000, 3000) : t.pick(400, 900);
  OUT(Mat, C, 0, 1, n, n);
  IN(Mat, A, -1, 1, n, n);
  IN(Mat, B, -1, 1, n, n);
  double *const got = t.got;
  AGAINST (product_norm, C_, A_, B_, got) {
    double squares = 0;
    blas_gemm({ELEMENT_F64, n, n, n, false, false, 1, 0}, C, A, B);
#ifdef __CUDACC__
    CUDA(cublasDdot(cublas(), n * n, C, 1, C, 1, &squares));
#else
#pragma omp parallel for simd reduction(+ : squares)
    for (int64_t i = 0; i < n * n; i++) squares += C[i] * C[i];
#endif
    t.want[0] = sqrt(squares);
  }
}

IN_LOOP double relax(double *__restrict b, const double *__restrict a, int64_t c, int64_t n) {
  const double v = (a[c - n * n] + a[c + n * n] + a[c - n] + a[c + n] + a[c - 1] + a[c + 1]) * (1.0 / 6);
  b[c] = v;
  return fabs(v - a[c]);
}
#ifdef __CUDACC__
// A thread takes 8 planes. Doubles that are not negative have the order of their bits.
__global__ void sweep(double *__restrict b, const double *__restrict a, int n, unsigned long long *change) {
  __shared__ double part[8];
  const int j = 1 + blockIdx.y * 8 + threadIdx.y, k = 1 + blockIdx.x * 32 + threadIdx.x, first = 1 + blockIdx.z * 8;
  double most = 0;
  if (j < n - 1 && k < n - 1)
    UNROLLED_FOR (int i = first; i < first + 8; i++)
      if (i < n - 1) most = fmax(most, relax(b, a, ((int64_t)i * n + j) * n + k, n));
  for (int d = 16; d; d /= 2) most = fmax(most, __shfl_xor_sync(~0u, most, d));
  if (threadIdx.x == 0) part[threadIdx.y] = most;
  __syncthreads();
  if (threadIdx.x || threadIdx.y) return;
  for (int w = 1; w < 8; w++) most = fmax(most, part[w]);
  atomicMax(change, (unsigned long long)__double_as_longlong(most));
}
#endif

CASE(stencil_max) {
  const int64_t n = t.pick(102, 302);
  OUT(Cube, b, 0, 1, n, n, n);
  IN(Cube, a, 0, 1, n, n, n);
  double *const got = t.got;
  [[maybe_unused]] auto *const result = (unsigned long long *)t.temporary(8);
  AGAINST (stencil_max, b_, a_, got) {
    double change = 0;
#ifdef __CUDACC__
    cudaMemsetAsync(result, 0, 8, stream());
    sweep<<<dim3((n + 29) / 32, (n + 5) / 8, (n + 5) / 8), dim3(32, 8), 0, stream()>>>(b, a, n, result);
    copy(&change, result, 8);
#else
#pragma omp parallel for collapse(2) reduction(max : change)
    for (int64_t i = 1; i < n - 1; i++)
      for (int64_t j = 1; j < n - 1; j++) {
#pragma omp simd reduction(max : change)
        for (int64_t k = 1; k < n - 1; k++) {
          const double d = relax(b, a, (i * n + j) * n + k, n);
          change = d > change ? d : change;
        }
      }
#endif
    t.want[0] = change;
  }
}
