/* The finite-element mass operator. The packaged Kokkos is serial, so it is met on one thread. */
#include "races.h"

#include "mass.h"

void race_mass(Row row, int64_t elements, bool against_kokkos) {
  row.bytes = MASS_BYTES * (double)elements;
  if (!row_begin(row)) return;
  OUTPUT(Nodal, y, elements);
  INPUT(Nodal, x, elements);
  INPUT(Basis, basis);
  INPUT(Weights, w, elements);
  while (next_round()) {
    HEDDLE(mass_apply(queue, &y, &x, &basis, &w));
    if (against_kokkos)
      CPU_ONLY(LAP("Kokkos teams", kokkos_mass(peer_y, peer_x, peer_basis, peer_w, elements)));
    else
      LAP("plain", plain_mass(peer_y, peer_x, peer_basis, peer_w, elements));
  }
  CHECK(Nodal, y);
  row_end();
}

void mass_rows(void) {
#ifdef HD_CUDA
  race_mass((Row){"mass_apply", "2^20 elements", SHARE(0.85)}, 1 << 20, false);
#else
  const char *missing = UNLESS_LINKED(kokkos_mass, "Kokkos");
  if (with_peers && !missing) kokkos_start();
  race_mass((Row){"mass_apply", "8000 elements", RATIO(1.8), .threads = 1, .missing = missing}, 8000, true);
  race_mass((Row){"mass_apply", "8000 elements, threaded", RATIO(1)}, 8000, false);
#endif
}
