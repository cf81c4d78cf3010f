-- Products of SU(3) matrices, one at each site, as in lattice QCD.
array "Links" { type = "cf64", shape = { "*", 3, 3 } }

kernel "multiply_links" {
  args = "Links C, const Links A, const Links B",
  body = [=[ forall (s in C.axis(0)) C[s, :, :] = A[s, :, :] @ B[s, :, :]; ]=],
}

kernel "unitarity_error" {
  doc = "The largest distance of an element of U times its adjoint from the unit matrix.",
  args = "const Links U, out f64 error",
  body = [=[
    error = 0;
    forall (s in U.axis(0)) reduce(max: error) {
      auto square = U[s, :, :] @ conj(transpose(U[s, :, :]));
      for (i in 0..3, j in 0..3) error = max(error, abs(square[i, j] - f64(i == j)));
    }
  ]=],
}
