/* The tables of the AVX2 instruction set (see hd_simd_generic.h). Included by hd_simd.h on x86-64.
 *
 * Instructions are named in inline assembly, which is the same for every width and compiler, except where the
 * compiler has to see through them to fold operands. */
#ifndef HD_SIMD_AVX2_H
#define HD_SIMD_AVX2_H

#include "hd_simd_generic.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define HD_TARGET_avx2 __attribute__((target("avx2,fma,bmi,bmi2")))
#define HD_FUSED_avx2 1

#define HD_FLOATS_TO_32(prefix) HD_FLOATS_TO_16(prefix), hd_f32x8 : prefix##_hd_f32x8, hd_f64x4 : prefix##_hd_f64x4
#define HD_FLOAT_TABLE_avx2(op) HD_FLOATS_TO_32(hd_avx2_##op)
#define HD_MADD_TABLE_avx2 float : hd_avx2_fma_float, double : hd_avx2_fma_double, HD_FLOAT_TABLE_avx2(fma)
#define HD_SIZE_TABLE_avx2(op) HD_SIZE(32) : hd_avx2_##op, HD_SIZE_TABLE_generic(op)
#define HD_MASKS_TO_32(prefix)                                                                                         \
  HD_SHAPE(32, 4)                                                                                                      \
      : prefix##_hd_i32x4, HD_SHAPE(32, 8)                                                                             \
      : prefix##_hd_i32x8,                                                                                             \
        HD_SHAPE(64, 2) : prefix##_hd_i64x2, HD_SHAPE(64, 4) : prefix##_hd_i64x4, default : hd_no_masked
