// Expressions mean what they mean in C, in scalar code and in vector lanes.
#include "arithmetic.h"
#include "support.h"

#include <stdint.h>

// The most negative value is left out, because dividing it by -1 overflows.
#define OPERATOR_TEST(type, T)                                                                                         \
  TEST(operators_on_##type) {                                                                                          \
    enum { N = 1003 };                                                                                                 \
    GUARDED(List_##type, x, N);                                                                                        \
    GUARDED(List_##type, y, N);                                                                                        \
    NEW(Rows, r, 8, N);                                                                                                \
    SET(List_##type, x, (T)(test_random() | 2));                                                                       \
    SET(List_##type, y, (T)(i % 2 ? test_random() : (uint64_t)noise(i)));                                              \
    OK(operators_##type(Q, &r, &x, &y));                                                                               \
    const T *xs = READ(List_##type, x), *ys = READ(List_##type, y);                                                    \
    const int64_t *got = READ(Rows, r);                                                                                \
    for (int i = 0; i < N; ++i) {                                                                                      \
      const T a = xs[i], b = ys[i], c = (T)((T)((a >> 1) - (b >> 2)) ^ 5);                                             \
      const int64_t wanted[] = {(a >> 1) + (b >> 1) - (a & 15) * (b & 7),                                              \
                                a / (b | 1) + a % (b | 1) / 2,                                                         \
                                (~a ^ (b & a)) | 9,                                                                    \
                                (a < b) + 2 * (a > 0) + 4 * !(a & 1) + 8 * (a == b || b > 100),                        \
                                a >> (b & 7),                                                                          \
                                c,                                                                                     \
                                (a > b ? a : b) / 2 - (a > b ? b : a) / 2,                                             \
                                (int64_t)((double)(a >> 2) / 8)};                                                      \
      for (int row = 0; row < 8; ++row)                                                                                \
        EXPECT(got[row * N + i] == wanted[row], "row %d of %Lg and %Lg is %" PRId64 ", not %" PRId64, row,             \
               (long double)a, (long double)b, got[row * N + i], wanted[row]);                                         \
    }                                                                                                                  \
  }

OPERATOR_TEST(i8, int8_t)
OPERATOR_TEST(u8, uint8_t)
OPERATOR_TEST(i16, int16_t)
OPERATOR_TEST(u16, uint16_t)
OPERATOR_TEST(i32, int32_t)
OPERATOR_TEST(u32, uint32_t)
OPERATOR_TEST(i64, int64_t)
OPERATOR_TEST(u64, uint64_t)

TEST(division_of_constants) {
  NEW(Longs, r, 5);
  OK(divide_constants(Q, &r));
  SAME(Longs, r, LIST(-3, -4, -2, 1, -1)[i]);
}

TEST(division_of_arguments) {
  int64_t quotient, floored, rest, modulus;
  OK(divide_arguments(Q, -7, 2, &quotient, &floored, &rest, &modulus));
  EQUAL(quotient, -3);
  EQUAL(floored, -4);
  OK(divide_arguments(Q, -5, 3, &quotient, &floored, &rest, &modulus));
  EQUAL(rest, -2);
  EQUAL(modulus, 1);
}

static int64_t division(int64_t kind, int64_t a, int64_t b) {
  const int64_t floored = (int64_t)floor((double)a / (double)b);
  return LIST(a / b, floored, a % b, a - floored * b)[kind];
}

TEST_EACH(division_of_indices, 2) {
  const int64_t b = _i ? 3 : -3;
  NEW(Rows, r, 8, 41);
  OK(divide_indices(Q, &r, b));
  SAME(Rows, r, division(i % 4, j - 20, i < 4 ? b : 4));
}

TEST(constants_arrive_bit_for_bit) {
  const double tiny = -8.1210806288895422e-09;
  const double wanted[] = {tiny, tiny, 1.0 / 3, 5e-324, -0.0, 0x1.921fb54442d18p+1, -INFINITY, INFINITY, 0.1F,
                           0,    0.5,  1e308,   2.5,    NAN};
  NEW(Vec, r, COUNT_OF(wanted));
  NEW(Longs, n, 9);
  OK(exact_constants(Q, &r, &n));
  for (int i = 0; i < COUNT_OF(wanted); ++i) EQUAL(READ(Vec, r)[i], wanted[i]);
  ck_assert(signbit(READ(Vec, r)[4]));
  SAME(Longs, n, LIST(INT64_MAX, INT64_MIN, 255, INT64_C(1) << 40, 24, 0, 4, 2, 3)[i]);
}

static double with_untyped(int64_t row, int64_t i) {
  const float x = (float)i + 0.7F;
  return (const double[]){0.1F * x, (float)(1.0 / 3) * x, 0.1 * x, (double)i * 0.5, (double)i + 5e9, x / 3}[row];
}

TEST(untyped_constants_take_the_other_operands_type) {
  NEW(Floats, x, 37);
  NEW(Reals, r, 6, 37);
  SET(Floats, x, (float)i + 0.7F);
  OK(untyped_constants(Q, &r, &x));
  SAME(Reals, r, with_untyped(i, j));
}

TEST(conversions_are_those_of_c) {
  NEW(Longs, r, 14);
  OK(conversions(Q, &r, -1, 1, 2.75, 200));
  SAME(Longs, r, LIST(0, 4294967295, 1, 2, -2, 255, -56, 400, -200, 1, 1, 3200, 30, 35)[i]);
}

TEST(floating_point_is_not_simplified) {
  enum { N = 45 };
  const double values[] = {1, 0.1, -0.0, 0.0, -5, INFINITY, NAN, 5e-324, 1e17};
  NEW(Vec, x, N);
  NEW(Reals, r, 8, N);
  SET(Vec, x, values[i % COUNT_OF(values)]);
  OK(ordered_arithmetic(Q, &r, &x, 1e16));
  const double *got = READ(Reals, r);
  for (int i = 0; i < N; ++i) {
    const double v = values[i % COUNT_OF(values)];
    const double wanted[] = {(v + 1e16) - 1e16, v / 3, v * 0, isfinite(v) ? 0 : NAN, v + 0, !isnan(v), !(v < 1), 0 - v};
    for (int row = 0; row < 8; ++row) {
      const double a = got[row * N + i], b = wanted[row];
      EXPECT(isnan(b) ? isnan(a) : a == b && !signbit(a) == !signbit(b), "row %d of %g is %g, not %g", row, v, a, b);
    }
  }
}

TEST(a_constant_condition_keeps_only_its_live_branch) {
  NEW(Vec, x, 20);
  OK(dead_branch(Q, &x));
  SAME(Vec, x, i ? 3 : 2);
}

static double from_tables(int64_t i, int64_t pick) {
  const double m[2][3] = {{1.5, 2, 3}, {4, 5, 6}}, w[] = {1, -2, 1}, v[] = {1, 2, (double)i};
  return (double)(1 - 8 + 3 * i + 100 * (pick + 1) + 1000) + m[i % 2][pick] + w[pick] + v[pick];
}

TEST(constant_tables_and_fixed_arrays) {
  FOR_SIZES(n) {
    NEW(Vec, y, n);
    NEW(Longs, pick, n);
    SET(Longs, pick, (noise(i) + 8) % 3);
    OK(tables_and_locals(Q, &y, &pick));
    SAME(Vec, y, from_tables(i, (noise(i) + 8) % 3));
  }
}

TEST(locals_and_arguments_may_have_any_name) {
  NEW(Vec, y, 50);
  NEW(Vec, x, 50);
  SET(Vec, x, i);
  double total = 0;
  OK(awkward_names(Q, &y, &x, 1000, 2000, 4000, &total));
  SAME(Vec, y, 7119 + i);
  EQUAL(total, 2 * 7119 + 4);
}
