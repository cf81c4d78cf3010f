-- Fluids, molecules, spins and plasmas.
use "../suite/types.lua"
array "Points" { type = "f64", shape = { "*", 3 } }
array "Populations" { type = "f64", shape = { 9, "*", "*" } }

constants {
  cx = { 0, 1, 0, -1, 0, 1, -1, -1, 1 },
  cy = { 0, 0, 1, 0, -1, 1, 1, -1, -1 },
  weight = { 4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36 },
}

kernel "lattice_boltzmann" {
  doc = "One D2Q9 step, which streams and then collides, on a periodic grid.",
  args = "Populations next, const Populations f, f64 omega",
  body = [=[
    const i64 n = f.extent(1), m = f.extent(2);
    forall (i in 0..n, j in 0..m) {
      f64 g[9], rho = 0, u = 0, v = 0;
      for (q in 0..9) {
        g[q] = f[q, (i - cy[q] + n) % n, (j - cx[q] + m) % m];
        rho += g[q];
        u += cx[q] * g[q];
        v += cy[q] * g[q];
      }
      u /= rho;
      v /= rho;
      for (q in 0..9) {
        const f64 along = cx[q] * u + cy[q] * v;
        const f64 balance = weight[q] * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
        next[q, i, j] = g[q] + omega * (balance - g[q]);
      }
    }
  ]=],
}

kernel "lennard_jones" {
  doc = "The force on each atom from those in its neighbour list.",
  args = "Points force, const Points x, const Ints count, const IntMat neighbour, f64 cutoff",
  body = [=[
    forall (i in count) {
      f64 fx = 0, fy = 0, fz = 0;
      for (k in 0..count[i]) {
        const i32 j = neighbour[i, k];
        const f64 dx = x[i, 0] - x[j, 0], dy = x[i, 1] - x[j, 1], dz = x[i, 2] - x[j, 2];
        const f64 r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff * cutoff) {
          const f64 s2 = 1 / r2, s6 = s2 * s2 * s2, push = 48 * s6 * (s6 - 0.5) * s2;
          fx += push * dx;
          fy += push * dy;
          fz += push * dz;
        }
      }
      force[i, 0] = fx;
      force[i, 1] = fy;
      force[i, 2] = fz;
    }
  ]=],
}

kernel "ising" {
  doc = "A Metropolis sweep over spins of 0 and 1, one colour of the checkerboard at a time.",
  args = "IntMat spin, const Vec chance, u64 seed",
  body = [=[
    const i64 n = spin.extent(0);
    for (colour in 0..2)
      forall (i, j in spin) if ((i + j) % 2 == colour) {
        const i32 up = spin[(i + 1) % n, j] + spin[(i + n - 1) % n, j] + spin[i, (j + 1) % n]
                     + spin[i, (j + n - 1) % n];
        const i32 alike = spin[i, j] == 1 ? up : 4 - up;
        if (random_uniform(seed, i * n + j) < chance[alike]) spin[i, j] = 1 - spin[i, j];
      }
  ]=],
}

kernel "deposit" {
  doc = "Shares each particle's charge among the four corners of its cell.",
  args = "Mat rho, const Vec x, const Vec y, const Vec charge",
  body = [=[
    forall (p in x) {
      const i64 i = i64(x[p]), j = i64(y[p]);
      const f64 a = x[p] - i, b = y[p] - j;
      atomic_add(rho[i, j], charge[p] * (1 - a) * (1 - b));
      atomic_add(rho[i, j + 1], charge[p] * (1 - a) * b);
      atomic_add(rho[i + 1, j], charge[p] * a * (1 - b));
      atomic_add(rho[i + 1, j + 1], charge[p] * a * b);
    }
  ]=],
}
