// Sums cut into slices, lists cut into pieces, kept values, and lanes that differ in length or meet in atomics.
#include "overlaps.h"
#include "support.h"

static double term(int64_t line, int64_t k) { return (double)((line + k) % 7); }

static double total_of(int64_t line, int64_t count) {
  double total = 1;
  for (int64_t k = 0; k < count; ++k) total += term(line, k);
  return total;
}

TEST(sliced_sums_take_each_term_once) {
  const int64_t lengths[] = {0, 1, 1023, 40001};
  for (int64_t lines = 1; lines < 12; lines += 5)
    for (int at = 0; at < 4; ++at) {
      const int64_t count = lengths[at];
      NEW(Line, y, lines);
      NEW(Plane, rows, lines, count);
      NEW(Plane, columns, count, lines);
      SET(Plane, rows, term(i, j));
      SET(Plane, columns, term(j, i));
      OK(sum_rows(Q, &y, &rows));
      SAME(Line, y, total_of(i, count));
      SET(Line, y, -1);
      OK(sum_columns(Q, &y, &columns));
      SAME(Line, y, total_of(i, count));
    }
}

TEST(sliced_sums_round_alike_for_any_threads) {
  NEW(Plane, a, 3, 50001);
  NEW(Line, alone, 3);
  NEW(Line, shared, 3);
  SET(Plane, a, 1.0 / (double)(1 + i + j));
  use_threads(1);
  OK(sum_rows(Q, &alone, &a));
  use_threads(3);
  OK(sum_rows(Q, &shared, &a));
  const double *expected = READ(Line, alone);
  SAME(Line, shared, expected[i]);
}

TEST(pieces_cover_uneven_lists) {
  const int64_t lengths[] = {5, 0, 70001, 1};
  HANDLE(Lists, lists);
  OK(Lists_create(&lists, 4));
  Line *list = WRITE(Lists, lists);
  for (int r = 0; r < 4; ++r) {
    OK(Line_create(&list[r], lengths[r]));
    SET(Line, list[r], 1);
  }
  OK(number_lists(Q, &lists));
  const Line *numbered = READ(Lists, lists);
  for (int r = 0; r < 4; ++r) SAME(Line, numbered[r], 1 + r + i);
}

TEST(kept_values_suit_short_and_long_rows) {
  for (int64_t length = 1; length < 20000; length = length * 8 + 3) {
    NEW(Plane, a, 3, length);
    NEW(Plane, b, 3, length);
    SET(Plane, a, j == i ? 0 : -1000);
    OK(normalise(Q, &b, &a));
    if (length >= 3) SAME(Plane, b, j == i);
  }
}

static double halved_sum(int64_t steps) {
  double t = 0;
  for (int64_t k = 0; k < steps; ++k) t = t / 2 + (double)k;
  return t;
}

TEST(lanes_stop_at_their_own_lengths) {
  NEW(Line, y, 101);
  NEW(Counts, steps, 101);
  SET(Counts, steps, i * 7 % 23 - 2);
  OK(own_lengths(Q, &y, &steps));
  SAME(Line, y, halved_sum(i * 7 % 23 - 2));
}

TEST(lanes_that_meet_in_an_atomic_all_count) {
  for (int threads = 1; threads <= 3; threads += 2) {
    NEW(Line, bins, 3);
    NEW(Counts, keys, 30003);
    SET(Line, bins, 1);
    SET(Counts, keys, i % 3);
    use_threads(threads);
    OK(tally(Q, &bins, &keys));
    SAME(Line, bins, 1 + 10001 * i);
  }
}

TEST(a_steady_value_is_read_only_if_its_loop_runs) {
  NEW(Plane, a, 2, 19);
  NEW(Plane, empty, 2, 0);
  NEW(Line, t, 2);
  NEW(Counts, at, 2);
  SET(Plane, a, 1);
  SET(Line, t, i ? 9 : 4);
  SET(Counts, at, i);
  OK(weigh(Q, &a, &t, &at));
  SAME(Plane, a, 1 + j * (2 + i));
  SET(Counts, at, 1 << 30);
  OK(weigh(Q, &empty, &t, &at));
}

TEST(a_value_that_its_loop_stores_to_is_read_again) {
  NEW(Line, y, 21);
  SET(Line, y, 8);
  OK(feed_back(Q, &y, 5));
  SAME(Line, y, i <= 5 ? 4 : 2);
}

