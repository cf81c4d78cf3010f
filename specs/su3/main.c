// Multiplies random SU(3) matrices, compares with plain C, and checks that the products are still unitary.
#include "../example.h"
#include "su3.h"

#include <complex.h>
#include <math.h>

enum { SITES = 4096 };

// The unit matrix, turned by a random SU(2) matrix in each of its three planes.
static void randomise(Links *links) {
  const Links_view u = Links_host_view(links, HD_READ_WRITE);
  for (int s = 0; s < SITES; ++s) {
    for (int i = 0; i < 3; ++i) *Links_at(u, s, i, i) = 1;
    for (int i = 0; i < 3; ++i) {
      const double angle = PI * uniform();
      const double complex a = cos(angle) * cexp(2 * PI * uniform() * I), b = sin(angle) * cexp(2 * PI * uniform() * I);
      for (int j = 0; j < 3; ++j) {
        hd_cf64 *upper = Links_at(u, s, i, j), *lower = Links_at(u, s, (i + 1) % 3, j);
        const double complex turned = a * *upper + b * *lower;
        *lower = conj(a) * *lower - conj(b) * *upper;
        *upper = turned;
      }
    }
  }
}

int main(void) {
  Links A, B, C;
  must(Links_create(&A, SITES));
  must(Links_create(&B, SITES));
  must(Links_create(&C, SITES));
  randomise(&A);
  randomise(&B);

  double drift = 0, error = 0;
  must(multiply_links(NULL, &C, &A, &B));
  must(unitarity_error(NULL, &C, &drift));

  const Links_view a = Links_host_view(&A, HD_READ), b = Links_host_view(&B, HD_READ), c = Links_host_view(&C, HD_READ);
  for (int p = 0; p < 9 * SITES; ++p) {
    const int s = p / 9, i = p / 3 % 3, j = p % 3;
    double complex wanted = 0;
    for (int k = 0; k < 3; ++k) wanted += *Links_at(a, s, i, k) * *Links_at(b, s, k, j);
    error = worse(error, cabs(*Links_at(c, s, i, j) - wanted));
  }
  printf("SU(3): %d products\n", SITES);
  Links_destroy(&A);
  Links_destroy(&B);
  Links_destroy(&C);
  bool right = within("difference from plain C", error, 1e-14);
  right &= within("distance from unitary", drift, 1e-14);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
