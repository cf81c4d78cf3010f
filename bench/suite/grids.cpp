// Stencils and sweeps over time steps, after PolyBench.
#include "grids.h"

#include "trial.h"

#define AT(a, i, j) a[(i)*n + (j)]

CASE(adi) { // a thread for each line, as in RAJAPerf
  const int64_t n = t.pick(1002, 3002), steps = 1;
  const double a = -1, b = 3, d = -.5, e = 2;
  OUT(Mat, u, 0, 1, n, n);
  OUT(Mat, v, 0, 1, n, n);
  OUT(Mat, p, 0, 1, n, n);
  OUT(Mat, q, 0, 1, n, n);
  AGAINST (adi, u_, v_, p_, q_, a, b, d, e, steps) {
    FOR_1D(i, 1, n - 1, {
      double P = 0, Q = 1, last = 1;
      AT(v, 0, i) = 1;
      AT(p, i, 0) = 0;
      AT(q, i, 0) = 1;
      for (int64_t j = 1; j < n - 1; j++) {
        const double pivot = a * P + b;
        Q = (-d * AT(u, j, i - 1) + (1 + 2 * d) * AT(u, j, i) - d * AT(u, j, i + 1) - a * Q) / pivot;
        AT(p, i, j) = P = -a / pivot;
        AT(q, i, j) = Q;
      }
      AT(v, n - 1, i) = 1;
      for (int64_t j = n - 2; j >= 1; j--) AT(v, j, i) = last = AT(p, i, j) * last + AT(q, i, j);
    });
    FOR_1D(i, 1, n - 1, {
      double P = 0, Q = 1, last = 1;
      AT(u, i, 0) = 1;
      AT(p, i, 0) = 0;
      AT(q, i, 0) = 1;
      for (int64_t j = 1; j < n - 1; j++) {
        const double pivot = d * P + e;
        Q = (-a * AT(v, i - 1, j) + (1 + 2 * a) * AT(v, i, j) - a * AT(v, i + 1, j) - d * Q) / pivot;
        AT(p, i, j) = P = -d / pivot;
        AT(q, i, j) = Q;
      }
      AT(u, i, n - 1) = 1;
      for (int64_t j = n - 2; j >= 1; j--) AT(u, i, j) = last = AT(p, i, j) * last + AT(q, i, j);
    });
  }
}

CASE(fdtd_2d) {
  const int64_t n = t.pick(1000, 4500), steps = t.pick(4, 1);
  OUT(Mat, ex, 0, 1, n, n);
  OUT(Mat, ey, 0, 1, n, n);
  OUT(Mat, hz, 0, 1, n, n);
  IN(Vec, source, 0, 1, steps);
  AGAINST (fdtd_2d, ex_, ey_, hz_, source_)
    for (int64_t s = 0; s < steps; s++) {
      SIMD_1D(j, 0, n, { ey[j] = source[s]; });
      FOR_2D(i, 1, n, j, 0, n, { AT(ey, i, j) -= .5 * (AT(hz, i, j) - AT(hz, i - 1, j)); });
      FOR_2D(i, 0, n, j, 1, n, { AT(ex, i, j) -= .5 * (AT(hz, i, j) - AT(hz, i, j - 1)); });
      FOR_2D(i, 0, n - 1, j, 0, n - 1,
             { AT(hz, i, j) -= .7 * (AT(ex, i, j + 1) - AT(ex, i, j) + AT(ey, i + 1, j) - AT(ey, i, j)); });
    }
}

CASE(floyd_warshall) {
  const int64_t n = t.pick(1000, 5500), steps = t.pick(16, 2);
  OUT(Mat, to, 0, 1, n, n);
  IN(Mat, from, 0, 1, n, n);
  AGAINST (floyd_warshall, to_, from_, steps)
    for (int64_t k = 0; k < steps; k++) {
      FOR_2D(i, 0, n, j, 0, n, {
        const double old = AT(from, i, j), via = AT(from, i, k) + AT(from, k, j);
        AT(to, i, j) = old < via ? old : via;
      });
    }
}

static void diffuse(double *__restrict b, const double *__restrict a, int64_t n) {
  FOR_BOX(i, 1, n - 1, j, 1, n - 1, k, 1, n - 1, {
    const int64_t c = (i * n + j) * n + k;
    b[c] = .125 * (a[c + n * n] - 2 * a[c] + a[c - n * n]) + .125 * (a[c + n] - 2 * a[c] + a[c - n]) +
           .125 * (a[c + 1] - 2 * a[c] + a[c - 1]) + a[c];
  });
}

CASE(heat_3d) {
  const int64_t n = t.pick(102, 302), steps = t.pick(4, 1);
  OUT(Cube, a, 0, 1, n, n, n);
  OUT(Cube, b, 0, 1, n, n, n);
  AGAINST (heat_3d, a_, b_, steps)
    for (int64_t s = 0; s < steps; s++) {
      diffuse(b, a, n);
      diffuse(a, b, n);
    }
}

CASE(jacobi_1d) {
  const int64_t n = t.pick(1000002, 28000002), steps = t.pick(4, 1);
  OUT(Vec, a, 0, 1, n);
  OUT(Vec, b, 0, 1, n);
  AGAINST (jacobi_1d, a_, b_, steps)
    for (int64_t s = 0; s < steps; s++) {
      SIMD_1D(i, 1, n - 1, { b[i] = .33333 * (a[i - 1] + a[i] + a[i + 1]); });
      SIMD_1D(i, 1, n - 1, { a[i] = .33333 * (b[i - 1] + b[i] + b[i + 1]); });
    }
}

CASE(jacobi_2d) {
  const int64_t n = t.pick(1002, 5302), steps = t.pick(4, 1);
  OUT(Mat, a, 0, 1, n, n);
  OUT(Mat, b, 0, 1, n, n);
  AGAINST (jacobi_2d, a_, b_, steps)
    for (int64_t s = 0; s < steps; s++) {
      FOR_2D(i, 1, n - 1, j, 1, n - 1, {
        AT(b, i, j) = .2 * (AT(a, i, j) + AT(a, i, j - 1) + AT(a, i, j + 1) + AT(a, i + 1, j) + AT(a, i - 1, j));
      });
      FOR_2D(i, 1, n - 1, j, 1, n - 1, {
        AT(a, i, j) = .2 * (AT(b, i, j) + AT(b, i, j - 1) + AT(b, i, j + 1) + AT(b, i + 1, j) + AT(b, i - 1, j));
      });
    }
}
