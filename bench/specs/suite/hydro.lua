-- Equations of state and short recurrences, after RAJAPerf.
use "types.lua"

func "viscosity" {
  args = "f64 c2, f64 linear, f64 quadratic", returns = "f64",
  body = [=[ return (c2 <= 1e-37 ? 3e-19 : sqrt(c2)) * linear + quadratic; ]=],
}
func "floored" {
  args = "f64 e, f64 cut, f64 least", returns = "f64",
  body = [=[ f64 r = e; if (abs(r) < cut) r = 0; if (r < least) r = least; return r; ]=],
}
kernel "energy" {
  args = [[Vec e, Vec q, const Vec e0, const Vec dv, const Vec p, const Vec p0, const Vec q0, const Vec work,
    const Vec comp,
           const Vec ph, const Vec bvc, const Vec pbvc, const Vec ql, const Vec qq, const Vec v, f64 rho, f64 cut,
             f64 emin]],
  body = [=[
    forall (i in e) e[i] = e0[i] - 0.5 * dv[i] * (p0[i] + q0[i]) + 0.5 * work[i];
    forall (i in e)
      if (dv[i] > 0) q[i] = 0;
      else {
        const f64 h = 1 / (1 + comp[i]);
        q[i] = viscosity((pbvc[i] * e[i] + h * h * bvc[i] * ph[i]) / rho, ql[i], qq[i]);
      }
    forall (i in e) e[i] += 0.5 * dv[i] * (3 * (p0[i] + q0[i]) - 4 * (ph[i] + q[i]));
    forall (i in e) e[i] = floored(e[i] + 0.5 * work[i], cut, emin);
    forall (i in e) {
      f64 t = 0;
      if (dv[i] <= 0) t = viscosity((pbvc[i] * e[i] + v[i] * v[i] * bvc[i] * p[i]) / rho, ql[i], qq[i]);
      e[i] = floored(e[i] - (7 * (p0[i] + q0[i]) - 8 * (ph[i] + q[i]) + (p[i] + t)) * dv[i] / 6, cut, emin);
    }
    forall (i in e)
      if (dv[i] <= 0) {
        q[i] = viscosity((pbvc[i] * e[i] + v[i] * v[i] * bvc[i] * p[i]) / rho, ql[i], qq[i]);
        if (abs(q[i]) < cut) q[i] = 0;
      }
  ]=],
}

kernel "pressure" {
  args = "Vec p, Vec bvc, const Vec comp, const Vec e, const Vec v, f64 c, f64 cut, f64 vmax, f64 pmin",
  body = [=[
    forall (i in p) bvc[i] = c * (comp[i] + 1);
    forall (i in p) {
      p[i] = bvc[i] * e[i];
      if (abs(p[i]) < cut) p[i] = 0;
      if (v[i] >= vmax) p[i] = 0;
      if (p[i] < pmin) p[i] = pmin;
    }
  ]=],
}

array "Taps" { type = "f64", shape = { 16 } }
kernel "fir" {
  args = "Vec y, const Vec x, const Taps w",
  body = [=[ forall (i in y) y[i] = sum(w[j] * x[i + j] for j in w); ]=],
}

kernel "if_quad" {
  args = "Vec x1, Vec x2, const Vec a, const Vec b, const Vec c",
  body = [=[
    forall (i in a) {
      const f64 d = b[i] * b[i] - 4 * a[i] * c[i];
      if (d >= 0) {
        const f64 s = sqrt(d);
        x2[i] = (-b[i] + s) / (2 * a[i]);
        x1[i] = (-b[i] - s) / (2 * a[i]);
      } else {
        x2[i] = 0;
        x1[i] = 0;
      }
    }
  ]=],
}

kernel "diff_predict" {
  args = "Mat p, const Mat c",
  body = [=[
    forall (i in p.axis(1)) {
      f64 carry = c[4, i];
      for (r in 4..13) {
        const f64 next = carry - p[r, i];
        p[r, i] = carry;
        carry = next;
      }
      p[13, i] = carry;
    }
  ]=],
}

kernel "gen_lin_recur" {
  args = "Vec b, Vec s, const Vec sa, const Vec sb",
  body = [=[
    const i64 n = b.size;
    forall (k in 0..n) { b[k] = sa[k] + s[k] * sb[k]; s[k] = b[k] - s[k]; }
    forall (i in 1..n + 1) { const i64 k = n - i; b[k] = sa[k] + s[k] * sb[k]; s[k] = b[k] - s[k]; }
  ]=],
}
