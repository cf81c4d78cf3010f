/* What the checks inside loops cost: each kernel beside its twin with `checked = false`, in and out of cache. */
#include "row.h"

#include "safety.h"

/* Begins a row that moves `each` bytes for each of n elements. */
static bool begin(const char *name, int64_t n, double each) {
  const double bytes = each * (double)n;
  return row_begin((Row){name, text("%.3g MB", bytes / 1e6), RATIO(1 / 1.1), bytes, .tuned_peer = true});
}

/* The twin's result is the one that is wanted. Both then write the same array, so that memory favours neither. */
#define RACE_TWINS(Type, y, kernel, ...)                                                                               \
  expect_ok(kernel##_unchecked(queue, &(y), __VA_ARGS__));                                                             \
  const void *wanted = peer_output(SPAN(Type, y, HD_READ));                                                            \
  expect_ok(Type##_fill(queue, &(y), 0));                                                                              \
  expect_ok(kernel(queue, &(y), __VA_ARGS__));                                                                         \
  check_span(SPAN(Type, y, HD_READ), wanted);                                                                          \
  while (next_round()) {                                                                                               \
    HEDDLE(kernel(queue, &(y), __VA_ARGS__));                                                                          \
    LAP("unchecked", expect_ok(kernel##_unchecked(queue, &(y), __VA_ARGS__)));                                         \
  }                                                                                                                    \
  row_end()

#define DEFINE_PERMUTED_RACE(kernel)                                                                                   \
  static void race_##kernel(int64_t n) {                                                                               \
    if (!begin(#kernel, n, 20)) return;                                                                                \
    ARRAY(Reals, y, n);                                                                                                \
    ARRAY(Reals, x, n);                                                                                                \
    ARRAY(Indices, at, n);                                                                                             \
    expect_ok(permute(queue, &at));                                                                                    \
    RACE_TWINS(Reals, y, kernel, &x, &at);                                                                             \
  }

DEFINE_PERMUTED_RACE(gather)
DEFINE_PERMUTED_RACE(scatter)

static void race_look_up(int64_t n) {
  if (!begin("look_up", n, 5)) return;
  ARRAY(Floats, y, n);
  ARRAY(Floats, table, 256);
  ARRAY_IN(0, 256, Bytes, code, n);
  RACE_TWINS(Floats, y, look_up, &table, &code);
}

static void race_interpolate(int64_t n) {
  if (!begin("interpolate", n, 8)) return;
  ARRAY(Floats, y, n);
  ARRAY(Floats, table, 1024);
  ARRAY_IN(0, 1000, Floats, x, n);
  RACE_TWINS(Floats, y, interpolate, &table, &x);
}

static void race_sparse_product(int64_t entries, int width) {
  const int64_t rows = entries / width;
  if (!begin(text("sparse_product_%d", width), rows, 12 * width + 20)) return;
  ARRAY(Reals, y, rows);
  ARRAY(Reals, x, rows);
  ARRAY(Indices, start, rows + 1);
  ARRAY(Indices, column, rows * width);
  ARRAY(Reals, value, rows * width);
  expect_ok(band(queue, &start, &column, width));
  RACE_TWINS(Reals, y, sparse_product, &start, &column, &value, &x);
}

static void race_edge_stencil(int64_t rows, int64_t columns) {
  if (!begin("edge_stencil", rows * columns, 16)) return;
  ARRAY(Plane, v, rows, columns);
  ARRAY(Plane, u, rows, columns);
  RACE_TWINS(Plane, v, edge_stencil, &u);
}

static void race_masked_stencil(int64_t rows, int64_t columns) {
  if (!begin("masked_stencil", rows * columns, 17)) return;
  ARRAY_IN(0, 0, Plane, v, rows, columns);
  ARRAY(Plane, u, rows, columns);
  ARRAY(Mask, inside, rows, columns);
  expect_ok(mark_inside(queue, &inside));
  RACE_TWINS(Plane, v, masked_stencil, &u, &inside);
}

void safety_rows(void) {
  const int powers[] = {BY_DEVICE(14, 20), BY_DEVICE(24, 26)};
  mean_begin();
  for (int size = 0; size < 2; size++) {
    const int64_t n = 1L << powers[size], columns = 1L << (powers[size] / 2 + 1);
    race_gather(n);
    race_scatter(n);
    race_look_up(2 * n);
    race_interpolate(2 * n);
    race_sparse_product(n, 5);
    race_sparse_product(n, 27);
    race_edge_stencil(n / columns, columns);
    race_masked_stencil(n / columns, columns);
  }
  mean_end("checked over unchecked", RATIO(1 / 1.03));
}
