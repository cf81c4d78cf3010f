-- Chains of dense products, after PolyBench.
use "types.lua"

kernel "two_mm" {
  args = "Mat D, Mat T, const Mat A, const Mat B, const Mat C, f64 alpha, f64 beta",
  body = [=[
    forall (i, j in T) T[i, j] = sum(alpha * A[i, k] * B[k, j] for k);
    forall (i, l in D) D[i, l] = beta * D[i, l] + sum(T[i, j] * C[j, l] for j);
  ]=],
}

kernel "atax" {
  args = "Vec y, Vec t, const Mat A, const Vec x",
  body = [=[
    forall (i in t) t[i] = sum(A[i, j] * x[j] for j);
    forall (j in y) y[j] = sum(A[i, j] * t[i] for i);
  ]=],
}

kernel "gemver" {
  args = [[Mat A, Vec x, Vec w, const Vec u1, const Vec v1, const Vec u2, const Vec v2, const Vec y, const Vec z,
    f64 alpha, f64 beta]],
  body = [=[
    forall (i, j in A) A[i, j] += u1[i] * v1[j] + u2[i] * v2[j];
    forall (i in x) x[i] = z[i] + sum(beta * A[j, i] * y[j] for j);
    forall (i in w) w[i] += sum(alpha * A[i, j] * x[j] for j);
  ]=],
}
