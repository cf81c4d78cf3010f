// A call gives the same with small values and with those past 32 bits, and a gather in a loop names its wrong index.
#include "indices.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static const int64_t starts[] = {0, -9, 1 << 14, 50000, 1 << 28, INT32_MAX - 2, INT32_MIN, INT64_C(1) << 40};

TEST_EACH(a_square_of_any_size, COUNT_OF(starts) - 1) {
  const int64_t first = starts[_i];
  NEW(Vec, y, 37);
  OK(finished(squares(Q, &y, first, 2)));
  SAME(Vec, y, (double)(first * first + i) + (double)((first + 1) * (first + 1) + i));
}

TEST_EACH(a_radius_whose_square_is_past_32_bits, 3) {
  const int64_t r = LIST(3, 1 << 14, 50000)[_i];
  NEW(Vec, y, 2);
  OK(finished(squares_within(Q, &y, r)));
  const int64_t total = r * (r + 1) * (2 * r + 1) / 3 + (2 * r + 1) * r * r;
  SAME(Vec, y, (double)total);
}

TEST_EACH(a_period_anywhere, COUNT_OF(starts)) {
  NEW(Vec, y, 37);
  GUARDED(Shifted, x, 5);
  OK(Shifted_offset(&x, starts[_i]));
  SET(Shifted, x, (double)p);
  OK(finished(ring_sums(Q, &y, &x, starts[_i], 16)));
  SAME(Vec, y, 30 + i % 5);
  REFUSED(finished(ring_sums(Q, &y, &x, starts[_i] - 1, 16)), HD_ERR_BOUNDS);
  char wanted[80];
  snprintf(wanted, sizeof wanted, "index %" PRId64 " is outside", starts[_i] - 1);
  MESSAGE_HAS(wanted);
}

TEST_EACH(a_search_over_any_range, COUNT_OF(starts)) {
  const int64_t wanted = starts[_i] - 40, reach = llabs(starts[_i]) + 50;
  NEW(Longs, y, 37);
  OK(finished(first_not_less(Q, &y, -reach, reach, wanted)));
  SAME(Longs, y, wanted + i);
}

TEST(a_step_past_the_greatest_integer_does_not_wrap) {
  NEW(Ints, y, 37);
  NEW(Ints, near, 37);
  SET(Ints, y, INT32_MAX);
  SET(Ints, near, INT32_MAX - (int32_t)i % 3);
  OK(finished(relax(Q, &y, &near, 2)));
  SAME(Ints, y, i < 2 ? INT32_MAX - i : i % 3 == 2 ? INT32_MAX - 1 : INT32_MAX);
}

TEST(both_ends_of_a_window_are_checked) {
  NEW(Vec, y, 37);
  NEW(IntMat, at, 37, 41);
  GUARDED(Shifted, x, 10);
  OK(Shifted_offset(&x, -3));
  SET(Shifted, x, i);
  for (int turn = 0; turn < 2; ++turn) {
    SET(IntMat, at, i == 20 && j == 40 * turn ? (int32_t)LIST(-3, 6)[turn] : (int32_t)p % 8 - 2);
    REFUSED(finished(rises(Q, &y, &x, &at)), HD_ERR_BOUNDS);
    MESSAGE_HAS(turn ? "index 7 is outside -3..7" : "index -4 is outside -3..7");
  }
  SET(IntMat, at, (int32_t)p % 8 - 2);
  OK(finished(rises(Q, &y, &x, &at)));
  SAME(Vec, y, 82);
}

TEST(an_array_too_short_for_a_window_fails_only_if_it_is_read) {
  NEW(Vec, y, 37);
  GUARDED(Shifted, x, 2);
  NEW(IntMat, none, 37, 0);
  NEW(IntMat, ones, 37, 3);
  SET(IntMat, ones, 1);
  OK(finished(rises(Q, &y, &x, &none)));
  REFUSED(finished(rises(Q, &y, &x, &ones)), HD_ERR_BOUNDS);
}

TEST(a_chain_of_gathers_stays_inside) {
  NEW(Vec, y, 8);
  GUARDED(Mat, weight, 6, 9);
  GUARDED(IntMat, next, 6, 8);
  SET(Mat, weight, j);
  for (int turn = 0; turn < 4; ++turn) {
    SET(IntMat, next, i == 3 && j == 2 ? (int32_t)LIST(8, -2, INT32_MAX - 1, INT32_MIN)[turn] : 7 - (int32_t)j);
    REFUSED(finished(walk(Q, &y, &weight, &next)), HD_ERR_BOUNDS);
  }
  SET(IntMat, next, 7 - (int32_t)j);
  OK(finished(walk(Q, &y, &weight, &next)));
  SAME(Vec, y, 27);
}

