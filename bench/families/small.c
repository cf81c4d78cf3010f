/* The cost of a call with next to no work in it. */
#include "races.h"

#include "stream.h"

#ifdef HD_CUDA

void small_rows(void) {
  race_dot_f64((Row){"dot to the host", "1024", WITHIN(11e-6)}, 1024);
  race_triad_f64((Row){"triad", "16", NO_GOAL}, 16);
}

#else

static void race_small_triad(Row row, const char *peer, __typeof__(serial_triad) *peer_triad) {
  if (!row_begin(row)) return;
  OUTPUT(Vec_f64, a, 16);
  INPUT(Vec_f64, b, 16);
  INPUT(Vec_f64, c, 16);
  while (next_round()) {
    HEDDLE(triad_f64(queue, &a, &b, &c, 0.75));
    LAP(peer, peer_triad(peer_a, peer_b, peer_c, 0.75, 16));
  }
  CHECK(Vec_f64, a);
  row_end();
}

void small_rows(void) {
  const char *missing = UNLESS_LINKED(kokkos_triad_f64, "Kokkos");
  if (with_peers && !missing) kokkos_start();
  race_small_triad((Row){"triad", "16", RATIO(2), .missing = missing}, "Kokkos serial", kokkos_triad_f64);
  race_small_triad((Row){"triad", "16, beside a bare loop", NO_GOAL}, "plain serial", serial_triad);
  race_dot_f64((Row){"dot", "1024", NO_GOAL}, 1024);
}

#endif
