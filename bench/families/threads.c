/* A sweep over the number of CPU threads. Each row's arrays are first touched by that row's threads. */
#include "races.h"

#include "stream.h"

#include <math.h>
#include <omp.h>

enum { POWER = 24 };

static double first_step(double b, double c, double s, int64_t n) {
  Vec_f64 x, y, z;
  insist_ok(Vec_f64_create(&x, n));
  insist_ok(Vec_f64_create(&y, n));
  insist_ok(Vec_f64_create(&z, n));
  expect_ok(Vec_f64_fill(queue, &y, b));
  expect_ok(Vec_f64_fill(queue, &z, c));
  expect_ok(triad_f64(queue, &x, &y, &z, s));
  double last = *Vec_f64_last(Vec_f64_host_view(&x, HD_READ));
  Vec_f64_destroy(&x);
  Vec_f64_destroy(&y);
  Vec_f64_destroy(&z);
  return last;
}

/* Allocation, first touch, one triad and release, all timed. */
static void race_first_touch(Row row, int64_t n) {
  row.cold_rounds = 2;
  if (!row_begin(row)) return;
  double got = NAN, wanted = NAN;
  while (next_round()) {
    LAP("Heddle", got = first_step(0.3, 0.7, 0.75, n));
    LAP("plain", wanted = plain_first_step(0.3, 0.7, 0.75, n));
  }
  check_number(got, wanted, 1e-15);
  row_end();
}

static Row with(int threads, const char *name) {
  return (Row){name, text("%d thread%s", threads, threads == 1 ? "" : "s"), NO_GOAL, .x = threads, .threads = threads};
}

void threads_rows(void) {
  const int most = omp_get_max_threads();
  for (int doubled = 1; doubled < 2 * most; doubled *= 2) {
    int threads = doubled < most ? doubled : most;
    race_first_touch(with(threads, "first touch 2^24"), 1L << POWER);
    race_triad_f64(with(threads, "triad 2^24"), 1L << POWER);
    race_heat(with(threads, "heat_step 256^3"), 256);
    race_mass(with(threads, "mass_apply 32000"), 32000, false);
    race_hand_tiles(with(threads, "gemm 800^3"), 800, false);
  }
}
