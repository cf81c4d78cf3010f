/* Loops with a `reduce` clause added, beside the same loops without it; and a sum of two products, beside the two
   apart. The arrays named with a 0 are the simpler kernels'. */
#include "row.h"

#include "composed.h"

#include <math.h>

enum { PRODUCT_EDGE = BY_DEVICE(1024, 2048), CUBE_EDGE = BY_DEVICE(256, 512), SQUARE_EDGE = BY_DEVICE(4000, 8192) };

/* Declares two arrays of the same noise. */
#define TWINS(Type, a, ...)                                                                                            \
  ARRAY(Type, a, __VA_ARGS__);                                                                                         \
  ARRAY(Type, a##0, __VA_ARGS__);                                                                                      \
  insist_ok(hd_array_copy(queue, &(a##0).base, &(a).base))
#define CHECK_TWINS(Type, a) check_span(SPAN(Type, a, HD_READ), SPAN(Type, a##0, HD_READ).data)

static bool begin(const char *name, int edge, int rank, double bytes, double flops) {
  return row_begin((Row){name, text("%d^%d", edge, rank), RATIO(0.87), bytes, flops});
}

/* Races the two loops, and checks the array and the norm, which `norm_call` leaves in `wanted`. */
#define FINISH(Type, output, reducing_call, plain_call, norm_call)                                                     \
  double norm = NAN, wanted = NAN;                                                                                     \
  while (next_round()) {                                                                                               \
    HEDDLE(reducing_call);                                                                                             \
    LAP("no reduce", expect_ok(plain_call));                                                                           \
  }                                                                                                                    \
  CHECK_TWINS(Type, output);                                                                                           \
  expect_ok(norm_call);                                                                                                \
  check_number(norm, wanted, 1e-10 * wanted);                                                                          \
  row_end()

static void race_product(int n) {
  if (!begin("product, reduce", n, 3, 0, 2 * cube(n))) return;
  TWINS(Grid, c, n, n);
  ARRAY(Grid, a, n, n);
  ARRAY(Grid, b, n, n);
  FINISH(Grid, c, product_and_norm(queue, &c, &a, &b, &norm), only_product(queue, &c0, &a, &b),
         grid_norm(queue, &c0, 0, &wanted));
}

static void race_stencil(int n) {
  if (!begin("stencil, reduce", n, 3, 16 * cube(n), 0)) return;
  TWINS(Block, v, n, n, n);
  ARRAY(Block, u, n, n, n);
  FINISH(Block, v, stencil_and_norm(queue, &v, &u, &norm), only_stencil(queue, &v0, &u),
         block_norm(queue, &v0, &wanted));
}

static void race_transpose(int n) {
  if (!begin("transpose, reduce", n, 2, 16 * square(n), 0)) return;
  TWINS(Grid, t, n, n);
  ARRAY(Grid, a, n, n);
  FINISH(Grid, t, transpose_and_norm(queue, &t, &a, &norm), only_transpose(queue, &t0, &a),
         grid_norm(queue, &t0, 0, &wanted));
}

static void race_sweep(int n) {
  if (!begin("column sweep, reduce", n, 2, 24 * square(n), 0)) return;
  TWINS(Grid, s, n, n);
  ARRAY(Grid, y, n, n);
  ARRAY(Grid, z, n, n);
  FINISH(Grid, s, sweep_and_norm(queue, &s, &y, &z, &norm), only_sweep(queue, &s0, &y, &z),
         grid_norm(queue, &s0, 1, &wanted));
}

static void race_two_products(int n) {
  if (!row_begin((Row){"sum of two products", text("%d^3", n), RATIO(1), .flops = 4 * cube(n)})) return;
  TWINS(Grid, c, n, n);
  ARRAY(Grid, a, n, n);
  ARRAY(Grid, b, n, n);
  ARRAY(Grid, d, n, n);
  ARRAY(Grid, e, n, n);
  while (next_round()) {
    HEDDLE(two_products(queue, &c, &a, &b, &d, &e));
    LAP("apart", (expect_ok(only_product(queue, &c0, &a, &b)), expect_ok(add_product(queue, &c0, &d, &e))));
  }
  CHECK_TWINS(Grid, c);
  row_end();
}

void composed_rows(void) {
  race_product(PRODUCT_EDGE);
  race_stencil(CUBE_EDGE);
  race_transpose(SQUARE_EDGE);
  race_sweep(SQUARE_EDGE);
  race_two_products(PRODUCT_EDGE);
}
