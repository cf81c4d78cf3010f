/* The parts of a network of hd_vmin and hd_vmax, on the full vectors of reals of AVX2 and AVX-512.
 *
 * hd_vplain_min and hd_vplain_max give their first operand if either is NaN. hd_vjoin_nan is NaN just where either
 * operand is, and hd_vwith_nan is its first operand, or NaN where its second is. */
#ifndef HD_SIMD_EXTREMA_H
#define HD_SIMD_EXTREMA_H

#include "hd_simd.h"

#if HD_X86

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

#define hd_vplain_min(a, b) HD_LET2(HD_OF_FULL, a, b, plain_min)
#define hd_vplain_max(a, b) HD_LET2(HD_OF_FULL, a, b, plain_max)
#define hd_vjoin_nan(a, b) HD_LET2(HD_OF_FULL, a, b, join_nan)
#define HD_OF_FULL(a, b, op)                                                                                           \
  _Generic(a, hd_f32x8                                                                                                 \
           : hd_##op##_f32x8, hd_f64x4                                                                                 \
           : hd_##op##_f64x4, hd_f32x16                                                                                \
           : hd_##op##_f32x16, hd_f64x8                                                                                \
           : hd_##op##_f64x8)(a, b)

#define hd_vwith_nan(v, nans) HD_LET2(HD_WITH_NAN, v, nans, )
#define HD_WITH_NAN(v, nans, ...) (__typeof__(v))((HD_MASK_TYPE(v))v | (HD_MASK_TYPE(v))HD_IS_NAN(nans))

#define HD_DEFINE_INSTRUCTION(isa, op, T, instruction)                                                                 \
  HD_TARGET_##isa HD_INTRINSIC hd_##T hd_##op##_##T(hd_##T a, hd_##T b) {                                              \
    hd_##T result;                                                                                                     \
    __asm__(instruction " %1, %2, %0" : "=v"(result) : "v"(a), "v"(b));                                                \
    return result;                                                                                                     \
  }
#define HD_DEFINE_PLAIN_EXTREMA(isa, T, suffix)                                                                        \
  HD_DEFINE_INSTRUCTION(isa, plain_min, T, "vmin" suffix) HD_DEFINE_INSTRUCTION(isa, plain_max, T, "vmax" suffix)

HD_DEFINE_PLAIN_EXTREMA(avx2, f32x8, "ps")
HD_DEFINE_PLAIN_EXTREMA(avx2, f64x4, "pd")
HD_DEFINE_PLAIN_EXTREMA(avx512, f32x16, "ps")
HD_DEFINE_PLAIN_EXTREMA(avx512, f64x8, "pd")

/* A lane of ones is a NaN. */
HD_DEFINE_INSTRUCTION(avx2, join_nan, f32x8, "vcmpunordps")
HD_DEFINE_INSTRUCTION(avx2, join_nan, f64x4, "vcmpunordpd")

/* hd_vmin(v, hd_vmin(a, b)) and its like with AVX2, from one test for NaN. */
#define hd_vmin_with_two(v, a, b)                                                                                      \
  _Generic(v, hd_f32x8 : hd_min_with_two_f32x8, hd_f64x4 : hd_min_with_two_f64x4)(v, a, b)
#define hd_vmax_with_two(v, a, b)                                                                                      \
  _Generic(v, hd_f32x8 : hd_max_with_two_f32x8, hd_f64x4 : hd_max_with_two_f64x4)(v, a, b)
#define HD_DEFINE_WITH_TWO(op, T, M)                                                                                   \
  HD_AVX2_INTRINSIC hd_##T hd_##op##_with_two_##T(hd_##T v, hd_##T a, hd_##T b) {                                      \
    return (hd_##T)((M)hd_plain_##op##_##T(v, hd_plain_##op##_##T(a, b)) | (M)hd_join_nan_##T(a, b));                  \
  }
HD_DEFINE_WITH_TWO(min, f32x8, hd_i32x8)
HD_DEFINE_WITH_TWO(max, f32x8, hd_i32x8)
HD_DEFINE_WITH_TWO(min, f64x4, hd_i64x4)
HD_DEFINE_WITH_TWO(max, f64x4, hd_i64x4)

/* The table says to take b where it is a quiet or a signalling NaN, and otherwise to keep a. */
#define HD_DEFINE_NAN_JOIN(T, M, suffix)                                                                               \
  HD_AVX512_INTRINSIC hd_##T hd_join_nan_##T(hd_##T a, hd_##T b) {                                                     \
    __asm__("vfixupimm" suffix " $0, %2, %1, %0" : "+v"(a) : "v"(b), "v"(hd_splat(M, 0x22)));                          \
    return a;                                                                                                          \
  }
HD_DEFINE_NAN_JOIN(f32x16, hd_i32x16, "ps")
HD_DEFINE_NAN_JOIN(f64x8, hd_i64x8, "pd")

/* NOLINTEND(bugprone-macro-parentheses) */

#endif

#endif
