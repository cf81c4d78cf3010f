/* The scalar functions of the spec language that libm lacks, its atomics, and the index check of HD_CHECKED, for C and
 * for CUDA device code. Each is named hd_FUNCTION_TYPE, with the type as a spec writes it. */
#ifndef HD_SCALAR_H
#define HD_SCALAR_H

#include "hd_float.h"

#include <math.h>

#include "hd_call.h"

/* With HD_CHECKED, a subscript outside lo..lo + extent is recorded in the `fault` in scope, and its function returns.
 */
#ifdef HD_CHECKED
#define HD_INDEX(index, lo, extent, site, dimension)                                                                   \
  __extension__({                                                                                                      \
    const int64_t hd_subscript = (index);                                                                              \
    if (!hd_index_fits(fault, site, dimension, hd_subscript, lo, (lo) + (extent))) return;                             \
    hd_subscript;                                                                                                      \
  })
#else
#define HD_INDEX(index, lo, extent, site, dimension) ((void)(lo), (void)(extent), (index))
#endif

/* A failed check inside a launch. */
#define HD_RAISE(status, message)                                                                                      \
  do {                                                                                                                 \
    hd_fault_raise(fault, status, message, -1, 0, 0, 0);                                                               \
    return;                                                                                                            \
  } while (0)

/* ---- Arithmetic ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define HD_ORDERED(name, type)                                                                                         \
  HD_INLINE type hd_min_##name(type a, type b) { return b < a ? b : a; }                                               \
  HD_INLINE type hd_max_##name(type a, type b) { return b > a ? b : a; }

#define HD_SIGNED(name, type)                                                                                          \
  HD_ORDERED(name, type)                                                                                               \
  HD_INLINE type hd_abs_##name(type a) { return a < 0 ? (type)(0 - (uint64_t)a) : a; }                                 \
  HD_INLINE type hd_floordiv_##name(type a, type b) { return (type)(a / b - (a % b != 0 && (a < 0) != (b < 0))); }     \
  HD_INLINE type hd_mod_##name(type a, type b) { return (type)(a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)); }  \
  HD_INLINE int32_t hd_popcount_##name(type a) { return hd_count_bits((u##type)a); }

#define HD_UNSIGNED(name, type)                                                                                        \
  HD_ORDERED(name, type)                                                                                               \
  HD_INLINE type hd_abs_##name(type a) { return a; }                                                                   \
  HD_INLINE type hd_floordiv_##name(type a, type b) { return (type)(a / b); }                                          \
  HD_INLINE type hd_mod_##name(type a, type b) { return (type)(a % b); }                                               \
  HD_INLINE int32_t hd_popcount_##name(type a) { return hd_count_bits(a); }

/* A product that nvcc never contracts into a sum. */
#ifdef __CUDA_ARCH__
#define HD_ROUNDED_PRODUCT(name, a, b) (sizeof(a) == 4 ? __fmul_rn(a, b) : __dmul_rn(a, b))
#else
#define HD_ROUNDED_PRODUCT(name, a, b) ((a) * (b))
#endif

/* A comparison with NaN is false, so min and max give NaN when either operand is. `f` is libm's suffix. */
#define HD_REAL(name, type, f)                                                                                         \
  HD_INLINE type hd_min_##name(type a, type b) { return a <= b || a != a ? a : b; }                                    \
  HD_INLINE type hd_max_##name(type a, type b) { return a >= b || a != a ? a : b; }                                    \
  HD_INLINE type hd_abs_##name(type a) { return fabs##f(a); }                                                          \
  HD_INLINE type hd_mul_##name(type a, type b) { return HD_ROUNDED_PRODUCT(name, a, b); }                              \
  HD_INLINE type hd_rsqrt_##name(type a) { return 1 / sqrt##f(a); }                                                    \
  HD_INLINE type hd_floordiv_##name(type a, type b) { return floor##f(a / b); }                                        \
  HD_INLINE type hd_mod_##name(type a, type b) {                                                                       \
    const type rest = fmod##f(a, b);                                                                                   \
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                                                       \
  }                                                                                                                    \
  HD_INLINE bool hd_isnan_##name(type a) { return a != a; }                                                            \
  HD_INLINE bool hd_isinf_##name(type a) { return fabs##f(a) == (type)INFINITY; }                                      \
  HD_INLINE bool hd_isfinite_##name(type a) { return fabs##f(a) < (type)INFINITY; }

