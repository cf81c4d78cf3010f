// Complex numbers in kernels, against C's own.
#include "complex_numbers.h"
#include "support.h"

#include <complex.h>

static double complex formula(int64_t row, double complex a, double complex b) {
  const double complex c = creal(a) + creal(b) * I;
  return (const double complex[]){a + b - 1,
                                  -a * b,
                                  a / b,
                                  (2 - 3 * I) * conj(a) + 2 * I,
                                  cabs(a) + cabs(a) * cabs(a) * I,
                                  carg(a),
                                  cexp(a),
                                  clog(a),
                                  csqrt(a),
                                  cpow(a, b),
                                  2 / a + a / 4 + creal(a) * b,
                                  c * c,
                                  (a == b) + (cimag(a) != 0) * I,
                                  creal(a) > 0 ? a : 0.5 * I * b}[row];
}

static void expect_near(double complex got, double complex wanted, double tolerance, int64_t where) {
  EXPECT(cabs(got - wanted) <= tolerance * (1 + cabs(wanted)), "%" PRId64 ": %.17g%+.17gi is not %.17g%+.17gi", where,
         creal(got), cimag(got), creal(wanted), cimag(wanted));
}

static double complex random_complex(void) {
  const double re = test_random_real(-2, 2);
  return re + test_random_real(-2, 2) * I;
}

static double complex whole_complex(int64_t seed) { return noise(seed) % 2 + noise(-seed) % 2 * I; }

#define COMPLEX_TESTS(type, tolerance, huge)                                                                           \
  TEST(formulas_in_##type) {                                                                                           \
    enum { N = 203 };                                                                                                  \
    GUARDED(List_##type, x, N);                                                                                        \
    GUARDED(List_##type, y, N);                                                                                        \
    GUARDED(Table_##type, r, N);                                                                                       \
    SET(List_##type, x, i < 4 ? i - 1.5 : random_complex());                                                           \
    SET(List_##type, y, i < 2 ? i - 1.5 : random_complex());                                                           \
    OK(formulas_##type(Q, &r, &x, &y, 2 - 3 * I));                                                                     \
    const hd_##type *xs = READ(List_##type, x), *ys = READ(List_##type, y);                                            \
    EACH_CELL(Table_##type, r, HD_READ, expect_near(*element, formula(i, xs[j], ys[j]), tolerance, i));                \
  }                                                                                                                    \
  TEST(division_and_abs_do_not_overflow_in_##type) {                                                                   \
    NEW(List_##type, z, 19);                                                                                           \
    NEW(List_##type, w, 19);                                                                                           \
    SET(List_##type, z, (3 + 4 * I) * (i % 2 ? (huge) : 1 / (huge)));                                                  \
    SET(List_##type, w, (1 + I) * (i % 3 ? (huge) : 1 / (huge)));                                                      \
    OK(unit_##type(Q, &z, &w));                                                                                        \
    EACH_CELL(List_##type, z, HD_READ, expect_near(*element, -0.8 + 0.6 * I, tolerance, i));                           \
  }                                                                                                                    \
  TEST(update_and_sum_in_##type) {                                                                                     \
    FOR_SIZES(n) {                                                                                                     \
      GUARDED(List_##type, x, n);                                                                                      \
      GUARDED(List_##type, y, n);                                                                                      \
      SET(List_##type, x, whole_complex(i));                                                                           \
      SET(List_##type, y, whole_complex(7 * i + 1));                                                                   \
      hd_##type result = 99;                                                                                           \
      double complex wanted = 0;                                                                                       \
      OK(rotate_and_dot_##type(Q, &x, &y, &result));                                                                   \
      EACH_CELL(List_##type, x, HD_READ, expect_near(*element, whole_complex(i) * whole_complex(7 * i + 1), 0, i),     \
                wanted += conj(whole_complex(7 * i + 1)) * *element);                                                  \
      expect_near(result, wanted, 0, n);                                                                               \
    }                                                                                                                  \
  }

COMPLEX_TESTS(cf32, 3e-6, 1e30)
COMPLEX_TESTS(cf64, 1e-14, 1e300)

TEST(a_lopsided_number_over_its_magnitude) {
  NEW(List_cf32, z, 1);
  NEW(List_cf32, one, 1);
  OK(List_cf32_fill(Q, &z, -501 - 1e20F * I));
  OK(List_cf32_fill(Q, &one, 1));
  OK(unit_cf32(Q, &z, &one));
  ck_assert_float_eq_tol(crealf(READ(List_cf32, z)[0]), -5.01e-18F, 1e-23F);
  ck_assert_float_eq_tol(cimagf(READ(List_cf32, z)[0]), -1, 1e-6F);
}

TEST(products_reduce_and_precisions_convert) {
  FOR_SIZES(n) {
    NEW(List_cf32, narrow, n);
    NEW(List_cf64, wide, n);
    SET(List_cf32, narrow, I);
    hd_cf64 multiplied;
    OK(widen_and_multiply(Q, &wide, &narrow, &multiplied));
    expect_near(multiplied, (const double complex[]){2, 2 * I, -2, -2 * I}[n % 4], 0, n);
    EACH_CELL(List_cf64, wide, HD_READ, expect_near(*element, I, 0, i));
  }
}

TEST(a_strided_view_aligned_to_one_real) {
  static _Alignas(16) double memory[21];
  double *slots = memory + 1;
  for (int s = 0; s < 20; ++s) slots[s] = s;
  HANDLE(Sheet, z);
  OK(Sheet_init(&z, 2, 3));
  OK(Sheet_strides(&z, LIST(1, 3)));
  OK(Sheet_alias_host(&z, (hd_cf64 *)(slots + 2)));
  OK(conjugate(Q, &z));
  ck_assert_ptr_eq(Sheet_host_view(&z, HD_READ).data, slots + 2);
  for (int slot = 0; slot < 10; ++slot) {
    EQUAL(slots[2 * slot], 2 * slot);
    EQUAL(slots[2 * slot + 1], (slot % 3 ? -1 : 1) * (2 * slot + 1));
  }
}
