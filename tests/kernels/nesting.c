// The outer array owns its inner ones, and transfers, copies and kernels go all the way down.
#include "nesting.h"
#include "support.h"

enum { ROWS = 40 };

// Row r holds r copies of `value`, from index -r.
static void make_rows(Ragged *rows, int64_t count, double value) {
  OK(Ragged_create(rows, count));
  Vec *row = WRITE(Ragged, *rows);
  for (int64_t r = 0; r < count; ++r) {
    OK(Vec_create(&row[r], r));
    OK(Vec_offset(&row[r], -r));
    SET(Vec, row[r], value);
  }
}

TEST(kernels_read_and_write_inner_arrays) {
  HANDLE(Ragged, rows);
  NEW(Vec, totals, ROWS);
  make_rows(&rows, ROWS, 2);
  OK(scale_rows(Q, &rows));
  OK(row_sums(Q, &totals, &rows));
  SAME(Vec, totals, 2 * i * (i + 1) + 1000 * i);
  const Vec *row = READ(Ragged, rows);
  for (int r = 0; r < ROWS; ++r) SAME(Vec, row[r], 2 * (r + 1));
}

TEST(inner_arrays_track_their_own_sides) {
  HANDLE(Ragged, rows);
  HANDLE(Vec, fifth);
  NEW(Vec, totals, ROWS);
  make_rows(&rows, ROWS, 1);
  Vec_share(&fifth, &READ(Ragged, rows)[5]);
  OK(row_sums(Q, &totals, &rows));
  SET(Vec, fifth, 3);
  OK(row_sums(Q, &totals, &rows));
  SAME(Vec, totals, 1001 * i + (i == 5 ? 10 : 0));
}

TEST(a_replaced_inner_array_is_seen) {
  HANDLE(Ragged, rows);
  make_rows(&rows, ROWS, 1);
  double total;
  OK(sum_one_row(Q, &rows, 7, &total));
  EQUAL(total, 7);
  Vec *row = &WRITE(Ragged, rows)[7];
  Vec_destroy(row);
  OK(Vec_create(row, 100003));
  OK(Vec_fill(Q, row, 2));
  OK(sum_one_row(Q, &rows, 7, &total));
  EQUAL(total, 200006);
  REFUSED(finished(sum_one_row(Q, &rows, ROWS, &total)), HD_ERR_BOUNDS);
}

TEST(inner_handles_start_empty) {
  NEW(Ragged, rows, 3);
  NEW(Vec, totals, 3);
  SET(Vec, totals, 5);
  OK(row_sums(Q, &totals, &rows));
  SAME(Vec, totals, 0);
}

TEST(deep_copy_and_destroy_go_all_the_way_down) {
  HANDLE(Ragged, rows);
  HANDLE(Ragged, copy);
  HANDLE(Vec, kept);
  make_rows(&rows, ROWS, 1);
  OK(scale_rows(Q, &rows));
  OK(Ragged_deep_copy(&copy, &rows));
  OK(scale_rows(Q, &rows));
  Vec_share(&kept, &READ(Ragged, rows)[3]);
  Ragged_destroy(&rows);
  EQUAL(Vec_use_count(&kept), 1);
  SAME(Vec, kept, 16);
  SAME(Vec, READ(Ragged, copy)[3], 4);
}

TEST(three_levels) {
  NEW(Forest, forest, 6);
  for (int t = 0; t < 6; ++t) make_rows(&WRITE(Forest, forest)[t], t, 2);
  double total;
  OK(sum_forest(Q, &forest, &total));
  EQUAL(total, 2 * (1 + 3 + 6 + 10));
}

TEST(both_levels_of_rank_2) {
  NEW(Quilt, quilt, 3, 4);
  const Quilt_view v = Quilt_host_view(&quilt, HD_READ_WRITE);
  for (int n = 0; n < 12; ++n) OK(Patch_create(Quilt_at(v, n / 4, n % 4), n % 5, 9 - n % 7));
  OK(label_quilt(Q, &quilt));
  for (int n = 0; n < 12; ++n) SAME(Patch, READ(Quilt, quilt)[n], n / 4 * 1000 + n % 4 * 100 + 10 * i + j);
}

TEST(inner_bounds_are_checked) {
  HANDLE(Ragged, rows);
  NEW(Vec, firsts, 4);
  make_rows(&rows, 4, 1);
  REFUSED(finished(first_of_each(Q, &firsts, &rows)), HD_ERR_BOUNDS);
}

TEST(inner_records_keep_their_fields_apart) {
  NEW(Events, events, 5);
  Hits *hits = WRITE(Events, events);
  for (int n = 0; n < 5; ++n) {
    OK(Hits_create(&hits[n], 9 * n));
    OK(Hits_fill(Q, &hits[n], (Hit){.energy = n, .at = {0.5F, 0}, .wave = 3}));
  }
  OK(locate_hits(Q, &events));
  for (int n = 0; n < 5; ++n) {
    const Hit *hit = READ(Hits, hits[n]);
    for (int k = 0; k < 9 * n; ++k, ++hit)
      EXPECT(hit->energy == n && hit->cell == n + k && hit->at[0] == 0.5F && hit->at[1] == n + 0.5F &&
                 __real__ hit->wave == 0 && __imag__ hit->wave == 6,
             "hit %d of event %d", k, n);
  }
}

TEST(an_inner_array_that_no_lane_reads_is_left_alone) {
  NEW(Fives, x, 4);
  NEW(ByFive, y, 4);
  for (int i = 0; i < 4; ++i) {
    OK(Five_create(&WRITE(Fives, x)[i]));
    OK(Five_fill(Q, &WRITE(Fives, x)[i], 7));
  }
  SET(ByFive, y, i == 2 && j > 0 ? 2 : 0);
  OK(copy_wanted(Q, &y, &x));
  SAME(ByFive, y, i == 2 && j > 0 ? 7 : 0);
}
