/* The 16-byte instruction set that every processor has: SSE2 on x86-64, NEON on AArch64 (hd_simd_neon.h), and
 * whatever the compiler makes of plain C elsewhere. Included by hd_simd.h.
 *
 * An instruction set is a group of tables, HD_xxx_TABLE_isa, which are association lists for _Generic. Functions that
 * stand in for several types take their vectors by address. Those that return bool say whether they did the work:
 * where there is no instruction the table gives a hd_no_xxx function, and hd_simd.h goes lane by lane. */
#ifndef HD_SIMD_GENERIC_H
#define HD_SIMD_GENERIC_H

#include "hd_simd_types.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define HD_TARGET_generic

#define HD_FLOATS_TO_16(prefix)                                                                                        \
  hd_f32x2:                                                                                                            \
  prefix##_hd_f32x2, hd_f32x4 : prefix##_hd_f32x4, hd_f64x2 : prefix##_hd_f64x2
#define HD_FLOAT_TABLE_generic(op) HD_FLOATS_TO_16(hd_generic_##op)
#define HD_MADD_TABLE_generic                                                                                          \
  float : hd_generic_madd_float, double : hd_generic_madd_double, HD_FLOAT_TABLE_generic(madd)
#define HD_SIZE_TABLE_generic(op) HD_SIZE(16) : hd_generic_##op, default : hd_narrow_##op
#define HD_MASKED_TABLE_generic(op)                                                                                    \
  default:                                                                                                             \
    hd_no_masked
#define HD_CONVERT_TABLE_generic                                                                                       \
  default:                                                                                                             \
    hd_no_binary
#define HD_INTEGER_TABLE_generic(op)                                                                                   \
  default:                                                                                                             \
    hd_no_binary

HD_INTRINSIC bool hd_no_binary(HD_IGNORED void *a, HD_IGNORED const void *b) { return false; }
HD_INTRINSIC bool hd_no_masked(HD_IGNORED void *v, HD_IGNORED const void *mask, HD_IGNORED const void *p) {
  return false;
}

HD_INTRINSIC bool hd_narrow_any(const void *mask, unsigned bytes) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, mask, bytes);
  return bits != 0;
}

HD_INTRINSIC void hd_narrow_stream(void *p, const void *v, unsigned bytes) { __builtin_memcpy(p, v, bytes); }

/* Two floats are worked on as the low half of four. */
HD_INTRINSIC hd_f32x4 hd_widen_pair(hd_f32x2 v) {
  union {
    hd_f32x2 pair;
    double bits;
  } low = {v};
  return (hd_f32x4)(hd_f64x2){low.bits, 0};
}

HD_INTRINSIC hd_f32x2 hd_low_pair(hd_f32x4 v) {
  union {
    double bits;
    hd_f32x2 pair;
  } low = {((hd_f64x2)v)[0]};
  return low.pair;
}

#define HD_DEFINE_PAIR_UNARY(isa, op)                                                                                  \
  HD_TARGET_##isa HD_INTRINSIC hd_f32x2 hd_##isa##_##op##_hd_f32x2(hd_f32x2 v) {                                       \
    return hd_low_pair(hd_##isa##_##op##_hd_f32x4(hd_widen_pair(v)));                                                  \
  }

#define HD_DEFINE_PAIR_EXTREMUM(isa, op)                                                                               \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##isa##_##op##_hd_f32x2(hd_f32x2 *a, const hd_f32x2 *b) {                       \
    hd_f32x4 wide_a = hd_widen_pair(*a), wide_b = hd_widen_pair(*b);                                                   \
    bool done = hd_##isa##_##op##_hd_f32x4(&wide_a, &wide_b);                                                          \
    *a = hd_low_pair(wide_a);                                                                                          \
    return done;                                                                                                       \
  }

#define HD_DEFINE_PAIR_OPERATIONS(isa)                                                                                 \
  HD_DEFINE_PAIR_UNARY(isa, sqrt)                                                                                      \
  HD_DEFINE_PAIR_EXTREMUM(isa, min)                                                                                    \
  HD_DEFINE_PAIR_EXTREMUM(isa, max)                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC hd_f32x2 hd_##isa##_fma_hd_f32x2(hd_f32x2 a, hd_f32x2 b, hd_f32x2 c) {                  \
    return hd_low_pair(hd_##isa##_fma_hd_f32x4(hd_widen_pair(a), hd_widen_pair(b), hd_widen_pair(c)));                 \
  }

#define HD_DEFINE_FMA_BY_LANE(T, fma)                                                                                  \
  HD_INTRINSIC T hd_generic_fma_##T(T a, T b, T c) {                                                                   \
    HD_FOR_LANES(lane, c) c[lane] = fma(a[lane], b[lane], c[lane]);                                                    \
    return c;                                                                                                          \
  }

#if defined(__aarch64__) && defined(__ARM_NEON)
#include "hd_simd_neon.h"
#else

