// Fluids, molecules, spins and plasmas.
#include "physics.h"

#include "philox.h"
#include "trial.h"

// `rows` and `columns` are those before, at and after the cell.
IN_LOOP void collide(double *__restrict next, const double *__restrict f, double omega, int64_t n,
                     const int64_t (&rows)[3], const int64_t (&columns)[3]) {
  constexpr int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  double g[9], rho = 0, u = 0, v = 0;
  UNROLLED_FOR (int q = 0; q < 9; q++) {
    g[q] = f[(q * n + rows[1 - cy[q]]) * n + columns[1 - cx[q]]];
    rho += g[q];
    if (cx[q]) u += cx[q] * g[q];
    if (cy[q]) v += cy[q] * g[q];
  }
  u /= rho;
  v /= rho;
  UNROLLED_FOR (int q = 0; q < 9; q++) {
    const double along = cx[q] * u + cy[q] * v, weight = q == 0 ? 4.0 / 9 : q < 5 ? 1.0 / 9 : 1.0 / 36;
    const double balance = weight * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
    next[(q * n + rows[1]) * n + columns[1]] = g[q] + omega * (balance - g[q]);
  }
}

IN_LOOP int64_t before(int64_t i, int64_t n) { return i == 0 ? n - 1 : i - 1; }

IN_LOOP int64_t after(int64_t i, int64_t n) { return i == n - 1 ? 0 : i + 1; }

CASE(lattice_boltzmann) {
  const int64_t n = unknown(t.pick(300, ON_GPU ? 4000 : 2000));
  OUT(Populations, next, 0, 1, n, n);
  IN(Populations, f, .1, .2, n, n);
  AGAINST (lattice_boltzmann, next_, f_, 1.2) {
#ifdef __CUDACC__
    FOR_2D(i, 0, n, j, 0, n, {
      collide(next, f, 1.2, n, {before(i, n), i, after(i, n)}, {before(j, n), j, after(j, n)});
    });
#else
    FOR_1D(i, 0, n, {
      const int64_t rows[] = {before(i, n), i, after(i, n)};
      collide(next, f, 1.2, n, rows, {n - 1, 0, 1});
      INNER (j, 1, n - 1) collide(next, f, 1.2, n, rows, {j - 1, j, j + 1});
      collide(next, f, 1.2, n, rows, {n - 2, n - 1, 0});
    });
#endif
  }
}

CASE(lennard_jones) { // a shaken cubic lattice; each list has 60 to 80 of the sites within two spacings
  const int64_t edge = t.pick(32, ON_GPU ? 128 : 80), n = edge * edge * edge, most = unknown(80);
  OUT(Points, force, 0, 1, n);
  IN(Points, x, 0, .2, n);
  IN(Ints, count, 60, 81, n);
  IN(IntMat, neighbour, 0, 0, n, most);
  FOR_1D(i, 0, n, {
    const int64_t site[] = {i % edge, i / edge % edge, i / edge / edge};
    SERIAL (d, 0, 3) x[3 * i + d] += 1.1 * site[d];
    SERIAL (k, 0, most) {
      const int64_t code = 22 + k + (k >= 40);
      neighbour[i * most + k] =
          (i + n + (code % 5 - 2) + (code / 5 % 5 - 2) * edge + (code / 25 - 2) * edge * edge) % n;
    }
  });
  AGAINST (lennard_jones, force_, x_, count_, neighbour_, 2.5)
    FOR_1D(i, 0, n, {
      const double xi = x[3 * i], yi = x[3 * i + 1], zi = x[3 * i + 2];
      double fx = 0, fy = 0, fz = 0;
      for (int k = 0; k < count[i]; k++) {
        const double *const other = x + 3 * int64_t{neighbour[i * most + k]};
        const double dx = xi - other[0], dy = yi - other[1], dz = zi - other[2], r2 = dx * dx + dy * dy + dz * dz;
        const double s2 = 1 / r2, s6 = s2 * s2 * s2, push = (r2 < 2.5 * 2.5) * 48 * s6 * (s6 - 0.5) * s2;
        fx += push * dx;
        fy += push * dy;
        fz += push * dz;
      }
      force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
    });
}

CASE(ising) {
  const int64_t n = unknown(t.pick(512, ON_GPU ? 8192 : 2048));
  const uint64_t seed = unknown(2718281828);
  OUT(IntMat, spin, 0, 2, n, n);
  IN(Vec, chance, 0, 1, 5);
  AGAINST (ising, spin_, chance_, seed)
    SERIAL (colour, 0, 2) {
      FOR_2D(i, 0, n, half, 0, n / 2, {
        const int64_t j = 2 * half + ((i + colour) & 1), at = i * n + j;
        const int up = spin[after(i, n) * n + j] + spin[before(i, n) * n + j] + spin[i * n + after(j, n)] +
                       spin[i * n + before(j, n)];
        spin[at] ^= fraction(philox(seed, at).word) < chance[spin[at] == 1 ? up : 4 - up];
      });
    }
}

CASE(deposit) { // unsorted particles on 256 x 256 cells
  const int64_t n = t.pick(500000, 16000000), edge = unknown(257);
  OUT(Mat, rho, 0, 1, edge, edge);
  IN(Vec, x, 0, 256, n);
  IN(Vec, y, 0, 256, n);
  IN(Vec, charge, 0, 1, n);
#define SHARE_OUT(ADD)                                                                                                 \
  const int i = static_cast<int>(x[p]), j = static_cast<int>(y[p]);                                                    \
  const double a = x[p] - i, b = y[p] - j;                                                                             \
  ADD(grid[i * edge + j], charge[p] * (1 - a) * (1 - b));                                                              \
  ADD(grid[i * edge + j + 1], charge[p] * (1 - a) * b);                                                                \
  ADD(grid[(i + 1) * edge + j], charge[p] * a * (1 - b));                                                              \
  ADD(grid[(i + 1) * edge + j + 1], charge[p] * a * b)
#define PLAIN_ADD(place, value) place += value
  double *grid = rho;
  AGAINST (deposit, rho_, x_, y_, charge_) {
#ifdef __CUDACC__
    FOR_1D(p, 0, n, { SHARE_OUT(ATOMIC_ADD); });
#else
#pragma omp parallel for reduction(+ : grid[:edge * edge])
    SERIAL (p, 0, n) {
      SHARE_OUT(PLAIN_ADD);
    }
#endif
  }
}
