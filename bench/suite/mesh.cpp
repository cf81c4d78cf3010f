// Kernels over a structured mesh that is stored flat.
#include "mesh.h"

#include "trial.h"

// n^3 zones with one layer of ghosts; the list names the real ones in order.
#define MESH(small, large)                                                                                             \
  const int64_t n = t.pick(small, large), jp = n + 3, kp = jp * jp, nodes = kp * jp, count = n * n * n;                \
  IN(Ints, zones, 0, 0, count);                                                                                        \
  FOR_1D(z, 0, count, { zones[z] = z % n + 1 + (z / n % n + 1) * jp + (z / n / n + 1) * kp; })

CASE(del_dot_vec_2d) {
  const int64_t n = t.pick(1000, 3500), jp = n + 3, nodes = jp * jp;
  IN(Ints, zones, 0, 0, n * n);
  IN(Vec, x, 0, .3, nodes);
  IN(Vec, y, 0, .3, nodes);
  IN(Vec, u, -1, 1, nodes);
  IN(Vec, v, -1, 1, nodes);
  OUT(Vec, div, 0, 1, nodes);
  FOR_1D(z, 0, n * n, { zones[z] = z % n + 1 + (z / n + 1) * jp; });
  FOR_1D(i, 0, nodes, {
    x[i] += i % jp;
    y[i] += i / jp;
  });
  AGAINST (del_dot_vec_2d, div_, x_, y_, u_, v_, zones_, jp)
    SIMD_1D(z, 0, n * n, {
      const int64_t a = zones[z], b = a + 1, c = b + jp, d = a + jp;
      const double xi = .5 * (x[b] + x[c] - x[d] - x[a]), xj = .5 * (x[c] + x[d] - x[a] - x[b]);
      const double yi = .5 * (y[b] + y[c] - y[d] - y[a]), yj = .5 * (y[c] + y[d] - y[a] - y[b]);
      const double ui = .5 * (u[b] + u[c] - u[d] - u[a]), uj = .5 * (u[c] + u[d] - u[a] - u[b]);
      const double vi = .5 * (v[b] + v[c] - v[d] - v[a]), vj = .5 * (v[c] + v[d] - v[a] - v[b]);
      const double r = 1 / (xi * yj - xj * yi + 1e-20);
      div[a] =
          r * (ui * yj - uj * yi) + r * (vj * xi - vi * xj) + (v[a] + v[b] + v[c] + v[d]) / (y[a] + y[b] + y[c] + y[d]);
    });
}

#define SPAN(p, to, from) const double p##x = x[to] - x[from], p##y = y[to] - y[from], p##z = z[to] - z[from]
#define TRIPLE(a, b, c, d)                                                                                             \
  ((a##x + b##x) * (c##y * d##z - c##z * d##y) + (a##y + b##y) * (c##z * d##x - c##x * d##z) +                         \
   (a##z + b##z) * (c##x * d##y - c##y * d##x))

CASE(vol3d) {
  const int64_t jp = t.pick(103, 253), kp = jp * jp, nodes = kp * jp;
  IN(Vec, x, 0, 1, nodes);
  IN(Vec, y, 0, 1, nodes);
  IN(Vec, z, 0, 1, nodes);
  OUT(Vec, vol, 0, 1, nodes);
  AGAINST (vol3d, vol_, x_, y_, z_, jp, kp)
    SIMD_1D(i, 0, nodes - kp - jp - 1, {
      const int64_t far = i + 1 + jp + kp;
      SPAN(a, far, i + 1);
      SPAN(b, far, i + jp);
      SPAN(c, far, i + kp);
      SPAN(d, i + 1 + jp, i);
      SPAN(e, i + 1 + kp, i);
      SPAN(f, i + jp + kp, i);
      vol[i] = (TRIPLE(a, f, b, d) + TRIPLE(b, e, c, f) + TRIPLE(c, d, a, e)) * (1.0 / 12);
    });
}

CASE(matvec_3d_stencil) {
  MESH(100, 160);
  IN(Mat, m, -1, 1, 14, nodes);
  IN(Vec, x, -1, 1, nodes);
  OUT(Vec, b, 0, 1, nodes);
  AGAINST (matvec_3d_stencil, b_, m_, x_, zones_, jp, kp)
    FOR_1D(z, 0, count, {
      const int64_t i = zones[z];
      double s = m[13 * nodes + i] * x[i];
      UNROLLED_FOR (int d = 0; d < 13; d++) {
        const int64_t o = (d % 3 - 1) + (d / 3 % 3 - 1) * jp + (d / 9 - 1) * kp;
        s += m[d * nodes + i] * x[i + o] + m[d * nodes + i - o] * x[i - o];
      }
      b[i] = s;
    });
}

CASE(nodal_accumulation) {
  MESH(100, ON_GPU ? 280 : 200);
  IN(Vec, vol, 0, 1, nodes);
  OUT(Vec, x, 0, 1, nodes);
  AGAINST (nodal_accumulation, x_, vol_, zones_, jp, kp)
    FOR_1D(z, 0, count, {
      const int64_t i = zones[z];
      const double share = .125 * vol[i];
      UNROLLED_FOR (int c = 0; c < 8; c++) {
        ATOMIC_ADD(x[i + c % 2 + c / 2 % 2 * jp + c / 4 * kp], share);
      }
    });
}

CASE(zonal_accumulation) {
  MESH(100, 280);
  IN(Vec, x, 0, 1, nodes);
  OUT(Vec, vol, 0, 1, nodes);
  AGAINST (zonal_accumulation, vol_, x_, zones_, jp, kp)
    FOR_1D(z, 0, count, {
      const int64_t i = zones[z], j = i + jp, k = i + kp, l = j + kp;
      vol[i] = .125 * (x[i] + x[i + 1] + x[j] + x[j + 1] + x[k] + x[k + 1] + x[l] + x[l + 1]);
    });
}