TEST(lanes_that_skip_an_atomic_count_nothing) {
  NEW(Counts, bins, 2);
  NEW(Counts, keys, 9003);
  SET(Counts, bins, 0);
  SET(Counts, keys, i % 3 == 2 ? 1 << 20 : i % 3);
  OK(count_below(Q, &bins, &keys, 4));
  SAME(Counts, bins, 3001);
}

static int32_t key_at(int64_t i) { return i % 3 == 0 ? INT32_MIN : i % 3 == 1 ? 7 : INT32_MAX; }
static int order(int64_t key, int64_t n) { return key < n ? 1 + 2 + 32 : key == n ? 2 + 8 + 16 : 4 + 8 + 32; }

TEST(narrow_lanes_compare_with_wide_values) {
  const int64_t wide[] = {INT64_MIN, INT32_MIN - INT64_C(1), INT32_MIN, 7,
                          INT32_MAX, INT32_MAX + INT64_C(1), INT64_MAX};
  NEW(Counts, keys, 67);
  NEW(Counts, flags, 67);
  SET(Counts, keys, key_at(i));
  for (int at = 0; at < 7; ++at) {
    OK(compare(Q, &flags, &keys, wide[at]));
    SAME(Counts, flags, order(key_at(i), wide[at]));
  }
}

TEST(staged_elements_and_saturated_sums) {
  NEW(Counts, count, 67);
  NEW(Words, words, 67);
  NEW(Counts, letters, 3);
  SET(Counts, count, i % 2 ? INT32_MAX - 5 : 0);
  SET(Words, words, j < i % 12 ? 1 : 9);
  SET(Counts, letters, i);
  OK(misses(Q, &count, &words, &letters, INT32_MAX));
  SAME(Counts, count, i % 2 ? INT32_MAX : 36 - i % 12);
}

// Runs of every length up to 99, one gap apart, and then one of 3000.
static int64_t cell_at(int64_t n) {
  int64_t gaps = 0;
  for (int64_t left = n; gaps < 100 && left >= gaps; ++gaps) left -= gaps;
  return n + gaps;
}

TEST(runs_cover_a_list_and_check_their_ends) {
  enum { COUNT = 7950, ROW = 7 };
  const int64_t size = cell_at(COUNT - 1) + ROW + 1;
  NEW(Counts, cells, COUNT);
  NEW(Line, x, size);
  NEW(Line, y, size);
  NEW(Line, expected, size);
  SET(Counts, cells, cell_at(i));
  SET(Line, x, i);
  double *wanted = WRITE(Line, expected);
  for (int64_t n = 0; n < COUNT; ++n) wanted[cell_at(n)] = (double)(7 * cell_at(n) + 2 + 4 * ROW + n);
  OK(listed_cells(Q, &y, &x, &cells, ROW));
  SAME(Line, y, wanted[i]);
  REFUSED(finished(listed_cells(Q, &y, &x, &cells, ROW + 1)), HD_ERR_BOUNDS);
  SET(Counts, cells, i - 1);
  REFUSED(finished(listed_cells(Q, &y, &x, &cells, ROW)), HD_ERR_BOUNDS);
}

TEST(periods_keep_quotients_and_remainders) {
  const int64_t firsts[] = {-40, 0, 13}, widths[] = {-16, 1, 7, 8, 37, 64, INT64_MAX};
  NEW(Line, x, 400);
  NEW(Line, y, 301);
  SET(Line, x, i);
  for (int at = 0; at < 21; ++at) {
    const int64_t first = firsts[at % 3], width = widths[at / 3];
    OK(unflatten(Q, &y, &x, first, width));
    SAME(Line, y, (int64_t)(llabs((first + i) % width) + 1000 * ((first + i) / width)));
  }
}

static double product_of(int64_t i, int64_t j, int64_t count) {
  double total = 1;
  for (int64_t k = 0; k < count; ++k) total += term(i, k) * term(j, k);
  return total;
}

TEST(sliced_products_take_each_term_once) {
  NEW(Plane, g, 9, 7);
  NEW(Plane, a, 4001, 9);
  SET(Plane, g, 1);
  SET(Plane, a, term(j, i));
  OK(gram(Q, &g, &a));
  SAME(Plane, g, product_of(i, j, 4001));
}

// With many rows each has one thread or block, and with few they are shared.
TEST(rows_of_bins_lose_no_update) {
  enum { BINS = 100, EACH = 30 };
  NEW(Counts, keys, BINS * EACH);
  SET(Counts, keys, i % BINS);
  use_threads(3);
  for (int64_t rows = 2; rows < 40; rows += 28) {
    NEW(Plane, bins, rows, BINS);
    SET(Plane, bins, j);
    OK(tally_rows(Q, &bins, &keys));
    SAME(Plane, bins, EACH * i + j);
  }
  NEW(Plane, narrow, 30, BINS - 1);
  REFUSED(finished(tally_rows(Q, &narrow, &keys)), HD_ERR_BOUNDS);
}

