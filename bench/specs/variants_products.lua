-- The contractions of the benchmark, each under other names, with its operands in another order, with a term added,
-- and with a fixed extent that is off by one.
use "contract.lua"

kernel "compose" {
  args = "Matrix both, const Matrix second, const Matrix first",
  body = [=[ forall (to, from in both) both[to, from] = sum(second[to, via] * first[via, from] for via); ]=],
}

kernel "gemm_reordered" {
  args = "Matrix C, const Matrix A, const Matrix B",
  body = [=[ forall (j in C.axis(1), i in C.axis(0)) C[i, j] = sum(B[k, j] * A[i, k] for k); ]=],
}

kernel "gemm_added" {
  args = "Matrix C, const Matrix A, const Matrix B, const Matrix D",
  body = [=[ forall (i, j in C) C[i, j] = D[i, j] + sum(A[i, k] * B[k, j] for k); ]=],
}

kernel "compose_each" {
  args = "Batch8 both, const Batch8 second, const Batch8 first",
  body = [=[
    forall (n, to, from in both) both[n, to, from] = sum(second[n, to, via] * first[n, via, from] for via);
  ]=],
}

kernel "batch_reordered" {
  args = "Batch8 C, const Batch8 A, const Batch8 B",
  body = [=[ forall (j in 0..8, b in C.axis(0), i in 0..8) C[b, i, j] = sum(B[b, k, j] * A[b, i, k] for k); ]=],
}

kernel "batch_added" {
  args = "Batch8 C, const Batch8 A, const Batch8 B, const Batch8 D",
  body = [=[ forall (b, i, j in C) C[b, i, j] = sum(A[b, i, k] * B[b, k, j] for k) + D[b, i, j]; ]=],
}

for _, n in ipairs { 7, 9, 15, 17 } do
  kernel("gemm_batch" .. n) {
    with = { Batch = array("Batch" .. n) { type = "f64", shape = { "*", n, n } } },
    args = "Batch C, const Batch A, const Batch B",
    body = [=[ forall (b, i, j in C) C[b, i, j] = sum(A[b, i, k] * B[b, k, j] for k); ]=],
  }
end

for _, layout in ipairs { "left", "right" } do
  local with = { Moments = "Moments_" .. layout, Flux = "Flux_" .. layout }

  kernel("mix_channels_" .. layout) {
    with = with,
    args = "Flux picture, const Moments gain, const Flux bands",
    body = [=[ forall (c, y, x in picture) picture[c, y, x] += sum(gain[c, b] * bands[b, y, x] for b); ]=],
  }

  kernel("ltimes_reordered_" .. layout) {
    with = with,
    args = "Flux phi, const Moments L, const Flux psi",
    body = [=[ forall (m, g, z in phi) phi[m, g, z] = sum(psi[d, g, z] * L[m, d] for d) + phi[m, g, z]; ]=],
  }

  kernel("ltimes_added_" .. layout) {
    with = with,
    args = "Flux phi, const Moments L, const Flux psi, const Flux source",
    body = [=[ forall (m, g, z in phi) phi[m, g, z] += sum(L[m, d] * psi[d, g, z] for d) + source[m, g, z]; ]=],
  }

  kernel("ltimes_odd_" .. layout) {
    with = {
      Moments = array("OddMoments_" .. layout) { type = "f64", shape = { 26, 79 }, layout = layout },
      Flux = with.Flux,
    },
    args = "Flux phi, const Moments L, const Flux psi",
    body = [=[ forall (m, g, z in phi) phi[m, g, z] += sum(L[m, d] * psi[d, g, z] for d); ]=],
  }
end
