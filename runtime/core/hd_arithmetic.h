/* The scalar operations of the spec language that C lacks or leaves undefined, with one result in C and in CUDA device
 * code. Each is named hd_OPERATION_TYPE, with the operands' type as a spec writes it. */
#ifndef HD_ARITHMETIC_H
#define HD_ARITHMETIC_H

#include "hd_float.h"
#include "heddle.h"

#include <math.h>

#ifdef __CUDA_ARCH__
#define HD_ON_EITHER(device, host) device
#else
#define HD_ON_EITHER(device, host) host
#endif

/* lgamma itself writes a global variable, and strict C hides this one. */
#ifndef __cplusplus
double lgamma_r(double x, int *sign); /* NOLINT(readability-redundant-declaration) */
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */

/* ---- Integers ---- */

#define HD_ORDERED(name, type)                                                                                         \
  HD_INLINE type hd_min_##name(type a, type b) { return b < a ? b : a; }                                               \
  HD_INLINE type hd_max_##name(type a, type b) { return b > a ? b : a; }

/* A divisor that only the call tells is often a power of two, and a CPU predicts the test. */
#define HD_SHIFT_DIVIDES(a, b) HD_ON_EITHER(false, (b) > 0 && ((b) & ((b)-1)) == 0 && (a) >= 0)

/* The least integer over -1 wraps, where the processor would trap. */
#define HD_SIGNED(name, type)                                                                                          \
  HD_ORDERED(name, type)                                                                                               \
  HD_INLINE type hd_abs_##name(type a) { return a < 0 ? (type)(0 - (uint64_t)a) : a; }                                 \
  HD_INLINE type hd_div_##name(type a, type b) {                                                                       \
    if (HD_SHIFT_DIVIDES(a, b)) return (type)(a >> HD_ON_EITHER(0, __builtin_ctzll((uint64_t)b)));                     \
    return b == -1 ? (type)(0 - (uint64_t)a) : (type)(a / b);                                                          \
  }                                                                                                                    \
  HD_INLINE type hd_rem_##name(type a, type b) {                                                                       \
    if (HD_SHIFT_DIVIDES(a, b)) return (type)(a & (b - 1));                                                            \
    return b == -1 ? 0 : (type)(a % b);                                                                                \
  }                                                                                                                    \
  HD_INLINE bool hd_rounds_up_##name(type a, type b) { return hd_rem_##name(a, b) != 0 && (a < 0) != (b < 0); }        \
  HD_INLINE type hd_floordiv_##name(type a, type b) {                                                                  \
    return (type)(hd_div_##name(a, b) - hd_rounds_up_##name(a, b));                                                    \
  }                                                                                                                    \
  HD_INLINE type hd_mod_##name(type a, type b) {                                                                       \
    return (type)(hd_rem_##name(a, b) + (hd_rounds_up_##name(a, b) ? b : 0));                                          \
  }

#define HD_UNSIGNED(name, type)                                                                                        \
  HD_ORDERED(name, type)                                                                                               \
  HD_INLINE type hd_floordiv_##name(type a, type b) { return (type)(a / b); }                                          \
  HD_INLINE type hd_mod_##name(type a, type b) { return (type)(a % b); }

/* `ll` is the builtins' suffix. */
#define HD_BIT_COUNTS(name, type, ll)                                                                                  \
  HD_INLINE int32_t hd_popcount_##name(type a) { return HD_ON_EITHER(__popc##ll, __builtin_popcount##ll)(a); }         \
  HD_INLINE int32_t hd_clz_##name(type a) {                                                                            \
    return HD_ON_EITHER(__clz##ll(a), a ? __builtin_clz##ll(a) : (int)(8 * sizeof a));                                 \
  }                                                                                                                    \
  HD_INLINE int32_t hd_ctz_##name(type a) {                                                                            \
    return HD_ON_EITHER(__clz##ll(__brev##ll(a)), a ? __builtin_ctz##ll(a) : (int)(8 * sizeof a));                     \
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
HD_BIT_COUNTS(u32, uint32_t, )
HD_BIT_COUNTS(u64, uint64_t, ll)

/* ---- Reals ---- */

/* Turns NaN away before a comparison could raise an exception for it. Without the asm, gcc's vectoriser would compare
 * first, as it does even for isless(). */
#define HD_TURNS_AWAY(a)                                                                                               \
  (__builtin_expect((a) != (a), 0) && __extension__({                                                                  \
     __asm__ volatile("");                                                                                             \
     true;                                                                                                             \
   }))

/* A real becomes the nearest integer towards zero that the type has, and NaN becomes 0. A GPU saturates by itself, and
 * minds NaN too where both types have 32 bits. */
#define HD_TO_INTEGER(name, type, f, to, integer, least, most, on_device)                                              \
  HD_INLINE integer hd_##to##_from_##name(type a) {                                                                    \
    if (HD_ON_EITHER(sizeof a + sizeof(integer) > 8 && a != a, HD_TURNS_AWAY(a))) return 0;                            \
    return HD_ON_EITHER(on_device(a), __builtin_expect(HD_FITS(a, type, f, least, most), 1) ? (integer)a               \
                                      : a < 0                                               ? least                    \
                                                                                            : most);                                                                 \
  }
#define HD_FITS(a, type, f, least, most) (fabs##f(a) < (type)((most >> 1) + 1) * 2 && (least != 0 || a > -1))

