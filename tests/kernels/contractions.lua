-- Contractions written as plain sums, in several layouts, types and disguises.
array "Right" { type = "f64", rank = 2, offset = true }
array "Left" { type = "f64", rank = 2, layout = "left", offset = true }
array "Floats" { type = "f32", rank = 2 }
array "Ints" { type = "i32", rank = 2 }
array "Vec" { type = "f64", rank = 1 }

for name, types in pairs {
  right = { "Right", "Right", "Right" },
  left = { "Left", "Left", "Left" },
  mixed = { "Right", "Left", "Left" },
  floats = { "Floats", "Floats", "Floats" },
  ints = { "Ints", "Ints", "Ints" },
} do
  kernel("product_" .. name) {
    args = ("%s C, const %s A, const %s B"):format(table.unpack(types)),
    body = [=[ forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k); ]=],
  }
end

kernel "scaled_product" {
  args = "Right C, const Right A, const Right B, const Vec bias, f64 alpha, f64 beta",
  body = [=[
    forall (row, col in C)
      C[row, col] = max(beta * C[row, col] + alpha * sum(B[k, col] * A[row, k] for k) + bias[col], -50);
  ]=],
}

kernel "gram_matrix" {
  args = "Right C, const Right A",
  body = [=[ forall (i, j in C) C[i, j] -= sum(A[i, k] * A[j, k] for k in 0..min(j + 1, A.extent(1))); ]=],
}

kernel "both_matrix_vector" {
  args = "Vec y, Vec z, const Right A, const Vec u, const Vec v",
  body = [=[
    forall (i in y) y[i] = sum(A[i, j] * u[j] for j);
    forall (j in z) z[j] += sum(v[i] * A[i, j] for i);
  ]=],
}

for _, n in ipairs { 4, 5, 13, 32 } do
  kernel("batch_product" .. n) {
    with = { Batch = array("Batch" .. n) { type = "f64", shape = { "*", n, n } } },
    args = "Batch C, const Batch A, const Batch B",
    body = [=[ forall (b, i, j in C) C[b, i, j] = sum(A[b, i, k] * B[b, k, j] for k); ]=],
  }
end

for _, layout in ipairs { "left", "right" } do
  kernel("moments_" .. layout) {
    with = {
      Weights = array("Weights_" .. layout) { type = "f64", shape = { 9, 14 }, layout = layout },
      Flux = array("Flux_" .. layout) { type = "f64", rank = 3, layout = layout },
    },
    args = "Flux phi, const Weights L, const Flux psi",
    body = [=[ forall (m, g, z in phi) phi[m, g, z] += sum(L[m, d] * psi[d, g, z] for d); ]=],
  }
end

kernel "two_summed_indices" {
  args = "Right C, const Flux_right A, const Flux_left B",
  body = [=[ forall (i, j in C) C[i, j] = sum(A[k, i, l] * B[l, k, j] for k, l); ]=],
}