HD_DEFINE_FMA_BY_LANE(hd_f32x4, __builtin_fmaf)
HD_DEFINE_FMA_BY_LANE(hd_f64x2, __builtin_fma)

#if HD_X86
#if __has_builtin(__builtin_elementwise_sqrt)
#define HD_SSE_SQRT(suffix) __builtin_elementwise_sqrt
#else
#define HD_SSE_SQRT(suffix) __builtin_ia32_sqrt##suffix
#endif

/* Given (b, a), the instruction returns a for a tie or any NaN, so only a NaN in b has to be put back. */
#define HD_DEFINE_SSE_EXTREMUM(op, T, M, suffix)                                                                       \
  HD_INTRINSIC bool hd_generic_##op##_##T(T *a, const T *b) {                                                          \
    *a = (T)((M)__builtin_ia32_##op##suffix(*b, *a) | (M)(*b != *b));                                                  \
    return true;                                                                                                       \
  }

#define HD_DEFINE_GENERIC_FLOAT(T, M, suffix, scalar_sqrt)                                                             \
  HD_INTRINSIC T hd_generic_sqrt_##T(T v) { return HD_SSE_SQRT(suffix)(v); }                                           \
  HD_DEFINE_SSE_EXTREMUM(min, T, M, suffix)                                                                            \
  HD_DEFINE_SSE_EXTREMUM(max, T, M, suffix)

#ifdef __clang__
#define HD_X86_STREAM(T, builtin, p, v) __builtin_nontemporal_store(*(const T##_memory *)(v), (T *)(p))
#else
#define HD_X86_STREAM(T, builtin, p, v) builtin(p, *(const T##_memory *)(v))
#endif

typedef char hd_x86_bytes16 __attribute__((vector_size(16), may_alias));

HD_INTRINSIC bool hd_generic_any(const void *mask, HD_IGNORED unsigned bytes) {
  return __builtin_ia32_pmovmskb128(*(const hd_x86_bytes16 *)mask) != 0;
}

HD_INTRINSIC void hd_generic_stream(void *p, const void *v, HD_IGNORED unsigned bytes) {
  HD_X86_STREAM(hd_f64x2, __builtin_ia32_movntpd, p, v);
}

#else

#define HD_DEFINE_GENERIC_FLOAT(T, M, suffix, scalar_sqrt)                                                             \
  HD_INTRINSIC T hd_generic_sqrt_##T(T v) {                                                                            \
    HD_FOR_LANES(lane, v) v[lane] = scalar_sqrt(v[lane]);                                                              \
    return v;                                                                                                          \
  }                                                                                                                    \
  HD_INTRINSIC bool hd_generic_min_##T(T *a, const T *b) { return hd_no_binary(a, b); }                                \
  HD_INTRINSIC bool hd_generic_max_##T(T *a, const T *b) { return hd_no_binary(a, b); }
#endif

HD_DEFINE_GENERIC_FLOAT(hd_f32x4, hd_i32x4, ps, __builtin_sqrtf)
HD_DEFINE_GENERIC_FLOAT(hd_f64x2, hd_i64x2, pd, __builtin_sqrt)
#endif

#if !HD_X86
#define hd_generic_stream hd_narrow_stream

HD_INTRINSIC bool hd_generic_any(const void *mask, HD_IGNORED unsigned bytes) {
  hd_u64x2 halves = *(const hd_u64x2_memory *)mask;
  return (halves[0] | halves[1]) != 0;
}
#endif

HD_DEFINE_PAIR_OPERATIONS(generic)

/* The products of the low halves of the lanes. */
HD_INTRINSIC hd_u64x2 hd_low_product_hd_u64x2(hd_u64x2 a, hd_u64x2 b) {
#if HD_X86 && !defined(__clang__)
  return (hd_u64x2)__builtin_ia32_pmuludq128((hd_i32x4)a, (hd_i32x4)b);
#else
  return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

/* Fused where every processor of the architecture can, so that -march changes no result. */
#if !defined(__x86_64__) && (defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA))
#define HD_FUSED_generic 1
#define HD_DEFINE_MADD(T, fma)                                                                                         \
  HD_INTRINSIC T hd_generic_madd_##T(T a, T b, T c) { return fma(a, b, c); }
#else
#define HD_FUSED_generic 0
#define HD_DEFINE_MADD(T, fma)                                                                                         \
  HD_INTRINSIC T hd_generic_madd_##T(T a, T b, T c) {                                                                  \
    T product = a * b;                                                                                                 \
    return product + c;                                                                                                \
  }
#endif

HD_DEFINE_MADD(float, __builtin_fmaf)
HD_DEFINE_MADD(double, __builtin_fma)
HD_DEFINE_MADD(hd_f32x2, hd_generic_fma_hd_f32x2)
HD_DEFINE_MADD(hd_f32x4, hd_generic_fma_hd_f32x4)
HD_DEFINE_MADD(hd_f64x2, hd_generic_fma_hd_f64x2)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
