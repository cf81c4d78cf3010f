/* Ten times the usual size. To fit in memory, the plain peers here read Heddle's inputs, which are in huge pages. */
#include "races.h"

static Row tenfold(const char *name, const char *size, double doubles) {
  return (Row){name, size, RATIO(0.9), .footprint = 8 * doubles, .cold_rounds = BY_DEVICE(3, 0), .tuned_peer = true};
}

void large_rows(void) {
  const int power = BY_DEVICE(25, 27), cube_edge = BY_DEVICE(552, 1103), square_edge = BY_DEVICE(12953, 25905);
  const int elements = 10 * BY_DEVICE(8000, 1 << 20), n = BY_DEVICE(2206, 8825);
  const int64_t length = 10L << power;
  race_triad_f64(tenfold("triad", text("10 x 2^%d", power), 4 * (double)length), length);
  race_dot_f64(tenfold("dot", text("10 x 2^%d", power), 2 * (double)length), length);
  race_heat(tenfold("heat_step", text("%d^3", cube_edge), 3 * cube(cube_edge)), cube_edge);
  race_to_left2(tenfold("to_left", text("%d^2", square_edge), 3 * square(square_edge)), square_edge, true);
  race_mass(tenfold("mass_apply", text("%d elements", elements), 317.0 * elements), elements, false);
  Row product = tenfold("gemm", text("%d^3", n), 4 * square(n));
  product.goal = RATIO(BY_DEVICE(0.9, 0.7));
  race_gemm(product, n);
}
