/* The atomics of the spec language, for C and for CUDA device code, as hd_atomic_OPERATION_TYPE. Each returns the old
 * value and orders no other access; `cas` compares bits. */
#ifndef HD_ATOMIC_H
#define HD_ATOMIC_H

#include "hd_arithmetic.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */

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
      const type wanted = (type)(next);                                                                                \
      if (hd_same_##name(wanted, old)) return old;                                                                     \
      const type seen = hd_atomic_cas_##name(place, old, wanted);                                                      \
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

/* Integers are multiplied as unsigned ones, which wrap. */
#define HD_RETRIED_PRODUCT(name, type, as) HD_RETRY(hd_atomic_mul_, name, type, (as)old *(as)value)

#define HD_RETRIED_EXTREMES(name, type)                                                                                \
  HD_RETRY(hd_atomic_min_, name, type, hd_min_##name(old, value))                                                      \
  HD_RETRY(hd_atomic_max_, name, type, hd_max_##name(old, value))

#define HD_NARROW_ATOMICS(name, type)                                                                                  \
  HD_CAS(name, type, type)                                                                                             \
  HD_RETRIED_PRODUCT(name, type, unsigned)                                                                             \
  HD_HOST_FETCH(hd_atomic_add_, name, type, __atomic_fetch_add, old + value)                                           \
  HD_HOST_FETCH(hd_atomic_and_, name, type, __atomic_fetch_and, (old & value))                                         \
  HD_HOST_FETCH(hd_atomic_or_, name, type, __atomic_fetch_or, old | value)                                             \
  HD_HOST_FETCH(hd_atomic_xor_, name, type, __atomic_fetch_xor, old ^ value)                                           \
  HD_HOST_FETCH(hd_atomic_exchange_, name, type, __atomic_exchange_n, value)                                           \
  HD_RETRIED_EXTREMES(name, type)

#define HD_WIDE_ATOMICS(name, type, bits, ordered)                                                                     \
  HD_CAS(name, type, type)                                                                                             \
  HD_RETRIED_PRODUCT(name, type, bits)                                                                                 \
  HD_FETCH(hd_atomic_add_, name, type, bits, atomicAdd, __atomic_fetch_add)                                            \
  HD_FETCH(hd_atomic_and_, name, type, bits, atomicAnd, __atomic_fetch_and)                                            \
  HD_FETCH(hd_atomic_or_, name, type, bits, atomicOr, __atomic_fetch_or)                                               \
  HD_FETCH(hd_atomic_xor_, name, type, bits, atomicXor, __atomic_fetch_xor)                                            \
  HD_FETCH(hd_atomic_exchange_, name, type, bits, atomicExch, __atomic_exchange_n)                                     \
  HD_DEVICE_FETCH(hd_atomic_min_, name, type, ordered, atomicMin, hd_min_##name(old, value))                           \
  HD_DEVICE_FETCH(hd_atomic_max_, name, type, ordered, atomicMax, hd_max_##name(old, value))

#define HD_REAL_ATOMICS(name, type, bits)                                                                              \
  HD_CAS(name, type, bits)                                                                                             \
  HD_RETRIED_PRODUCT(name, type, type)                                                                                 \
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
HD_DEVICE_FETCH(hd_atomic_add_, f64, double, double, atomicAdd, old + value)
HD_RETRY(hd_retried_add_, f32, float, old + value)

HD_INLINE float hd_atomic_add_f32(float *place, float value) {
#ifdef __CUDA_ARCH__
  /* The hardware's add flushes subnormals to zero, which changes no sum with a term this large. */
  if (fabsf(value) >= 0x1p-100F) return atomicAdd(place, value);
#endif
  return hd_retried_add_f32(place, value);
}

/* A complex product changes two numbers at once, so it takes a lock, which its address picks from a few.
 * So do the other updates that it may meet. */
enum { HD_LOCKS = 1024 };
#ifdef __CUDA_ARCH__
static __device__ uint32_t hd_locks[HD_LOCKS] __attribute__((unused));
#define HD_FENCE() __threadfence()
#else
static uint32_t hd_locks[HD_LOCKS] __attribute__((unused));
#define HD_FENCE() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#endif

#define HD_LOCKED(op, name, type, new_re, new_im)                                                                      \
  HD_INLINE void op##name(type *place, type re, type im) {                                                             \
    uint32_t *lock = &hd_locks[(uintptr_t)place / (2 * sizeof re) % HD_LOCKS];                                         \
    while (hd_atomic_exchange_u32(lock, 1)) continue;                                                                  \
    HD_FENCE();                                                                                                        \
    volatile type *parts = place;                                                                                      \
    const type old_re = parts[0], old_im = parts[1];                                                                   \
    parts[0] = new_re;                                                                                                 \
    parts[1] = new_im;                                                                                                 \
    HD_FENCE();                                                                                                        \
    hd_atomic_exchange_u32(lock, 0);                                                                                   \
  }
#define HD_COMPLEX_ATOMICS(name, type)                                                                                 \
  HD_LOCKED(hd_atomic_complex_mul_, name, type, (old_re * re) - (old_im * im), (old_re * im) + (old_im * re))          \
  HD_LOCKED(hd_atomic_complex_add_, name, type, old_re + re, old_im + im)                                              \
  HD_LOCKED(hd_atomic_complex_scale_, name, type, (old_re * re), (old_im * im))                                        \
  HD_LOCKED(hd_atomic_complex_min_, name, type, hd_min_##name(old_re, re), hd_min_##name(old_im, im))                  \
  HD_LOCKED(hd_atomic_complex_max_, name, type, hd_max_##name(old_re, re), hd_max_##name(old_im, im))
HD_COMPLEX_ATOMICS(f32, float)
HD_COMPLEX_ATOMICS(f64, double)

/* A bool in memory may be any byte, so it is updated as one. */
#define HD_BOOL_ATOMIC(op, on_bytes, operand)                                                                          \
  HD_INLINE bool op(bool *place, bool value) { return on_bytes((uint8_t *)place, operand) != 0; }
HD_BOOL_ATOMIC(hd_atomic_add_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_or_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_max_bool, hd_atomic_or_u8, value)
HD_BOOL_ATOMIC(hd_atomic_and_bool, hd_atomic_and_u8, value ? 0xff : 0)
HD_BOOL_ATOMIC(hd_atomic_mul_bool, hd_atomic_and_u8, value ? 0xff : 0)
HD_BOOL_ATOMIC(hd_atomic_min_bool, hd_atomic_and_u8, value ? 0xff : 0)
HD_BOOL_ATOMIC(hd_atomic_exchange_bool, hd_atomic_exchange_u8, value)

HD_INLINE bool hd_atomic_xor_bool(bool *place, bool value) {
  for (uint8_t old = 0;;) {
    const uint8_t seen = hd_atomic_cas_u8((uint8_t *)place, old, (old != 0) != value);
    if (seen == old) return old != 0;
    old = seen;
  }
}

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