/* A comparison with NaN is false, so min and max give NaN when either operand is. Newer GPUs do that in one instruction
 * for floats. */
#define HD_EXTREME_f64(op, relation, a, b) ((a)relation(b) || (a) != (a) ? (a) : (b))
#if defined(__NVCC__) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HD_EXTREME_f32(op, relation, a, b)                                                                             \
  ({                                                                                                                   \
    float extreme;                                                                                                     \
    asm(#op ".NaN.f32 %0, %1, %2;" : "=f"(extreme) : "f"(a), "f"(b));                                                  \
    extreme;                                                                                                           \
  })
#else
#define HD_EXTREME_f32 HD_EXTREME_f64
#endif

/* `f` is libm's suffix. */
#define HD_REAL(name, type, f, bits_name, bits, rounded_product)                                                       \
  HD_INLINE type hd_min_##name(type a, type b) { return HD_EXTREME_##name(min, <=, a, b); }                            \
  HD_INLINE type hd_max_##name(type a, type b) { return HD_EXTREME_##name(max, >=, a, b); }                            \
  HD_INLINE type hd_fmin_##name(type a, type b) {                                                                      \
    return HD_ON_EITHER(fmin##f(a, b), HD_TURNS_AWAY(b) || (!HD_TURNS_AWAY(a) && a < b) ? a : b);                      \
  }                                                                                                                    \
  HD_INLINE type hd_fmax_##name(type a, type b) {                                                                      \
    return HD_ON_EITHER(fmax##f(a, b), HD_TURNS_AWAY(b) || (!HD_TURNS_AWAY(a) && a > b) ? a : b);                      \
  }                                                                                                                    \
  /* A product that nvcc never contracts into a sum. */                                                                \
  HD_INLINE type hd_mul_##name(type a, type b) { return HD_ON_EITHER(rounded_product(a, b), (a * b)); }                \
  HD_INLINE type hd_rsqrt_##name(type a) { return HD_ON_EITHER(rsqrt##f(a), 1 / sqrt##f(a)); }                         \
  /* gcc's own rint takes the rounding mode to be symmetric. */                                                        \
  HD_INLINE type hd_rint_##name(type a) { return nearbyint##f(a); }                                                    \
  HD_INLINE type hd_ldexp_##name(type a, type whole) { return ldexp##f(a, (int)whole); }                               \
  HD_INLINE type hd_lgamma_##name(type a) {                                                                            \
    __attribute__((unused)) int sign;                                                                                  \
    return HD_ON_EITHER(lgamma##f(a), (type)lgamma_r(a, &sign));                                                       \
  }                                                                                                                    \
  HD_INLINE bits hd_to_bits_##name(type a) {                                                                           \
    bits result;                                                                                                       \
    __builtin_memcpy(&result, &a, sizeof a);                                                                           \
    return result;                                                                                                     \
  }                                                                                                                    \
  HD_INLINE type hd_from_bits_##bits_name(bits a) {                                                                    \
    type result;                                                                                                       \
    __builtin_memcpy(&result, &a, sizeof a);                                                                           \
    return result;                                                                                                     \
  }                                                                                                                    \
  HD_TO_INTEGER(name, type, f, i32, int32_t, INT32_MIN, INT32_MAX, __##type##2int_rz)                                  \
  HD_TO_INTEGER(name, type, f, i64, int64_t, INT64_MIN, INT64_MAX, __##type##2ll_rz)                                   \
  HD_TO_INTEGER(name, type, f, u32, uint32_t, 0, UINT32_MAX, __##type##2uint_rz)                                       \
  HD_TO_INTEGER(name, type, f, u64, uint64_t, 0, UINT64_MAX, __##type##2ull_rz)

HD_REAL(f32, float, f, u32, uint32_t, __fmul_rn)
HD_REAL(f64, double, , u64, uint64_t, __dmul_rn)

/* nvcc's --use_fast_math puts rough functions behind libm's names, but not behind those of its own library. */
#define HD_ACCURATE(name, parameters, arguments)                                                                       \
  HD_ON_EITHER(extern "C" __device__ float __nv_##name##f parameters;, )                                               \
  HD_INLINE float hd_##name##_f32 parameters { return HD_ON_EITHER(__nv_##name##f, name##f) arguments; }

HD_ACCURATE(sin, (float a), (a))
HD_ACCURATE(cos, (float a), (a))
HD_ACCURATE(tan, (float a), (a))
HD_ACCURATE(tanh, (float a), (a))
HD_ACCURATE(exp, (float a), (a))
HD_ACCURATE(log, (float a), (a))
HD_ACCURATE(log2, (float a), (a))
HD_ACCURATE(log10, (float a), (a))
HD_ACCURATE(pow, (float a, float b), (a, b))

HD_ON_EITHER(extern "C" __device__ void __nv_sincosf(float a, float *sine, float *cosine);, )
HD_INLINE void hd_sincos_f32(float a, float *sine, float *cosine) {
  HD_ON_EITHER(__nv_sincosf(a, sine, cosine), (*sine = sinf(a), *cosine = cosf(a)));
}

HD_INLINE void hd_sincos_f64(double a, double *sine, double *cosine) {
  HD_ON_EITHER(sincos(a, sine, cosine), (*sine = sin(a), *cosine = cos(a)));
}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
