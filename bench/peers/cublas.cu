/* cuBLAS as the peer of best.h, in its default mode: f64 tensor cores, and full f32 precision. Its matrices are dense
   by columns, so it is given the transposed products. */
#include "best.h"

#include "cublas.cuh"
#include "plain_second.h"

cublasHandle_t cublas() {
  static cublasHandle_t handle;
  if (!handle) {
    CUDA(cublasCreate(&handle));
    CUDA(cublasSetStream(handle, stream()));
  }
  return handle;
}

static const double ONE = 1, ZERO = 0;

double peer_dot_f64(const double *x, const double *y, int64_t n) {
  double sum = 0;
  CUDA(cublasDdot(cublas(), static_cast<int>(n), x, 1, y, 1, &sum));
  return sum;
}

float peer_dot_f32(const float *x, const float *y, int64_t n) {
  float sum = 0;
  CUDA(cublasSdot(cublas(), static_cast<int>(n), x, 1, y, 1, &sum));
  return sum;
}

void peer_su3(void *c, const void *a, const void *b, int64_t sites) {
  const cuDoubleComplex one = {1, 0}, zero = {0, 0};
  CUDA(cublasZgemmStridedBatched(cublas(), CUBLAS_OP_N, CUBLAS_OP_N, 3, 3, 3, &one,
                                 static_cast<const cuDoubleComplex *>(b), 3, 9, static_cast<const cuDoubleComplex *>(a),
                                 3, 9, &zero, static_cast<cuDoubleComplex *>(c), 3, 9, static_cast<int>(sites)));
}

template <typename Real, typename Gemm> static void gemm(Gemm call, Product p, void *c, const void *a, const void *b) {
  auto alpha = static_cast<Real>(p.alpha), beta = static_cast<Real>(p.beta);
  int m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
  CUDA(call(cublas(), p.b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, p.a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, m, k,
            &alpha, static_cast<const Real *>(b), p.b_transposed ? k : n, static_cast<const Real *>(a),
            p.a_transposed ? m : k, &beta, static_cast<Real *>(c), n));
}

void blas_gemm(Product product, void *c, const void *a, const void *b) {
  if (product.element == ELEMENT_F32)
    gemm<float>(cublasSgemm, product, c, a, b);
  else
    gemm<double>(cublasDgemm, product, c, a, b);
}

void blas_complex_gemm(void *c, const void *a, const void *b, int64_t n) {
  const cuDoubleComplex one = {1, 0}, zero = {0, 0};
  int edge = static_cast<int>(n);
  CUDA(cublasZgemm(cublas(), CUBLAS_OP_N, CUBLAS_OP_N, edge, edge, edge, &one, static_cast<const cuDoubleComplex *>(b),
                   edge, static_cast<const cuDoubleComplex *>(a), edge, &zero, static_cast<cuDoubleComplex *>(c),
                   edge));
}

void blas_transpose(double *to, const double *from, int64_t n) {
  int edge = static_cast<int>(n);
  CUDA(cublasDgeam(cublas(), CUBLAS_OP_T, CUBLAS_OP_N, edge, edge, &ONE, from, edge, &ZERO, to, edge, to, edge));
}

void peer_rank_update(double *c, const double *a, double alpha, double beta, int64_t n, int64_t depth) {
  int edge = static_cast<int>(n), k = static_cast<int>(depth);
  CUDA(cublasDsyrk(cublas(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, edge, k, &alpha, a, k, &beta, c, edge));
}

void batch_gemm(double *c, const double *a, const double *b, int n, int64_t count) {
  int64_t step = int64_t{n} * n;
  CUDA(cublasDgemmStridedBatched(cublas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &ONE, b, n, step, a, n, step, &ZERO, c, n,
                                 step, static_cast<int>(count)));
}
