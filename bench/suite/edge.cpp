// An edge element's matrix, from many small local arrays.
#include "edge.h"

#include "trial.h"

#define EACH(i, n) UNROLLED_FOR (int i = 0; i < n; i++)

IN_LOOP double hat(int side, double t) { return side ? t : 1 - t; }

IN_LOOP double element(const double *__restrict x, const double *__restrict y, const double *__restrict z, int64_t jp,
                       int64_t kp) {
  double X[8][3], M[12][12] = {};
  EACH (n, 8) {
    const int64_t at = n % 2 + n / 2 % 2 * jp + n / 4 * kp;
    X[n][0] = x[at];
    X[n][1] = y[at];
    X[n][2] = z[at];
  }
  for (int q = 0; q < 8; q++) {
    const double g = 0.21132486540518708, t[3] = {hat(!(q & 4), g), hat(!(q & 2), g), hat(!(q & 1), g)};
    double J[3][3] = {}, K[3][3], val[3][12], curl[3][12];
    EACH (d, 3)
      EACH (a, 2)
        EACH (b, 2) {
          const int u = (d + 1) % 3, v = (d + 2) % 3, n = (a << u) + (b << v);
          EACH (c, 3) J[d][c] += hat(a, t[u]) * hat(b, t[v]) * (X[n + (1 << d)][c] - X[n][c]);
        }
    EACH (d, 3)
      EACH (c, 3)
        K[d][c] = J[(d + 1) % 3][(c + 1) % 3] * J[(d + 2) % 3][(c + 2) % 3] -
                  J[(d + 1) % 3][(c + 2) % 3] * J[(d + 2) % 3][(c + 1) % 3];
    const double det = J[0][0] * K[0][0] + J[0][1] * K[0][1] + J[0][2] * K[0][2], r = 1 / det;
    EACH (d, 3)
      EACH (a, 2)
        EACH (b, 2)
          EACH (c, 3) {
            const int u = (d + 1) % 3, v = (d + 2) % 3, m = 4 * d + 2 * a + b;
            val[c][m] = r * K[d][c] * hat(a, t[u]) * hat(b, t[v]);
            curl[c][m] = r * (J[u][c] * hat(a, t[u]) * (2 * b - 1) - J[v][c] * (2 * a - 1) * hat(b, t[v]));
          }
    EACH (m, 12)
      EACH (p, 12)
        if (p >= m) {
          double s = 0;
          EACH (c, 3) s += val[c][m] * val[c][p] + curl[c][m] * curl[c][p];
          M[m][p] += .125 * fabs(det) * s;
        }
  }
  double s = 0;
  EACH (m, 12)
    EACH (p, 12)
      if (p >= m) s += (m == p ? 1 : 2) * M[m][p];
  return s;
}

CASE(edge3d) { // bound by arithmetic, so the CPU's sizes are smaller
  const int64_t jp = ON_GPU ? t.pick(103, 200) : t.pick(40, 64), kp = jp * jp, nodes = kp * jp;
  IN(Vec, x, 0, .2, nodes);
  IN(Vec, y, 0, .2, nodes);
  IN(Vec, z, 0, .2, nodes);
  OUT(Vec, total, 0, 1, nodes);
  FOR_1D(i, 0, nodes, {
    x[i] += i;
    y[i] += i / jp;
    z[i] += i / kp;
  });
  t.tolerance = 1e-6;
  AGAINST (edge3d, total_, x_, y_, z_, jp, kp)
    SIMD_1D(i, 0, nodes - kp - jp - 1, { total[i] = element(x + i, y + i, z + i, jp, kp); });
}
