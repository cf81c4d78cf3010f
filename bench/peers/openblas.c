/* OpenBLAS as the peer of best.h. Each OpenMP thread calls it on a part, with its own threads off: two pools that
   spin in turn would slow each other. */
#include "best.h"

#include "loops.h"

#include <cblas.h>
#include <omp.h>

/* The block of C that starts at (i, j) and is m x n. */
static void gemm_block(Product p, void *c, const void *a, const void *b, int64_t i, int64_t j, int m, int n) {
  enum CBLAS_TRANSPOSE form_a = p.a_transposed ? CblasTrans : CblasNoTrans;
  enum CBLAS_TRANSPOSE form_b = p.b_transposed ? CblasTrans : CblasNoTrans;
  int lda = (int)(p.a_transposed ? p.m : p.k), ldb = (int)(p.b_transposed ? p.k : p.n), ldc = (int)p.n, k = (int)p.k;
  int64_t in_a = p.a_transposed ? i : i * p.k, in_b = p.b_transposed ? j * p.k : j, in_c = i * p.n + j;
  if (p.element == ELEMENT_F32)
    cblas_sgemm(CblasRowMajor, form_a, form_b, m, n, k, (float)p.alpha, (const float *)a + in_a, lda,
                (const float *)b + in_b, ldb, (float)p.beta, (float *)c + in_c, ldc);
  else
    cblas_dgemm(CblasRowMajor, form_a, form_b, m, n, k, p.alpha, (const double *)a + in_a, lda,
                (const double *)b + in_b, ldb, p.beta, (double *)c + in_c, ldc);
}

void blas_gemm(Product product, void *c, const void *a, const void *b) {
  int parts = omp_get_max_threads(), m = (int)product.m, n = (int)product.n;
  if (parts == 1) {
    gemm_block(product, c, a, b, 0, 0, m, n);
    return;
  }
  FOR_1D(p, 0, parts, {
    int64_t longer = m >= n ? m : n, lo = longer * p / parts;
    int count = (int)(longer * (p + 1) / parts - lo);
    if (m >= n)
      gemm_block(product, c, a, b, lo, 0, count, n);
    else
      gemm_block(product, c, a, b, 0, lo, m, count);
  });
}

void blas_complex_gemm(void *c, const void *a, const void *b, int64_t n) {
  const double one[] = {1, 0}, zero[] = {0, 0};
  int parts = omp_get_max_threads(), edge = (int)n;
  FOR_1D(p, 0, parts, {
    int64_t lo = n * p / parts, hi = n * (p + 1) / parts;
    cblas_zgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)(hi - lo), edge, edge, one,
                (const double *)a + 2 * lo * n, edge, b, edge, zero, (double *)c + 2 * lo * n, edge);
  });
}

void blas_transpose(double *to, const double *from, int64_t n) {
  int parts = omp_get_max_threads();
  FOR_1D(p, 0, parts, {
    int64_t lo = n * p / parts, hi = n * (p + 1) / parts;
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)(hi - lo), (int)n, 1, from + lo * n, (int)n, to + lo, (int)n);
  });
}

void blas_reverse_axes(double *to, const double *from, int64_t n) {
  int edge = (int)n, plane = edge * edge;
  FOR_1D(j, 0, n, cblas_domatcopy(CblasRowMajor, CblasTrans, edge, edge, 1, from + j * n, plane, to + j * n, plane));
}
