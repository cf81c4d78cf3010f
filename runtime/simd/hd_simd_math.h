/* The math functions on floats, doubles and vectors of them, and random numbers in vectors. Include this once in each
 * section that uses them, after HD_ISA is defined. Only the families asked for are compiled: HD_USE_MATH_EXP asks for
 * hd_math_exp.h, and so on.
 *
 * Results are within 4 ulp. Infinities, NaN, signed zeros and subnormals behave as in C, and valid operands raise
 * neither the invalid nor the divide-by-zero exception. A section has one function for each precision, of its full
 * width, and narrower operands are repeated to fill it; so within a section a lane's result depends on nothing but its
 * own operands. */
#ifndef HD_SIMD_MATH_H
#define HD_SIMD_MATH_H

#include "hd_scalar.h"
#include "hd_simd.h"
#include "hd_simd_math_constants.h"
#include "hd_simd_rounding.h"

#if defined(HD_USE_MATH_HYPERBOLIC) || defined(HD_USE_MATH_POW) || defined(HD_USE_MATH_ERF)
#define HD_USE_MATH_EXP
#endif
#ifdef HD_USE_MATH_POW
#define HD_USE_MATH_LOG
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define hd_vexp(v) HD_LET(HD_MATH_UNARY, v, exp)
#define hd_vexp2(v) HD_LET(HD_MATH_UNARY, v, exp2)
#define hd_vexpm1(v) HD_LET(HD_MATH_UNARY, v, expm1)
#define hd_vsinh(v) HD_LET(HD_MATH_UNARY, v, sinh)
#define hd_vcosh(v) HD_LET(HD_MATH_UNARY, v, cosh)
#define hd_vtanh(v) HD_LET(HD_MATH_UNARY, v, tanh)
#define hd_vlog(v) HD_LET(HD_MATH_UNARY, v, log)
#define hd_vlog2(v) HD_LET(HD_MATH_UNARY, v, log2)
#define hd_vlog10(v) HD_LET(HD_MATH_UNARY, v, log10)
#define hd_vlog1p(v) HD_LET(HD_MATH_UNARY, v, log1p)
#define hd_vcbrt(v) HD_LET(HD_MATH_UNARY, v, cbrt)
#define hd_vrsqrt(v) HD_LET(HD_MATH_UNARY, v, rsqrt)
#define hd_vsin(v) HD_LET(HD_MATH_UNARY, v, sin)
#define hd_vcos(v) HD_LET(HD_MATH_UNARY, v, cos)
#define hd_vpaired_sin(v) HD_LET(HD_MATH_UNARY, v, paired_sin)
#define hd_vpaired_cos(v) HD_LET(HD_MATH_UNARY, v, paired_cos)
#define hd_vtan(v) HD_LET(HD_MATH_UNARY, v, tan)
#define hd_vasin(v) HD_LET(HD_MATH_UNARY, v, asin)
#define hd_vacos(v) HD_LET(HD_MATH_UNARY, v, acos)
#define hd_vatan(v) HD_LET(HD_MATH_UNARY, v, atan)
#define hd_verf(v) HD_LET(HD_MATH_UNARY, v, erf)
#define hd_verfc(v) HD_LET(HD_MATH_UNARY, v, erfc)
#define hd_vpow(a, b) HD_LET2(HD_MATH_BINARY, a, b, pow)
#define hd_vhypot(a, b) HD_LET2(HD_MATH_BINARY, a, b, hypot)
#define hd_vatan2(a, b) HD_LET2(HD_MATH_BINARY, a, b, atan2)
#define hd_vfmod(a, b) HD_LET2(HD_MATH_BINARY, a, b, fmod)
#define hd_vldexp(a, b) HD_LET2(HD_MATH_BINARY, a, b, ldexp)
#define hd_vrandom_bits(key, a, b) HD_LET2(HD_MATH_RANDOM, key, a, b, HD_FRESH, random_bits, uint64_t)
#define hd_vrandom_uniform(key, a, b) HD_LET2(HD_MATH_RANDOM, key, a, b, HD_FRESH, random_uniform, double)
#define hd_vrandom_phase(key, a, b) HD_LET2(HD_MATH_RANDOM, key, a, b, HD_FRESH, random_phase, double)

#define HD_MATH_RANDOM(key, a, operand, b, name, scalar)                                                               \
  __auto_type b = operand;                                                                                             \
  __auto_type hd_result = HD_MATH_NAME(name, 64)(HD_MATH_WORDS(key), HD_MATH_WORDS(a), HD_MATH_WORDS(b));              \
  scalar __attribute__((vector_size(sizeof key))) hd_lanes;                                                            \
  __builtin_memcpy(&hd_lanes, &hd_result, sizeof key);                                                                 \
  hd_lanes
#define HD_MATH_WORDS(v)                                                                                               \
  (HD_PASTE(hd_u, HD_PASTE(HD_PASTE(HD_FULL_, HD_ISA), _64))) HD_MATH_NAME(widen, 64)(&v, sizeof v)

#define HD_MATH_UNARY(v, name)                                                                                         \
  __auto_type hd_result = HD_MATH_FOR(v, name)(HD_MATH_FOR(v, widen)(&v, sizeof v));                                   \
  __builtin_memcpy(&v, &hd_result, sizeof v);                                                                          \
  v
