-- Kernels over a structured mesh that is stored flat. Rows are jp apart and planes kp apart; `zones` lists the real
-- zones.
use "types.lua"

kernel "del_dot_vec_2d" {
  args = "Vec div, const Vec x, const Vec y, const Vec u, const Vec v, const Ints zones, i64 jp",
  body = [=[
    forall (n in zones) {
      const i64 a = zones[n], b = a + 1, c = b + jp, d = a + jp;
      const f64 xi = 0.5 * (x[b] + x[c] - x[d] - x[a]), xj = 0.5 * (x[c] + x[d] - x[a] - x[b]);
      const f64 yi = 0.5 * (y[b] + y[c] - y[d] - y[a]), yj = 0.5 * (y[c] + y[d] - y[a] - y[b]);
      const f64 ui = 0.5 * (u[b] + u[c] - u[d] - u[a]), uj = 0.5 * (u[c] + u[d] - u[a] - u[b]);
      const f64 vi = 0.5 * (v[b] + v[c] - v[d] - v[a]), vj = 0.5 * (v[c] + v[d] - v[a] - v[b]);
      const f64 r = 1 / (xi * yj - xj * yi + 1e-20);
      div[a] = r * (ui * yj - uj * yi) + r * (vj * xi - vi * xj)
        + (v[a] + v[b] + v[c] + v[d]) / (y[a] + y[b] + y[c] + y[d]);
    }
  ]=],
}

record "P3" [=[ f64 x, y, z; ]=]
func "span" {
  args = "const Vec x, const Vec y, const Vec z, i64 to, i64 from", returns = "P3",
  body = [=[ return P3(x[to] - x[from], y[to] - y[from], z[to] - z[from]); ]=],
}
func "triple" {
  args = "P3 a, P3 b, P3 c, P3 d", returns = "f64",
  body = [=[ return (a.x + b.x) * (c.y * d.z - c.z * d.y) + (a.y + b.y) * (c.z * d.x - c.x * d.z)
    + (a.z + b.z) * (c.x * d.y - c.y * d.x); ]=],
}
kernel "vol3d" {
  args = "Vec vol, const Vec x, const Vec y, const Vec z, i64 jp, i64 kp",
  body = [=[
    forall (i in 0..vol.size - kp - jp - 1) {
      const i64 far = i + 1 + jp + kp;
      const P3 a = span(x, y, z, far, i + 1), b = span(x, y, z, far, i + jp), c = span(x, y, z, far, i + kp);
      const P3 d = span(x, y, z, i + 1 + jp, i), e = span(x, y, z, i + 1 + kp, i), f = span(x, y, z, i + jp + kp, i);
      vol[i] = (triple(a, f, b, d) + triple(b, e, c, f) + triple(c, d, a, e)) * (1.0 / 12);
    }
  ]=],
}

kernel "matvec_3d_stencil" {
  doc = "A symmetric 27-point matrix, of which 14 diagonals are stored.",
  args = "Vec b, const Mat m, const Vec x, const Ints zones, i64 jp, i64 kp",
  body = [=[
    forall (n in zones) {
      const i64 i = zones[n];
      f64 s = m[13, i] * x[i];
      for (d in 0..13) {
        const i64 o = (d % 3 - 1) + (d / 3 % 3 - 1) * jp + (d / 9 - 1) * kp;
        s += m[d, i] * x[i + o] + m[d, i - o] * x[i - o];
      }
      b[i] = s;
    }
  ]=],
}

kernel "nodal_accumulation" {
  args = "Vec x, const Vec vol, const Ints zones, i64 jp, i64 kp",
  body = [=[
    forall (n in zones) {
      const i64 i = zones[n];
      const f64 share = 0.125 * vol[i];
      for (c in 0..2, b in 0..2, a in 0..2) atomic_add(x[i + a + b * jp + c * kp], share);
    }
  ]=],
}

kernel "zonal_accumulation" {
  args = "Vec vol, const Vec x, const Ints zones, i64 jp, i64 kp",
  body = [=[
    forall (n in zones) {
      const i64 i = zones[n];
      vol[i] = 0.125 * sum(x[i + a + b * jp + c * kp] for c in 0..2, b in 0..2, a in 0..2);
    }
  ]=],
}
