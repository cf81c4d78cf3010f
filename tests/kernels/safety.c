// No subscript reaches outside its array and no division traps: the call fails, says why, and the queue goes on.
#include "safety.h"
#include "support.h"

#include <stdio.h>

// One size for the ends of vector loops, and one for several threads and blocks.
static int64_t size_for(int large) { return large ? test_large(200003, 20003) : 37; }

static hd_status (*const copies[])(hd_queue *, Vec *, const Vec *) = {guarded, skipping, narrowed,
                                                                      unequal, edged,    strided};

TEST_EACH(an_array_that_is_one_too_short, 2 * COUNT_OF(copies)) {
  const int64_t n = size_for(_i % 2);
  NEW(Vec, x, n);
  GUARDED(Vec, enough, n);
  GUARDED(Vec, y, n - 1);
  SET(Vec, x, 1);
  REFUSED(finished(copies[_i / 2](Q, &y, &x)), HD_ERR_BOUNDS);
  char wanted[80];
  snprintf(wanted, sizeof wanted, "index %" PRId64 " is outside 0..%" PRId64, n - 1, n - 1);
  MESSAGE_HAS(wanted);
  OK(finished(copies[_i / 2](Q, &enough, &x)));
  EQUAL(READ(Vec, enough)[n - 1], 1);
}

TEST(a_guard_that_protects_an_edge_is_not_refused) {
  FOR_SIZES(n) {
    GUARDED(Vec, x, n);
    NEW(Vec, y, n);
    NEW(Vec, inner, n);
    SET(Vec, x, i);
    SET(Vec, inner, i > 0 && i < n - 1);
    OK(finished(data_guards_the_edge(Q, &y, &x, &inner)));
    SAME(Vec, y, i > 0 && i < n - 1 ? 2 * i : 0);
    for (int end = 0; end < 2 && n > 2; ++end) {
      SET(Vec, inner, end ? i > 0 : i < n - 1);
      REFUSED(finished(data_guards_the_edge(Q, &y, &x, &inner)), HD_ERR_BOUNDS);
      MESSAGE_HAS(end ? "x[i + 1]" : "x[i - 1]: index -1 ");
    }
  }
}

TEST(a_guarded_shift_of_any_size) {
  GUARDED(Vec, x, 30);
  NEW(Vec, y, 37);
  SET(Vec, x, i);
  for (int turn = 0; turn < 5; ++turn) {
    const int64_t by = LIST(0, -3, 29, INT64_MAX - 64, INT64_MIN)[turn];
    OK(finished(shift(Q, &y, &x, by)));
    SAME(Vec, y, i + by >= 0 && i + by < 30 ? i + by : -1);
  }
}

TEST(a_gather_refuses_each_wrong_value_in_each_lane) {
  NEW(Vec, y, 37);
  NEW(Ints, at, 37);
  GUARDED(Shifted, x, 10);
  OK(Shifted_offset(&x, -3));
  for (int lane = 0; lane < 37; ++lane) {
    const int32_t wrong = (int32_t)LIST(7, -4, INT32_MAX, INT32_MIN, 1 << 29)[lane % 5];
    SET(Ints, at, i == lane ? wrong : (int32_t)i % 10 - 3);
    REFUSED(finished(gather(Q, &y, &x, &at)), HD_ERR_BOUNDS);
    char wanted[120];
    snprintf(wanted, sizeof wanted, "gather: safety.lua:33: x[at[i]]: index %d is outside -3..7 in dimension 0", wrong);
    ck_assert_str_eq(hd_last_error(), wanted);
  }
  SET(Shifted, x, i);
  SET(Ints, at, (int32_t)i % 10 - 3);
  OK(finished(gather(Q, &y, &x, &at)));
  SAME(Vec, y, i % 10 - 3);
}

TEST(only_the_lanes_that_gather_are_checked) {
  NEW(Vec, y, 37);
  NEW(Longs, at, 37);
  GUARDED(Vec, x, 10);
  SET(Vec, x, i + 1);
  SET(Longs, at, i % 11 - 1);
  OK(finished(gather_if(Q, &y, &x, &at)));
  SAME(Vec, y, i % 11);
  for (int turn = 0; turn < 5; ++turn) {
    WRITE(Longs, at)[9] = LIST(10, INT64_MIN, INT64_MAX, (INT64_C(1) << 32) + 1, INT64_C(1) << 61)[turn];
    REFUSED(finished(gather_if(Q, &y, &x, &at)), HD_ERR_BOUNDS);
  }
}

TEST(a_scatter_stays_in_its_row) {
  NEW(Mat, y, 3, 37);
  NEW(Ints, at, 37);
  SET(Ints, at, (int32_t)i + 1);
  REFUSED(finished(scatter(Q, &y, &at)), HD_ERR_BOUNDS);
  MESSAGE_HAS("index 37 is outside 0..37 in dimension 1");
  EQUAL(READ(Mat, y)[2 * 37], 0);
}

