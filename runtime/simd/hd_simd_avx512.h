/* The tables of the AVX-512 (F, DQ, BW, VL) instruction set (see hd_simd_generic.h). Included by hd_simd.h on
 * x86-64. */
#ifndef HD_SIMD_AVX512_H
#define HD_SIMD_AVX512_H

#include "hd_simd_avx2.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define HD_TARGET_avx512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,bmi,bmi2")))
#define HD_FUSED_avx512 1

#define HD_FLOAT_TABLE_avx512(op)                                                                                      \
  HD_FLOATS_TO_32(hd_avx512_##op), hd_f32x16 : hd_avx512_##op##_hd_f32x16, hd_f64x8 : hd_avx512_##op##_hd_f64x8
#define HD_MADD_TABLE_avx512                                                                                           \
  hd_f32x16:                                                                                                           \
  hd_avx512_fma_hd_f32x16, hd_f64x8 : hd_avx512_fma_hd_f64x8, HD_MADD_TABLE_avx2
#define HD_SIZE_TABLE_avx512(op) HD_SIZE(64) : hd_avx512_##op, HD_SIZE_TABLE_avx2(op)
#define HD_MASKED_TABLE_avx512(op)                                                                                     \
  HD_SHAPE(8, 16)                                                                                                      \
      : hd_avx512_##op##_hd_i8x16, HD_SHAPE(8, 32)                                                                     \
      : hd_avx512_##op##_hd_i8x32, HD_SHAPE(8, 64)                                                                     \
      : hd_avx512_##op##_hd_i8x64, HD_SHAPE(16, 8)                                                                     \
      : hd_avx512_##op##_hd_i16x8, HD_SHAPE(16, 16)                                                                    \
      : hd_avx512_##op##_hd_i16x16, HD_SHAPE(16, 32)                                                                   \
      : hd_avx512_##op##_hd_i16x32, HD_SHAPE(32, 16)                                                                   \
      : hd_avx512_##op##_hd_i32x16, HD_SHAPE(64, 8) : hd_avx512_##op##_hd_i64x8, HD_MASKS_TO_32(hd_avx512_##op)
/* gcc would make these lane by lane. */
#define HD_TRUNCATIONS(X)                                                                                              \
  X(i8x8, i64x8, "vpmovqb") X(i16x8, i64x8, "vpmovqw") X(i8x8, i32x8, "vpmovdb") X(i8x16, i32x16, "vpmovdb")
#define HD_CONVERT_TABLE_avx512                                                                                        \
  HD_WIDENINGS(HD_WIDENING_ENTRY, 8, 16, 32) HD_TRUNCATIONS(HD_WIDENING_ENTRY) HD_CONVERT_TABLE_avx2
#define HD_ORDERED_OF_64(X, arg)                                                                                       \
  X(arg, i64x8, "sq")                                                                                                  \
  X(arg, i32x16, "sd") X(arg, u32x16, "ud") X(arg, i16x32, "sw") X(arg, u16x32, "uw") X(arg, u8x64, "ub")
#define HD_INTEGER_TABLE_avx512(op) HD_ORDERED_OF_64(HD_ORDERED_ENTRY, op) HD_INTEGER_TABLE_avx2(op)

#define HD_AVX512_INTRINSIC HD_TARGET_avx512 HD_INTRINSIC

#define hd_avx512_fma_hd_f32x4 hd_avx2_fma_hd_f32x4
#define hd_avx512_fma_hd_f64x2 hd_avx2_fma_hd_f64x2
#define hd_avx512_fma_hd_f32x8 hd_avx2_fma_hd_f32x8
#define hd_avx512_fma_hd_f64x4 hd_avx2_fma_hd_f64x4

/* The last arguments ask for every lane and the current rounding mode. */
HD_AVX512_INTRINSIC hd_f32x16 hd_avx512_fma_hd_f32x16(hd_f32x16 a, hd_f32x16 b, hd_f32x16 c) {
  return HD_X86_FMA(__builtin_ia32_vfmaddps512_mask, a, b, c, -1, 4);
}

HD_AVX512_INTRINSIC hd_f64x8 hd_avx512_fma_hd_f64x8(hd_f64x8 a, hd_f64x8 b, hd_f64x8 c) {
  return HD_X86_FMA(__builtin_ia32_vfmaddpd512_mask, a, b, c, -1, 4);
}

/* Given (b, a), the instruction returns a for a tie or any NaN; masking it keeps a NaN in b. */
#define HD_DEFINE_AVX512_EXTREMUM(op, T, suffix)                                                                       \
  HD_AVX512_INTRINSIC bool hd_avx512_##op##_##T(T *a, const T *b) {                                                    \
    T result = *b;                                                                                                     \
    uint16_t numbers;                                                                                                  \
    __asm__("vcmpord" suffix " %0, %0, %1\n\tv" #op suffix " %2, %0, %0%{%1%}"                                         \
            : "+v"(result), "=&Yk"(numbers)                                                                            \
            : "v"(*a));                                                                                                \
    *a = result;                                                                                                       \
    return true;                                                                                                       \
  }

