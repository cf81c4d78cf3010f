// The generated header from C++17, with the standard library's complex numbers.
#include "users.h"
#include "device.h"

#include <complex>
#include <vector>

using Complex = std::complex<double>;

static_assert(sizeof(hd_cf64) == 16 && alignof(hd_cf64) == alignof(double), "two reals, aligned as one");

TEST(a_vector_of_std_complex_is_used_in_place) {
  std::vector<Complex> values(37, Complex(1, 2));
  Z z;
  OK(Z_init(&z, 37));
  OK(Z_alias_host(&z, reinterpret_cast<hd_cf64 *>(values.data())));
  hd_cf64 total;
  OK(scale_and_sum(test_queue(), &z, Complex(0, 1), Sample{std::complex<float>(0.5F, 1), 100}, &total));
  ck_assert_ptr_eq(Z_host_view(&z, HD_READ).data, values.data());
  Z_destroy(&z);
  const Complex sum = total;
  ck_assert(sum == Complex(-74 + 100.5, 38));
  ck_assert(values[36] == Complex(-2, 1));
}

TEST(complex_elements_have_operators) {
  Z z;
  OK(Z_create(&z, 3));
  const Z_view v = Z_host_view(&z, HD_READ_WRITE);
  *Z_at(v, 0) = Complex(1, 2);
  *Z_at(v, 1) = *Z_at(v, 0) * *Z_at(v, 0) - 1.0;
  *Z_at(v, 2) += *Z_at(v, 1) / *Z_at(v, 0);
  const Complex square = *Z_at(v, 1), quotient = *Z_at(v, 2);
  Z_destroy(&z);
  ck_assert(square == Complex(-4, 4));
  ck_assert_double_lt(std::abs(quotient - Complex(0.8, 2.4)), 1e-15);
}
