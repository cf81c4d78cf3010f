-- A complex matrix product.
array "CMat" { type = "cf64", rank = 2 }
kernel "complex_product" {
  args = "CMat C, const CMat A, const CMat B",
  body = [=[ forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k); ]=],
}
