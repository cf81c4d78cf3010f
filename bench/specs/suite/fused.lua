-- One forall that stores a result and also reduces it.
use "types.lua"

kernel "product_norm" {
  args = "Mat C, const Mat A, const Mat B, out f64 length",
  body = [=[
    f64 squares = 0;
    forall (i, j in C) reduce(+: squares) {
      const f64 c = sum(A[i, k] * B[k, j] for k);
      C[i, j] = c;
      squares += c * c;
    }
    length = sqrt(squares);
  ]=],
}

kernel "stencil_max" {
  args = "Cube b, const Cube a, out f64 change",
  body = [=[
    change = 0;
    forall (i, j, k in a.interior(1)) reduce(max: change) {
      const f64 v = (a[i - 1, j, k] + a[i + 1, j, k] + a[i, j - 1, k] + a[i, j + 1, k] + a[i, j, k - 1]
        + a[i, j, k + 1]) * (1.0 / 6);
      b[i, j, k] = v;
      change = max(change, abs(v - a[i, j, k]));
    }
  ]=],
}
