// The runtime's headers and complex types from C++.
#include "complex_checks.h"
#include "hd_call.h"
#include "hd_dlpack.h"

#include <complex>
#include <type_traits>

// Last, because Check defines a macro named fail.
#include "harness.h"

static_assert(sizeof(hd_cf32) == 8 && alignof(hd_cf32) == 4 && sizeof(hd_cf64) == 16 && alignof(hd_cf64) == 8);
static_assert(std::is_trivial_v<hd_cf64> && std::is_standard_layout_v<hd_cf64>);

TEST(arithmetic_and_conversions) {
  hd_cf64 slots[] = {{1, 2}, {3, 4}, {5, 6}};
  ck_assert_int_eq(complex_failures<std::complex<double>>(slots), 0);
}

// Type-based alias analysis would let the compiler return the first value.
static __attribute__((noinline)) double store_through_both(std::complex<double> *theirs, hd_cf64 *ours) {
  *theirs = {1, 1};
  *ours += hd_cf64(2, 3);
  ours->im += 1;
  return theirs->real() + theirs->imag();
}

TEST(a_buffer_of_std_complex_can_be_aliased) {
  std::complex<double> buffer;
  hd_cf64 *alias = reinterpret_cast<hd_cf64 *>(&buffer);
  __asm__("" : "+r"(alias)); // hides that the two are one
  ck_assert_double_eq(store_through_both(&buffer, alias), 8);
}
