/* Changes to triad, dot, heat_step and to_left. The arrays named with a 0 are the unchanged kernel's. */
#include "variants.h"

#include "variants_memory.h"

#include <math.h>

enum { LENGTH = BY_DEVICE(1 << 24, 1 << 26), CUBE_EDGE = BY_DEVICE(256, 512), SQUARE_EDGE = BY_DEVICE(4000, 8192) };

static void vary_triad(Change change) {
  const int64_t n = changed_size(change, LENGTH);
  if (!begin_variant((Row){.name = "triad"}, change, 4.0 / 3)) return;
  OUTPUT(Vec_f64, a, n);
  INPUT(Vec_f64, b, n);
  INPUT(Vec_f64, c, n);
  INPUT(Vec_f64, d, n);
  ARRAY(Vec_f64, a0, LENGTH);
  ARRAY(Vec_f64, b0, LENGTH);
  ARRAY(Vec_f64, c0, LENGTH);
  plain_triad_f64(peer_a, peer_b, peer_c, 0.75, n);
  add_term(change, peer_a, peer_d, n);
  FINISH_VARIANT(CHANGED(change, triad_f64, blend, triad_reordered, triad_added, &d, &a, &b, &c, 0.75),
                 CHECK(Vec_f64, a), triad_f64(queue, &a0, &b0, &c0, 0.75));
}

static void vary_dot(Change change) {
  const int64_t n = changed_size(change, LENGTH);
  if (!begin_variant((Row){.name = "dot"}, change, 1.5)) return;
  INPUT(Vec_f64, x, n);
  INPUT(Vec_f64, y, n);
  INPUT(Vec_f64, d, n);
  ARRAY(Vec_f64, x0, LENGTH);
  ARRAY(Vec_f64, y0, LENGTH);
  double got = NAN, wanted = peer_dot_f64(peer_x, peer_y, n) + (change == ADDED ? peer_dot_f64(peer_d, peer_d, n) : 0);
  FINISH_VARIANT(CHANGED(change, dot_f64, invoice, dot_reordered, dot_added, &d, &x, &y, &got),
                 check_number(got, wanted, 1e-10 * (sqrt((double)n) + fabs(wanted))), dot_f64(queue, &x0, &y0, &got));
}

static void vary_heat(Change change) {
  const int64_t n0 = CUBE_EDGE, n = changed_size(change, n0);
  if (!begin_variant((Row){"heat_step", .work = cube(n) / cube(n0)}, change, 1.5)) return;
  OUTPUT(Field, v, n, n, n);
  INPUT(Field, u, n, n, n);
  INPUT(Field, d, n, n, n);
  ARRAY(Field, v0, n0, n0, n0);
  ARRAY(Field, u0, n0, n0, n0);
  if (change == ADDED)
    plain_heat_source(peer_v, peer_u, peer_d, 0.1, n);
  else
    plain_heat(peer_v, peer_u, 0.1, n);
  FINISH_VARIANT(CHANGED(change, heat_step, relax, heat_reordered, heat_added, &d, &v, &u, 0.1), CHECK(Field, v),
                 heat_step(queue, &v0, &u0, 0.1));
}

static void vary_to_left(Change change) {
  const int64_t n0 = SQUARE_EDGE, n = changed_size(change, n0);
  if (!begin_variant((Row){"to_left", .work = square(n) / square(n0)}, change, 1.5)) return;
  OUTPUT(Left2, dst, n, n);
  INPUT(Right2, src, n, n);
  INPUT(Left2, d, n, n);
  ARRAY(Left2, dst0, n0, n0);
  ARRAY(Right2, src0, n0, n0);
  plain_transpose(peer_dst, peer_src, n);
  add_term(change, peer_dst, peer_d, n * n);
  FINISH_VARIANT(CHANGED(change, to_left2, for_fortran, to_left_reordered, to_left_added, &d, &dst, &src),
                 CHECK(Left2, dst), to_left2(queue, &dst0, &src0));
}

void variants_memory_rows(void) {
  for (Change change = 0; change < CHANGES; change++) vary_triad(change);
  for (Change change = 0; change < CHANGES; change++) vary_dot(change);
  for (Change change = 0; change < CHANGES; change++) vary_heat(change);
  for (Change change = 0; change < CHANGES; change++) vary_to_left(change);
}
