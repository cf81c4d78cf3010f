/* The vector math functions against the C library in long double: the error in ulp, special values, exceptions, other
 * rounding modes, and the same bits from scalars, from every width and beside any neighbours. */
#define HD_USE_MATH_ATAN
#define HD_USE_MATH_ERF
#define HD_USE_MATH_HYPERBOLIC
#define HD_USE_MATH_POW
#define HD_USE_MATH_ROOTS
#define HD_USE_MATH_SIN
#include "lanes.h"

#include <fenv.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

/* Where a function's operands are drawn from, beside the whole range and the numbers around 0. */
typedef enum { EXPONENTS, NEAR_ONE, POWERS, ANGLES, MODERATE, UNIT, PAIRS } domain;

#define UNARY(X)                                                                                                       \
  X(exp, EXPONENTS)                                                                                                    \
  X(exp2, EXPONENTS)                                                                                                   \
  X(expm1, EXPONENTS)                                                                                                  \
  X(sinh, EXPONENTS)                                                                                                   \
  X(cosh, EXPONENTS)                                                                                                   \
  X(tanh, MODERATE)                                                                                                    \
  X(log, NEAR_ONE)                                                                                                     \
  X(log2, NEAR_ONE)                                                                                                    \
  X(log10, NEAR_ONE)                                                                                                   \
  X(log1p, UNIT)                                                                                                       \
  X(cbrt, MODERATE)                                                                                                    \
  X(rsqrt, NEAR_ONE)                                                                                                   \
  X(sin, ANGLES)                                                                                                       \
  X(cos, ANGLES)                                                                                                       \
  X(tan, ANGLES)                                                                                                       \
  X(asin, UNIT)                                                                                                        \
  X(acos, UNIT)                                                                                                        \
  X(atan, MODERATE)                                                                                                    \
  X(erf, MODERATE)                                                                                                     \
  X(erfc, MODERATE)
#define BINARY(X) X(pow, POWERS) X(hypot, PAIRS) X(atan2, PAIRS) X(fmod, PAIRS)

static long double rsqrtl(long double x) { return 1 / sqrtl(x); }

#define NUMBERED(name, where) FUNCTION_##name,
#define ENTRY(name, where) {#name, where},
#define IN_LIBM(name, where) name##l,

enum { UNARY(NUMBERED) BINARY(NUMBERED) FUNCTIONS };
enum { BATCH = 1024, MAX_ULP = 4, MAX_DIRECTED_ULP = 16 };

static const struct {
  const char *name;
  domain where;
} functions[] = {UNARY(ENTRY) BINARY(ENTRY)};

static bool is_binary(int function) { return function >= FUNCTION_pow; }

/* Applies a function to `count` operands, which doubles hold exactly in either precision. */
typedef void evaluator(int function, int count, const double *x, const double *y, double *results);

