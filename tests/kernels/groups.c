// A dealt loop gives each index to exactly one worker, and to the stated one where the group says how.
#include "groups.h"
#include "support.h"

// For the groups of the spec, in three teams of three warps of four: the workers, and the members that run one index.
static const int64_t workers[] = {3, 9, 36, 3, 12, 4, 1, 2};
static const int64_t runners[] = {12, 4, 1, 12, 3, 9, 36, 18};
static const int64_t lengths[] = {0, 2, 10, 37, 997};

// Balanced blocks, the longer ones first.
static int64_t block_owner(int64_t index, int64_t length, int64_t count) {
  int64_t worker = -1;
  for (int64_t end = 0; end <= index; end += length / count + (worker < length % count)) ++worker;
  return worker;
}

TEST_EACH(each_group_deals_each_index_once, COUNT_OF(lengths)) {
  const int64_t n = lengths[_i];
  for (int order = 0; order < 3; ++order) {
    NEW(Grid, owner, COUNT_OF(workers), n);
    NEW(Grid, visits, COUNT_OF(workers), n);
    OK((order == 0 ? deal_free : order == 1 ? deal_strided : deal_contiguous)(Q, &owner, &visits));
    SAME(Grid, visits, runners[i]);
    if (order == 1) SAME(Grid, owner, j % workers[i]);
    if (order == 2) SAME(Grid, owner, block_owner(j, n, workers[i]));
  }
}

TEST_EACH(a_group_of_the_loops_rank_splits_each_dimension, 2) {
  const int64_t rows = 7, columns = _i ? 11 : 30;
  NEW(Grid, strided, rows, columns);
  NEW(Grid, explicit, rows, columns);
  NEW(Grid, contiguous, rows, columns);
  NEW(Grid, linear, rows, columns);
  OK(deal_sheet_strided(Q, &strided));
  OK(deal_sheet_explicit(Q, &explicit));
  OK(deal_sheet_contiguous(Q, &contiguous));
  OK(deal_sheet_linear(Q, &linear));
  SAME(Grid, strided, 1 + i % 2 * 13 + j % 13);
  SAME(Grid, explicit, 1 + i % 2 * 13 + j % 13);
  SAME(Grid, contiguous, 1 + block_owner(i, rows, 2) * 13 + block_owner(j, columns, 13));
  SAME(Grid, linear, 1 + block_owner(p, rows * columns, 26));
}

TEST(groups_know_their_index_and_size) {
  NEW(Grid, r, 128, 4);
  OK(group_facts(Q, &r));
  SAME(Grid, r, LIST(i / 32, i / 64 * 1000 + i / 32 % 2 * 100 + i % 32, i % 64, 2 + 4 + 128 + 2 + 64 + 32 + 1)[j]);
}

TEST(a_group_of_another_rank_splits_the_flattened_range) {
  NEW(Grid, seen, 15, 10);
  int64_t count;
  OK(deal_steps(Q, &seen, &count));
  EQUAL(count, 16);
  SAME(Grid, seen, i % 4 == 2 && j % 3 == 0 ? 1 + (i / 4 * 4 + j / 3) % 12 : 0);
}

static int64_t deep_sum(int64_t i, int64_t j) { return (i + j) * (6 + j) + (6 + j) * (5 + j) / 2; }

TEST(teams_then_warps_then_threads) {
  NEW(Grid, sums, 5, 7);
  NEW(Longs, totals, 5);
  OK(three_levels(Q, &sums, &totals, 6));
  SAME(Grid, sums, deep_sum(i, j));
  for (int i = 0; i < 5; ++i) {
    int64_t wanted = 5;
    for (int j = 0; j < 7; ++j) wanted += deep_sum(i, j);
    EQUAL(READ(Longs, totals)[i], wanted);
  }
}

static int64_t sum_from_4(int64_t end) { return end < 4 ? 0 : end * (end - 1) / 2 - 6; }

TEST_EACH(scans_dealt_to_a_warp_and_to_a_team, 3) {
  const int64_t end = LIST(4, 13, 101)[_i];
  NEW(Grid, by_warp, 6, end);
  NEW(Grid, by_team, 2, end);
  OK(scans_in_groups(Q, &by_warp, &by_team, end));
  SAME(Grid, by_warp, sum_from_4(j ? j : end));
  SAME(Grid, by_team, j > 0 && j < 4 ? 0 : 100 + sum_from_4(j ? j + 1 : end));
}

TEST(a_reduction_gives_its_result_to_all_members) {
  NEW(Grid, r, 12, 5);
  NEW(Longs, x, 100);
  SET(Longs, x, i == 40 || i == 77 ? -3 : i == 99 ? 51 : 2);
  OK(results_reach_all_members(Q, &r, &x));
  SAME(Grid, r, LIST(51, 40, 2 * i, i / 4 == 1, i % 2 ? 0 : i)[j]);
}

static int64_t row_length(int64_t row) { return row % 97 == 5 ? 150 : 3 * abs(noise(row)); }

TEST_EACH(a_warp_for_each_ragged_row, 3) {
  const int64_t rows = LIST(1, 17, 5003)[_i];
  NEW(Longs, start, rows + 1);
  int64_t entries = 0;
  SET(Longs, start, entries += i ? row_length(i - 1) : 0);
  GUARDED(Longs, col, entries);
  NEW(Vec, x, 50);
  NEW(Vec, y, rows);
  SET(Longs, col, i % 50);
  SET(Vec, x, noise(i));
  OK(sparse_product(Q, &y, &start, &col, &x));
  const double *got = READ(Vec, y);
  for (int64_t r = 0, k = 0; r < rows; ++r) {
    double wanted = 0;
    for (int64_t e = 0; e < row_length(r); ++e) wanted += noise(k++ % 50);
    EQUAL(got[r], wanted);
  }
}
