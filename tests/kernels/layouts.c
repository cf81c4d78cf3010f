// The same subscript means the same element in every rank, layout, index type and shape.
#include "layouts.h"
#include "support.h"

static int64_t label_of(const Cell *cell) {
  int64_t label = 0;
  for (int d = 0; d < cell->array->rank; ++d) label = label * 10 + cell->index[d];
  return label;
}

#define LABEL_TEST(rank, ...)                                                                                          \
  TEST(rank_##rank) {                                                                                                  \
    NEW(Box##rank, a, __VA_ARGS__);                                                                                    \
    OK(label##rank(Q, &a));                                                                                            \
    SAME(Box##rank, a, label_of(&cell));                                                                               \
    OK(hd_array_offset(&a.base, LIST(-3, 2, 0, -1, 5, 1, -2, 7)));                                                     \
    SET(Box##rank, a, 1);                                                                                              \
    OK(label##rank(Q, &a));                                                                                            \
    SAME(Box##rank, a, label_of(&cell) + 1);                                                                           \
  }

LABEL_TEST(1, 100003)
LABEL_TEST(2, 301, 299)
LABEL_TEST(3, 37, 41, 43)
LABEL_TEST(4, 9, 1, 17, 33)
LABEL_TEST(5, 3, 4, 5, 6, 7)
LABEL_TEST(6, 19, 2, 3, 5, 7, 11)
LABEL_TEST(7, 2, 3, 2, 3, 2, 3, 9)
LABEL_TEST(8, 3, 5, 2, 4, 3, 5, 2, 7)

static const int64_t boxes[][3] = {{1, 5, 5},  {2, 2, 2},   {3, 3, 3},    {4, 5, 6},     {10, 3, 11},
                                   {3, 40, 3}, {18, 7, 19}, {35, 34, 33}, {67, 50, 130}, {170, 163, 161}};

static int64_t box_extent(int box, int d) { return test_large(boxes[box][d], boxes[box][d] % 71); }

static double smoothed(const Cell *cell) {
  const int64_t i = cell->index[0], j = cell->index[1], k = cell->index[2];
  for (int d = 0; d < 3; ++d) {
    const int64_t at = cell->index[d] - cell->array->lo[d];
    if (at == 0 || at == cell->array->extent[d] - 1) return -1;
  }
  return noise3(i - 1, j, k) + 2 * noise3(i + 1, j, k) + 3 * noise3(i, j - 1, k) + 4 * noise3(i, j + 1, k) +
         5 * noise3(i, j, k - 1) + 6 * noise3(i, j, k + 1) - 7 * noise3(i, j, k) + 8 * noise3(i + 1, j - 1, k + 1);
}

#define STENCIL_TEST(layout, count)                                                                                    \
  TEST_EACH(stencil_##layout, count) {                                                                                 \
    GUARDED(Field_##layout, u, box_extent(_i, 0), box_extent(_i, 1), box_extent(_i, 2));                               \
    NEW(Field_##layout, v, box_extent(_i, 0), box_extent(_i, 1), box_extent(_i, 2));                                   \
    OK(Field_##layout##_offset(&u, -1, 4, 0));                                                                         \
    OK(Field_##layout##_offset(&v, -1, 4, 0));                                                                         \
    SET(Field_##layout, u, noise3(i, j, k));                                                                           \
    OK(Field_##layout##_fill(Q, &v, -1));                                                                              \
    OK(smooth_##layout(Q, &v, &u));                                                                                    \
    SAME(Field_##layout, v, smoothed(&cell));                                                                          \
  }

STENCIL_TEST(left, COUNT_OF(boxes))
STENCIL_TEST(right, COUNT_OF(boxes) - 1)
STENCIL_TEST(strided, COUNT_OF(boxes) - 1)

TEST(stencil_on_a_slice_with_other_strides) {
  NEW(Field_left, whole, 50, 20, 12);
  NEW(Field_left, v, 37, 9, 8);
  HANDLE(Field_left, u);
  SET(Field_left, whole, noise3(i, j, k));
  OK(Field_left_slice(&u, &whole, LIST(3, 5, 1), LIST(40, 14, 9)));
  OK(Field_left_offset(&v, 3, 5, 1));
  SET(Field_left, v, -1);
  OK(smooth_left(Q, &v, &u));
  SAME(Field_left, v, smoothed(&cell));
}

TEST(strided_arrays_leave_their_gaps_alone) {
  enum { SLOTS = 3 * 5 * 6 * 20 };
  static double memory[SLOTS];
  for (int s = 0; s < SLOTS; ++s) memory[s] = -1;
  NEW(Field_strided, u, 5, 20, 6);
  HANDLE(Field_strided, v);
  OK(Field_strided_init(&v, 5, 20, 6));
  OK(Field_strided_strides(&v, LIST(60, 3, 300)));
  OK(Field_strided_alias_host(&v, memory));
  SET(Field_strided, u, noise3(i, j, k));
  OK(smooth_strided(Q, &v, &u));
  SAME(Field_strided, v, smoothed(&cell));
  for (int s = 0; s < SLOTS; ++s) EXPECT(s % 3 == 0 || memory[s] == -1, "gap %d was written", s);
}

TEST_EACH(layout_changes_of_rank_3, COUNT_OF(boxes)) {
  const int64_t n0 = box_extent(_i, 0), n1 = box_extent(_i, 1), n2 = box_extent(_i, 2);
  GUARDED(Field_right, src, n0, n1, n2);
  GUARDED(Field_left, dst, n0, n1, n2);
  NEW(Field_right, turned, n1, n2, n0);
  SET(Field_right, src, p);
  OK(to_left3(Q, &dst, &src));
  SAME(Field_left, dst, p);
  SET(Field_right, turned, 1);
  OK(rotate_axes(Q, &turned, &src));
  SAME(Field_right, turned, 1 + 2 * ((k * n1 + i) * n2 + j));
}

static const int64_t sheets[][2] = {{0, 4},   {1, 1},   {1, 70},  {70, 1},    {4, 4},      {7, 9},
                                    {16, 32}, {33, 31}, {65, 63}, {256, 128}, {1000, 263}, {2051, 2048}};

#define TRANSPOSE_TEST(type)                                                                                           \
  TEST_EACH(layout_change_##type, COUNT_OF(sheets)) {                                                                  \
    const int64_t rows = test_large(sheets[_i][0], sheets[_i][0] % 300);                                               \
    GUARDED(Right_##type, src, rows, sheets[_i][1]);                                                                   \
    GUARDED(Left_##type, dst, rows, sheets[_i][1]);                                                                    \
    SET(Right_##type, src, p % 32749);                                                                                 \
    OK(to_left_##type(Q, &dst, &src));                                                                                 \
    SAME(Left_##type, dst, p % 32749);                                                                                 \
  }

TRANSPOSE_TEST(f64)
TRANSPOSE_TEST(f32)
TRANSPOSE_TEST(i16)

TEST_EACH(one_array_read_both_ways, COUNT_OF(sheets) - 1) {
  const int64_t n = sheets[_i][1];
  GUARDED(Right_f64, a, n, n);
  GUARDED(Right_f64, c, n, n);
  SET(Right_f64, a, p);
  OK(add_transpose(Q, &c, &a));
  SAME(Right_f64, c, p + 2 * (j * n + i) + i);
}

TEST(flat_is_memory_order) {
  NEW(Left_f64, a, 13, 21);
  NEW(Right_f64, b, 13, 21);
  OK(number_flat(Q, &a, &b));
  SAME(Left_f64, a, i + 13 * j);
  SAME(Right_f64, b, 21 * i + j);
}

TEST(flat_needs_a_contiguous_array) {
  NEW(Left_f64, a, 4, 4);
  NEW(Right_f64, whole, 4, 4);
  HANDLE(Right_f64, part);
  OK(Right_f64_slice(&part, &whole, LIST(0, 0), LIST(4, 3)));
  ck_assert_int_ne(number_flat(Q, &a, &part), HD_OK);
  MESSAGE_HAS("contiguous");
  SAME(Left_f64, a, 0);
  SAME(Right_f64, whole, 0);
}

TEST(short_fixed_extents) {
  FOR_SIZES(n) {
    GUARDED(Points, points, n);
    GUARDED(Columns, columns, n);
    SET(Points, points, p);
    OK(short_extents(Q, &columns, &points));
    SAME(Columns, columns, 3 * j + (i + 1) % 3 + i);
  }
}

TEST(product_of_ranges) {
  HANDLE(Table, t);
  OK(Table_create(&t));
  SET(Table, t, p + 1);
  FOR_SIZES(n) {
    GUARDED(Blocks, b, n);
    OK(product_range(Q, &b, &t));
    SAME(Blocks, b, (5 * i + k + 1) * j);
  }
}