// The last sender has no list, which is no fault while it is silent.
TEST(only_the_chosen_lists_are_opened) {
  enum { SENDERS = 60, RECEIVERS = 50 };
  HANDLE(Targets, targets);
  OK(Targets_create(&targets, SENDERS));
  Counts *list = WRITE(Targets, targets);
  for (int64_t n = 0; n < SENDERS; ++n) {
    OK(Counts_create(&list[n], RECEIVERS * (n / 2)));
    SET(Counts, list[n], i % RECEIVERS);
  }
  NEW(Line, x, SENDERS + 1);
  NEW(Line, y, RECEIVERS);
  SET(Line, x, i % 2);
  SET(Line, y, i);
  use_threads(3);
  OK(send_some(Q, &y, &x, &targets));
  SAME(Line, y, i + 435);
  SET(Line, x, 1);
  REFUSED(finished(send_some(Q, &y, &x, &targets)), HD_ERR_BOUNDS);
}

TEST(copies_that_outlast_their_parts_are_added_once) {
  enum { SENDERS = 400, RECEIVERS = 1003, REACHED = 1001 };
  HANDLE(Targets, targets);
  OK(Targets_create(&targets, SENDERS));
  Counts *list = WRITE(Targets, targets);
  for (int64_t n = 0; n < SENDERS; ++n) {
    OK(Counts_create(&list[n], n % 4 ? 0 : REACHED));
    SET(Counts, list[n], RECEIVERS - 1 - i);
  }
  NEW(Line, x, SENDERS);
  NEW(Line, y, RECEIVERS);
  SET(Line, x, 1);
  SET(Line, y, -0.0);
  use_threads(3);
  for (int call = 0; call < 2; ++call) OK(send_some(Q, &y, &x, &targets));
  SAME(Line, y, i < RECEIVERS - REACHED ? 0 : SENDERS / 2);
  EQUAL(copysign(1, READ(Line, y)[1]), -1);
}

TEST(distances_of_bytes_count_each_lane) {
  FOR_SIZES(n) {
    NEW(Pixels, a, n);
    NEW(Pixels, b, n);
    SET(Pixels, a, i * 37 % 256);
    SET(Pixels, b, 255 - i * 11 % 256);
    int32_t narrow = 5;
    int64_t wide = 0, wanted = 0;
    for (int64_t i = 0; i < n; ++i) wanted += llabs(i * 37 % 256 + i * 11 % 256 - 255);
    OK(byte_distances(Q, &a, &b, &narrow, &wide));
    EQUAL(narrow, 5 + wanted);
    EQUAL(wide, n ? wanted - 255 : 0);
  }
}

TEST(a_dear_test_runs_only_after_a_cheap_one) {
  NEW(Line, x, 41);
  NEW(Line, y, 51);
  SET(Line, x, i);
  SET(Line, y, 1);
  WRITE(Line, x)[0] = 1;
  OK(screened(Q, &y, &x));
  SAME(Line, y, i == 13 || i == 14 ? 7 : 1);
}

TEST(sums_inside_a_serial_loop_are_whole) {
  for (int64_t length = 11; length < 200; length += 70) {
    NEW(Plane, a, 11, length);
    NEW(Counts, best, 11);
    SET(Plane, a, j == 5 ? 1 : j == length - 1 - i % 4 && j > 10 ? 100 : 0);
    OK(best_shift(Q, &best, &a));
    SAME(Counts, best, length == 11 ? 60 : 1060 + 4 - i % 4);
  }
}

TEST(a_sine_and_a_cosine_pair_up_only_for_one_angle) {
  NEW(Line, x, 19);
  NEW(Line, y, 19);
  SET(Line, x, i);
  OK(turn_twice(Q, &y, &x));
  NEAR(Line, y, sin((double)i) * cos((double)i + 1) + 3 * sin((double)i + 1), 1e-14);
}

TEST(a_load_in_both_arms_keeps_its_subscript) {
  NEW(Line, x, 20);
  NEW(Line, y, 19);
  SET(Line, x, i);
  OK(either_way(Q, &y, &x));
  SAME(Line, y, i % 3 ? -2 * i : 2 * i + 1);
}