HD_INLINE int32_t hd_count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

HD_INLINE bool hd_min_bool(bool a, bool b) { return a && b; }
HD_INLINE bool hd_max_bool(bool a, bool b) { return a || b; }
HD_SIGNED(i8, int8_t)
HD_SIGNED(i16, int16_t)
HD_SIGNED(i32, int32_t)
HD_SIGNED(i64, int64_t)
HD_UNSIGNED(u8, uint8_t)
HD_UNSIGNED(u16, uint16_t)
HD_UNSIGNED(u32, uint32_t)
HD_UNSIGNED(u64, uint64_t)
HD_REAL(f32, float, f)
HD_REAL(f64, double, )

/* ---- Atomics. Each returns the old value and orders no other access; `cas` compares bits. ---- */

#ifdef __CUDA_ARCH__
template <typename To, typename From> static __device__ inline To hd_same_bits(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <typename T> static __device__ inline T hd_device_cas(T *place, T expected, T value) {
  if constexpr (sizeof(T) == 8) {
    using Bits = unsigned long long;
    return hd_same_bits<T>(atomicCAS((Bits *)place, hd_same_bits<Bits>(expected), hd_same_bits<Bits>(value)));
  } else if constexpr (sizeof(T) == 4) {
    using Bits = unsigned;
    return hd_same_bits<T>(atomicCAS((Bits *)place, hd_same_bits<Bits>(expected), hd_same_bits<Bits>(value)));
  } else {
    /* Narrow values go through the aligned word that holds them. */
    const unsigned offset = (unsigned)((uintptr_t)place % 4), shift = 8 * offset, ones = (1U << 8 * sizeof(T)) - 1;
    unsigned *word = (unsigned *)((char *)place - offset);
    for (unsigned old = *(volatile unsigned *)word;;) {
      const T held = (T)(old >> shift & ones);
      if (held != expected) return held;
      const unsigned seen = atomicCAS(word, old, (old & ~(ones << shift)) | ((unsigned)value & ones) << shift);
      if (seen == old) return held;
      old = seen;
    }
  }
}

#define HD_PEEK(type, place, old) old = *(volatile type *)place
#define HD_SWAP(place, old, value) old = hd_device_cas(place, old, value)
/* An operation that the GPU has for the type `as`, and the host for integers. */
#define HD_FETCH(op, name, type, as, on_device, on_host)                                                               \
  HD_INLINE type op##name(type *place, type value) { return (type)on_device((as *)place, (as)value); }
#define HD_DEVICE_FETCH(op, name, type, as, on_device, next) HD_FETCH(op, name, type, as, on_device, )
#define HD_HOST_FETCH(op, name, type, on_host, next) HD_RETRY(op, name, type, next)
#else
#define HD_PEEK(type, place, old) __atomic_load(place, &(old), __ATOMIC_RELAXED)
#define HD_SWAP(place, old, value)                                                                                     \
  __atomic_compare_exchange(place, &(old), &(value), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#define HD_FETCH(op, name, type, as, on_device, on_host)                                                               \
  HD_INLINE type op##name(type *place, type value) { return on_host(place, value, __ATOMIC_RELAXED); }
#define HD_DEVICE_FETCH(op, name, type, as, on_device, next) HD_RETRY(op, name, type, next)
#define HD_HOST_FETCH(op, name, type, on_host, next) HD_FETCH(op, name, type, , , on_host)
#endif

/* Any other operation: compute `next` from `old` and `value`, and swap it in until nobody came between. */
#define HD_RETRY(op, name, type, next)                                                                                 \
  HD_INLINE type op##name(type *place, type value) {                                                                   \
    type old;                                                                                                          \
    HD_PEEK(type, place, old);                                                                                         \
    for (;;) {                                                                                                         \
      const type seen = hd_atomic_cas_##name(place, old, (type)(next));                                                \
      if (hd_same_##name(seen, old)) return old;                                                                       \
      old = seen;                                                                                                      \
    }                                                                                                                  \
  }

#define HD_CAS(name, type, bits)                                                                                       \
  HD_INLINE bool hd_same_##name(type a, type b) {                                                                      \
    bits x, y;                                                                                                         \
    __builtin_memcpy(&x, &a, sizeof x);                                                                                \
    __builtin_memcpy(&y, &b, sizeof y);                                                                                \
    return x == y;                                                                                                     \
  }                                                                                                                    \
  HD_INLINE type hd_atomic_cas_##name(type *place, type expected, type value) {                                        \
    HD_SWAP(place, expected, value);                                                                                   \
    return expected;                                                                                                   \
  }

