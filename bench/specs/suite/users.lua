-- Users' first kernels: bodies, small factorisations, escape times and uneven rows.
use "types.lua"

kernel "nbody" {
  args = "Vec32 ax, Vec32 ay, Vec32 az, const Vec32 x, const Vec32 y, const Vec32 z, const Vec32 m",
  body = [=[
    forall (i in x) {
      f32 fx = 0, fy = 0, fz = 0;
      for (j in x) {
        const f32 dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
        const f32 r = rsqrt(dx * dx + dy * dy + dz * dz + 0.01), s = m[j] * r * r * r;
        fx += s * dx; fy += s * dy; fz += s * dz;
      }
      ax[i] = fx; ay[i] = fy; az[i] = fz;
    }
  ]=],
}

array "Blocks" { type = "f64", shape = { "*", 8, 8 } }
array "Pivots" { type = "i32", shape = { "*", 8 } }
kernel "batched_lu" {
  doc = "LU with row pivoting, stored as LAPACK does: A[b, column, row], and pivots from 1.",
  args = "Blocks A, Pivots pivot",
  body = [=[
    forall (b in A.axis(0)) {
      f64 m[8, 8];
      for (j, i in m) m[j, i] = A[b, j, i];
      for (k in 0..8) {
        const i64 p = argmax(abs(m[k, i]) for i in k..8);
        pivot[b, k] = i32(p + 1);
        for (j in 0..8) { const f64 t = m[j, k]; m[j, k] = m[j, p]; m[j, p] = t; }
        const f64 r = 1 / m[k, k];
        for (i in k + 1..8) m[k, i] *= r;
        for (j in k + 1..8, i in k + 1..8) m[j, i] -= m[k, i] * m[j, k];
      }
      for (j, i in m) A[b, j, i] = m[j, i];
    }
  ]=],
}

kernel "mandelbrot" {
  args = "IntMat count, f64 h, i32 limit",
  body = [=[
    forall (i, j in count) {
      const f64 cx = -2 + j * h, cy = -1.25 + i * h;
      f64 x = 0, y = 0;
      i32 n = 0;
      while (n < limit && x * x + y * y <= 4) {
        const f64 t = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = t;
        n++;
      }
      count[i, j] = n;
    }
  ]=],
}

kernel "csr_uneven" {
  args = "Vec y, const Ints start, const Ints column, const Vec value, const Vec x",
  body = [=[ forall (r in y) y[r] = sum(value[k] * x[column[k]] for k in start[r]..start[r + 1]); ]=],
}