TEST(a_run_is_checked_only_if_it_has_a_length) {
  NEW(Vec, y, 5);
  NEW(Ints, length, 5);
  GUARDED(Ints, first, 4);
  GUARDED(Vec, x, 5);
  SET(Vec, x, i);
  SET(Ints, first, i == 1 ? -7 : (int32_t)i);
  SET(Ints, length, i == 1 || i == 4 ? 0 : 2);
  OK(finished(run_sums(Q, &y, &x, &first, &length)));
  SAME(Vec, y, i == 1 || i == 4 ? 0 : 3 * i + 1);
  for (int64_t longer = 1; longer < 5; longer += 1 + (longer == 1)) {
    SET(Ints, length, i == longer ? 3 : 0);
    REFUSED(finished(run_sums(Q, &y, &x, &first, &length)), HD_ERR_BOUNDS);
  }
}

TEST_EACH(a_team_that_strays_between_collectives_fails, 3) {
  NEW(Ints, count, 1);
  GUARDED(Ints, list, _i == 1 ? 99 : 100);
  GUARDED(Vec, x, 200);
  SET(Vec, x, i % 2);
  const hd_status status = finished(positives(Q, &list, &count, &x, _i == 2 ? 201 : 200));
  if (_i == 0) {
    OK(status);
    SAME(Ints, list, 1);
    return;
  }
  REFUSED(status, HD_ERR_BOUNDS);
  MESSAGE_HAS(_i == 1 ? "list[slot]: index 99 " : "index 200 is outside 0..200");
}

TEST(a_merge_fails_only_where_it_leaves_its_array) {
  static const int32_t inside[][4] = {{0, 4, 4, 8}, {0, 4, 4, 99}}, x_values[] = {1, 3, 5, 7, 2, 3, 7, 9};
  static const int32_t outside[][4] = {{-1, 4, 4, 8}, {0, 4, -1, 8}, {7, 9, 7, 9}};
  NEW(Ints, found, 3);
  NEW(Ints, ends, 4);
  GUARDED(Ints, x, 8);
  SET(Ints, x, x_values[i]);
  for (int turn = 0; turn < 2; ++turn) {
    SET(Ints, ends, inside[turn][i]);
    OK(finished(in_common(Q, &found, &x, &ends)));
    SAME(Ints, found, 2);
  }
  for (int turn = 0; turn < 3; ++turn) {
    SET(Ints, ends, outside[turn][i]);
    REFUSED(finished(in_common(Q, &found, &x, &ends)), HD_ERR_BOUNDS);
  }
}

static uint8_t byte_at(int64_t row, int64_t column) { return (uint8_t)((row * row * 37 + column * 101) % 256); }

static int32_t distance_at(int64_t c, int64_t down) {
  int32_t apart = 5;
  for (int64_t i = 0; i < 12; ++i)
    for (int64_t j = 16 * c; j < 16 * c + 16; ++j) apart += abs(byte_at(j, i) - byte_at(i + down, j));
  return apart;
}

TEST(a_window_slides_down_a_frame) {
  NEW(IntMat, y, 9, 3);
  GUARDED(Bytes, now, 12, 144);
  GUARDED(Bytes, before, 14, 144);
  SET(Bytes, now, byte_at(j, i));
  SET(Bytes, before, byte_at(i, j));
  OK(finished(window_distances(Q, &y, &now, &before)));
  SAME(IntMat, y, distance_at(i, j));
}

static int32_t hash_of(int64_t row, int64_t length) {
  int32_t hash = 0;
  for (int64_t k = 0; k < length; ++k) hash = (3 * hash + byte_at(row, k)) & 65535;
  return hash;
}

TEST_EACH(a_row_of_bytes_is_read_in_order_to_its_end, 4) {
  const int64_t length = LIST(8, 64, 100, 103)[_i];
  NEW(Ints, y, 5);
  GUARDED(Bytes, text, 5, length);
  SET(Bytes, text, byte_at(i, j));
  OK(finished(row_hashes(Q, &y, &text)));
  SAME(Ints, y, hash_of(i, length));
}
