// A serial loop ends in the turn that its spec says, however far the host has run ahead.
#include "queued.h"
#include "support.h"

TEST_EACH(the_host_gets_back_its_state_of_the_last_turn, 2) {
  const int64_t n = _i ? test_large(300001, 700) : 5;
  for (int last = 1; last <= 6; last++) {
    NEW(Vec, u, n);
    NEW(Vec, table, 6);
    SET(Vec, u, i + 1);
    SET(Vec, table, 0.5);
    int64_t turns = 0;
    double peak = 0;
    const double factor = 1.0 / (1 << last);
    OK(halve(Q, &u, &table, (double)n * factor, 100, &turns, &peak));
    EQUAL(turns, 1000 + last - 1);
    ck_assert(peak == (double)n * factor);
    SAME(Vec, u, (double)(last % 2 ? n - i : i + 1) * factor);
  }
}

TEST(the_loop_may_end_in_other_ways) {
  NEW(Vec, u, 40);
  NEW(Vec, table, 6);
  SET(Vec, u, 1);
  SET(Vec, table, i == 5 ? -1 : 1);
  const int64_t limits[] = {0, 3, 100}, wanted[] = {1000, 1003, 5};
  int64_t turns = 0;
  double peak = 0;
  for (int way = 0; way < 3; way++) {
    OK(halve(Q, &u, &table, 0, limits[way], &turns, &peak));
    EQUAL(turns, wanted[way]);
    ck_assert(peak == (way == 1 ? 1 : -1));
  }
  SET(Vec, u, 1);
  SET(Vec, table, 1);
  REFUSED(finished(halve(Q, &u, &table, 0, 100, &turns, &peak)), HD_ERR_BOUNDS);
  MESSAGE_HAS("index 6 is outside 0..6");
}

TEST(a_late_failure_ends_a_loop_that_would_never_end) {
  const int64_t turns = test_large(1000, 20);
  NEW(Ints, counts, 100);
  NEW(Ints, next, turns);
  int64_t total = 0;
  SET(Ints, next, i + 1);
  REFUSED(finished(count_up(Q, &counts, &next, -1, &total)), HD_ERR_BOUNDS);
  MESSAGE_HAS("count_up: queued.lua:25");

  SET(Ints, counts, 0);
  OK(count_up(Q, &counts, &next, turns, &total));
  SAME(Ints, counts, turns);

  SET(Ints, counts, 0);
  SET(Ints, next, i + 1 < turns ? i + 1 : 5000);
  REFUSED(finished(count_up(Q, &counts, &next, -1, &total)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("count_up: queued.lua:27: require(total <");
}
