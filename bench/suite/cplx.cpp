// A complex matrix product.
#include "cplx.h"

#include "trial.h"

CASE_WITH(complex_product, NEEDS_BLAS) {
  const int64_t n = ON_GPU ? t.pick(1000, 3000) : t.pick(400, 800);
  PARTS(true, double, CMat, C, -1, 1, n, n);
  PARTS(false, double, CMat, A, -1, 1, n, n);
  PARTS(false, double, CMat, B, -1, 1, n, n);
  AGAINST (complex_product, C_, A_, B_) blas_complex_gemm(C, A, B, n);
}
