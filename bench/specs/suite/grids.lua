-- Stencils and sweeps over time steps, after PolyBench.
use "types.lua"

kernel "adi" {
  args = "Mat u, Mat v, Mat p, Mat q, f64 a, f64 b, f64 d, f64 e, i64 steps",
  body = [=[
    const i64 n = u.extent(0);
    for (t in 0..steps) {
      forall (i in 1..n - 1) {
        v[0, i] = 1; p[i, 0] = 0; q[i, 0] = 1;
        for (j in 1..n - 1) {
          const f64 pivot = a * p[i, j - 1] + b;
          p[i, j] = -a / pivot;
          q[i, j] = (-d * u[j, i - 1] + (1 + 2 * d) * u[j, i] - d * u[j, i + 1] - a * q[i, j - 1]) / pivot;
        }
        v[n - 1, i] = 1;
        for (back in 1..n - 1) { const i64 j = n - 1 - back; v[j, i] = p[i, j] * v[j + 1, i] + q[i, j]; }
      }
      forall (i in 1..n - 1) {
        u[i, 0] = 1; p[i, 0] = 0; q[i, 0] = 1;
        for (j in 1..n - 1) {
          const f64 pivot = d * p[i, j - 1] + e;
          p[i, j] = -d / pivot;
          q[i, j] = (-a * v[i - 1, j] + (1 + 2 * a) * v[i, j] - a * v[i + 1, j] - d * q[i, j - 1]) / pivot;
        }
        u[i, n - 1] = 1;
        for (back in 1..n - 1) { const i64 j = n - 1 - back; u[i, j] = p[i, j] * u[i, j + 1] + q[i, j]; }
      }
    }
  ]=],
}

kernel "fdtd_2d" {
  args = "Mat ex, Mat ey, Mat hz, const Vec source",
  body = [=[
    const i64 nx = hz.extent(0), ny = hz.extent(1);
    for (t in source) {
      forall (j in 0..ny) ey[0, j] = source[t];
      forall (i in 1..nx, j in 0..ny) ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j]);
      forall (i in 0..nx, j in 1..ny) ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1]);
      forall (i in 0..nx - 1, j in 0..ny - 1) hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j]);
    }
  ]=],
}

kernel "floyd_warshall" {
  doc = "RAJAPerf's form, with separate input and output, for the first `steps` values of k.",
  args = "Mat to, const Mat from, i64 steps",
  body = [=[ for (k in 0..steps) forall (i, j in to) to[i, j] = min(from[i, j], from[i, k] + from[k, j]); ]=],
}

func "diffuse" {
  args = "Cube b, const Cube a",
  body = [=[
    forall (i, j, k in a.interior(1))
      b[i, j, k] = 0.125 * (a[i + 1, j, k] - 2 * a[i, j, k] + a[i - 1, j, k])
        + 0.125 * (a[i, j + 1, k] - 2 * a[i, j, k] + a[i, j - 1, k])
                 + 0.125 * (a[i, j, k + 1] - 2 * a[i, j, k] + a[i, j, k - 1]) + a[i, j, k];
  ]=],
}
kernel "heat_3d" { args = "Cube a, Cube b, i64 steps",
  body = [=[ for (t in 0..steps) { diffuse(b, a); diffuse(a, b); } ]=] }

kernel "jacobi_1d" {
  args = "Vec a, Vec b, i64 steps",
  body = [=[
    for (t in 0..steps) {
      forall (i in a.interior(1)) b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
      forall (i in a.interior(1)) a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
    }
  ]=],
}

kernel "jacobi_2d" {
  args = "Mat a, Mat b, i64 steps",
  body = [=[
    for (t in 0..steps) {
      forall (i, j in a.interior(1)) b[i, j] = 0.2 * (a[i, j] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j] + a[i - 1, j]);
      forall (i, j in a.interior(1)) a[i, j] = 0.2 * (b[i, j] + b[i, j - 1] + b[i, j + 1] + b[i + 1, j] + b[i - 1, j]);
    }
  ]=],
}
