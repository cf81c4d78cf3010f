// Builds an angular flux from known moments, and gets them back. The harmonics are cosines, which are orthogonal over
// evenly spaced directions.
#include "../example.h"
#include "ltimes.h"

#include <math.h>

enum { MOMENTS = 25, DIRECTIONS = 80, GROUPS = 8, ZONES = 250 };

static double harmonic(int m, int d) { return cos(PI * m * (d + 0.5) / DIRECTIONS); }

int main(void) {
  static double moments[MOMENTS][GROUPS * ZONES];
  Projection L;
  Flux psi, phi;
  must(Projection_create(&L));
  must(Flux_create(&psi, DIRECTIONS, GROUPS, ZONES));
  must(Flux_create(&phi, MOMENTS, GROUPS, ZONES));

  const Projection_view weights = Projection_host_view(&L, HD_OVERWRITE);
  const Flux_view angular = Flux_host_view(&psi, HD_READ_WRITE);
  for (int m = 0; m < MOMENTS; ++m) {
    for (int c = 0; c < GROUPS * ZONES; ++c) moments[m][c] = uniform();
    for (int d = 0; d < DIRECTIONS; ++d) {
      const double value = harmonic(m, d);
      *Projection_at(weights, m, d) = (m ? 2 : 1) * value / DIRECTIONS;
      for (int c = 0; c < GROUPS * ZONES; ++c) *Flux_at(angular, d, c / ZONES, c % ZONES) += value * moments[m][c];
    }
  }

  must(add_moments(NULL, &phi, &L, &psi));

  double error = 0;
  const Flux_view result = Flux_host_view(&phi, HD_READ);
  for (int m = 0; m < MOMENTS; ++m) {
    for (int c = 0; c < GROUPS * ZONES; ++c)
      error = worse(error, fabs(*Flux_at(result, m, c / ZONES, c % ZONES) - moments[m][c]));
  }
  printf("LTIMES: %d directions to %d moments, %d groups, %d zones\n", DIRECTIONS, MOMENTS, GROUPS, ZONES);
  Projection_destroy(&L);
  Flux_destroy(&psi);
  Flux_destroy(&phi);
  return within("error in the moments", error, 1e-13) ? EXIT_SUCCESS : EXIT_FAILURE;
}
