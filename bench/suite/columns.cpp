// Column physics: recurrences, long local arrays and narrow blocks.
#include "columns.h"

#include "trial.h"

constexpr int LEVELS = 137;

CASE(column_locals) {
  const int64_t n = t.pick(ON_GPU ? 8224 : 2080, 100000);
  OUT(Mat, heating, 0, 1, LEVELS, n);
  IN(Mat, depth, 0, .1, LEVELS, n);
  IN(Mat, source, 0, 1, LEVELS, n);
  AGAINST (column_locals, heating_, depth_, source_)
    BUNDLES(j, n, 32, {
      double clear[LEVELS][W], glow[LEVELS][W], down[LEVELS][W], up[LEVELS][W], share[LEVELS][W], f[W] = {}, seen[W];
      for (int k = 0; k < LEVELS; k++)
        LANES({
          clear[k][l] = exp(-depth[k * n + j + l]);
          glow[k][l] = source[k * n + j + l] * (1 - clear[k][l]);
          down[k][l] = f[l] = f[l] * clear[k][l] + glow[k][l];
        });
      LANES({ seen[l] = 1; });
      for (int k = LEVELS - 1; k >= 0; k--)
        LANES({
          up[k][l] = f[l] = f[l] * clear[k][l] + glow[k][l];
          share[k][l] = seen[l] *= clear[k][l];
        });
      for (int k = 0; k < LEVELS; k++)
        LANES({
          heating[k * n + j + l] = (up[k][l] + down[k][l] + f[l] * share[k][l]) * (1 - clear[k][l]) - 2 * glow[k][l];
        });
    });
}

CASE(own_top) {
  const int64_t n = t.pick(ON_GPU ? 8224 : 2080, 100000), levels = unknown(LEVELS);
  OUT(Mat, flux, 0, 1, levels, n);
  IN(Mat, depth, 0, .1, levels, n);
  IN(Ints, top, 10, 60, n);
  AGAINST (own_top, flux_, depth_, top_)
    BUNDLES(j, n, 32, {
      double f[W] = {};
      for (int k = 0; k < levels; k++)
        if (ANY(k >= top[j + l]))
          LANES({
            const double next = f[l] * exp(-depth[k * n + j + l]) + 1;
            f[l] = k >= top[j + l] ? next : 0;
            if (k >= top[j + l]) flux[k * n + j + l] = next;
          });
    });
}

CASE(cube) {
  const int64_t n = t.pick(1000000, 30000000);
  OUT(Vec, y, 0, 1, n);
  IN(Vec, x, -2, 2, n);
  AGAINST (cube, y_, x_) SIMD_1D(i, 0, n, { y[i] = x[i] * x[i] * x[i]; });
}

static void blocks_of(Trial &t, int64_t width) {
  const int64_t blocks = t.pick(4800, 120000) / width, n = unknown(LEVELS), m = unknown(width);
  OUT(Cube, u, 0, 1, blocks, n, m);
  OUT(Cube, work, 0, 1, blocks, n, m);
  IN(Cube, kappa, 0, 1, blocks, n, m);
  AGAINST (tridiagonal, u_, work_, kappa_) {
#ifdef __CUDACC__
    FOR_1D(column, 0, blocks * m, {
      int64_t at = column / m * n * m + column % m;
      double c = 0, d = 0, before = 0;
      for (int k = 0; k < n; k++, at += m) {
        const double after = k < n - 1 ? kappa[at + m] : 0, r = 1 / (1 + before + after + before * c);
        work[at] = c = -after * r;
        u[at] = d = (u[at] + before * d) * r;
        before = after;
      }
      at -= 2 * m;
      for (int k = n - 2; k >= 0; k--, at -= m) u[at] = d = u[at] - work[at] * d;
    });
#else
#define LEVEL(k, BEFORE, AFTER, C, D)                                                                                  \
  ALONG(j, 0, m, {                                                                                                     \
    const int64_t at = (b * n + k) * m + j;                                                                            \
    const double before = BEFORE, after = AFTER, r = 1 / (1 + before + after + before * C);                            \
    work[at] = -after * r;                                                                                             \
    u[at] = (u[at] + before * D) * r;                                                                                  \
  })
    FOR_1D(b, 0, blocks, {
      LEVEL(0, 0, kappa[at + m], 0, 0);
      for (int64_t k = 1; k < n - 1; k++) {
        LEVEL(k, kappa[at], kappa[at + m], work[at - m], u[at - m]);
      }
      LEVEL(n - 1, kappa[at], 0, work[at - m], u[at - m]);
      for (int64_t k = n - 2; k >= 0; k--) {
        ALONG(j, 0, m, {
          const int64_t at = (b * n + k) * m + j;
          u[at] -= work[at] * u[at + m];
        });
      }
    });
#endif
  }
}

CASE(tridiagonal_4) { blocks_of(t, 4); }

CASE(tridiagonal_12) { blocks_of(t, 12); }