#define APPLY_UNARY(name, where)                                                                                       \
  if (function == FUNCTION_##name) a.vector = hd_v##name(a.vector);
#define APPLY_BINARY(name, where)                                                                                      \
  if (function == FUNCTION_##name) a.vector = hd_v##name(a.vector, b.vector);
#define DEFINE_EVALUATOR(T, scalar)                                                                                    \
  HD_TARGET static void LOCAL(evaluate_##T)(int function, int count, const double *x, const double *y,                 \
                                            double *results) {                                                         \
    enum { lanes = sizeof(T) / (1 * sizeof(scalar)) };                                                                 \
    for (int i = 0; i < count; i += lanes) {                                                                           \
      union {                                                                                                          \
        T vector;                                                                                                      \
        scalar lane[lanes];                                                                                            \
      } a, b;                                                                                                          \
      for (int l = 0; l < lanes; ++l) a.lane[l] = (scalar)x[i + l], b.lane[l] = (scalar)y[i + l];                      \
      UNARY(APPLY_UNARY)                                                                                               \
      BINARY(APPLY_BINARY)                                                                                             \
      for (int l = 0; l < lanes; ++l) results[i + l] = a.lane[l];                                                      \
    }                                                                                                                  \
  }
#define DEFINE_VECTOR_EVALUATOR(kind, bits, lanes) DEFINE_EVALUATOR(hd_f##bits##x##lanes, hd_f##bits##x##lanes##_lane)

typedef struct {
  int bits;
  evaluator *evaluate;
} width;

#define VECTOR_WIDTH(kind, bits, lanes) {bits, LOCAL(evaluate_hd_f##bits##x##lanes)},

static long double exact(int function, long double x, long double y) {
  static long double (*const unary[])(long double) = {UNARY(IN_LIBM)};
  static long double (*const binary[])(long double, long double) = {BINARY(IN_LIBM)};
  return is_binary(function) ? binary[function - COUNT_OF(unary)](x, y) : unary[function](x);
}

static double to_precision(int bits, long double x) { return bits == 32 ? (float)x : (double)x; }

static double error_in_ulp(int bits, double got, long double wanted) {
  double nearest = to_precision(bits, wanted);
  if (same_real(got, nearest) && (!isfinite(got) || got == 0)) return 0;
  if (!isfinite(got) || !isfinite(nearest) || wanted == 0 || !signbit(got) != !signbit(nearest)) return INFINITY;
  int exponent = ilogbl(fmaxl(fabsl(wanted), bits == 32 ? FLT_MIN : DBL_MIN));
  return (double)ldexpl(fabsl(got - wanted), (bits == 32 ? 23 : 52) - exponent);
}

static double either_sign(double x) { return test_random_int(0, 1) ? x : -x; }

static double random_size(int lowest_exponent, int highest_exponent) {
  return ldexp(test_random_real(1, 2), (int)test_random_int(lowest_exponent, highest_exponent));
}

static double any_size(int bits) { return bits == 32 ? random_size(-149, 126) : random_size(-1074, 1023); }

/* Aims at the whole range, at ordinary values, and at the places where each function is hardest. */
static void choose_operands(int function, int bits, double *x, double *y) {
  const domain where = functions[function].where;
  const int kind = (int)test_random_int(0, 3), digits = bits == 32 ? 23 : 52;
  const double log_range = bits == 32 ? 110 : 760;
  *y = 0;
  if (where == NEAR_ONE || where == POWERS) {
    *x = kind == 0   ? any_size(bits)
         : kind == 1 ? 1 + either_sign(random_size(1 - digits, -2))
                     : test_random_real(0.5, 3);
    *y = test_random_real(-log_range, log_range) / log(*x);
    if (kind == 3 && test_random_int(0, 1)) *x = either_sign(*x), *y = (double)test_random_int(-40, 40);
  } else if (kind == 0) {
    *x = either_sign(any_size(bits));
  } else if (kind == 1) {
    *x = test_random_real(-1, 1) * (where == UNIT ? 1 : 3);
  } else if (where == EXPONENTS) {
    *x = test_random_real(-1, 1) * (kind == 2 ? 1.5 * log_range : 1);
  } else if (where == ANGLES) {
    *x = either_sign(random_size(0, bits == 32 ? 17 : 31));
    if (kind == 2) *x = (double)(roundl(*x) * acosl(0));
  } else if (where == UNIT) {
    *x = either_sign(kind == 2 ? random_size(-digits, -1) : 1 - random_size(-digits, -2));
  } else {
    *x = either_sign(random_size(-6, 4));
  }
  if (where == PAIRS) *y = either_sign(test_random_int(0, 3) ? *x * random_size(-3, 2) : any_size(bits));
  if (function == FUNCTION_fmod && kind == 3) *y = *x / round(random_size(0, digits + 1));
  *x = to_precision(bits, *x);
  *y = to_precision(bits, *y);
}

/* Returns the largest error. The first two widths are the scalars. */
static double check_batch(const width *widths, int count, int function, int bits, const double *x, const double *y) {
  double scalars[BATCH], results[BATCH], worst = 0;
  widths[bits == 64].evaluate(function, BATCH, x, y, scalars);
  for (int i = 0; i < BATCH; ++i) {
    long double wanted = exact(function, x[i], y[i]);
    double error = error_in_ulp(bits, scalars[i], wanted);
    bool is_edge = x[i] == 0 || isinf(x[i]) || fabs(x[i]) == 1 || (is_binary(function) && (y[i] == 0 || isinf(y[i])));
    bool must_be_exact = function == FUNCTION_fmod || (is_edge && (wanted == 0 || fabsl(wanted) == 1));
    EXPECT(error <= (must_be_exact ? 0 : MAX_ULP), "f%d %s(%a, %a) is %a, not %La", bits, functions[function].name,
           x[i], y[i], scalars[i], wanted);
    worst = fmax(worst, error);
  }
  for (int w = 2; w < count; ++w) {
    if (widths[w].bits != bits) continue;
    widths[w].evaluate(function, BATCH, x, y, results);
    for (int i = 0; i < BATCH; ++i) {
      EXPECT(same_real(results[i], scalars[i]), "f%d %s(%a, %a) is %a in a vector and %a alone", bits,
             functions[function].name, x[i], y[i], results[i], scalars[i]);
    }
  }
  return worst;
}

/* With $TEST_MATH_BATCHES set, runs that many batches and prints the largest errors. */
static void check_accuracy(const width *widths, int count, int function) {
  const char *asked = getenv("TEST_MATH_BATCHES");
  int64_t batches = asked ? strtol(asked, NULL, 10) : test_large(20, 3);
  for (int bits = 32; bits <= 64; bits *= 2) {
    double x[BATCH], y[BATCH], worst = 0;
    for (int64_t batch = 0; batch < batches; ++batch) {
      for (int i = 0; i < BATCH; ++i) choose_operands(function, bits, &x[i], &y[i]);
      worst = fmax(worst, check_batch(widths, count, function, bits, x, y));
    }
    if (asked) fprintf(stderr, "f%d %s: %.2f ulp\n", bits, functions[function].name, worst);
  }
}

/* Just the exceptions that the C library raises: none for valid operands, which NaN is, and its own for the others. */
static void check_exceptions(const width *scalar, int function, const double *x, const double *y) {
  for (int i = 0; i < BATCH; ++i) {
    double result = 0;
    feclearexcept(FE_ALL_EXCEPT);
    volatile long double value = exact(function, x[i], y[i]);
    const int wanted = fetestexcept(FE_INVALID | FE_DIVBYZERO);
    feclearexcept(FE_ALL_EXCEPT);
    scalar->evaluate(function, 1, &x[i], &y[i], &result);
    const int raised = fetestexcept(FE_INVALID | FE_DIVBYZERO);
    EXPECT(raised == wanted || (raised == 0 && isinf(y[i])), "f%d %s(%a, %a) = %La raises %d, not %d", scalar->bits,
           functions[function].name, x[i], y[i], value, raised, wanted);
  }
}

static void check_special_values(const width *widths, int count, int function) {
  static const double sizes[] = {0,          DBL_TRUE_MIN, DBL_MIN, FLT_TRUE_MIN, FLT_MIN,    0.5,    1,
                                 2,          2.5,          3,       20,           87.5,       88.72,  88.73,
                                 103.5,      104,          708.5,   709.78,       709.79,     745,    746,
                                 0x1p13,     0x1p17,       0x1p20,  0x1p23 + 1,   0x1p24 + 2, 0x1p30, 0x1p52 + 1,
                                 0x1p53 + 2, FLT_MAX,      DBL_MAX, INFINITY,     NAN};
  enum { VALUES = 2 * COUNT_OF(sizes) };
  for (int bits = 32; bits <= 64; bits *= 2) {
    double values[VALUES], x[BATCH], y[BATCH];
    for (int k = 0; k < VALUES; ++k) values[k] = to_precision(bits, k % 2 ? -sizes[k / 2] : sizes[k / 2]);
    for (int first = 0; first < (is_binary(function) ? VALUES * VALUES : VALUES); first += BATCH) {
      for (int i = 0; i < BATCH; ++i) x[i] = values[(first + i) % VALUES], y[i] = values[(first + i) / VALUES % VALUES];
      check_batch(widths, count, function, bits, x, y);
      check_exceptions(&widths[bits == 64], function, x, y);
    }
  }
}

static void check_rounding_modes(const width *widths, int function) {
  const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (int turn = 0; turn < 2 * COUNT_OF(modes); ++turn) {
    const int bits = widths[turn % 2].bits;
    double x[BATCH], y[BATCH], results[BATCH];
    for (int i = 0; i < BATCH; ++i) choose_operands(function, bits, &x[i], &y[i]);
    fesetround(modes[turn / 2]);
    widths[turn % 2].evaluate(function, BATCH, x, y, results);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < BATCH; ++i) {
      const long double wanted = exact(function, x[i], y[i]);
      EXPECT(!isnormal(to_precision(bits, wanted)) || fabsl(wanted) < FLT_MIN ||
                 error_in_ulp(bits, results[i], wanted) <= MAX_DIRECTED_ULP,
             "in mode %d, f%d %s(%a, %a) is %a, not %La", turn / 2, bits, functions[function].name, x[i], y[i],
             results[i], wanted);
    }
  }
}

static double applied(const width *scalar, int function, double x) {
  double result = 0;
  scalar->evaluate(function, 1, &x, &x, &result);
  return result;
}

/* Programs round these down, to count digits or to size a grid. */
static void check_whole_results(const width *widths) {
  for (const width *scalar = widths; scalar < widths + 2; ++scalar) {
    for (int n = 0; n <= (scalar->bits == 32 ? 10 : 22); ++n)
      ck_assert(applied(scalar, FUNCTION_log10, pow(10, n)) == n);
    for (int n = -120; n <= 120; ++n) {
      EXPECT(applied(scalar, FUNCTION_log2, ldexp(1, n)) == n && applied(scalar, FUNCTION_exp2, n) == ldexp(1, n),
             "2^%d", n);
      EXPECT(applied(scalar, FUNCTION_cbrt, n * n * n) == n, "the cube of %d", n);
    }
  }
}

#define SECTION "math_section.h"
#include "sections.h"
