// Sends a plane wave through the cube, and checks that the error falls with the eighth power of the cell width.
#include "../example.h"
#include "wave.h"

#include <math.h>

enum { GHOSTS = 4, STEPS = 40 };
static const double courant = 0.25;

// The wave travels along (1, 2, 1). Its frequency is the one that exact space derivatives give under leapfrog steps, so
// only the stencil's error is left.
static double exact(int64_t n, int64_t i, int64_t j, int64_t k, int64_t step) {
  const double wavenumber = 2 * PI / (double)n, turn = 2 * asin(courant * sqrt(6) * wavenumber / 2);
  return sin(wavenumber * (double)(i + 2 * j + k) - turn * (double)step);
}

static double error_on_grid(int64_t n, int64_t steps) {
  Pressure fields[2];
  for (int f = 0; f < 2; ++f) {
    must(Pressure_create(&fields[f], n + 2 * GHOSTS, n + 2 * GHOSTS, n + 2 * GHOSTS));
    must(Pressure_offset(&fields[f], -GHOSTS, -GHOSTS, -GHOSTS));
    const Pressure_view v = Pressure_host_view(&fields[f], HD_READ_WRITE);
    for (int64_t p = 0; p < n * n * n; ++p) {
      const int64_t i = p / (n * n), j = p / n % n, k = p % n;
      *Pressure_at(v, i, j, k) = exact(n, i, j, k, f - 1);
    }
  }

  for (int64_t step = 0; step < steps; ++step) {
    must(wave_step(NULL, &fields[0], &fields[1], courant));
    Pressure_swap(&fields[0], &fields[1]);
  }

  double error = 0;
  const Pressure_view v = Pressure_host_view(&fields[1], HD_READ);
  for (int64_t p = 0; p < n * n * n; ++p) {
    const int64_t i = p / (n * n), j = p / n % n, k = p % n;
    error = worse(error, fabs(*Pressure_at(v, i, j, k) - exact(n, i, j, k, steps)));
  }
  Pressure_destroy(&fields[0]);
  Pressure_destroy(&fields[1]);
  return error;
}

int main(void) {
  const double coarse = error_on_grid(24, STEPS), fine = error_on_grid(48, 2 * STEPS), order = log2(coarse / fine);
  printf("Acoustic wave: errors %.3g on 24^3 cells and %.3g on 48^3, so the order is %.2f\n", coarse, fine, order);
  return within("distance from order 8", fabs(order - 8), 0.2) ? EXIT_SUCCESS : EXIT_FAILURE;
}