#define HD_DEFINE_AVX512_FLOAT(T, suffix)                                                                              \
  HD_DEFINE_X86_UNARY(avx512, sqrt, T, "v", "vsqrt" suffix)                                                            \
  HD_DEFINE_AVX512_EXTREMUM(min, T, suffix)                                                                            \
  HD_DEFINE_AVX512_EXTREMUM(max, T, suffix)

HD_DEFINE_AVX512_FLOAT(hd_f32x4, "ps")
HD_DEFINE_AVX512_FLOAT(hd_f64x2, "pd")
HD_DEFINE_AVX512_FLOAT(hd_f32x8, "ps")
HD_DEFINE_AVX512_FLOAT(hd_f64x4, "pd")
HD_DEFINE_AVX512_FLOAT(hd_f32x16, "ps")
HD_DEFINE_AVX512_FLOAT(hd_f64x8, "pd")
HD_DEFINE_PAIR_OPERATIONS(avx512)
HD_DEFINE_X86_UNARY(avx512, rsqrt_estimate, hd_f32x16, "v", "vrsqrt14ps")
HD_DEFINE_X86_UNARY(avx512, rsqrt_estimate, hd_f64x8, "v", "vrsqrt14pd")
HD_DEFINE_LOW_PRODUCT(avx512, hd_u64x8, "v")
HD_DEFINE_SATURATING_SUM(avx512, hd_u8x64)
HD_ORDERED_OF_64(HD_DEFINE_INTEGER_EXTREMA, avx512)

/* For exp: a multiply-add that rounds to nearest in any mode, v * 2^floor(n), and the entries of a table of sixteen
 * that the last four bits of each lane pick. */
#define HD_DEFINE_AVX512_EXP_STEPS(T, suffix)                                                                          \
  HD_AVX512_INTRINSIC T hd_madd_nearest_##T(T a, T b, T c) {                                                           \
    __asm__("vfmadd213" suffix " %{rn-sae%}, %2, %1, %0" : "+v"(a) : "v"(b), "v"(c));                                  \
    return a;                                                                                                          \
  }                                                                                                                    \
  HD_AVX512_INTRINSIC T hd_scaled_##T(T v, T n) {                                                                      \
    __asm__("vscalef" suffix " %2, %1, %0" : "=v"(v) : "v"(v), "v"(n));                                                \
    return v;                                                                                                          \
  }                                                                                                                    \
  HD_AVX512_INTRINSIC T hd_look_up_##T(const T##_lane table[16], T index) {                                            \
    const T low = *(const T##_memory *)table, high = *(const T##_memory *)(table + 16 - HD_LANES_##T);                 \
    __asm__("vpermi2" suffix " %2, %1, %0" : "+v"(index) : "v"(low), "vm"(high));                                      \
    return index;                                                                                                      \
  }
HD_DEFINE_AVX512_EXP_STEPS(hd_f32x16, "ps")
HD_DEFINE_AVX512_EXP_STEPS(hd_f64x8, "pd")

/* hd_any(a > b). gcc would take the comparison through a vector and back. */
HD_AVX512_INTRINSIC bool hd_any_above_hd_f32x16(hd_i32x16 a, hd_i32x16 b) {
  return __builtin_ia32_cmpd512_mask(a, b, 6, -1) != 0;
}
HD_AVX512_INTRINSIC bool hd_any_above_hd_f64x8(hd_i64x8 a, hd_i64x8 b) {
  return __builtin_ia32_cmpq512_mask(HD_X86_OPERAND(hd_i64x8, &a), HD_X86_OPERAND(hd_i64x8, &b), 6, -1) != 0;
}

/* `letter` and `mode` are the lane's size as the instructions and the builtins spell it. The empty asm keeps gcc from
 * folding a store into vextract, whose masked lanes still fault. */
