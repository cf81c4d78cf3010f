// A bad call returns a status and a message and changes nothing, and a valid one is never refused.
#include "calls.h"
#include "support.h"

TEST(a_short_argument_is_refused_by_name) {
  NEW(Vec, y, 137);
  NEW(Vec, full, 137);
  NEW(Vec, shorter, 123);
  SET(Vec, y, 7);
  const hd_stats before = hd_queue_stats(Q);
  REFUSED(add_into(Q, &y, &full, &shorter), HD_ERR_BOUNDS);
  MESSAGE_HAS("add_into");
  MESSAGE_HAS("second");
  MESSAGE_HAS("123");
  SAME(Vec, y, 7);
  EQUAL(hd_queue_stats(Q).launches, before.launches);
  EQUAL(hd_queue_stats(Q).bytes_to_device, before.bytes_to_device);
}

TEST(a_longer_argument_is_fine) {
  NEW(Vec, y, 10);
  NEW(Vec, x, 20);
  OK(Vec_offset(&x, -5));
  SET(Vec, x, i);
  OK(add_into(Q, &y, &x, &x));
  SAME(Vec, y, 2 * i);
}

TEST(bounds_are_checked_to_the_element) {
  NEW(Vec, y, 10);
  NEW(Vec, x, 10);
  OK(Vec_offset(&x, 3));
  for (int64_t lo = -1; lo <= 11; ++lo) {
    for (int64_t hi = -1; hi <= 11; ++hi) {
      for (int64_t shift = -2; shift <= 6; ++shift) {
        const bool fits = hi <= lo || (lo >= 0 && hi <= 10 && lo + shift >= 3 && hi + shift <= 13);
        REFUSED(shifted_copy(Q, &y, &x, lo, hi, shift), fits ? HD_OK : HD_ERR_BOUNDS);
      }
    }
  }
}

TEST(bounds_that_overflow_are_refused) {
  NEW(Vec, y, 10);
  NEW(Vec, x, 10);
  REFUSED(shifted_copy(Q, &y, &x, 0, 10, INT64_MAX), HD_ERR_BOUNDS);
  REFUSED(shifted_copy(Q, &y, &x, 0, 10, INT64_MIN), HD_ERR_BOUNDS);
  REFUSED(shifted_copy(Q, &y, &x, INT64_MIN, INT64_MAX, 0), HD_ERR_ARGUMENT);
  REFUSED(shifted_copy(Q, &y, &x, -(INT64_C(1) << 62), INT64_C(1) << 62, 0), HD_ERR_BOUNDS);
  REFUSED(stepped_copy(Q, &y, &x, INT64_C(1) << 62, 1), HD_ERR_BOUNDS);
}

TEST(only_the_last_index_of_a_stepped_range_must_fit) {
  NEW(Vec, y, 9);
  NEW(Vec, x, 17);
  SET(Vec, x, i);
  OK(stepped_copy(Q, &y, &x, 12, 4));
  SAME(Vec, y, i % 4 ? 0 : 2 * i);
  REFUSED(stepped_copy(Q, &y, &x, 13, 4), HD_ERR_BOUNDS);
}

TEST(a_step_must_be_positive) {
  NEW(Vec, y, 9);
  NEW(Vec, x, 17);
  REFUSED(stepped_copy(Q, &y, &x, 5, 0), HD_ERR_ARGUMENT);
  REFUSED(stepped_copy(Q, &y, &x, 5, -1), HD_ERR_ARGUMENT);
}

TEST(a_triangular_loop_is_not_checked_as_a_square) {
  NEW(Vec, y, 10);
  NEW(Vec, x, 9);
  NEW(Vec, shorter, 8);
  SET(Vec, x, 1);
  OK(lower_triangle(Q, &y, &x));
  SAME(Vec, y, i);
  REFUSED(lower_triangle(Q, &y, &shorter), HD_ERR_BOUNDS);
}

