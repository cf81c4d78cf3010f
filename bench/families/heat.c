/* The 7-point stencil, with the stated size taken both as the whole array and as its interior. */
#include "races.h"

#include "heat.h"

void race_heat(Row row, int64_t n) {
  row.bytes = 8 * (cube(n) + cube(n - 2));
  if (!row_begin(row)) return;
  OUTPUT(Field, v, n, n, n);
  INPUT(Field, u, n, n, n);
  insist_ok(Field_offset(&v, -1, -1, -1));
  insist_ok(Field_offset(&u, -1, -1, -1));
  while (next_round()) {
    HEDDLE(heat_step(queue, &v, &u, 0.1));
    LAP("plain", plain_heat(peer_v, peer_u, 0.1, n));
  }
  CHECK(Field, v);
  row_end();
}

void heat_rows(void) {
  const int n = BY_DEVICE(256, 512);
  const Goal goal = BY_DEVICE(RATIO(1.4), SHARE(0.92));
  race_heat((Row){"heat_step", text("%d^3", n), goal}, n);
  race_heat((Row){"heat_step", text("%d^3 plus ghosts", n), goal}, n + 2);
}