#define HD_MASKED_TABLE_avx2(op) HD_MASKS_TO_32(hd_avx2_##op)
/* The numbers are the lanes of 64, 32 and 16 bits in a register. */
#define HD_WIDENINGS(X, n64, n32, n16)                                                                                 \
  X(f64x##n64, f32x##n64, "vcvtps2pd")                                                                                 \
  X(f64x##n64, i32x##n64, "vcvtdq2pd")                                                                                 \
  X(i64x##n64, i32x##n64, "vpmovsxdq")                                                                                 \
  X(i64x##n64, u32x##n64, "vpmovzxdq")                                                                                 \
  X(i64x##n64, i8x##n64, "vpmovsxbq")                                                                                  \
  X(i64x##n64, u8x##n64, "vpmovzxbq")                                                                                  \
  X(i32x##n32, i8x##n32, "vpmovsxbd")                                                                                  \
  X(i32x##n32, u8x##n32, "vpmovzxbd")                                                                                  \
  X(i32x##n32, i16x##n32, "vpmovsxwd")                                                                                 \
  X(i32x##n32, u16x##n32, "vpmovzxwd")                                                                                 \
  X(i16x##n16, u8x##n16, "vpmovzxbw")
#define HD_WIDENING_ENTRY(to, from, instruction) void (*)(hd_##to, hd_##from) : hd_##to##_from_##from,
#define HD_CONVERT_TABLE_avx2                                                                                          \
  HD_WIDENINGS(HD_WIDENING_ENTRY, 4, 8, 16)                                                                            \
  HD_WIDENING_ENTRY(i32x4, i64x4, ) HD_WIDENING_ENTRY(f64x4, i64x4, ) HD_CONVERT_TABLE_generic
/* The integers whose min and max have instructions, with their suffixes. gcc would compare and blend. */
#define HD_ORDERED_TO_32(X, arg)                                                                                       \
  X(arg, i32x4, "sd")                                                                                                  \
  X(arg, i32x8, "sd") X(arg, u32x8, "ud") X(arg, i16x16, "sw") X(arg, u16x16, "uw") X(arg, u8x32, "ub")
#define HD_ORDERED_ENTRY(op, T, suffix) hd_##T : hd_##op##_of_##T,
#define HD_INTEGER_TABLE_avx2(op) HD_ORDERED_TO_32(HD_ORDERED_ENTRY, op) HD_INTEGER_TABLE_generic(op)

#define HD_AVX2_INTRINSIC HD_TARGET_avx2 HD_INTRINSIC

#if __has_builtin(__builtin_elementwise_fma)
#define HD_X86_FMA(builtin, ...) HD_ELEMENTWISE_FMA(__VA_ARGS__, )
#define HD_ELEMENTWISE_FMA(a, b, c, ...) __builtin_elementwise_fma(a, b, c)
#else
#define HD_X86_FMA(builtin, ...) builtin(__VA_ARGS__)
#endif

#define HD_DEFINE_X86_UNARY(isa, op, T, registers, instruction)                                                        \
  HD_TARGET_##isa HD_INTRINSIC T hd_##isa##_##op##_##T(T v) {                                                          \
    T result;                                                                                                          \
    __asm__(instruction " %1, %0" : "=" registers(result) : registers(v));                                             \
    return result;                                                                                                     \
  }

#define HD_DEFINE_AVX2_EXTREMUM(op, T, M, suffix)                                                                      \
  HD_AVX2_INTRINSIC bool hd_avx2_##op##_##T(T *a, const T *b) {                                                        \
    __asm__("vorps %2, %1, %0" : "=x"(*a) : "x"(__builtin_ia32_##op##suffix(*b, *a)), "x"((M)(*b != *b)));             \
    return true;                                                                                                       \
  }

#define HD_DEFINE_AVX2_FLOAT(T, M, suffix, width)                                                                      \
  HD_DEFINE_X86_UNARY(avx2, sqrt, T, "x", "vsqrt" #suffix)                                                             \
  HD_DEFINE_AVX2_EXTREMUM(min, T, M, suffix##width)                                                                    \
  HD_DEFINE_AVX2_EXTREMUM(max, T, M, suffix##width)                                                                    \
  HD_AVX2_INTRINSIC T hd_avx2_fma_##T(T a, T b, T c) {                                                                 \
    return HD_X86_FMA(__builtin_ia32_vfmadd##suffix##width, a, b, c);                                                  \
  }                                                                                                                    \
  HD_AVX2_INTRINSIC bool hd_avx2_load_if_##M(void *v, const void *mask, const void *p) {                               \
    *(T##_memory *)v = __builtin_ia32_maskload##suffix##width(p, HD_X86_OPERAND(M, mask));                             \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_AVX2_INTRINSIC bool hd_avx2_store_if_##M(const void *v, const void *mask, void *p) {                              \
    __builtin_ia32_maskstore##suffix##width(p, HD_X86_OPERAND(M, mask), *(const T##_memory *)v);                       \
    return true;                                                                                                       \
  }

/* The builtins spell their integer lanes char and long long. */
#define HD_X86_LANE(M) __typeof__(_Generic((M##_lane)0, int8_t : (char)0, int64_t : 0LL, default : (M##_lane)0))
#define HD_X86_VECTOR(M) HD_X86_LANE(M) __attribute__((vector_size(sizeof(M))))
#define HD_X86_OPERAND(M, address) ((HD_X86_VECTOR(M)) * (const M##_memory *)(address))

HD_DEFINE_AVX2_FLOAT(hd_f32x4, hd_i32x4, ps, )
HD_DEFINE_AVX2_FLOAT(hd_f64x2, hd_i64x2, pd, )
HD_DEFINE_AVX2_FLOAT(hd_f32x8, hd_i32x8, ps, 256)
HD_DEFINE_AVX2_FLOAT(hd_f64x4, hd_i64x4, pd, 256)
HD_DEFINE_PAIR_OPERATIONS(avx2)

#define HD_DEFINE_INTEGER_EXTREMUM(isa, op, T, suffix)                                                                 \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##op##_of_##T(hd_##T *a, const hd_##T *b) {                                     \
    __asm__("vp" #op suffix " %2, %1, %0" : "=v"(*a) : "v"(*a), "v"(*b));                                              \
    return true;                                                                                                       \
  }
#define HD_DEFINE_INTEGER_EXTREMA(isa, T, suffix)                                                                      \
  HD_DEFINE_INTEGER_EXTREMUM(isa, min, T, suffix) HD_DEFINE_INTEGER_EXTREMUM(isa, max, T, suffix)
HD_ORDERED_TO_32(HD_DEFINE_INTEGER_EXTREMA, avx2)

#define HD_DEFINE_LOW_PRODUCT(isa, T, registers)                                                                       \
  HD_TARGET_##isa HD_INTRINSIC T hd_low_product_##T(T a, T b) {                                                        \
    T result;                                                                                                          \
    __asm__("vpmuludq %2, %1, %0" : "=" registers(result) : registers(a), registers(b));                               \
    return result;                                                                                                     \
  }
HD_DEFINE_LOW_PRODUCT(avx2, hd_u64x4, "x")

#define HD_DEFINE_SATURATING_SUM(isa, T)                                                                               \
  HD_TARGET_##isa HD_INTRINSIC T hd_adds_##T(T a, T b) {                                                               \
    __asm__("vpaddusb %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));                                                         \
    return a;                                                                                                          \
  }
HD_DEFINE_SATURATING_SUM(avx2, hd_u8x32)

HD_AVX2_INTRINSIC float hd_avx2_fma_float(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
HD_AVX2_INTRINSIC double hd_avx2_fma_double(double a, double b, double c) { return __builtin_fma(a, b, c); }

#ifndef __clang__
/* An operand narrower than a register goes in the low lanes of one. */
#define HD_DEFINE_WIDENING(isa, to, from, instruction)                                                                 \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##to##_from_##from(hd_##to *result, const hd_##from *v) {                       \
    uint64_t low = 0;                                                                                                  \
    __builtin_memcpy(&low, v, sizeof *v < 8 ? sizeof *v : 8);                                                          \
    __asm__(instruction " %1, %0" : "=v"(*result) : "v"(__builtin_choose_expr(sizeof *v < 16, (hd_u64x2){low}, *v)));  \
    return true;                                                                                                       \
  }
#define HD_DEFINE_AVX2_WIDENING(...) HD_DEFINE_WIDENING(avx2, __VA_ARGS__)
HD_WIDENINGS(HD_DEFINE_AVX2_WIDENING, 4, 8, 16)

HD_AVX2_INTRINSIC hd_f32x8 hd_nmadd_f32x8(hd_f32x8 a, hd_f32x8 b, hd_f32x8 c) {
  return __builtin_ia32_vfnmaddps256(a, b, c);
}
HD_AVX2_INTRINSIC hd_f64x4 hd_nmadd_f64x4(hd_f64x4 a, hd_f64x4 b, hd_f64x4 c) {
  return __builtin_ia32_vfnmaddpd256(a, b, c);
}

/* gcc takes five shuffles for this, which every mask of doubles needs that selects among 32-bit lanes. */
HD_AVX2_INTRINSIC bool hd_i32x4_from_i64x4(hd_i32x4 *result, const hd_i64x4 *v) {
  const hd_f32x8 halves = (hd_f32x8)*v;
  const hd_f32x4 low = __builtin_ia32_vextractf128_ps256(halves, 0),
                 high = __builtin_ia32_vextractf128_ps256(halves, 1);
  *result = (hd_i32x4)__builtin_ia32_shufps(low, high, 0x88);
  return true;
}

/* Each half goes into the fraction of a power of two, and only their sum rounds. Rounding down would make 0 negative.
 */
HD_AVX2_INTRINSIC bool hd_f64x4_from_i64x4(hd_f64x4 *result, const hd_i64x4 *v) {
  const hd_u64x4 bits = (hd_u64x4)*v;
  const hd_f64x4 low = (hd_f64x4)((bits & 0xffffffff) | 0x4330000000000000);
  const hd_f64x4 high = (hd_f64x4)(bits >> 32 ^ 0x4530000080000000) - (0x1p84 + 0x1p63 + 0x1p52);
  *result = (hd_f64x4)((hd_u64x4)(high + low) & (bits | INT64_MAX));
  return true;
}
#endif

/* hd_select of 32 bytes in lanes of 4 or 8. For a mask that it has not just compared, gcc takes three instructions. */
#define hd_blend(T, mask, a, b) ((T)hd_avx2_blend((hd_f32x8)(mask), (hd_f32x8)(a), (hd_f32x8)(b)))
HD_AVX2_INTRINSIC hd_f32x8 hd_avx2_blend(hd_f32x8 mask, hd_f32x8 a, hd_f32x8 b) {
  __asm__("vblendvps %3, %2, %1, %0" : "=x"(b) : "x"(b), "x"(a), "x"(mask));
  return b;
}

HD_AVX2_INTRINSIC hd_u8x16 hd_avx2_padded(const void *bytes, unsigned count) {
  hd_u8x16 whole;
  uint64_t low = 0;
  __builtin_memcpy(count == sizeof whole ? (void *)&whole : &low, bytes, count);
  return count == sizeof whole ? whole : (hd_u8x16)(hd_u64x2){low, 0};
}

/* A vector of type T whose lanes add up to the absolute differences of two vectors of up to 16 bytes. */
#define hd_distances(T, a, b) HD_LET2(HD_DISTANCES, a, b, T)
#define HD_DISTANCES(a, b, T)                                                                                          \
  T hd_sums;                                                                                                           \
  __asm__("vpsadbw %2, %1, %x0"                                                                                        \
          : "=v"(hd_sums)                                                                                              \
          : "v"(hd_avx2_padded(&a, sizeof a)), "v"(hd_avx2_padded(&b, sizeof b)));                                     \
  hd_sums

HD_AVX2_INTRINSIC bool hd_avx2_any(const void *mask, HD_IGNORED unsigned bytes) {
  return __builtin_ia32_pmovmskb256(HD_X86_OPERAND(hd_i8x32, mask)) != 0;
}

HD_AVX2_INTRINSIC void hd_avx2_stream(void *p, const void *v, HD_IGNORED unsigned bytes) {
  HD_X86_STREAM(hd_f64x4, __builtin_ia32_movntpd256, p, v);
}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
