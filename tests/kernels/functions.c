// The predefined functions against long double libm: within 4 ulp, or exact, and like C's at inf and NaN.
#include "functions.h"
#include "support.h"

#include <float.h>

typedef long double wide;

static wide rsqrt_wide(wide a) { return 1 / sqrtl(a); }
static wide min_wide(wide a, wide b) { return isnan(a) || isnan(b) ? NAN : fminl(a, b); }
static wide max_wide(wide a, wide b) { return isnan(a) || isnan(b) ? NAN : fmaxl(a, b); }
static wide clamp_wide(wide a) { return min_wide(max_wide(a, -1), 2); }
static wide fma_wide(wide a, wide b) { return fmal(a, b, -1); }
static wide isnan_wide(wide a) { return isnan(a) != 0; }
static wide isinf_wide(wide a) { return isinf(a) != 0; }
static wide isfinite_wide(wide a) { return isfinite(a) != 0; }

// In the order of the spec's rows. Random first arguments lie between lo and hi.
static const struct {
  const char *name;
  wide (*one)(wide), (*two)(wide, wide);
  double lo, hi, ulps;
} rows[] = {
    {"sqrt", sqrtl, NULL, 0, 1e6, 1},
    {"exp", expl, NULL, -80, 80, 4},
    {"log", logl, NULL, 0, 4, 4},
    {"sin", sinl, NULL, -1000, 1000, 4},
    {"cos", cosl, NULL, -1000, 1000, 4},
    {"tanh", tanhl, NULL, -4, 4, 4},
    {"pow", NULL, powl, 0, 50, 4},
    {"rsqrt", rsqrt_wide, NULL, 0, 100, 4},
    {"cbrt", cbrtl, NULL, -100, 100, 4},
    {"exp2", exp2l, NULL, -100, 100, 4},
    {"expm1", expm1l, NULL, -2, 2, 4},
    {"log2", log2l, NULL, 0, 100, 4},
    {"log10", log10l, NULL, 0, 100, 4},
    {"log1p", log1pl, NULL, -1, 1, 4},
    {"tan", tanl, NULL, -10, 10, 4},
    {"asin", asinl, NULL, -1, 1, 4},
    {"acos", acosl, NULL, -1, 1, 4},
    {"atan", atanl, NULL, -10, 10, 4},
    {"atan2", NULL, atan2l, -10, 10, 4},
    {"sinh", sinhl, NULL, -20, 20, 4},
    {"cosh", coshl, NULL, -20, 20, 4},
    {"erf", erfl, NULL, -3, 3, 4},
    {"erfc", erfcl, NULL, -3, 5, 4},
    {"hypot", NULL, hypotl, -100, 100, 4},
    {"abs", fabsl, NULL, -9, 9, 0},
    {"floor", floorl, NULL, -9, 9, 0},
    {"ceil", ceill, NULL, -9, 9, 0},
    {"round", roundl, NULL, -9, 9, 0},
    {"trunc", truncl, NULL, -9, 9, 0},
    {"fmod", NULL, fmodl, -99, 99, 0},
    {"copysign", NULL, copysignl, -9, 9, 0},
    {"min", NULL, min_wide, -9, 9, 0},
    {"max", NULL, max_wide, -9, 9, 0},
    {"fmin", NULL, fminl, -9, 9, 0},
    {"fmax", NULL, fmaxl, -9, 9, 0},
    {"clamp", clamp_wide, NULL, -3, 3, 0},
    {"fma", NULL, fma_wide, -1, 1, 0.501},
    {"isnan", isnan_wide, NULL, -1, 1, 0},
    {"isinf", isinf_wide, NULL, -1, 1, 0},
    {"isfinite", isfinite_wide, NULL, -1, 1, 0},
};

static const double specials[] = {0.0,   -0.0,   1,     -1,    0.5,  -2.5,     2,         3,  0.49999997,
                                  1e-40, 1e-310, 1e-20, -1e30, 1e22, INFINITY, -INFINITY, NAN};
enum { SPECIALS = COUNT_OF(specials), PAIRS = SPECIALS * SPECIALS, N = PAIRS + 500 };

// `rounded` is `exact` in the kernel's precision, which has `digits` bits and no spacing finer than `least`.
static void expect_close(int row, wide a, wide b, wide got, wide exact, wide rounded, int digits, wide least) {
  bool right = false;
  if (isnan(exact)) {
    right = isnan(got);
  } else if (isinf(rounded)) {
    right = got == rounded;
  } else if (exact == 0) {
    const bool either_zero = a == b && (strstr(rows[row].name, "min") || strstr(rows[row].name, "max"));
    right = got == 0 && (either_zero || !signbit(got) == !signbit(exact));
  } else {
    right = fabsl(got - exact) <= rows[row].ulps * fmaxl(ldexpl(1, ilogbl(exact) + 1 - digits), least);
  }
  EXPECT(right, "%s(%.17Lg, %.17Lg) is %.17Lg, not %.17Lg", rows[row].name, a, b, got, exact);
}

#define FUNCTION_TEST(real, T, digits, least)                                                                          \
  TEST(functions_of_##real) {                                                                                          \
    NEW(Table_##real, x, N);                                                                                           \
    NEW(Table_##real, r, N);                                                                                           \
    NEW(List_##real, y, N);                                                                                            \
    EQUAL(Table_##real##_extent(&x, 0), COUNT_OF(rows));                                                               \
    SET(Table_##real, x, (T)(j < PAIRS ? specials[j / SPECIALS] : test_random_real(rows[i].lo, rows[i].hi)));          \
    SET(List_##real, y, (T)(i < PAIRS ? specials[i % SPECIALS] : test_random_real(-9, 9)));                            \
    OK(apply_##real(Q, &r, &x, &y));                                                                                   \
    const T *xs = READ(Table_##real, x), *ys = READ(List_##real, y), *got = READ(Table_##real, r);                     \
    for (int p = 0; p < COUNT_OF(rows) * N; ++p) {                                                                     \
      const int row = p / N;                                                                                           \
      const wide exact = rows[row].one ? rows[row].one(xs[p]) : rows[row].two(xs[p], ys[p % N]);                       \
      expect_close(row, xs[p], ys[p % N], got[p], exact, (T)exact, digits, least);                                     \
    }                                                                                                                  \
  }

FUNCTION_TEST(f32, float, FLT_MANT_DIG, FLT_TRUE_MIN)
FUNCTION_TEST(f64, double, DBL_MANT_DIG, DBL_TRUE_MIN)

static int64_t integer_function(int64_t row, int64_t i, int64_t x) {
  const int64_t top = INT64_C(1) << 62, capped = x > top ? top : x;
  return LIST(__builtin_popcountll((uint64_t)x), __builtin_popcount((uint32_t)x), llabs(x), abs((int16_t)x),
              capped < -5 ? -5 : capped, i)[row];
}

TEST(functions_of_integers) {
  NEW(Longs, x, 203);
  NEW(Rows, r, 6, 203);
  SET(Longs, x, (int64_t)test_random());
  OK(apply_integer(Q, &r, &x));
  const int64_t *xs = READ(Longs, x);
  SAME(Rows, r, integer_function(i, j, xs[j]));
}

TEST_EACH(min_and_max_keep_nan, 3) {
  const double a = _i == 0 ? 1 : NAN, b = _i == 1 ? 1 : NAN;
  double least = 0, most = 0, folded = 0;
  OK(extremes_of_scalars(Q, a, b, &least, &most, &folded));
  EQUAL(least, NAN);
  EQUAL(most, NAN);
  EQUAL(folded, NAN);
}
