/* Kernels that are templates on the type of their indices. A GPU's integers have 32 bits, so a call takes that form if
 * all that the kernel counts with is small enough, and the 64-bit form if not. */
#ifndef HD_GPU_INDEX_CUH
#define HD_GPU_INDEX_CUH

#include "hd_arithmetic.h"
#include "hd_gpu_space.cuh"

#include <type_traits>

/* The most that an argument of the 32-bit form may be, which leaves room for a few sums. The generator relies on it. */
enum { HD_NARROW_LIMIT = 1 << 28 };

static inline bool hd_is_within(int64_t value, int64_t limit) { return value >= -limit && value <= limit; }

template <class Narrow, class Wide> struct hd_index_forms {
  Narrow narrow;
  Wide wide;
  bool may_narrow; /* as far as the arguments alone do not tell */
};

template <class Narrow, class Wide> static hd_index_forms<Narrow, Wide> hd_forms(Narrow narrow, Wide wide, bool may) {
  return {narrow, wide, may};
}

#define HD_INDEX_FORMS(kernel, may_narrow) hd_forms(kernel<int32_t>, kernel<int64_t>, may_narrow)

/* Whether an argument suits a parameter that has one type in the 32-bit form, and another in the 64-bit one. */
template <class Narrow, class Wide, class T> static bool hd_suits_narrow(const T &argument) {
  if constexpr (!std::is_same_v<Narrow, Wide>)
    return hd_is_within(argument, HD_NARROW_LIMIT);
  else if constexpr (std::is_same_v<T, hd_divisor>)
    return argument.narrow && argument.count <= HD_NARROW_LIMIT;
  else
    return true;
}

template <class... Narrow, class... Wide, class... Arguments>
static hd_status hd_launch(const hd_call *call, hd_index_forms<void (*)(Narrow...), void (*)(Wide...)> forms,
                           hd_shape shape, const Arguments &...arguments) {
  if (forms.may_narrow && (hd_suits_narrow<Narrow, Wide>(arguments) && ...))
    return hd_launch(call, forms.narrow, shape, arguments...);
  return hd_launch(call, forms.wide, shape, arguments...);
}

/* The operations of hd_arithmetic.h, where one operand may be a plain constant. */
#define HD_ON_INDICES(operation)                                                                                       \
  template <class A, class B> HD_DEVICE auto hd_##operation##_index(A a, B b) {                                        \
    if constexpr (sizeof(a + b) == sizeof(int32_t))                                                                    \
      return hd_##operation##_i32(a, b);                                                                               \
    else                                                                                                               \
      return hd_##operation##_i64(a, b);                                                                               \
  }

HD_ON_INDICES(min)
HD_ON_INDICES(max)
HD_ON_INDICES(div)
HD_ON_INDICES(rem)
HD_ON_INDICES(floordiv)
HD_ON_INDICES(mod)

template <class T> HD_DEVICE T hd_abs_index(T a) { return a < 0 ? -a : a; }

/* `min(a, b + step)`. In 32 bits the step is 0 or 1, and the sum alone might overflow. */
template <class T> HD_DEVICE T hd_min_with_step(T a, T b, T step) {
  if constexpr (sizeof(T) == sizeof(int64_t))
    return hd_min_i64(a, b + step);
  else
    return hd_min_i32(a, b + (step & (b != INT32_MAX)));
}

template <class T> HD_DEVICE T hd_unsigned_quotient(T n, unsigned by) { return (T)((std::make_unsigned_t<T>)n / by); }

HD_DEVICE int64_t hd_quotient_index(int64_t n, const hd_divisor &by) { return hd_quotient(n, by); }
HD_DEVICE int32_t hd_quotient_index(int32_t n, const hd_divisor &by) {
  return (int32_t)(__umulhi(2 * (unsigned)n, (unsigned)by.factor) >> by.shift);
}

/* With no branch between the tests. */
template <class... T> HD_DEVICE bool hd_any_of(T... tests) { return ((int)tests | ...); }

/* As hd_strays, where `lo + extent` fits the type. */
template <class T> HD_DEVICE bool hd_strays_index(T first, T width, T lo, T extent) {
  using Unsigned = std::make_unsigned_t<T>;
  return (Unsigned)first - (Unsigned)lo >= (Unsigned)(width < extent ? extent - width : 0);
}

#endif
