// Chains of dense products, after PolyBench.
#include "linear.h"

#include "trial.h"

// All matrices are row-major. y = alpha A x + beta y; y = alpha A' x + beta y.
#ifdef __CUDACC__
static void along(double *y, const double *A, const double *x, int64_t n, double alpha, double beta) {
  CUDA(cublasDgemv(cublas(), CUBLAS_OP_T, n, n, &alpha, A, n, x, 1, &beta, y, 1));
}

static void down(double *y, const double *A, const double *x, int64_t n, double alpha, double beta) {
  CUDA(cublasDgemv(cublas(), CUBLAS_OP_N, n, n, &alpha, A, n, x, 1, &beta, y, 1));
}
#else
static void along(double *__restrict y, const double *__restrict A, const double *__restrict x, int64_t n, double alpha,
                  double beta) {
  FOR_1D(i, 0, n, {
    double s = 0;
    PRAGMA(omp simd reduction(+ : s)) for (int64_t j = 0; j < n; j++) s += A[i * n + j] * x[j];
    y[i] = alpha * s + beta * y[i];
  });
}

static void down(double *__restrict y, const double *__restrict A, const double *__restrict x, int64_t n, double alpha,
                 double beta) {
  for (int64_t j = 0; j < n; j++) y[j] *= beta;
#pragma omp parallel for reduction(+ : y[:n])
  for (int64_t i = 0; i < n; i++) {
    const double a = alpha * x[i];
    ALONG(j, 0, n, { y[j] += a * A[i * n + j]; });
  }
}
#endif

CASE_WITH(two_mm, NEEDS_BLAS) {
  const int64_t n = ON_GPU ? t.pick(1000, 4000) : t.pick(500, 1000), k = n * 112 / 100;
  OUT(Mat, D, 0, 1, n, n);
  OUT(Mat, T, 0, 1, n, n);
  IN(Mat, A, -1, 1, n, k);
  IN(Mat, B, -1, 1, k, n);
  IN(Mat, C, -1, 1, n, n);
  AGAINST (two_mm, D_, T_, A_, B_, C_, 1.5, .5) {
    blas_gemm({ELEMENT_F64, n, n, k, false, false, 1.5, 0}, T, A, B);
    blas_gemm({ELEMENT_F64, n, n, n, false, false, 1, .5}, D, T, C);
  }
}

CASE(atax) {
  const int64_t n = t.pick(1000, 8000);
  OUT(Vec, y, 0, 1, n);
  OUT(Vec, s, 0, 1, n);
  IN(Mat, A, -1, 1, n, n);
  IN(Vec, x, -1, 1, n);
  AGAINST (atax, y_, s_, A_, x_) {
    along(s, A, x, n, 1, 0);
    down(y, A, s, n, 1, 0);
  }
}

CASE(gemver) {
  const int64_t n = t.pick(1000, 7000);
  OUT(Mat, A, -1, 1, n, n);
  OUT(Vec, x, 0, 1, n);
  OUT(Vec, w, 0, 1, n);
  IN(Vec, u1, -1, 1, n);
  IN(Vec, v1, -1, 1, n);
  IN(Vec, u2, -1, 1, n);
  IN(Vec, v2, -1, 1, n);
  IN(Vec, y, -1, 1, n);
  IN(Vec, z, -1, 1, n);
  AGAINST (gemver, A_, x_, w_, u1_, v1_, u2_, v2_, y_, z_, 1.5, 1.2) {
    FOR_2D(i, 0, n, j, 0, n, { A[i * n + j] += u1[i] * v1[j] + u2[i] * v2[j]; });
    SIMD_1D(i, 0, n, { x[i] = z[i]; });
    down(x, A, y, n, 1.2, 1);
    along(w, A, x, n, 1.5, 1);
  }
}
