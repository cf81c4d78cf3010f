/* libxsmm as the peer of best.h: its kernel for the size is compiled once, and called for each matrix. */
#include "best.h"

#include <err.h>
#include <libxsmm.h>

void batch_gemm(double *c, const double *a, const double *b, int n, int64_t count) {
  static libxsmm_dmmfunction kernel;
  static int kernel_size;
  if (n != kernel_size) {
    const double alpha = 1, beta = 0;
    const int flags = LIBXSMM_GEMM_FLAG_NONE, prefetch = LIBXSMM_PREFETCH_NONE;
    kernel = libxsmm_dmmdispatch(n, n, n, NULL, NULL, NULL, &alpha, &beta, &flags, &prefetch);
    if (!kernel) errx(1, "libxsmm has no kernel for %d x %d on this instruction set", n, n);
    kernel_size = n;
  }
  /* libxsmm's matrices are dense by columns, so it is given the transposed product. */
  for (int64_t at = 0, step = (int64_t)n * n; at < count * step; at += step) kernel(b + at, a + at, c + at);
}