TEST(an_empty_inner_loop_accesses_nothing) {
  NEW(Vec, y, 10);
  GUARDED(Vec, x, 10);
  OK(finished(empty_inner(Q, &y, &x, 0)));
  REFUSED(empty_inner(Q, &y, &x, 1), HD_ERR_BOUNDS);
}

TEST(conditional_accesses_are_not_held_against_a_call) {
  GUARDED(Vec, x, 37);
  NEW(Vec, y, 37);
  SET(Vec, x, i);
  OK(conditional_accesses(Q, &y, &x, false));
  SAME(Vec, y, (i < 36 ? i + 1 : -1) + (i > 0 ? i - 1 : 0) + (i < 2 ? 100 : 0));
}

TEST(a_failed_requirement_changes_nothing) {
  NEW(Vec, y, 4);
  NEW(Vec, odd, 5);
  SET(Vec, y, i);
  int64_t count = 99;
  REFUSED(scale_positive(Q, &y, -2.5, &count), HD_ERR_ARGUMENT);
  MESSAGE_HAS("scale_positive");
  MESSAGE_HAS("factor");
  MESSAGE_HAS("-2.5");
  REFUSED(scale_positive(Q, &y, NAN, &count), HD_ERR_ARGUMENT);
  REFUSED(scale_positive(Q, &odd, 2, &count), HD_ERR_ARGUMENT);
  EQUAL(count, 99);
  OK(scale_positive(Q, &y, 2, &count));
  SAME(Vec, y, 2 * i);
  EQUAL(count, 4);
}

TEST(a_requirement_may_depend_on_data) {
  NEW(Vec, y, 4);
  REFUSED(require_of_data(Q, &y), HD_ERR_ARGUMENT);
  SET(Vec, y, 2);
  OK(require_of_data(Q, &y));
  SAME(Vec, y, 0.25);
}

TEST(a_later_loop_is_checked_at_entry) {
  NEW(Vec, a, 10);
  NEW(Vec, b, 9);
  REFUSED(two_loops(Q, &a, &b), HD_ERR_BOUNDS);
  SAME(Vec, a, 0);
}

TEST(a_range_from_data_is_checked_before_its_loop) {
  GUARDED(Vec, y, 10);
  NEW(Ints, n, 2);
  SET(Ints, n, 6);
  REFUSED(counted_prefix(Q, &y, &n), HD_ERR_BOUNDS);
  SET(Ints, n, 4);
  OK(counted_prefix(Q, &y, &n));
  SAME(Vec, y, i < 8);
}

TEST(single_elements_are_checked) {
  NEW(Vec, y, 3);
  REFUSED(single_element(Q, &y, 3), HD_ERR_BOUNDS);
  REFUSED(single_element(Q, &y, -1), HD_ERR_BOUNDS);
  OK(single_element(Q, &y, 2));
  SAME(Vec, y, i == 2 ? 5 : 0);
}

TEST(missing_arguments_are_refused) {
  NEW(Vec, y, 4);
  HANDLE(Vec, empty);
  HANDLE(Vec, no_memory);
  OK(Vec_init(&no_memory, 4));
  REFUSED(add_into(Q, &y, NULL, &y), HD_ERR_ARGUMENT);
  MESSAGE_HAS("first");
  REFUSED(scale_positive(Q, &y, 2, NULL), HD_ERR_ARGUMENT);
  MESSAGE_HAS("count");
  ck_assert_int_ne(add_into(Q, &y, &y, &empty), HD_OK);
  REFUSED(add_into(Q, &y, &y, &no_memory), HD_ERR_STATE);
  MESSAGE_HAS("second");
}

TEST(the_same_view_may_be_read_and_written_in_place) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, z, n);
    HANDLE(Vec, shared);
    Vec_share(&shared, &x);
    SET(Vec, x, i);
    OK(add_into(Q, &x, &x, &shared));
    SAME(Vec, x, 2 * i);
    OK(write_then_read(Q, &x, &z, &x));
    SAME(Vec, z, 4 * i + 2);
  }
}