#define HD_MATH_BINARY(a, b, name)                                                                                     \
  __auto_type hd_result =                                                                                              \
      HD_MATH_FOR(a, name)(HD_MATH_FOR(a, widen)(&a, sizeof a), HD_MATH_FOR(b, widen)(&b, sizeof b));                  \
  __builtin_memcpy(&a, &hd_result, sizeof a);                                                                          \
  a

#define HD_MATH_NAME(name, precision) HD_PASTE(HD_PASTE(hd_##name##_f, precision), HD_PASTE(_, HD_ISA))
#define HD_MATH_FOR(v, name)                                                                                           \
  _Generic(v, double                                                                                                   \
           : HD_MATH_NAME(name, 64), hd_f64x2                                                                          \
           : HD_MATH_NAME(name, 64), hd_f64x4                                                                          \
           : HD_MATH_NAME(name, 64), hd_f64x8                                                                          \
           : HD_MATH_NAME(name, 64), default                                                                           \
           : HD_MATH_NAME(name, 32))

/* AVX-512 has small tables and estimates, and a divider no faster than that of narrower vectors. */
#define HD_IS_AVX512 HD_PASTE(HD_IS_AVX512_, HD_ISA)
#define HD_IS_AVX512_generic 0
#define HD_IS_AVX512_avx2 0
#define HD_IS_AVX512_avx512 1

#define HD_FULL_generic_32 32x4
#define HD_FULL_generic_64 64x2
#define HD_FULL_avx2_32 32x8
#define HD_FULL_avx2_64 64x4
#define HD_FULL_avx512_32 32x16
#define HD_FULL_avx512_64 64x8

/* The words of the families, which depend on HD_ISA and HD_PRECISION. */
#define HD_FULL(kind) HD_PASTE(kind, HD_PASTE(HD_PASTE(HD_FULL_, HD_ISA), HD_PASTE(_, HD_PRECISION)))
#define HD_REALS HD_FULL(hd_f)
#define HD_MASK HD_FULL(hd_i)
#define HD_BITS HD_FULL(hd_u)
#define HD_SCALAR HD_PASTE(HD_REALS, _lane)
#define HD_MATH(name) HD_MATH_NAME(name, HD_PRECISION)
#define HD_BY_PRECISION(single, wide) ((HD_SCALAR)(HD_PRECISION == 32 ? (single) : (wide)))
#define HD_FRACTION_BITS (HD_PRECISION == 32 ? 23 : 52)
#define HD_ALL(x) HD_SPLAT_OF(HD_REALS, x)
#define HD_SPLAT_OF(T, x) hd_splat(T, x)
#define HD_WHERE(condition, a, b) hd_select((HD_MASK)(condition), a, b)
#define HD_AVX512(op) HD_PASTE(hd_##op##_, HD_REALS)
#define HD_CONSTANTS(name) HD_PASTE(hd_##name##_f, HD_PRECISION)
#define HD_POLYNOMIAL(name, x) HD_MATH(polynomial)(x, HD_CONSTANTS(name), HD_LANE_COUNT(HD_CONSTANTS(name)))
#define HD_MATH_STEP HD_TARGET HD_INTRINSIC
#define HD_MATH_FUNCTION HD_TARGET static __attribute__((noinline, const, unused))
#define HD_MATH_RARE HD_TARGET static __attribute__((noinline, unused))
#define HD_RARELY(mask) __builtin_expect(hd_any(mask), 0)

/* Adding this leaves a number in the low bits of the sum, with HD_SPARE_BITS of them after the point. */
#define HD_ROUNDER HD_BY_PRECISION(0x1.8p17, 0x1.8p42)
#define HD_SPARE_BITS (HD_PRECISION == 32 ? 6 : 10)
/* Up to this size of x, exp(x) and its power of two are normal numbers. */
#define HD_EXP_ORDINARY HD_BY_PRECISION(86, 707)
/* Up to this x, so is erfc(x). */
#define HD_ERFC_ORDINARY HD_BY_PRECISION(9.1, 26.5)
/* Up to this size, the parts of pi / 2 reduce an angle accurately. */
#define HD_SIN_ORDINARY (HD_FUSED ? HD_BY_PRECISION(0x1p16, 0x1p30) : HD_BY_PRECISION(0x1p13, 0x1p20))
#define HD_SMALLEST_NORMAL HD_BY_PRECISION(0x1p-126, 0x1p-1022)
#define HD_LARGEST HD_BY_PRECISION(0x1.fffffep127, 0x1.fffffffffffffp1023)
#define HD_INFINITE ((HD_SCALAR)__builtin_inf())

#define HD_REPEATED_LANE(lane, lanes, count) lanes[lane % count]
#define HD_REPEAT_LANES(T, lanes, count)                                                                               \
  { HD_EACH_LANE(T, HD_REPEATED_LANE, lanes, count) }

/* NOLINTEND(bugprone-macro-parentheses) */

#endif

#ifdef HD_ISA
#define HD_PRECISION 32
#include "hd_simd_math_functions.h"
#undef HD_PRECISION
#define HD_PRECISION 64
#include "hd_simd_math_functions.h"
#undef HD_PRECISION
#endif
