// A team has the same size and meaning on every back end.
#include "teams.h"
#include "support.h"

TEST(every_member_contributes_to_a_league_reduction) {
  int64_t total = 99;
  OK(sum_ranks(Q, 1000, &total));
  EQUAL(total, 7998000);
  OK(sum_ranks(Q, 0, &total));
  EQUAL(total, 0);
}

TEST(a_league_larger_than_any_grid_dimension) {
#ifdef TEST_REFERENCE
  const int64_t n = 65537; // the reference starts a coroutine for every member
#else
  const int64_t n = test_large((1 << 25) + 1, 65537);
#endif
  int64_t count, last;
  OK(count_teams(Q, n, &count, &last));
  EQUAL(count, n);
  EQUAL(last, n - 1);
}

TEST(impossible_leagues_and_scratch_are_refused) {
  const int64_t far = INT64_C(1) << 40;
  NEW(Vec, totals, 2);
  NEW(Table, r, 1, 30, 4);
  int64_t total = 99;
  REFUSED(sum_ranks(Q, -1, &total), HD_ERR_ARGUMENT);
  EQUAL(total, 99);
  REFUSED(ranks_in_3d(Q, &r, -1, -1, 1), HD_ERR_ARGUMENT);
  ck_assert_int_ne(ranks_in_3d(Q, &r, far, far, 1), HD_OK);
  REFUSED(sized_scratch(Q, &totals, -1, 4), HD_ERR_ARGUMENT);
  REFUSED(sized_scratch(Q, &totals, far, far), HD_ERR_ARGUMENT);
}

TEST(a_league_that_fills_the_machine_knows_its_size_whatever_the_threads) {
  int64_t members, claimed, again;
  use_threads(1);
  OK(fill_the_machine(Q, &members, &claimed));
  ck_assert_int_gt(members, 0);
  EQUAL(claimed, members);
  use_threads(5);
  OK(fill_the_machine(Q, &again, &claimed));
  EQUAL(again, members);
}

TEST(ranks_are_linear_with_the_last_dimension_fastest) {
  NEW(Table, r, 24, 30, 4);
  OK(ranks_in_3d(Q, &r, 4, 2, 3));
  SAME(Table, r, LIST(i / 6 * 100 + i / 3 % 2 * 10 + i % 3, j / 15 * 100 + j / 5 % 3 * 10 + j % 5, 24423, 30235)[k]);
  REFUSED(ranks_in_3d(Q, &r, 5, 5, 1), HD_ERR_BOUNDS);
}

TEST(barriers_in_a_while_loop) {
  NEW(Vec, totals, 19);
  OK(halving_sum(Q, &totals));
  SAME(Vec, totals, 36 + 8 * i);
}

TEST(scratch_at_and_past_the_limit_of_shared_memory) {
  NEW(Vec, totals, test_large(300, 5));
  OK(fixed_scratch_6144(Q, &totals));
  SAME(Vec, totals, 6144 * (i + 1));
  OK(fixed_scratch_40000(Q, &totals));
  SAME(Vec, totals, 40000 * (i + 1));
}

TEST_EACH(scratch_sized_by_arguments, 5) {
  const int64_t rows = LIST(0, 1, 7, 100, 400)[_i];
  NEW(Vec, totals, 9);
  OK(sized_scratch(Q, &totals, rows, 101));
  SAME(Vec, totals, rows * 101 * (i + 1));
}

TEST(a_uniform_store_happens_once_and_in_order) {
  NEW(Vec, x, 50);
  NEW(Vec, y, 50);
  SET(Vec, x, noise(i));
  SET(Vec, y, 1);
  OK(uniform_stores(Q, &y, &x));
  SAME(Vec, y, 2 * (1 + noise(i)) + (noise(i) >= 0 ? 37 + 666 : 0));
}

TEST(dealt_loops_need_no_barriers_between_them) {
  NEW(Mat, m, 11, 100);
  SET(Mat, m, p);
  OK(rotate_rows(Q, &m, 3));
  SAME(Mat, m, 100 * i + (j + 97 - i % 2) % 100);
}

TEST(locals_are_a_members_own_across_barriers) {
  NEW(Mat, m, 13, 37);
  OK(locals_cross_barriers(Q, &m));
  SAME(Mat, m, (j + 1) % 37 * (i % 4 > 0) + (j + 2) % 37 * 100 * (i % 4 > 1) + (j + 3) % 37 * 10000 * (i % 4 > 2));
}

TEST(a_team_of_two_dimensions_exchanges_through_scratch) {
  GUARDED(Mat, a, 21, 43);
  GUARDED(Mat, b, 43, 21);
  SET(Mat, a, p);
  OK(transpose_in_scratch(Q, &b, &a));
  SAME(Mat, b, 43 * j + i);
}

TEST(league_sums_repeat_bit_for_bit_on_any_number_of_threads) {
  NEW(Vec, x, 200003);
  double first, total, wanted = 0;
  SET(Vec, x, test_random_real(0, 1));
  EACH_CELL(Vec, x, HD_READ, wanted += *element);
  use_threads(1);
  OK(sum_by_teams(Q, &x, &first));
  ck_assert_double_eq_tol(first, wanted, 1e-7);
  for (int threads = 2; threads <= 5; ++threads) {
    use_threads(threads);
    OK(sum_by_teams(Q, &x, &total));
    EQUAL(total, first);
  }
}
