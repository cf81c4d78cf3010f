#include "externs.h"
#include "externs_host.h"
#include "support.h"

#include <complex.h>
#include <string.h>

static int calls, wrong_calls;

double law_counted(double x) {
  __atomic_fetch_add(x > 0 ? &calls : &wrong_calls, 1, __ATOMIC_RELAXED);
  return 2 * x;
}

TEST(a_function_of_the_users_is_called_in_loops_teams_and_serial_code) {
  NEW(Vec, p, 100);
  NEW(Vec, rho, 100);
  SET(Vec, rho, i);
  double first = 0;
  OK(pressures(Q, &p, &rho, &first));
  SAME(Vec, p, i * i + 3 + (i ? 0 : 8));
  EQUAL(first, 20);
}

TEST(iterations_in_step_share_a_call) {
  NEW(Vec, y, 11);
  NEW(Vec, x, 4);
  SET(Vec, y, 0);
  SET(Vec, x, i);
  OK(in_step(Q, &y, &x));
  SAME(Vec, y, 14 * i);
}

TEST(it_takes_and_gives_records) {
  NEW(Vec, y, 50);
  State last;
  memset(&last, 0, sizeof last);
  OK(turn(Q, &y, &last));
  SAME(Vec, y, i + 1 + 300 - 2000);
  EXPECT(last.rho == -1697 && last.flags[0][0] == 5 && last.flags[0][1] == 0 && cimag(last.phase) == 1, "wrong");
}

TEST(one_for_the_host_gets_only_the_specs_arguments_and_refuses_a_gpu) {
  NEW(Vec, x, 101);
  SET(Vec, x, i % 2 ? i : -i);
  if (strstr(hd_queue_device(Q), "cuda")) {
    EXPECT(guarded(Q, &x) == HD_ERR_DEVICE && strstr(hd_last_error(), "'counted'"), "%s", hd_last_error());
    return;
  }
  OK(guarded(Q, &x));
  SAME(Vec, x, i % 2 ? 2 * i : 0);
  EXPECT(calls == 50 && wrong_calls == 0, "%d and %d calls", calls, wrong_calls);
}

TEST(loops_that_are_alike_call_one) {
  NEW(Vec, x, 3);
  NEW(Vec, y, 3);
  SET(Vec, x, 3);
  SET(Vec, y, 5);
  OK(on_edges(Q, &x, &y));
  SAME(Vec, x, i < 2 ? 9 : 3);
  SAME(Vec, y, i < 2 ? 25 : 5);
}
