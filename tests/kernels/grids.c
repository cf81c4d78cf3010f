#include "grids.h"
#include "support.h"

// The elements of `whole` from `first` on.
#define PART(Type, part, whole, first, count)                                                                          \
  HANDLE(Type, part);                                                                                                  \
  OK(Type##_slice(&(part), &(whole), LIST(first), LIST((first) + (count))))

static bool on_real_gpu(void) {
#ifdef TEST_EMULATED
  return false;
#else
  return test_on_cuda() && test_large(1, 0);
#endif
}

TEST_EACH(a_stencil_on_slices_at_any_alignment, 4) {
  const int64_t to = _i % 2, from = _i / 2;
  FOR_SIZES(n) {
    NEW(Vec, all_d, n + 3);
    NEW(Vec, all_x, n + 3);
    SET(Vec, all_x, noise(i));
    SET(Vec, all_d, 99);
    PART(Vec, d, all_d, to, n);
    PART(Vec, x, all_x, from, n + 1);
    OK(differences(Q, &d, &x));
    SAME(Vec, all_d, i <= to || i >= to + n ? 99 : noise(i - to + from + 1) - 2 * noise(i - to + from - 1));
  }
}

TEST_EACH(bytes_at_any_alignment, 3) {
  const int64_t first = LIST(0, 5, 16)[_i];
  FOR_SIZES(n) {
    NEW(Bytes, all, n + 20);
    NEW(Bytes, x, n);
    SET(Bytes, x, (uint8_t)(i % 100 + 1));
    PART(Bytes, y, all, first, n);
    OK(double_bytes(Q, &y, &x));
    SAME(Bytes, all, i < first || i >= first + n ? 0 : 2 * ((i - first) % 100 + 1));
  }
}

TEST(a_gpu_sum_does_not_depend_on_where_its_data_lies) {
  if (!test_on_cuda()) SKIP("this is about a GPU's wide accesses");
  const int64_t n = 50001;
  double sums[2];
  for (int64_t first = 0; first < 2; ++first) {
    NEW(Vec, all, n + 1);
    SET(Vec, all, 1 / (noise(i - first) + 0.3));
    PART(Vec, x, all, first, n);
    OK(total(Q, &x, &sums[first]));
  }
  EQUAL(sums[1], sums[0]);
}

TEST_EACH(a_stencil_on_rows_of_any_length_and_start, 8) {
  const int64_t length = LIST(2, 4, 8, 13, 132, 139, 264, 12)[_i], planes = 3 + _i, shift = _i == 7;
  NEW(Volume, v, planes, 7, length);
  NEW(Volume, u, planes, 7, length + 4);
  OK(Volume_offset(&v, -1, 2, 3));
  OK(Volume_offset(&u, -1, 2, 3 - shift));
  SET(Volume, u, (float)noise3(i, j, k));
  SET(Volume, v, 99);
  OK(smooth(Q, &v, &u));
  SAME(Volume, v,
       i == -1 || i == planes - 2 || j == 2 || j == 8 || k == 3 || k == length + 2
           ? 99
           : noise3(i - 1, j, k) + 2 * noise3(i + 1, j, k) + 3 * noise3(i, j - 1, k) + 4 * noise3(i, j, k - 1) +
                 5 * noise3(i, j, k + 1) + 6 * noise3(i, j, k));
}

TEST_EACH(most_accesses_run_across_the_store, 4) {
  const int64_t m = LIST(3, 64, 70, 33)[_i], n = LIST(90, 32, 5, 97)[_i];
  NEW(PlaneLeft, c, m, n);
  NEW(Plane, a, m, n);
  NEW(Plane, b, m, n);
  SET(PlaneLeft, c, i);
  SET(Plane, a, noise3(i, j, 0));
  SET(Plane, b, noise3(i, j, 1));
  OK(blend_across(Q, &c, &a, &b));
  SAME(PlaneLeft, c, i + noise3(i, j, 0) - 2 * noise3(i, j, 1));
}

static double row_sum(int64_t i, int64_t n) {
  double sum = 0;
  for (int64_t j = 0; j < n; ++j) sum += noise3(i, j, 0);
  return sum;
}

// The greatest of a[i, j] + slope * i over a box.
static double peak_of(int64_t top, int64_t bottom, int64_t left, int64_t right, int slope) {
  double peak = -INFINITY;
  for (int64_t i = top; i < bottom; ++i)
    for (int64_t j = left; j < right; ++j) peak = fmax(peak, noise3(i, j, 0) + slope * i);
  return peak;
}

TEST_EACH(margins_of_flat_and_tall_planes, 8) {
  const int64_t m = LIST(1, 3, 70001, 40000, 300, 17, 0, 5)[_i], n = LIST(70001, 40000, 1, 3, 300, 4099, 5, 0)[_i];
  NEW(Plane, a, m, n);
  NEW(Vec, rows, m);
  NEW(Vec, columns, n);
  SET(Plane, a, noise3(i, j, 0));
  for (int repeat = 1; repeat <= 2; ++repeat) {
    OK(margins(Q, &rows, &columns, &a));
    SAME(Vec, rows, repeat * row_sum(i, n));
    SAME(Vec, columns, peak_of(0, m, i, i + 1, 1));
  }
  double got = 0;
  double wanted = 0;
  for (int64_t i = 0; i < m; ++i) wanted += peak_of(i, i + 1, 0, n, 0);
  OK(sum_of_row_peaks(Q, &a, &got));
  EQUAL(got, wanted);
}

TEST_EACH(rows_under_a_condition, 2) {
  const int64_t n = _i ? 30000 : 45;
  NEW(Plane, a, 3, n);
  NEW(Vec, s, _i ? 2 : 77);
  NEW(Places, row, s.base.size);
  SET(Plane, a, noise3(i, j, 0));
  SET(Vec, s, 99);
  SET(Places, row, i % 4 == 1 ? INT32_MIN : (int32_t)(i % 3));
  OK(chosen_rows(Q, &s, &a, &row));
  SAME(Vec, s, i % 4 == 1 ? 99 : noise3(i % 3, 0, 0) + row_sum(i % 3, n));
}

static void check_running_peak(int64_t quads) {
  int64_t last = 0;
  int64_t peak = 0;
  OK(running_peak(Q, 4 * quads, &last, &peak));
  EQUAL(last, 5 + quads);
  EQUAL(peak, quads ? 7 + quads : 0);
}

TEST(a_loop_that_scans_and_reduces) {
  FOR_SIZES(n) check_running_peak(n);
  check_running_peak(test_large(3000000, 400000));
}

TEST_EACH(members_that_keep_a_whole_index, 2) {
  NEW(Cubes, x, 37);
  HANDLE(Square, m);
  OK(Square_create(&m));
  HANDLE(Cubes, y);
  NEW(Vec, memory, 37 * 64 + 1);
  SET(Vec, memory, 1);
  OK(Cubes_init(&y, 37));
  double *const first = hd_array_device_view(Q, &memory.base, HD_READ_WRITE);
  OK(test_has_two_sides() ? Cubes_alias_device(Q, &y, first + _i) : Cubes_alias_host(&y, first + _i));
  SET(Cubes, x, noise(p));
  SET(Square, m, j == (i + 1) % 4 ? i + 1 : 0);
  OK(turn_cubes(Q, &y, &x, &m));
  SAME(Cubes, y, 1 + (j + 1) * noise(64 * i + 16 * l + 4 * k + (j + 1) % 4));
}

TEST(a_failed_check_ends_scans_and_reductions_and_the_next_ones_work) {
  const int64_t n = 100000;
  NEW(Vec, sums, n);
  NEW(Vec, x, 2);
  NEW(Places, at, 2 * n);
  SET(Vec, x, 1);
  double s = 0;
  for (int64_t first = 0; first <= n; first += n) {
    SET(Places, at, i >= first && i < first + n / 2 ? 2 : 1);
    REFUSED(finished(gather_total(Q, &sums, &x, &at, &s)), HD_ERR_BOUNDS);
    MESSAGE_HAS("x[at[i]]");
  }
  SET(Places, at, 0);
  OK(gather_total(Q, &sums, &x, &at, &s));
  EQUAL(s, 2 * n);
  SAME(Vec, sums, i + 1);
}

TEST(a_team_does_not_wait_for_a_member_that_failed_a_check) {
  NEW(Places, next, 10);
  int64_t steps = 0;
  SET(Places, next, (int32_t)i + 1);
  REFUSED(finished(chase(Q, &next, &steps)), HD_ERR_BOUNDS);
  SET(Places, next, i == 9 ? -1 : (int32_t)i + 1);
  OK(chase(Q, &next, &steps));
  EQUAL(steps, 50);
}

TEST_EACH(more_iterations_than_32_bits_or_one_row_of_blocks_count, 2) {
  if (!on_real_gpu()) SKIP("too slow without a GPU");
  const int64_t m = _i ? 530003 : 70001, n = _i ? 520003 : 70003;
  NEW(Vec, found, 1);
  OK(find_in_box(Q, &found, m, n));
  SAME(Vec, found, 2 * (m - 1) + 2 * (2 * n - 3));
}

TEST(a_loop_too_long_for_any_grid_is_refused) {
  if (!test_on_cuda()) SKIP("a CPU would start on it");
  NEW(Vec, found, 1);
  REFUSED(find_in_box(Q, &found, INT64_C(1) << 40, INT64_C(1) << 40), HD_ERR_ARGUMENT);
  MESSAGE_HAS("too many iterations");
}

TEST(a_scan_of_several_launches_and_a_league_past_32_bits) {
  if (!on_real_gpu()) SKIP("too slow without a GPU");
  check_running_peak((INT64_C(1) << 30) + 3);
  const int64_t teams = (INT64_C(1) << 32) + 5;
  int64_t count = 0;
  int64_t last = 0;
  OK(count_teams(Q, teams, &count, &last));
  EQUAL(count, 4 * teams);
  EQUAL(last, teams - 1);
}
