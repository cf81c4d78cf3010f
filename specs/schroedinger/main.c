// Swings a wave packet through a harmonic well, in a buffer that this program owns, and compares with the exact motion.
#include "../example.h"
#include "schroedinger.h"

#include <complex.h>
#include <math.h>

enum { HALF = 48, SIDE = 2 * HALF + 1, STEPS = 400 };
static const double h = 0.125, duration = 1;

// The ground state, released from rest at x = 1. It keeps its shape and follows the classical path.
static double complex exact(int i, int j, double t) {
  const double x = (i - HALF) * h, y = (j - HALF) * h, centre = cos(t), momentum = -sin(t);
  return cexp(-((x - centre) * (x - centre) + y * y) / 2 + I * (momentum * (x - centre / 2) - t)) / sqrt(PI);
}

int main(void) {
  static double complex buffer[SIDE][SIDE];
  for (int i = 2; i < SIDE - 2; ++i) {
    for (int j = 2; j < SIDE - 2; ++j) buffer[i][j] = exact(i, j, 0);
  }

  Wave psi;
  must(Wave_init(&psi, SIDE, SIDE));
  must(Wave_alias_host(&psi, &buffer[0][0]));
  must(Wave_offset(&psi, -HALF, -HALF));

  double total = 0, error = 0;
  must(evolve(NULL, &psi, h, duration / STEPS, STEPS));
  must(probability(NULL, &psi, h, &total));
  must(Wave_copy_to_host(&psi)); // after a GPU's work, this brings the buffer up to date
  Wave_destroy(&psi);

  for (int i = 0; i < SIDE; ++i) {
    for (int j = 0; j < SIDE; ++j) error = worse(error, cabs(buffer[i][j] - exact(i, j, duration)));
  }
  printf("Wave packet: %d x %d points, %d steps\n", SIDE, SIDE, STEPS);
  bool right = within("error against the exact solution", error, 1e-4);
  right &= within("probability lost", fabs(total - 1), 1e-8);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
