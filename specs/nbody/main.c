// Lets a cloud of bodies fall in from rest, and checks that it gains speed while energy and momentum stay the same.
#include "../example.h"
#include "nbody.h"

#include <math.h>

enum { COUNT = 500, STEPS = 50 };

int main(void) {
  Bodies bodies;
  must(Bodies_create(&bodies, COUNT));
  const Bodies_view view = Bodies_host_view(&bodies, HD_READ_WRITE);
  for (Body *body = Bodies_begin(view); body != Bodies_end(view); ++body) {
    for (int d = 0; d < 3; ++d) body->x[d] = uniform();
    body->mass = (0.5 + uniform()) / COUNT;
  }

  Totals first, last;
  must(nbody_measure(NULL, &bodies, &first));
  for (int step = 0; step < STEPS; ++step) must(nbody_step(NULL, &bodies, 0.005));
  must(nbody_measure(NULL, &bodies, &last));
  Bodies_destroy(&bodies);

  printf("N-body: %d bodies, energy %.6f, fastest body %.3f after %d steps\n", COUNT, last.energy, last.fastest, STEPS);
  bool right = last.fastest > 0.1;
  right &= within("relative change of energy", fabs(last.energy / first.energy - 1), 1e-4);
  right &= within("momentum", hypot(last.momentum[0], hypot(last.momentum[1], last.momentum[2])), 1e-14);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