TEST(the_same_view_with_other_subscripts_is_refused) {
  NEW(Vec, x, 10);
  NEW(Mat, m, 4, 4);
  SET(Mat, m, p);
  REFUSED(shifted_copy(Q, &x, &x, 0, 9, 1), HD_ERR_OVERLAP);
  MESSAGE_HAS("shifted_copy");
  REFUSED(flip_mat(Q, &m, &m), HD_ERR_OVERLAP);
  OK(copy_mat(Q, &m, &m));
  SAME(Mat, m, p + 1);
}

TEST(one_view_twice_in_like_inner_loops) {
  NEW(Eights, a, 1000);
  SET(Eights, a, p);
  OK(add_then_double(Q, &a, &a));
  SAME(Eights, a, 2 * (p + 1));
}

TEST(the_same_elements_under_other_bounds_are_refused) {
  NEW(Vec, x, 10);
  HANDLE(Vec, moved);
  HANDLE(Vec, part);
  Vec_share(&moved, &x);
  OK(Vec_offset(&moved, -1));
  OK(Vec_slice(&part, &x, LIST(0), LIST(9)));
  REFUSED(add_into(Q, &part, &moved, &moved), HD_ERR_OVERLAP);
}

TEST(slices_of_one_array) {
  NEW(Mat, m, 6, 40);
  HANDLE(Mat, left);
  HANDLE(Mat, middle);
  HANDLE(Mat, right);
  SET(Mat, m, p);
  OK(Mat_slice(&left, &m, LIST(0, 0), LIST(6, 20)));
  OK(Mat_slice(&middle, &m, LIST(0, 19), LIST(6, 39)));
  OK(Mat_slice(&right, &m, LIST(0, 20), LIST(6, 40)));
  REFUSED(copy_mat(Q, &left, &middle), HD_ERR_OVERLAP);
  OK(copy_mat(Q, &right, &left));
  SAME(Mat, m, j < 20 ? p : p - 19);
}

TEST(overlap_is_found_by_address) {
  static double memory[20];
  HANDLE(Any, y);
  HANDLE(Vec, x);
  OK(Any_init(&y, 10));
  OK(Vec_init(&x, 10));
  OK(Vec_alias_host(&x, memory));
  OK(Any_alias_host(&y, memory + 9));
  REFUSED(copy_any(Q, &y, &x), HD_ERR_OVERLAP);
  OK(Any_alias_host(&y, memory + 10));
  OK(copy_any(Q, &y, &x));
  SAME(Any, y, 1);
}

TEST_EACH(an_indirect_access_is_reported, 2) {
  const int64_t n = _i ? 200003 : 5;
  NEW(Vec, y, n);
  GUARDED(Vec, table, 321);
  NEW(Ints, at, n);
  WRITE(Ints, at)[n - 2] = 4567;
  REFUSED(finished(look_up(Q, &y, &table, &at)), HD_ERR_BOUNDS);
  MESSAGE_HAS("calls.lua:10");
  MESSAGE_HAS("table");
  MESSAGE_HAS("4567");
  MESSAGE_HAS("321");
  WRITE(Ints, at)[n - 2] = 320;
  OK(finished(look_up(Q, &y, &table, &at)));
}

TEST(each_dimension_is_checked) {
  NEW(Mat, m, 4, 4);
  OK(finished(guarded_store(Q, &m, 3)));
  REFUSED(finished(guarded_store(Q, &m, 4)), HD_ERR_BOUNDS);
  REFUSED(finished(guarded_store(Q, &m, -1)), HD_ERR_BOUNDS);
}

TEST(conditional_accesses_are_checked) {
  GUARDED(Vec, x, 37);
  GUARDED(Vec, y, 37);
  REFUSED(finished(conditional_accesses(Q, &y, &x, true)), HD_ERR_BOUNDS);
}
