// Values, jumps and failures cross between a driver and its launches, and between the phases of a team.
#include "outlining.h"
#include "support.h"

TEST(arguments_may_have_the_drivers_own_names) {
  NEW(Vec, x, 3);
  double first = 0;
  OK(own_words(Q, &x, 1, 2, 4, &first));
  EQUAL(first, 7);
}

TEST(the_driver_checks_its_own_subscripts_and_then_stores_no_result) {
  NEW(Vec, x, 3);
  double found = 0;
  OK(look_up(Q, &x, 3, &found));
  SAME(Vec, x, 7);
  found = 99;
  REFUSED(look_up(Q, &x, 4, &found), HD_ERR_BOUNDS);
  MESSAGE_HAS("look_up: outlining.lua:17: primes[which]: index 4 is outside 0..4");
  EQUAL(found, 99);
  REFUSED(look_up(Q, &x, 0, NULL), HD_ERR_ARGUMENT);
  MESSAGE_HAS("found");
}

TEST(a_serial_launch_can_end_the_kernel) {
  NEW(Vec, x, 50);
  int64_t seen = 0;
  SET(Vec, x, i == 20 ? -1 : 1);
  const int64_t before = hd_queue_stats(Q).launches;
  OK(clear_unless_negative(Q, &x, &seen));
  EQUAL(hd_queue_stats(Q).launches - before, 1);
  EQUAL(seen, 20);
  SAME(Vec, x, i == 20 ? -1 : 1);
  SET(Vec, x, 10 * i);
  OK(clear_unless_negative(Q, &x, &seen));
  EQUAL(seen, 11);
  SAME(Vec, x, 0);
}

TEST(a_requirement_inside_a_serial_launch_stops_the_next_one) {
  NEW(Vec, x, 4);
  NEW(Vec, y, 4);
  NEW(Longs, from, 4);
  SET(Vec, x, 10 * i);
  SET(Longs, from, 3 - i);
  OK(gather_valid(Q, &y, &x, &from));
  SAME(Vec, y, 30 - 10 * i);
  WRITE(Longs, from)[2] = INT64_C(1) << 40;
  REFUSED(gather_valid(Q, &y, &x, &from), HD_ERR_ARGUMENT);
  MESSAGE_HAS("gather_valid");
}

TEST(a_serial_launch_hands_values_to_the_next) {
  NEW(Vec, x, 6);
  NEW(Longs, next, 1);
  SET(Vec, x, i + 1);
  WRITE(Longs, next)[0] = 4;
  OK(take_ticket(Q, &next, &x));
  SAME(Vec, x, i % 4 + 1);
  REFUSED(take_ticket(Q, &next, &x), HD_ERR_BOUNDS);
}

TEST(flat_access_needs_a_contiguous_array) {
  NEW(Mat, m, 3, 4);
  HANDLE(Mat, part);
  OK(Mat_slice(&part, &m, LIST(0, 0), LIST(3, 2)));
  REFUSED(number_flat(Q, &part), HD_ERR_ARGUMENT);
  MESSAGE_HAS("m is not contiguous");
  OK(number_flat(Q, &m));
  SAME(Mat, m, p);
}

TEST(a_member_keeps_an_inner_array_across_a_barrier) {
  NEW(Rows, rows, 12);
  Vec *row = WRITE(Rows, rows);
  for (int r = 0; r < 12; ++r) {
    OK(Vec_create(&row[r], r + 1));
    SET(Vec, row[r], 100 * r);
  }
  OK(swap_heads(Q, &rows));
  for (int r = 0; r < 12; ++r) EQUAL(READ(Vec, READ(Rows, rows)[r])[0], 100 * (11 - r) + r + 1);
}

TEST(members_keep_large_locals_across_a_barrier) {
  NEW(Vec, x, 2048);
  OK(keep_much(Q, &x, 7));
  SAME(Vec, x, 1023 + 1499);
}

TEST(a_fixed_order_holds_across_the_league) {
  NEW(Vec, x, 131);
  NEW(Vec, y, 131);
  OK(own_share_twice(Q, &x, &y));
  SAME(Vec, y, i + 1000 * (i % 60));
}

TEST(members_that_skip_ahead_meet_again) {
  NEW(Mat, m, 11, 12);
  SET(Mat, m, 100 * i + j);
  OK(pass_along(Q, &m));
  SAME(Mat, m, 100 * i + (i % 2 && j % 2 ? j : 11 - j));
}
