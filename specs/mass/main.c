// For f = x^3 y^2 z on the unit cube, f . M f is the integral of f^2, which is 1/105. Cubic elements give it exactly.
#include "../example.h"
#include "mass.h"

#include <math.h>

enum { NODES = 4, POINTS = 5, SIDE = 9, ELEMENTS = SIDE * SIDE * SIDE };

// Five-point Gauss-Legendre quadrature on [-1, 1].
static const double points[POINTS] = {-0.9061798459386640, -0.5384693101056831, 0, 0.5384693101056831,
                                      0.9061798459386640};
static const double weights[POINTS] = {0.2369268850561891, 0.4786286704993665, 128.0 / 225, 0.4786286704993665,
                                       0.2369268850561891};

// The cubic that is 1 at one of four evenly spaced nodes on [-1, 1] and 0 at the others.
static double lagrange(int node, double x) {
  double value = 1;
  for (int other = 0; other < NODES; ++other) {
    if (other != node) value *= (1.5 * (x + 1) - other) / (node - other);
  }
  return value;
}

static double coordinate(int element, int node) { return (element + node / (NODES - 1.0)) / SIDE; }

int main(void) {
  Basis basis;
  AtNodes f, Mf;
  AtPoints volume;
  must(Basis_create(&basis));
  must(AtNodes_create(&f, ELEMENTS));
  must(AtNodes_create(&Mf, ELEMENTS));
  must(AtPoints_create(&volume, ELEMENTS));

  const Basis_view B = Basis_host_view(&basis, HD_OVERWRITE);
  for (int p = 0; p < POINTS; ++p) {
    for (int node = 0; node < NODES; ++node) *Basis_at(B, p, node) = lagrange(node, points[p]);
  }
  const AtNodes_view values = AtNodes_host_view(&f, HD_OVERWRITE);
  const AtPoints_view shares = AtPoints_host_view(&volume, HD_OVERWRITE);
  for (int e = 0; e < ELEMENTS; ++e) {
    for (int n = 0; n < NODES * NODES * NODES; ++n) {
      const int a = n / (NODES * NODES), b = n / NODES % NODES, c = n % NODES;
      const double x = coordinate(e / (SIDE * SIDE), a), y = coordinate(e / SIDE % SIDE, b);
      *AtNodes_at(values, e, a, b, c) = x * x * x * y * y * coordinate(e % SIDE, c);
    }
    for (int n = 0; n < POINTS * POINTS * POINTS; ++n) {
      const int p = n / (POINTS * POINTS), q = n / POINTS % POINTS, r = n % POINTS;
      *AtPoints_at(shares, e, p, q, r) = weights[p] * weights[q] * weights[r] / (8 * ELEMENTS);
    }
  }

  must(apply_mass(NULL, &Mf, &f, &basis, &volume));

  double integral = 0;
  const double *left = AtNodes_host_view(&f, HD_READ).data, *right = AtNodes_host_view(&Mf, HD_READ).data;
  for (int64_t n = 0; n < AtNodes_size(&f); ++n) integral += left[n] * right[n];
  printf("Mass operator: %d elements, integral %.15f\n", ELEMENTS, integral);
  Basis_destroy(&basis);
  AtNodes_destroy(&f);
  AtNodes_destroy(&Mf);
  AtPoints_destroy(&volume);
  return within("relative error", fabs(105 * integral - 1), 1e-12) ? EXIT_SUCCESS : EXIT_FAILURE;
}
