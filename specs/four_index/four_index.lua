-- The particle-particle ladder of coupled-cluster theory: a contraction of two four-index tensors over two indices.
array "Tensor" { type = "f64", rank = 4 }

kernel "add_ladder" {
  doc = "a, b, c and d run over virtual orbitals, and i and j over occupied ones.",
  args = "Tensor R, const Tensor V, const Tensor T",
  body = [=[ forall (a, b, i, j in R) R[a, b, i, j] += 0.5 * sum(V[a, c, b, d] * T[c, d, i, j] for c, d); ]=],
}
