/* hd_cf32 and hd_cf64: two reals with the alignment of one. C sees _Complex. C++ and CUDA see a struct of the same
 * layout and calling convention, because nvcc drops _Complex arithmetic in device code. Included by heddle.h. */
#ifndef HD_COMPLEX_H
#define HD_COMPLEX_H

#ifndef __cplusplus

typedef float _Complex hd_cf32;
typedef double _Complex hd_cf64;

#else

/* Lets one template serve std::complex on the host and cuda::std::complex on the device. */
#ifdef __NVCC__
#define HD_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define HD_EITHER_SIDE
#endif

/* The namespace is needed: clang 14 miscompiles the friends of a template that is directly in a linkage block. */
extern "C++" {
namespace hd_cxx {

/* Has a member only when Other is some library's complex number over Real; neither header needs to be included. */
template <class Real, class Other, class Part = typename Other::value_type, class = decltype(Other().imag())>
struct hd_complex_peer {};
template <class Real, class Other, class Imaginary> struct hd_complex_peer<Real, Other, Real, Imaginary> {
  typedef Other type;
};

/* may_alias, since the memory behind a view may have been declared as any other complex type. */
template <class Real> struct __attribute__((may_alias)) hd_complex {
  Real re, im;

  hd_complex() = default;
  HD_HOST_DEVICE constexpr hd_complex(Real real_part, Real imaginary_part = 0) : re(real_part), im(imaginary_part) {}
  template <class Other>
  HD_HOST_DEVICE constexpr explicit hd_complex(const hd_complex<Other> &z) : re(Real(z.re)), im(Real(z.im)) {}

  HD_EITHER_SIDE
  template <class Other, class = typename hd_complex_peer<Real, Other>::type>
  HD_HOST_DEVICE hd_complex(const Other &z) : re(z.real()), im(z.imag()) {}
  HD_EITHER_SIDE
  template <class Other, class = typename hd_complex_peer<Real, Other>::type> HD_HOST_DEVICE operator Other() const {
    return Other(re, im);
  }

  HD_HOST_DEVICE constexpr Real real() const { return re; }
  HD_HOST_DEVICE constexpr Real imag() const { return im; }

  friend HD_HOST_DEVICE hd_complex conj(hd_complex z) { return {z.re, -z.im}; }
  friend HD_HOST_DEVICE hd_complex operator+(hd_complex z) { return z; }
  friend HD_HOST_DEVICE hd_complex operator-(hd_complex z) { return {-z.re, -z.im}; }
  friend HD_HOST_DEVICE bool operator==(hd_complex a, hd_complex b) { return a.re == b.re && a.im == b.im; }
  friend HD_HOST_DEVICE bool operator!=(hd_complex a, hd_complex b) { return !(a == b); }
  friend HD_HOST_DEVICE hd_complex operator+(hd_complex a, hd_complex b) { return {a.re + b.re, a.im + b.im}; }
  friend HD_HOST_DEVICE hd_complex operator-(hd_complex a, hd_complex b) { return {a.re - b.re, a.im - b.im}; }
  friend HD_HOST_DEVICE hd_complex operator*(hd_complex a, Real b) { return {a.re * b, a.im * b}; }
  friend HD_HOST_DEVICE hd_complex operator*(Real a, hd_complex b) { return {a * b.re, a * b.im}; }
  friend HD_HOST_DEVICE hd_complex operator/(hd_complex a, Real b) { return {a.re / b, a.im / b}; }
  friend HD_HOST_DEVICE hd_complex operator*(hd_complex a, hd_complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend HD_HOST_DEVICE hd_complex operator/(hd_complex a, hd_complex b) { return quotient(a, b); }

  HD_HOST_DEVICE hd_complex &operator+=(hd_complex z) { return *this = *this + z; }
  HD_HOST_DEVICE hd_complex &operator-=(hd_complex z) { return *this = *this - z; }
  HD_HOST_DEVICE hd_complex &operator*=(hd_complex z) { return *this = *this * z; }
  HD_HOST_DEVICE hd_complex &operator/=(hd_complex z) { return *this = *this / z; }
  HD_HOST_DEVICE hd_complex &operator*=(Real x) { return *this = *this * x; }
  HD_HOST_DEVICE hd_complex &operator/=(Real x) { return *this = *this / x; }

private:
  /* Smith's method, on halves when a sum could overflow, so that a quotient that fits is found. */
  static HD_HOST_DEVICE hd_complex quotient(hd_complex a, hd_complex b) {
    const Real scale = Real(a.is_huge() || b.is_huge() ? 0.5 : 1);
    const bool turn = magnitude(b.re) < magnitude(b.im);
    const hd_complex x = scale * (turn ? hd_complex(a.im, -a.re) : a), y = scale * (turn ? hd_complex(b.im, -b.re) : b);
    const Real ratio = y.im / y.re;
    return b.im == 0 ? a / b.re : hd_complex(x.re + x.im * ratio, x.im - x.re * ratio) / (y.re + y.im * ratio);
  }

  static HD_HOST_DEVICE Real magnitude(Real x) { return x < 0 ? -x : x; }
  HD_HOST_DEVICE bool is_huge() const {
    const Real limit = Real(sizeof(Real) == sizeof(float) ? 1e38 : 8e307);
    return magnitude(re) > limit || magnitude(im) > limit;
  }
};

} // namespace hd_cxx
}

typedef hd_cxx::hd_complex<float> hd_cf32;
typedef hd_cxx::hd_complex<double> hd_cf64;

#endif

#endif