TEST(a_short_table_serves_the_codes_that_it_has) {
  NEW(Floats, y, 100);
  NEW(Bytes, code, 100);
  GUARDED(Floats, table, 255);
  SET(Floats, table, (float)i);
  SET(Bytes, code, (uint8_t)(254 - i));
  OK(finished(look_up(Q, &y, &table, &code)));
  SAME(Floats, y, (float)(254 - i));
  WRITE(Bytes, code)[50] = 255;
  REFUSED(finished(look_up(Q, &y, &table, &code)), HD_ERR_BOUNDS);
}

TEST(a_kernel_that_says_so_is_checked_only_in_a_checked_build) {
  NEW(Vec, y, 37);
  NEW(Ints, at, 37);
  NEW(Vec, whole, 11);
  HANDLE(Vec, x);
  OK(Vec_slice(&x, &whole, LIST(0), LIST(10)));
  WRITE(Ints, at)[5] = 10;
#if defined(HD_CHECKED) || defined(TEST_REFERENCE)
  REFUSED(finished(gather_unchecked(Q, &y, &x, &at)), HD_ERR_BOUNDS);
#else
  OK(finished(gather_unchecked(Q, &y, &x, &at)));
#endif
}

TEST(the_rows_of_a_sparse_matrix) {
  NEW(Vec, y, 20);
  NEW(Longs, start, 21);
  GUARDED(Ints, column, 220);
  GUARDED(Vec, x, 5);
  SET(Vec, x, 1);
  for (int turn = 0; turn < 5; ++turn) {
    SET(Longs, start, 11 * i);
    WRITE(Longs, start)
    [turn < 3 ? 20 : 0] = LIST(221, INT64_C(1) << 40, INT64_C(1) << 62, -1, -(INT64_C(1) << 62))[turn];
    REFUSED(finished(sparse_product(Q, &y, &start, &column, &x)), HD_ERR_BOUNDS);
    MESSAGE_HAS("column[k]");
  }
  // An empty row touches nothing, wherever it is said to start.
  SET(Longs, start, i == 0 ? INT64_MAX - 3 : i == 20 ? INT64_MIN + 9 : 11 * i);
  OK(finished(sparse_product(Q, &y, &start, &column, &x)));
  SAME(Vec, y, i > 0 && i < 19 ? 11 : 0);
  SET(Longs, start, i < 10 ? INT64_MAX - 3 : INT64_MIN + 9);
  OK(finished(sparse_product(Q, &y, &start, &column, &x)));
  SAME(Vec, y, 0);
  SET(Longs, start, 11 * i);
  WRITE(Ints, column)[219] = 5;
  REFUSED(finished(sparse_product(Q, &y, &start, &column, &x)), HD_ERR_BOUNDS);
  MESSAGE_HAS("x[column[k]]: index 5 ");
}

TEST(a_search_that_finds_nothing_ends) {
  NEW(Longs, found, 37);
  GUARDED(Vec, x, 50);
  WRITE(Vec, x)[30] = 7;
  REFUSED(finished(search(Q, &found, &x)), HD_ERR_BOUNDS);
  WRITE(Vec, x)[49] = 7;
  OK(finished(search(Q, &found, &x)));
  SAME(Longs, found, i <= 30 ? 30 : 49);
}

static hd_status (*const pickers[])(hd_queue *, Vec *, const Ints *) = {in_local_array, in_table, in_scratch, in_sum,
                                                                        in_scan};

TEST_EACH(one_iteration_fails_and_none_waits_for_it, 2 * COUNT_OF(pickers)) {
  const int64_t n = size_for(_i % 2);
  NEW(Vec, y, n);
  NEW(Ints, at, n);
  for (int turn = 0; turn < 3; ++turn) {
    SET(Ints, at, i == turn * (n - 1) / 2 ? 3 : 0);
    REFUSED(finished(pickers[_i / 2](Q, &y, &at)), HD_ERR_BOUNDS);
    MESSAGE_HAS("index 3 is outside 0..3");
  }
  SET(Ints, at, 0);
  OK(finished(pickers[_i / 2](Q, &y, &at)));
  const int64_t wanted = LIST(1, 1, 0, n, n - 1)[_i / 2];
  EQUAL(READ(Vec, y)[_i / 2 == 3 ? 0 : n - 1], wanted);
}

TEST(division_by_zero) {
  NEW(Ints, y, 37);
  NEW(Ints, none, 0);
  NEW(Ints, d, 37);
  REFUSED(divide(Q, &y, 0), HD_ERR_ARGUMENT);
  ck_assert_str_eq(hd_last_error(), "divide: safety.lua:85: an integer is divided by zero");
  OK(finished(divide(Q, &none, 0)));

  SET(Ints, y, i % 5 ? 20 : -1);
  SET(Ints, d, i % 5 ? 7 : 0);
  OK(finished(remainders(Q, &y, &d)));
  SAME(Ints, y, i % 5 ? 6 : 0);
  REFUSED(finished(remainders(Q, &y, &d)), HD_ERR_ARGUMENT);
  ck_assert_str_eq(hd_last_error(), "remainders: safety.lua:91: an integer is divided by zero");

  int64_t r = 5;
  REFUSED(ratio(Q, 1, 0, &r), HD_ERR_ARGUMENT);
  OK(ratio(Q, 0, 0, &r));
  EQUAL(r, 0);
}

