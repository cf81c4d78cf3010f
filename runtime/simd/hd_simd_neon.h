/* NEON's floating-point instructions, which serve the generic instruction set on AArch64. Included by
 * hd_simd_generic.h. */
#ifndef HD_SIMD_NEON_H
#define HD_SIMD_NEON_H

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define HD_DEFINE_NEON_UNARY(op, T, instruction, lanes)                                                                \
  HD_INTRINSIC T hd_generic_##op##_##T(T v) {                                                                          \
    T result;                                                                                                          \
    __asm__(instruction " %0." lanes ", %1." lanes : "=w"(result) : "w"(v));                                           \
    return result;                                                                                                     \
  }

#define HD_DEFINE_NEON_EXTREMUM(op, T, lanes)                                                                          \
  HD_INTRINSIC bool hd_generic_##op##_##T(T *a, const T *b) {                                                          \
    __asm__("f" #op " %0." lanes ", %1." lanes ", %2." lanes : "=w"(*a) : "w"(*a), "w"(*b));                           \
    return true;                                                                                                       \
  }

#define HD_DEFINE_NEON_FLOAT(T, lanes)                                                                                 \
  HD_DEFINE_NEON_UNARY(sqrt, T, "fsqrt", lanes)                                                                        \
  HD_DEFINE_NEON_EXTREMUM(min, T, lanes)                                                                               \
  HD_DEFINE_NEON_EXTREMUM(max, T, lanes)

HD_DEFINE_NEON_FLOAT(hd_f32x4, "4s")
HD_DEFINE_NEON_FLOAT(hd_f64x2, "2d")

#ifdef __clang__
/* clang joins the lanes into one instruction. */
HD_DEFINE_FMA_BY_LANE(hd_f32x4, __builtin_fmaf)
HD_DEFINE_FMA_BY_LANE(hd_f64x2, __builtin_fma)
#else
HD_INTRINSIC hd_f32x4 hd_generic_fma_hd_f32x4(hd_f32x4 a, hd_f32x4 b, hd_f32x4 c) {
  return __builtin_aarch64_fmav4sf(a, b, c);
}
HD_INTRINSIC hd_f64x2 hd_generic_fma_hd_f64x2(hd_f64x2 a, hd_f64x2 b, hd_f64x2 c) {
  return __builtin_aarch64_fmav2df(a, b, c);
}
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
