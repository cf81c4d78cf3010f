/* A sweep from 16 elements to past the last cache, to show any cliff where the generated code changes its method. */
#include "races.h"

void sizes_rows(void) {
  static const int EDGES[] = {4, 8, 16, 32, 48, 64, 96, 128, 192, 320};
  for (int power = 4; power <= BY_DEVICE(24, 28); power += 2)
    race_triad_f64((Row){"triad", text("2^%d", power), NO_GOAL, .x = (double)(1L << power)}, 1L << power);
  for (int power = 4; power <= BY_DEVICE(24, 28); power += 2)
    race_dot_f64((Row){"dot", text("2^%d", power), NO_GOAL, .x = (double)(1L << power)}, 1L << power);
  for (size_t e = 0; e < sizeof EDGES / sizeof *EDGES; e++)
    race_heat((Row){"heat_step", text("%d^3", EDGES[e]), NO_GOAL, .x = cube(EDGES[e])}, EDGES[e]);
}
