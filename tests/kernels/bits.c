// Conversions saturate, shifts wrap their counts, the least integer over -1 wraps, and Philox gives its known answers.
#include "bits.h"
#include "support.h"

static int64_t saturated(long double a, long double least, long double most) {
  const long double whole = isnan(a) ? 0 : truncl(fminl(fmaxl(a, least), most));
  return (int64_t)(whole >= 0x1p63L ? whole - 0x1p64L : whole);
}

static int64_t converted(int64_t row, double a) {
  const long double least[] = {INT8_MIN, 0, INT16_MIN, 0, INT32_MIN, 0, INT64_MIN, 0, INT32_MIN, 0, INT64_MIN};
  const long double most[] = {INT8_MAX,  UINT8_MAX,  INT16_MAX, UINT16_MAX, INT32_MAX, UINT32_MAX,
                              INT64_MAX, UINT64_MAX, INT32_MAX, UINT32_MAX, INT64_MAX};
  return saturated(row < 8 ? a : (float)a, least[row], most[row]);
}

TEST(reals_saturate) {
  const double sizes[] = {0,       0.9,           1,      127.5,      128,        256,    32768,
                          65535.5, 0x1p31 - 0.5,  0x1p31, 0x1p31 + 1, 0x1p32 - 1, 0x1p32, 0x1p63 - 1024,
                          0x1p63,  0x1p64 - 2048, 0x1p64, 1e300,      INFINITY,   NAN};
  const int64_t n = 4 * COUNT_OF(sizes) + 3;
  NEW(Reals, x, n);
  NEW(Rows, r, 11, n);
  SET(Reals, x, (i % 2 ? -1 : 1) * sizes[(n - 1 - i) / 2 % COUNT_OF(sizes)]);
  OK(convert(Q, &r, &x));
  const double *xs = READ(Reals, x);
  SAME(Rows, r, converted(i, xs[j]));
}

TEST(constants_saturate_alike) {
  const double constants[] = {-1e300, -129.5, -0.9, 255.9, 3e9, 1e19, INFINITY, NAN};
  NEW(Rows, r, 11, COUNT_OF(constants));
  OK(convert_constants(Q, &r));
  SAME(Rows, r, converted(i, constants[j]));
}

static int64_t zeros_from(uint64_t bits, int width, bool top) {
  int count = 0;
  while (count < width && !(bits >> (top ? width - 1 - count : count) & 1)) ++count;
  return count;
}

static int64_t bits_of(float x) {
  uint32_t bits = 0;
  memcpy(&bits, &x, sizeof x);
  return bits;
}

static int64_t integer_result(int64_t row, int64_t a, int64_t b) {
  const uint64_t u = (uint64_t)a;
  return LIST((int64_t)(u << (b & 63)), a >> (b & 63), (int32_t)((uint32_t)u << (b & 31)), (uint32_t)u >> (b & 31),
              (int32_t)((uint32_t)(uint8_t)u << (b & 31)), zeros_from(u, 64, true), zeros_from(u, 64, false),
              zeros_from(u, 32, true), zeros_from(u, 32, false), zeros_from(u, 8, true), zeros_from(u, 16, false),
              bits_of((int16_t)a), (a & ~(INT64_C(1) << 62)) ^ INT64_MIN, bits_of(2) >> 1 | bits_of((int8_t)a) << 31,
              a < 0, 64 + 8 + 15 + (int32_t)bits_of(-2))[row];
}

TEST(shifts_and_bits) {
  const int64_t n = 203;
  NEW(Longs, x, n);
  NEW(Longs, y, n);
  NEW(Rows, r, 16, n);
  SET(Longs, x, i % 7 ? (int64_t)(test_random() << i % 40) >> i % 60 : 0);
  SET(Longs, y, i - 70);
  OK(on_integers(Q, &r, &x, &y));
  const int64_t *xs = READ(Longs, x);
  SAME(Rows, r, integer_result(i, xs[j], j - 70));
}

TEST(the_least_integer_over_minus_one_wraps) {
  const int64_t n = 19,
                wanted[2][7] = {{INT64_MIN, 0, INT64_MIN, 0, INT32_MIN, 0, INT64_MIN}, {-3, -1, -4, 1, 0, -1, 7}};
  NEW(Longs, x, n);
  NEW(Longs, y, n);
  NEW(Rows, r, 7, n);
  SET(Longs, x, i % 2 ? -7 : INT64_MIN);
  SET(Longs, y, i % 2 ? 2 : -1);
  OK(divide(Q, &r, &x, &y));
  SAME(Rows, r, wanted[j % 2][i]);
}

TEST(scaling_powers_and_gamma) {
  const int64_t exponents[] = {0, 5, -140, 127, -1060, 1022, 1030, -1080, INT64_MAX, INT64_MIN}, n = 43;
  NEW(Reals, x, n);
  NEW(Longs, powers, n);
  NEW(Table, r, 8, n);
  SET(Reals, x, test_random_real(0.1, 9));
  SET(Longs, powers, exponents[i % COUNT_OF(exponents)]);
  OK(on_reals(Q, &r, &x, &powers));
  const double *xs = READ(Reals, x), *got = READ(Table, r);
  for (int64_t i = 0; i < n; ++i) {
    const double a = xs[i], cube = a * a * a;
    const int power = (int)fmax(-9999, fmin(9999, (double)exponents[i % COUNT_OF(exponents)]));
    const double exact[] = {ldexp(a, power), ldexpf((float)a, power), cube, 1 / (cube * cube), 1, (double)(i * i)};
    for (int row = 0; row < COUNT_OF(exact); ++row) EQUAL(got[row * n + i], exact[row]);
    ck_assert_double_eq_tol(got[6 * n + i] / tgamma(a), 1, 1e-14);
    ck_assert_double_eq_tol(got[7 * n + i], log(tgamma(a)), 1e-13);
  }
}

TEST(atomic_xor) {
  NEW(Longs, total, 1);
  NEW(Longs, x, test_large(100003, 1003));
  int64_t wanted = 0;
  SET(Longs, x, (int64_t)test_random());
  EACH_CELL(Longs, x, HD_READ, wanted ^= *element);
  OK(parity(Q, &total, &x));
  SAME(Longs, total, wanted);
}

// Random123's known answers for Philox4x32-10, each as pairs of words: the key, the counter and the output.
static const uint64_t known_answers[3][5] = {
    {0, 0, 0, 0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c},
    {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0x41c83b0e408f276d, 0x6d5451fda20bc7c6},
    {0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, 0x94fdccebd16cfe09, 0x24126ea15001e420}};

static double uniform_of(uint64_t bits) { return ldexp((double)(bits >> 11), -53); }

TEST_EACH(philox_gives_the_known_answers_in_every_lane, COUNT_OF(known_answers)) {
  const uint64_t *known = known_answers[_i];
  const int64_t n = 19;
  const double u = uniform_of(known[3]), v = uniform_of(known[4]);
  NEW(Longs, bits, n);
  NEW(Table, r, 3, n);
  for (int64_t at = 0; at < n; ++at) {
    OK(draw(Q, &bits, &r, known[0], known[1] - (uint64_t)at, known[2]));
    const double *got = READ(Table, r);
    EQUAL((uint64_t)READ(Longs, bits)[at], known[3]);
    EQUAL(got[at], u);
    ck_assert_double_eq_tol(got[n + at], sqrt(-2 * log(1 - u)) * cos(2 * acos(-1) * v), 1e-14);
    EQUAL(got[2 * n + at] == u, known[2] == 0);
  }
}
