/* The inline functions of a generated header: elements of views, and loads and stores of tiles. */
#include "device.h"

#include "wrappers.h"

TEST(elements_follow_layout_and_lower_bounds) {
  Box a;
  OK(Box_create(&a, 2));
  OK(Box_offset(&a, -1, 5, 0));
  const Box_view v = Box_host_view(&a, HD_READ);
  const int64_t index[] = {0, 6, 2};
  ck_assert_int_eq(Box_at(v, 0, 6, 2) - v.data, 1 + 2 + 12);
  ck_assert_int_eq(Box_at_index(v, index) - v.data, 15);
  ck_assert_int_eq(Box_last(v) - Box_first(v), 23);
  ck_assert_int_eq(Box_end(v) - Box_begin(v), 24);
  Box_destroy(&a);
}

TEST(only_a_contiguous_view_has_a_flat_range) {
  Sheet a;
  Sheet part;
  const int64_t lo[] = {1, 1};
  const int64_t hi[] = {3, 3};
  OK(Sheet_create(&a, 4, 5));
  OK(Sheet_slice(&part, &a, lo, hi));
  const Sheet_view v = Sheet_host_view(&part, HD_READ);
  ck_assert_int_eq(Sheet_last(v) - Sheet_host_data(&a), 12);
  EXPECT(!Sheet_begin(v) && !Sheet_end(v), "a slice with gaps has a flat range");
  Sheet_destroy(&part);
  Sheet_destroy(&a);
}

TEST(empty_and_failed_views_have_no_elements) {
  Sheet a;
  OK(Sheet_create(&a, 3, 0));
  const Sheet_view empty = Sheet_host_view(&a, HD_READ);
  EXPECT(empty.data && Sheet_begin(empty) == Sheet_end(empty) && !Sheet_last(empty), "the empty view");
  Sheet_destroy(&a);
  const Sheet_view failed = Sheet_host_view(&a, HD_READ);
  EXPECT(!failed.data && failed.extent[0] == 0 && !Sheet_end(failed), "the failed view");
}

/* Both layouts, with either stride 1, and every size from none to full, against the end of a page. */
TEST_EACH(tiles_touch_only_their_active_lanes, 2 * 3 * 4) {
  const int64_t rows = _i % 3;
  const int64_t columns = _i / 3 % 4;
  const int64_t down = _i < 12 ? 5 : 1;
  const int64_t across = _i < 12 ? 1 : 5;
  const int64_t count = rows * down + columns * across + 1;
  double *memory = test_guarded_end((size_t)count * sizeof(double));
  for (int64_t p = 0; p < count; p++) memory[p] = (double)p;

  const Wide_ref wide_ref = {memory, {down, across}, {{1, 1}, {rows, columns}}};
  const Tall_ref tall_ref = {memory, {down, across}, {{1, 1}, {rows, columns}}};
  Wide wide = Wide_load(wide_ref);
  Tall tall = Tall_load(tall_ref);
  ck_assert_int_eq(Wide_ref_is_full(wide_ref), rows == 2 && columns == 3);
  for (int64_t i = 0; i < 2; i++) {
    for (int64_t j = 0; j < 3; j++) {
      const double expected = i < rows && j < columns ? (double)((1 + i) * down + (1 + j) * across) : 0;
      EXPECT(wide.data[3 * i + j] == expected && tall.data[i + 2 * j] == expected, "lane %d, %d", (int)i, (int)j);
      *Wide_at(&wide, i, j) *= -1;
      *Tall_at(&tall, i, j) *= -1;
    }
  }

  if (_i % 2)
    Wide_store(wide_ref, &wide);
  else
    Tall_store(tall_ref, &tall);
  int64_t negated = 0;
  for (int64_t p = 1; p < count; p++) negated += memory[p] == -(double)p;
  ck_assert_int_eq(negated, rows * columns);
}

TEST(a_partial_vector_loads_at_a_stride) {
  double memory[] = {1, 2, 3, 4, 5};
  const Line line = Line_load((Line_ref){memory, {2}, {{0}, {3}}});
  EXPECT(line.data[0] == 1 && line.data[1] == 3 && line.data[2] == 5 && line.data[3] == 0, "the lanes");
  EXPECT(Line_stride_one_dim == 0 && Wide_stride_one_dim == 1 && Tall_stride_one_dim == 0, "the constants");
}
