// Equations of state and short recurrences, after RAJAPerf.
#include "hydro.h"

#include "trial.h"

IN_LOOP double viscosity(double c2, double linear, double quadratic) {
  return (c2 <= 1e-37 ? 3e-19 : sqrt(c2)) * linear + quadratic;
}

IN_LOOP double floored(double e, double cut, double least) {
  if (fabs(e) < cut) e = 0;
  return e < least ? least : e;
}

CASE(energy) {
  const int64_t n = t.pick(1000000, 6000000);
  const double rho = 1.3, cut = 1e-7, emin = -.5;
  OUT(Vec, e, 0, 1, n);
  OUT(Vec, q, 0, 1, n);
  IN(Vec, dv, -1, 1, n);
  IN(Vec, e0, 0, 1, n);
  IN(Vec, p, 0, 1, n);
  IN(Vec, p0, 0, 1, n);
  IN(Vec, q0, 0, 1, n);
  IN(Vec, work, 0, 1, n);
  IN(Vec, comp, 0, 1, n);
  IN(Vec, ph, 0, 1, n);
  IN(Vec, bvc, 0, 1, n);
  IN(Vec, pbvc, 0, 1, n);
  IN(Vec, ql, 0, 1, n);
  IN(Vec, qq, 0, 1, n);
  IN(Vec, v, 0, 1, n);
  AGAINST (energy, e_, q_, e0_, dv_, p_, p0_, q0_, work_, comp_, ph_, bvc_, pbvc_, ql_, qq_, v_, rho, cut, emin) {
    SIMD_1D(i, 0, n, { e[i] = e0[i] - .5 * dv[i] * (p0[i] + q0[i]) + .5 * work[i]; });
    SIMD_1D(i, 0, n, {
      if (dv[i] > 0)
        q[i] = 0;
      else {
        const double h = 1 / (1 + comp[i]);
        q[i] = viscosity((pbvc[i] * e[i] + h * h * bvc[i] * ph[i]) / rho, ql[i], qq[i]);
      }
    });
    SIMD_1D(i, 0, n, { e[i] += .5 * dv[i] * (3 * (p0[i] + q0[i]) - 4 * (ph[i] + q[i])); });
    SIMD_1D(i, 0, n, { e[i] = floored(e[i] + .5 * work[i], cut, emin); });
    SIMD_1D(i, 0, n, {
      double s = 0;
      if (dv[i] <= 0) s = viscosity((pbvc[i] * e[i] + v[i] * v[i] * bvc[i] * p[i]) / rho, ql[i], qq[i]);
      e[i] = floored(e[i] - (7 * (p0[i] + q0[i]) - 8 * (ph[i] + q[i]) + (p[i] + s)) * dv[i] / 6, cut, emin);
    });
    SIMD_1D(i, 0, n, {
      if (dv[i] <= 0) {
        const double s = viscosity((pbvc[i] * e[i] + v[i] * v[i] * bvc[i] * p[i]) / rho, ql[i], qq[i]);
        q[i] = fabs(s) < cut ? 0 : s;
      }
    });
  }
}

CASE(pressure) {
  const int64_t n = t.pick(1000000, 14000000);
  const double c = .7, cut = .01, vmax = .9, pmin = -.5;
  OUT(Vec, p, 0, 1, n);
  OUT(Vec, bvc, 0, 1, n);
  IN(Vec, comp, 0, 1, n);
  IN(Vec, e, -1, 1, n);
  IN(Vec, v, 0, 1, n);
  AGAINST (pressure, p_, bvc_, comp_, e_, v_, c, cut, vmax, pmin) {
    SIMD_1D(i, 0, n, { bvc[i] = c * (comp[i] + 1); });
    SIMD_1D(i, 0, n, {
      double s = bvc[i] * e[i];
      if (fabs(s) < cut) s = 0;
      if (v[i] >= vmax) s = 0;
      p[i] = s < pmin ? pmin : s;
    });
  }
}

struct Sixteen {
  double w[16];
};

CASE(fir) {
  const int64_t n = t.pick(1000000, 32000000);
  OUT(Vec, y, 0, 1, n);
  IN(Vec, x, -1, 1, n + 15);
  IN(Taps, w, -1, 1);
  Sixteen taps; // by value: constant memory on a GPU, as in RAJAPerf
  copy(&taps, w, sizeof taps);
  const auto c = taps;
  AGAINST (fir, y_, x_, w_)
    SIMD_1D(i, 0, n, {
      double s = 0;
      UNROLLED_FOR (int j = 0; j < 16; j++) s += c.w[j] * x[i + j];
      y[i] = s;
    });
}

CASE(if_quad) {
  const int64_t n = t.pick(1000000, 14000000);
  OUT(Vec, x1, 0, 1, n);
  OUT(Vec, x2, 0, 1, n);
  IN(Vec, a, .5, 1, n);
  IN(Vec, b, -1, 1, n);
  IN(Vec, c, -1, 1, n);
  AGAINST (if_quad, x1_, x2_, a_, b_, c_)
    SIMD_1D(i, 0, n, {
      const double A = a[i], B = b[i], d = B * B - 4 * A * c[i];
      if (d >= 0) {
        const double s = sqrt(d);
        x2[i] = (-B + s) / (2 * A);
        x1[i] = (-B - s) / (2 * A);
      } else {
        x2[i] = 0;
        x1[i] = 0;
      }
    });
}

CASE(diff_predict) {
  const int64_t n = t.pick(1000000, 5000000);
  OUT(Mat, p, 0, 1, 14, n);
  IN(Mat, c, 0, 1, 5, n);
  AGAINST (diff_predict, p_, c_)
    SIMD_1D(i, 0, n, {
      double carry = c[4 * n + i];
      UNROLLED_FOR (int r = 4; r < 13; r++) {
        const double next = carry - p[r * n + i];
        p[r * n + i] = carry;
        carry = next;
      }
      p[13 * n + i] = carry;
    });
}

CASE(gen_lin_recur) {
  const int64_t n = t.pick(1000000, 16000000);
  OUT(Vec, b, 0, 1, n);
  OUT(Vec, s, 0, 1, n);
  IN(Vec, sa, 0, 1, n);
  IN(Vec, sb, .5, 1.5, n);
  AGAINST (gen_lin_recur, b_, s_, sa_, sb_) {
    SIMD_1D(k, 0, n, {
      const double old = s[k], v = sa[k] + old * sb[k];
      b[k] = v;
      s[k] = v - old;
    });
    SIMD_1D(i, 1, n + 1, {
      const int64_t k = n - i;
      const double old = s[k], v = sa[k] + old * sb[k];
      b[k] = v;
      s[k] = v - old;
    });
  }
}
