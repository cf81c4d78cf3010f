// The checks of hd_cf32 and hd_cf64 that C++ on the host and CUDA on the device share. Each failure sets one bit.
#ifndef TESTS_RUNTIME_COMPLEX_CHECKS_H
#define TESTS_RUNTIME_COMPLEX_CHECKS_H

#include "heddle.h"

// `slots` holds (1, 2), (3, 4), (5, 6), and Peer is a library's complex type over double.
HD_EITHER_SIDE
template <class Peer> HD_HOST_DEVICE int complex_failures(hd_cf64 *slots) {
  const hd_cf64 a = slots[0], b = slots[1];
  const Peer copied = a, constructed(b);
  Peer assigned;
  assigned = a * b;
  slots[2] += slots[0];
  slots[1] = Peer(7, 8);
  slots[0] *= 2;
  const bool right[] = {copied.imag() == 2 && constructed.real() == 3,
                        assigned.real() == -5 && assigned.imag() == 10,
                        slots[2] == hd_cf64(6, 8) && slots[1] == hd_cf64(7, 8) && slots[0] == hd_cf64(2, 4),
                        a * b / b == a && a / hd_cf64(0, 1) == hd_cf64(2, -1) &&
                            1.0 / hd_cf64(0, 2) == hd_cf64(0, -0.5),
                        1 - a == hd_cf64(0, -2) && -conj(a) == hd_cf64(-1, 2) && a + copied == 2 * a && a != b,
                        hd_cf64(1.5e308, 1.5e308) / hd_cf64(1.5e308, 1.5e308) == hd_cf64(1),
                        hd_cf32(3e38F, 0) / hd_cf32(3e38F, 3e38F) == hd_cf32(0.5F, -0.5F),
                        hd_cf32(a).im == 2};
  int failures = 0;
  for (unsigned k = 0; k < sizeof right; k++) failures |= right[k] ? 0 : 1 << k;
  return failures;
}

#endif