TEST(a_require_in_lanes_names_its_iteration) {
  NEW(Floats, y, 100);
  WRITE(Floats, y)[21] = 6;
  REFUSED(finished(all_small(Q, &y)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("at i = 21: twice = 12");
}

TEST(overflow_gets_past_no_check) {
  GUARDED(Vec, x, 10);
  NEW(Vec, y, 5);
  REFUSED(offset_copy(Q, &y, &x, INT64_MAX - 2), HD_ERR_ARGUMENT);
  OK(finished(offset_copy(Q, &y, &x, 5)));
  REFUSED(window(Q, &y, &x, INT64_MAX, 0), HD_ERR_BOUNDS);
  OK(finished(window(Q, &y, &x, 0, 6)));
}

TEST(a_list_may_be_just_long_enough) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    GUARDED(Vec, kept, (n + 2) / 3);
    SET(Vec, x, i % 3 ? 0 : i + 1);
    OK(finished(compact(Q, &kept, &x)));
    SAME(Vec, kept, 3 * i + 1);
    SET(Vec, x, i % 3 && i != 1 ? 0 : 1);
    if (n > 1) REFUSED(finished(compact(Q, &kept, &x)), HD_ERR_BOUNDS);
  }
}

TEST(an_index_that_serves_several_subscripts) {
  NEW(Vec, y, 37);
  NEW(Ints, at, 37);
  GUARDED(Vec, x, 20);
  GUARDED(Shifted, z, 30);
  OK(Shifted_offset(&z, 2));
  SET(Vec, x, i);
  SET(Ints, at, 3 + (int32_t)i % 12);
  OK(finished(corners(Q, &y, &x, &z, &at, 4)));
  SAME(Vec, y, 4 * (3 + i % 12) + 10);
  REFUSED(finished(corners(Q, &y, &x, &z, &at, 5)), HD_ERR_BOUNDS);
  MESSAGE_HAS("x[p + a + b * row]: index 20 is outside 0..20");
  REFUSED(finished(corners(Q, &y, &x, &z, &at, INT64_MAX)), HD_ERR_BOUNDS);
  REFUSED(finished(corners(Q, &y, &x, &z, &at, INT64_MIN)), HD_ERR_BOUNDS);
  WRITE(Ints, at)[36] = 2;
  REFUSED(finished(corners(Q, &y, &x, &z, &at, 4)), HD_ERR_BOUNDS);
  MESSAGE_HAS("z[p - 1]: index 1 is outside 2..32");
}

TEST(one_inner_array_is_short) {
  NEW(Vec, y, 37);
  NEW(Ragged, rows, 6);
  for (int r = 0; r < 6; ++r) OK(Vec_create(&WRITE(Ragged, rows)[r], r == 2 ? 36 : 40));
  REFUSED(finished(across(Q, &y, &rows)), HD_ERR_BOUNDS);
  MESSAGE_HAS("rows[r][i]: index 36 is outside 0..36");
}

TEST(a_stray_store_to_a_local_array_that_nothing_reads) {
  NEW(Vec, y, 37);
  NEW(Ints, at, 37);
  SET(Ints, at, (int32_t)i % 5);
  OK(finished(unread_local(Q, &y, &at, 10)));
  REFUSED(finished(unread_local(Q, &y, &at, 0)), HD_ERR_BOUNDS);
  WRITE(Ints, at)[36] = 5;
  REFUSED(finished(unread_local(Q, &y, &at, 10)), HD_ERR_BOUNDS);
}

// Only one of the subscript's values is inside, so nothing is left to choose.
TEST(a_stray_load_from_a_local_array_in_registers) {
  NEW(Vec, x, 64);
  NEW(Vec, y, 64);
  SET(Vec, x, -i);
  OK(finished(one_past_local(Q, &y, &x)));
  SAME(Vec, y, 3 - 2 * i);
  WRITE(Vec, x)[36] = 5;
  REFUSED(finished(one_past_local(Q, &y, &x)), HD_ERR_BOUNDS);
}

// On the CPU the local arrays of many columns become one, with a dimension more.
TEST(a_stray_load_from_the_local_array_of_a_column) {
  NEW(Mat, y, 9, 37);
  NEW(Ints, at, 9);
  SET(Mat, y, i);
  SET(Ints, at, 8 - (int32_t)i);
  OK(finished(down_columns(Q, &y, &at)));
  SAME(Mat, y, 9 - i);
  WRITE(Ints, at)[4] = 100000;
  REFUSED(finished(down_columns(Q, &y, &at)), HD_ERR_BOUNDS);
  MESSAGE_HAS("m[at[i]]: index 100000 is outside 0..9");
}
