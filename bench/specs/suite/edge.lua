-- An edge element's matrix, from many small local arrays.
use "types.lua"
constants { gauss = { 0.5 - 0.5 / math.sqrt(3), 0.5 + 0.5 / math.sqrt(3) } }
func "hat" { args = "i64 side, f64 t", returns = "f64", body = [=[ return side == 1 ? t : 1 - t; ]=] }

kernel "edge3d" {
  doc = "The mass plus curl-curl matrix of each hexahedron's 12 edge functions, summed to one number.",
  args = "Vec total, const Vec x, const Vec y, const Vec z, i64 jp, i64 kp",
  body = [=[
    forall (i in 0..total.size - kp - jp - 1) {
      f64 X[8, 3], M[12, 12] = 0;
      for (n in 0..8) {
        const i64 at = i + n % 2 + n / 2 % 2 * jp + n / 4 * kp;
        X[n, 0] = x[at]; X[n, 1] = y[at]; X[n, 2] = z[at];
      }
      for (qx in 0..2, qy in 0..2, qz in 0..2) {
        f64 t[3] = {gauss[qx], gauss[qy], gauss[qz]};
        f64 J[3, 3] = 0, K[3, 3], val[12, 3], curl[12, 3];
        for (d in 0..3, a in 0..2, b in 0..2) {
          const i64 u = (d + 1) % 3, v = (d + 2) % 3, n = (a << u) + (b << v);
          for (c in 0..3) J[d, c] += hat(a, t[u]) * hat(b, t[v]) * (X[n + (1 << d), c] - X[n, c]);
        }
        for (d in 0..3, c in 0..3)
          K[d, c] = J[(d + 1) % 3, (c + 1) % 3] * J[(d + 2) % 3, (c + 2) % 3]
            - J[(d + 1) % 3, (c + 2) % 3] * J[(d + 2) % 3, (c + 1) % 3];
        const f64 det = J[0, 0] * K[0, 0] + J[0, 1] * K[0, 1] + J[0, 2] * K[0, 2], r = 1 / det;
        for (d in 0..3, a in 0..2, b in 0..2, c in 0..3) {
          const i64 u = (d + 1) % 3, v = (d + 2) % 3, m = 4 * d + 2 * a + b;
          val[m, c] = r * K[d, c] * hat(a, t[u]) * hat(b, t[v]);
          curl[m, c] = r * (J[u, c] * hat(a, t[u]) * (2 * b - 1) - J[v, c] * (2 * a - 1) * hat(b, t[v]));
        }
        for (m in 0..12, p in m..12)
          M[m, p] += 0.125 * abs(det) * sum(val[m, c] * val[p, c] + curl[m, c] * curl[p, c] for c in 0..3);
      }
      f64 s = 0;
      for (m in 0..12, p in m..12) s += (m == p ? 1 : 2) * M[m, p];
      total[i] = s;
    }
  ]=],
}