#define HD_RETRIED_EXTREMES(name, type)                                                                                \
  HD_RETRY(hd_atomic_min_, name, type, hd_min_##name(old, value))                                                      \
  HD_RETRY(hd_atomic_max_, name, type, hd_max_##name(old, value))

#define HD_NARROW_ATOMICS(name, type)                                                                                  \
  HD_CAS(name, type, type)                                                                                             \
  HD_HOST_FETCH(hd_atomic_add_, name, type, __atomic_fetch_add, old + value)                                           \
  HD_HOST_FETCH(hd_atomic_and_, name, type, __atomic_fetch_and, (old & value))                                         \
  HD_HOST_FETCH(hd_atomic_or_, name, type, __atomic_fetch_or, old | value)                                             \
  HD_HOST_FETCH(hd_atomic_exchange_, name, type, __atomic_exchange_n, value)                                           \
  HD_RETRIED_EXTREMES(name, type)

#define HD_WIDE_ATOMICS(name, type, bits, ordered)                                                                     \
  HD_CAS(name, type, type)                                                                                             \
  HD_FETCH(hd_atomic_add_, name, type, bits, atomicAdd, __atomic_fetch_add)                                            \
  HD_FETCH(hd_atomic_and_, name, type, bits, atomicAnd, __atomic_fetch_and)                                            \
  HD_FETCH(hd_atomic_or_, name, type, bits, atomicOr, __atomic_fetch_or)                                               \
  HD_FETCH(hd_atomic_exchange_, name, type, bits, atomicExch, __atomic_exchange_n)                                     \
  HD_DEVICE_FETCH(hd_atomic_min_, name, type, ordered, atomicMin, hd_min_##name(old, value))                           \
  HD_DEVICE_FETCH(hd_atomic_max_, name, type, ordered, atomicMax, hd_max_##name(old, value))

#define HD_REAL_ATOMICS(name, type, bits)                                                                              \
  HD_CAS(name, type, bits)                                                                                             \
  HD_DEVICE_FETCH(hd_atomic_add_, name, type, type, atomicAdd, old + value)                                            \
  HD_RETRY(hd_atomic_exchange_, name, type, value)                                                                     \
  HD_RETRIED_EXTREMES(name, type)

/* NOLINTBEGIN(readability-non-const-parameter): the check does not see the builtins write. */
HD_NARROW_ATOMICS(i8, int8_t)
HD_NARROW_ATOMICS(i16, int16_t)
HD_NARROW_ATOMICS(u8, uint8_t)
HD_NARROW_ATOMICS(u16, uint16_t)
HD_WIDE_ATOMICS(i32, int32_t, unsigned, int)
HD_WIDE_ATOMICS(u32, uint32_t, unsigned, unsigned)
HD_WIDE_ATOMICS(i64, int64_t, unsigned long long, long long)
HD_WIDE_ATOMICS(u64, uint64_t, unsigned long long, unsigned long long)
HD_REAL_ATOMICS(f32, float, uint32_t)
HD_REAL_ATOMICS(f64, double, uint64_t)

/* A bool in memory may be any byte, so it is updated as one. */
#define HD_BOOL_ATOMIC(op, on_bytes, operand)                                                                          \
  HD_INLINE bool op(bool *place, bool value) { return on_bytes((uint8_t *)place, operand) != 0; }
HD_BOOL_ATOMIC(hd_atomic_add_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_or_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_max_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_and_bool, hd_atomic_and_u8, value ? 0xff : 0)
HD_BOOL_ATOMIC(hd_atomic_min_bool, hd_atomic_and_u8, value ? 0xff : 0)
HD_BOOL_ATOMIC(hd_atomic_exchange_bool, hd_atomic_exchange_u8, value)

HD_INLINE bool hd_atomic_cas_bool(bool *place, bool expected, bool value) {
  for (uint8_t old = expected;;) {
    const uint8_t seen = hd_atomic_cas_u8((uint8_t *)place, old, value);
    if (seen == old || (seen != 0) != expected) return seen != 0;
    old = seen;
  }
}
/* NOLINTEND(readability-non-const-parameter) */
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
