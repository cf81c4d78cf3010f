/* Vectors of reals rounded to whole numbers, on every instruction set. */
#ifndef HD_SIMD_ROUNDING_H
#define HD_SIMD_ROUNDING_H

#include "hd_simd.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define hd_vrint(v) HD_LET(HD_UNARY, v, rint)
#define hd_vfloor(v) HD_LET(HD_UNARY, v, floor)
#define hd_vceil(v) HD_LET(HD_UNARY, v, ceil)
#define hd_vtrunc(v) HD_LET(HD_UNARY, v, trunc)

/* Halves go away from zero. Adding the fraction a second time is exact, so the rounding mode plays no part. */
#define hd_vround(v) HD_LET(HD_ROUND, v, )
#define HD_ROUND(v, ...)                                                                                               \
  __typeof__(v) hd_whole = HD_UNARY(v, trunc);                                                                         \
  HD_MASK_TYPE(v) hd_inexact = v != hd_whole;                                                                          \
  hd_whole = v + ((__typeof__(v))((HD_MASK_TYPE(v))v & hd_inexact) -                                                   \
                  (__typeof__(v))((HD_MASK_TYPE(v))hd_whole & hd_inexact));                                            \
  hd_whole = HD_UNARY(hd_whole, trunc);                                                                                \
  HD_COPYSIGN(hd_whole, v, )

#define HD_DEFINE_PAIR_ROUNDING(isa)                                                                                   \
  HD_DEFINE_PAIR_UNARY(isa, rint)                                                                                      \
  HD_DEFINE_PAIR_UNARY(isa, floor)                                                                                     \
  HD_DEFINE_PAIR_UNARY(isa, ceil)                                                                                      \
  HD_DEFINE_PAIR_UNARY(isa, trunc)

#if defined(__aarch64__) && defined(__ARM_NEON)
#define HD_DEFINE_NEON_ROUNDING(T, lanes)                                                                              \
  HD_DEFINE_NEON_UNARY(rint, T, "frinti", lanes)                                                                       \
  HD_DEFINE_NEON_UNARY(floor, T, "frintm", lanes)                                                                      \
  HD_DEFINE_NEON_UNARY(ceil, T, "frintp", lanes)                                                                       \
  HD_DEFINE_NEON_UNARY(trunc, T, "frintz", lanes)

HD_DEFINE_NEON_ROUNDING(hd_f32x4, "4s")
HD_DEFINE_NEON_ROUNDING(hd_f64x2, "2d")
#else
/* Adding and removing `whole`, the size from which every value is an integer, rounds in the current mode. The lanes
 * that are whole already, or NaN, are left out by their bits, so that no comparison raises an exception. */
#define HD_DEFINE_ROUNDING(T, M, whole)                                                                                \
  HD_INTRINSIC T hd_generic_rounded_##T(T v, bool down) {                                                              \
    const M sign = (M)v & (M)(-(T){0}), limit = (M)((T){0} + (whole));                                                 \
    const M small = (((M)v ^ sign) - limit) >> (8 * sizeof(v[0]) - 1);                                                 \
    const T x = (T)((M)v & small), shift = (T)(limit | sign);                                                          \
    T near = (x + shift) - shift;                                                                                      \
    if (down) near -= (T)((M)((T){0} + 1) & (M)(near > x));                                                            \
    return (T)(((M)near & ~(M)(-(T){0})) | sign | ((M)v & ~small));                                                    \
  }                                                                                                                    \
  HD_INTRINSIC T hd_generic_rint_##T(T v) { return hd_generic_rounded_##T(v, false); }                                 \
  HD_INTRINSIC T hd_generic_floor_##T(T v) { return hd_generic_rounded_##T(v, true); }                                 \
  HD_INTRINSIC T hd_generic_ceil_##T(T v) { return -hd_generic_floor_##T(-v); }                                        \
  HD_INTRINSIC T hd_generic_trunc_##T(T v) {                                                                           \
    M sign = (M)v & (M)(-(T){0});                                                                                      \
    return (T)((M)hd_generic_floor_##T((T)((M)v ^ sign)) | sign);                                                      \
  }

HD_DEFINE_ROUNDING(hd_f32x4, hd_i32x4, 0x1p23F)
HD_DEFINE_ROUNDING(hd_f64x2, hd_i64x2, 0x1p52)
#endif
HD_DEFINE_PAIR_ROUNDING(generic)

#if HD_X86
#define HD_DEFINE_X86_ROUNDING(isa, T, registers, instruction)                                                         \
  HD_DEFINE_X86_UNARY(isa, rint, T, registers, instruction " $12,")                                                    \
  HD_DEFINE_X86_UNARY(isa, floor, T, registers, instruction " $9,")                                                    \
  HD_DEFINE_X86_UNARY(isa, ceil, T, registers, instruction " $10,")                                                    \
  HD_DEFINE_X86_UNARY(isa, trunc, T, registers, instruction " $11,")

HD_DEFINE_X86_ROUNDING(avx2, hd_f32x4, "x", "vroundps")
HD_DEFINE_X86_ROUNDING(avx2, hd_f64x2, "x", "vroundpd")
HD_DEFINE_X86_ROUNDING(avx2, hd_f32x8, "x", "vroundps")
HD_DEFINE_X86_ROUNDING(avx2, hd_f64x4, "x", "vroundpd")
HD_DEFINE_PAIR_ROUNDING(avx2)

HD_DEFINE_X86_ROUNDING(avx512, hd_f32x4, "v", "vrndscaleps")
HD_DEFINE_X86_ROUNDING(avx512, hd_f64x2, "v", "vrndscalepd")
HD_DEFINE_X86_ROUNDING(avx512, hd_f32x8, "v", "vrndscaleps")
HD_DEFINE_X86_ROUNDING(avx512, hd_f64x4, "v", "vrndscalepd")
HD_DEFINE_X86_ROUNDING(avx512, hd_f32x16, "v", "vrndscaleps")
HD_DEFINE_X86_ROUNDING(avx512, hd_f64x8, "v", "vrndscalepd")
HD_DEFINE_PAIR_ROUNDING(avx512)
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