#define HD_DEFINE_AVX512_MASKED(M, letter, mode, bits)                                                                 \
  HD_AVX512_INTRINSIC bool hd_avx512_load_if_##M(void *v, const void *mask, const void *p) {                           \
    *(M##_memory *)v = (M)__builtin_ia32_loaddqu##mode##bits##_mask(                                                   \
        p, (HD_X86_VECTOR(M)){0}, __builtin_ia32_cvt##letter##2mask##bits(HD_X86_OPERAND(M, mask)));                   \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_AVX512_INTRINSIC bool hd_avx512_store_if_##M(const void *v, const void *mask, void *p) {                          \
    HD_X86_VECTOR(M) value = HD_X86_OPERAND(M, v);                                                                     \
    __asm__("" : "+v"(value));                                                                                         \
    __builtin_ia32_storedqu##mode##bits##_mask(p, value,                                                               \
                                               __builtin_ia32_cvt##letter##2mask##bits(HD_X86_OPERAND(M, mask)));      \
    return true;                                                                                                       \
  }

HD_DEFINE_AVX512_MASKED(hd_i8x16, b, qi, 128)
HD_DEFINE_AVX512_MASKED(hd_i8x32, b, qi, 256)
HD_DEFINE_AVX512_MASKED(hd_i8x64, b, qi, 512)
HD_DEFINE_AVX512_MASKED(hd_i16x8, w, hi, 128)
HD_DEFINE_AVX512_MASKED(hd_i16x16, w, hi, 256)
HD_DEFINE_AVX512_MASKED(hd_i16x32, w, hi, 512)
HD_DEFINE_AVX512_MASKED(hd_i32x4, d, si, 128)
HD_DEFINE_AVX512_MASKED(hd_i32x8, d, si, 256)
HD_DEFINE_AVX512_MASKED(hd_i32x16, d, si, 512)
HD_DEFINE_AVX512_MASKED(hd_i64x2, q, di, 128)
HD_DEFINE_AVX512_MASKED(hd_i64x4, q, di, 256)
HD_DEFINE_AVX512_MASKED(hd_i64x8, q, di, 512)

#ifndef __clang__
#define HD_DEFINE_AVX512_WIDENING(...) HD_DEFINE_WIDENING(avx512, __VA_ARGS__)
HD_WIDENINGS(HD_DEFINE_AVX512_WIDENING, 8, 16, 32)

#define HD_DEFINE_TRUNCATION(to, from, instruction)                                                                    \
  HD_AVX512_INTRINSIC bool hd_##to##_from_##from(hd_##to *result, const hd_##from *v) {                                \
    hd_u64x2 lanes;                                                                                                    \
    __asm__(instruction " %1, %0" : "=v"(lanes) : "v"(*v));                                                            \
    __builtin_memcpy(result, &lanes, sizeof *result);                                                                  \
    return true;                                                                                                       \
  }
HD_TRUNCATIONS(HD_DEFINE_TRUNCATION)

HD_AVX512_INTRINSIC hd_f32x16 hd_nmadd_f32x16(hd_f32x16 a, hd_f32x16 b, hd_f32x16 c) {
  return __builtin_ia32_vfnmaddps512_mask(a, b, c, -1, 4);
}
HD_AVX512_INTRINSIC hd_f64x8 hd_nmadd_f64x8(hd_f64x8 a, hd_f64x8 b, hd_f64x8 c) {
  return __builtin_ia32_vfnmaddpd512_mask(a, b, c, -1, 4);
}
#endif

/* hd_select(x < y, a, b), which gcc would make with two more instructions than the masked one that gives `a`. */
HD_AVX512_INTRINSIC hd_f64x8 hd_where_less(hd_i64x8 x, hd_i64x8 y, hd_f64x8 a, hd_f64x8 b) {
#ifdef __clang__
  return (hd_f64x8)((((hd_i64x8)a ^ (hd_i64x8)b) & (x < y)) ^ (hd_i64x8)b);
#else
  return __builtin_ia32_blendmpd_512_mask(
      b, a, __builtin_ia32_cmpq512_mask(HD_X86_OPERAND(hd_i64x8, &x), HD_X86_OPERAND(hd_i64x8, &y), 1, 0xff));
#endif
}

HD_AVX512_INTRINSIC bool hd_avx512_any(const void *mask, HD_IGNORED unsigned bytes) {
  return __builtin_ia32_cvtb2mask512(HD_X86_OPERAND(hd_i8x64, mask)) != 0;
}

HD_AVX512_INTRINSIC void hd_avx512_stream(void *p, const void *v, HD_IGNORED unsigned bytes) {
  HD_X86_STREAM(hd_f64x8, __builtin_ia32_movntpd512, p, v);
}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
