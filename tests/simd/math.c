/* The vector math functions against the C library in long double: the error in ulp, special values, and the same bits
 * from scalars, from every width and beside any neighbours. */
#include "lanes.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXP, LOG, SIN, COS, TANH, POW, FUNCTIONS };
enum { BATCH = 1024, MAX_ULP = 4 };

static const char *const names[] = {"exp", "log", "sin", "cos", "tanh", "pow"};

/* Applies a function to BATCH operands, which doubles hold exactly in either precision. */
typedef void evaluator(int function, const double *x, const double *y, double *results);

#define DEFINE_EVALUATOR(T, scalar)                                                                                    \
  HD_TARGET static void LOCAL(evaluate_##T)(int function, const double *x, const double *y, double *results) {         \
    enum { lanes = sizeof(T) / (1 * sizeof(scalar)) };                                                                 \
    for (int i = 0; i < BATCH; i += lanes) {                                                                           \
      union {                                                                                                          \
        T vector;                                                                                                      \
        scalar lane[lanes];                                                                                            \
      } a, b;                                                                                                          \
      for (int l = 0; l < lanes; ++l) a.lane[l] = (scalar)x[i + l], b.lane[l] = (scalar)y[i + l];                      \
      switch (function) {                                                                                              \
      case EXP:                                                                                                        \
        a.vector = hd_vexp(a.vector);                                                                                  \
        break;                                                                                                         \
      case LOG:                                                                                                        \
        a.vector = hd_vlog(a.vector);                                                                                  \
        break;                                                                                                         \
      case SIN:                                                                                                        \
        a.vector = hd_vsin(a.vector);                                                                                  \
        break;                                                                                                         \
      case COS:                                                                                                        \
        a.vector = hd_vcos(a.vector);                                                                                  \
        break;                                                                                                         \
      case TANH:                                                                                                       \
        a.vector = hd_vtanh(a.vector);                                                                                 \
        break;                                                                                                         \
      default:                                                                                                         \
        a.vector = hd_vpow(a.vector, b.vector);                                                                        \
      }                                                                                                                \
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
  static long double (*const unary[])(long double) = {expl, logl, sinl, cosl, tanhl};
  return function == POW ? powl(x, y) : unary[function](x);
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
  int kind = (int)test_random_int(0, 3);
  double log_range = bits == 32 ? 110 : 760;
  *y = 0;
  if (function == LOG || function == POW) {
    *x = kind == 0   ? any_size(bits)
         : kind == 1 ? 1 + either_sign(random_size(bits == 32 ? -22 : -51, -2))
                     : test_random_real(0.5, 3);
    *y = test_random_real(-log_range, log_range) / log(*x);
    if (kind == 3 && test_random_int(0, 1)) *x = either_sign(*x), *y = (double)test_random_int(-40, 40);
  } else if (kind == 0) {
    *x = either_sign(any_size(bits));
  } else if (kind == 1) {
    *x = test_random_real(-3, 3);
  } else if (function == EXP) {
    *x = test_random_real(-log_range, log_range);
  } else if (function == TANH) {
    *x = either_sign(random_size(-6, 4));
  } else {
    *x = either_sign(random_size(0, bits == 32 ? 18 : 31));
    if (kind == 2) *x = (double)(roundl(*x) * acosl(0));
  }
  *x = to_precision(bits, *x);
  *y = to_precision(bits, *y);
}

/* Returns the largest error. The first two widths are the scalars. */
static double check_batch(const width *widths, int count, int function, int bits, const double *x, const double *y) {
  double scalars[BATCH], results[BATCH], worst = 0;
  widths[bits == 64].evaluate(function, x, y, scalars);
  for (int i = 0; i < BATCH; ++i) {
    long double wanted = exact(function, x[i], y[i]);
    double error = error_in_ulp(bits, scalars[i], wanted);
    bool must_be_exact = x[i] == 0 || isinf(x[i]) || (function == POW && (fabs(x[i]) == 1 || y[i] == 0 || isinf(y[i])));
    EXPECT(error <= (must_be_exact ? 0 : MAX_ULP), "f%d %s(%a, %a) is %a, not %La", bits, names[function], x[i], y[i],
           scalars[i], wanted);
    worst = fmax(worst, error);
  }
  for (int w = 2; w < count; ++w) {
    if (widths[w].bits != bits) continue;
    widths[w].evaluate(function, x, y, results);
    for (int i = 0; i < BATCH; ++i) {
      EXPECT(same_real(results[i], scalars[i]), "f%d %s(%a, %a) is %a in a vector and %a alone", bits, names[function],
             x[i], y[i], results[i], scalars[i]);
    }
  }
  return worst;
}

/* With $TEST_MATH_BATCHES set, runs that many batches and prints the largest errors. */
static void check_accuracy(const width *widths, int count, int function) {
  const char *asked = getenv("TEST_MATH_BATCHES");
  int64_t batches = asked ? strtol(asked, NULL, 10) : test_large(100, 10);
  for (int bits = 32; bits <= 64; bits *= 2) {
    double x[BATCH], y[BATCH], worst = 0;
    for (int64_t batch = 0; batch < batches; ++batch) {
      for (int i = 0; i < BATCH; ++i) choose_operands(function, bits, &x[i], &y[i]);
      worst = fmax(worst, check_batch(widths, count, function, bits, x, y));
    }
    if (asked) fprintf(stderr, "f%d %s: %.2f ulp\n", bits, names[function], worst);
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
    for (int first = 0; first < (function == POW ? VALUES * VALUES : VALUES); first += BATCH) {
      for (int i = 0; i < BATCH; ++i) x[i] = values[(first + i) % VALUES], y[i] = values[(first + i) / VALUES % VALUES];
      check_batch(widths, count, function, bits, x, y);
    }
  }
}

#define SECTION "math_section.h"
#include "sections.h"
