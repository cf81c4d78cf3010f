/* The kernels of plain_teams.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain_teams.h"

#include "loops.h"

#include <math.h>

void plain_row_norms(double *norms, const double *a, int64_t n) {
  FOR_1D(r, 0, n, {
    double s = 0;
    SERIAL(j, 0, n) s += a[r * n + j] * a[r * n + j];
    norms[r] = sqrt(s);
  });
}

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
#ifdef __CUDACC__
  FOR_1D(i, 0, n, { atomicAdd(&counts[keys[i]], 1); });
#else
#pragma omp parallel for reduction(+ : counts[:HISTOGRAM_BINS])
  SERIAL(i, 0, n) counts[keys[i]]++;
#endif
}

void plain_smooth(double *y, const double *x, int64_t n) {
  FOR_1D(i, 0, n, { y[i] = 0.25 * x[i] + 0.5 * x[i + 1] + 0.25 * x[i + 2]; });
}

void plain_run_sums(double *sums, const double *x, int64_t runs) {
  FOR_1D(r, 0, runs, {
    double s = 0;
    SERIAL(i, 0, TREE_RUN) s += x[r * TREE_RUN + i];
    sums[r] = s;
  });
}
