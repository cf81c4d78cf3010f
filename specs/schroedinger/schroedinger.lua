-- A particle in a two-dimensional harmonic well, in units where mass, frequency and Planck's constant are 1.
array "Wave" { type = "cf64", rank = 2, offset = true }

func "hamiltonian" {
  args = "const Wave psi, i64 i, i64 j, f64 h",
  returns = "cf64",
  body = [=[
    const cf64 near = psi[i - 1, j] + psi[i + 1, j] + psi[i, j - 1] + psi[i, j + 1];
    const cf64 far = psi[i - 2, j] + psi[i + 2, j] + psi[i, j - 2] + psi[i, j + 2];
    const cf64 laplacian = (16 * near - far - 60 * psi[i, j]) / (12 * h * h);
    return (h * h * (i * i + j * j) * psi[i, j] - laplacian) / 2;
  ]=],
}

kernel "evolve" {
  doc = "Multiplies psi by exp(-i H dt), to fourth order, `steps` times.",
  args = "Wave psi, f64 h, f64 dt, i64 steps",
  body = [=[
    cf64 a[psi], b[psi]; // their edges stay zero
    for (n in 0..steps) {
      forall (i, j in psi.interior(2)) a[i, j] = psi[i, j] - 1i * dt / 4 * hamiltonian(psi, i, j, h);
      forall (i, j in psi.interior(2)) b[i, j] = psi[i, j] - 1i * dt / 3 * hamiltonian(a, i, j, h);
      forall (i, j in psi.interior(2)) a[i, j] = psi[i, j] - 1i * dt / 2 * hamiltonian(b, i, j, h);
      forall (i, j in psi.interior(2)) psi[i, j] -= 1i * dt * hamiltonian(a, i, j, h);
    }
  ]=],
}

kernel "probability" {
  args = "const Wave psi, f64 h, out f64 total",
  body = [=[ total = h * h * sum(norm(psi[i, j]) for i, j in psi); ]=],
}
