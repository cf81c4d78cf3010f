/* A local array beside a work array that is passed in, and a bundle beside its members as arguments. */
#include "row.h"

#include "language.h"

static void race_tridiagonal(int64_t levels, int64_t columns) {
  const char *size = text("%lld x %lld", (long long)levels, (long long)columns);
  if (!row_begin((Row){"tridiagonal, local array", size, RATIO(1), .bytes = 24 * (double)(levels * columns)})) return;
  ARRAY_IN(1, 2, Grid, u, levels, columns);
  ARRAY(Grid, twin, levels, columns);
  ARRAY(Grid, work, levels, columns);
  ARRAY_IN(0, 1, Grid, kappa, levels, columns);
  insist_ok(hd_array_copy(queue, &twin.base, &u.base));
  while (next_round()) {
    HEDDLE(solve_with_local(queue, &u, &kappa));
    LAP("work array", expect_ok(solve_with_work(queue, &twin, &work, &kappa)));
  }
  /* The two may have run a different number of times. */
  insist_ok(hd_array_copy(queue, &u.base, &kappa.base));
  insist_ok(hd_array_copy(queue, &twin.base, &kappa.base));
  expect_ok(solve_with_local(queue, &u, &kappa));
  expect_ok(solve_with_work(queue, &twin, &work, &kappa));
  check_span(SPAN(Grid, u, HD_READ), SPAN(Grid, twin, HD_READ).data);
  row_end();
}

static void race_bundle(int64_t n) {
  if (!row_begin((Row){"5 members of 60", text("%lld", (long long)n), RATIO(0.95)})) return;
  ARRAY(Line, a, n);
  ARRAY(Line, twin, n);
  ARRAY(Line, b, n);
  ARRAY(Line, c, n);
  ARRAY(Line, d, n);
  ARRAY(Line, e, n);
  Sixty bundle = {0};
  Line_share(&bundle.f1, &a);
  Line_share(&bundle.f15, &b);
  Line_share(&bundle.f30, &c);
  Line_share(&bundle.f45, &d);
  Line_share(&bundle.f60, &e);
  while (next_round()) {
    HEDDLE(five_members(queue, &bundle));
    LAP("5 arguments", expect_ok(five_arguments(queue, &twin, &b, &c, &d, &e)));
  }
  Sixty_destroy(&bundle);
  check_span(SPAN(Line, a, HD_READ), SPAN(Line, twin, HD_READ).data);
  row_end();
}

void language_rows(void) {
  race_tridiagonal(137, BY_DEVICE(1 << 16, 1 << 20));
  race_tridiagonal(60, BY_DEVICE(512, 1 << 16));
  race_bundle(16);
}
