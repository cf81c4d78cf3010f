/* The gathers and scatters that use instructions for it: masked ones, and hd_gather_at_once. */
#ifndef HD_SIMD_GATHER_H
#define HD_SIMD_GATHER_H

#include "hd_simd.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define hd_gather_if(T, mask, p, offsets) HD_LET2(HD_GATHER_IF, mask, p, offsets, HD_FRESH, T)
#define HD_GATHER_IF(mask, p, operand, offsets, T)                                                                     \
  __auto_type offsets = operand;                                                                                       \
  T hd_result;                                                                                                         \
  if (!_Generic(HD_TYPES_OF(mask, offsets), HD_TABLE(GATHER))(&hd_result, &mask, p, &offsets))                         \
    hd_result = (T){HD_EACH_LANE(T, HD_ACTIVE_LANE, mask, HD_INDEXED_LANE, p, offsets)};                               \
  hd_result

#define hd_scatter_if(mask, p, offsets, v) HD_LET2(HD_SCATTER_IF, mask, p, offsets, HD_FRESH, v, HD_FRESH)
#define HD_SCATTER_IF(mask, p, offsets_operand, offsets, operand, v)                                                   \
  __auto_type offsets = offsets_operand;                                                                               \
  __auto_type v = operand;                                                                                             \
  if (!_Generic(HD_TYPES_OF(mask, offsets), HD_TABLE(SCATTER))(&v, &mask, p, &offsets)) HD_FOR_LANES(hd_lane, mask)    \
  hd_store_when(mask[hd_lane], p + ((int64_t)offsets[hd_lane] & mask[hd_lane]), v[hd_lane])

#define HD_GATHER_TABLE_generic                                                                                        \
  default:                                                                                                             \
    hd_no_indexed
#define HD_SCATTER_TABLE_generic                                                                                       \
  default:                                                                                                             \
    hd_no_indexed

HD_INTRINSIC bool hd_no_indexed(HD_IGNORED void *v, HD_IGNORED const void *mask, HD_IGNORED const void *p,
                                HD_IGNORED const void *offsets) {
  return false;
}

#if HD_X86
/* The instructions extend the sign of 32-bit offsets, so unsigned ones go lane by lane. */
#define HD_INDEXED(prefix, M, offsets) void (*)(M, offsets) : prefix##_##M##_##offsets
#define HD_INDEXED_64(prefix, M, lanes)                                                                                \
  HD_INDEXED(prefix, M, hd_i64x##lanes), void (*)(M, hd_u64x##lanes) : prefix##_##M##_hd_i64x##lanes
#define HD_INDEXED_TO_32(prefix)                                                                                       \
  HD_INDEXED(prefix, hd_i32x4, hd_i32x4), HD_INDEXED(prefix, hd_i32x8, hd_i32x8),                                      \
      HD_INDEXED(prefix, hd_i64x4, hd_i32x4), HD_INDEXED_64(prefix, hd_i32x4, 4), HD_INDEXED_64(prefix, hd_i64x2, 2),  \
      HD_INDEXED_64(prefix, hd_i64x4, 4), default : hd_no_indexed
#define HD_GATHER_TABLE_avx2 HD_INDEXED_TO_32(hd_avx2_gather)
#define HD_SCATTER_TABLE_avx2 HD_SCATTER_TABLE_generic

#define HD_DEFINE_AVX2_GATHER(M, Offsets, suffix, scale)                                                               \
  HD_AVX2_INTRINSIC bool hd_avx2_gather_##M##_##Offsets(void *v, const void *mask, const void *p,                      \
                                                        const void *offsets) {                                         \
    M result = {0}, pending = *(const M##_memory *)mask;                                                               \
    Offsets index = *(const Offsets##_memory *)offsets;                                                                \
    __asm__("vpgather" suffix " %1, (%2,%3," scale "), %0"                                                             \
            : "+&x"(result), "+&x"(pending)                                                                            \
            : "r"(p), "x"(index)                                                                                       \
            : "memory");                                                                                               \
    *(M##_memory *)v = result;                                                                                         \
    return true;                                                                                                       \
  }

HD_DEFINE_AVX2_GATHER(hd_i32x4, hd_i32x4, "dd", "4")
HD_DEFINE_AVX2_GATHER(hd_i32x8, hd_i32x8, "dd", "4")
HD_DEFINE_AVX2_GATHER(hd_i32x4, hd_i64x4, "qd", "4")
HD_DEFINE_AVX2_GATHER(hd_i64x4, hd_i32x4, "dq", "8")
HD_DEFINE_AVX2_GATHER(hd_i64x2, hd_i64x2, "qq", "8")
HD_DEFINE_AVX2_GATHER(hd_i64x4, hd_i64x4, "qq", "8")

#define HD_INDEXED_TO_64(prefix)                                                                                       \
  HD_INDEXED(prefix, hd_i32x16, hd_i32x16), HD_INDEXED(prefix, hd_i64x8, hd_i32x8),                                    \
      HD_INDEXED_64(prefix, hd_i32x8, 8), HD_INDEXED_64(prefix, hd_i64x8, 8), HD_INDEXED_TO_32(prefix)
#define HD_GATHER_TABLE_avx512 HD_INDEXED_TO_64(hd_avx512_gather)
#define HD_SCATTER_TABLE_avx512 HD_INDEXED_TO_64(hd_avx512_scatter)

#define HD_DEFINE_AVX512_INDEXED(M, Offsets, offset_letter, letter, scale)                                             \
  HD_AVX512_INTRINSIC bool hd_avx512_gather_##M##_##Offsets(void *v, const void *mask, const void *p,                  \
                                                            const void *offsets) {                                     \
    M result = {0}, active = *(const M##_memory *)mask;                                                                \
    Offsets index = *(const Offsets##_memory *)offsets;                                                                \
    uint16_t pending;                                                                                                  \
    __asm__("vpmov" letter "2m %2, %1\n\tvpgather" offset_letter letter " (%3,%4," scale "), %0%{%1%}"                 \
            : "+&v"(result), "=&Yk"(pending)                                                                           \
            : "v"(active), "r"(p), "v"(index)                                                                          \
            : "memory");                                                                                               \
    *(M##_memory *)v = result;                                                                                         \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_AVX512_INTRINSIC bool hd_avx512_scatter_##M##_##Offsets(const void *v, const void *mask, void *p,                 \
                                                             const void *offsets) {                                    \
    M values = *(const M##_memory *)v, active = *(const M##_memory *)mask;                                             \
    Offsets index = *(const Offsets##_memory *)offsets;                                                                \
    uint16_t pending;                                                                                                  \
    __asm__ volatile("vpmov" letter "2m %2, %0\n\tvpscatter" offset_letter letter " %1, (%3,%4," scale ")%{%0%}"       \
                     : "=&Yk"(pending)                                                                                 \
                     : "v"(values), "v"(active), "r"(p), "v"(index)                                                    \
                     : "memory");                                                                                      \
    return true;                                                                                                       \
  }

HD_DEFINE_AVX512_INDEXED(hd_i32x4, hd_i32x4, "d", "d", "4")
HD_DEFINE_AVX512_INDEXED(hd_i32x8, hd_i32x8, "d", "d", "4")
HD_DEFINE_AVX512_INDEXED(hd_i32x16, hd_i32x16, "d", "d", "4")
HD_DEFINE_AVX512_INDEXED(hd_i32x4, hd_i64x4, "q", "d", "4")
HD_DEFINE_AVX512_INDEXED(hd_i32x8, hd_i64x8, "q", "d", "4")
HD_DEFINE_AVX512_INDEXED(hd_i64x4, hd_i32x4, "d", "q", "8")
HD_DEFINE_AVX512_INDEXED(hd_i64x8, hd_i32x8, "d", "q", "8")
HD_DEFINE_AVX512_INDEXED(hd_i64x2, hd_i64x2, "q", "q", "8")
HD_DEFINE_AVX512_INDEXED(hd_i64x4, hd_i64x4, "q", "q", "8")
HD_DEFINE_AVX512_INDEXED(hd_i64x8, hd_i64x8, "q", "q", "8")

/* hd_gather of eight or sixteen lanes, as one instruction. Compilers can merge two of a builtin, which they cannot of
 * an asm. */
#define hd_gather_at_once(T, p, offsets) HD_LET(HD_GATHER_AT_ONCE, offsets, T, p)
#define HD_GATHER_AT_ONCE(offsets, T, p)                                                                               \
  (T) _Generic((void (*)(HD_SIZE(sizeof(T)), __typeof__(offsets)))0, HD_GATHERS(HD_GATHER_ENTRY) default : 0)(p,       \
                                                                                                              offsets)
#define HD_GATHERS(X)                                                                                                  \
  X(i32x16, 64, i32x16, gathersiv16si, 4)                                                                              \
  X(i32x8, 32, i32x8, gather3siv8si, 4)                                                                                \
  X(i32x8, 32, i64x8, gatherdiv16si, 4) X(i64x8, 64, i32x8, gathersiv8di, 8) X(i64x8, 64, i64x8, gatherdiv8di, 8)
#define HD_GATHER_ENTRY(M, bytes, Offsets, ...) void (*)(HD_SIZE(bytes), hd_##Offsets) : hd_gather_##M##_##Offsets,
#define HD_DEFINE_GATHER(M, bytes, Offsets, builtin, scale)                                                            \
  HD_AVX512_INTRINSIC hd_##M hd_gather_##M##_##Offsets(const void *p, hd_##Offsets offsets) {                          \
    return (hd_##M)__builtin_ia32_##builtin((HD_X86_VECTOR(hd_##M)){0}, p, (HD_X86_VECTOR(hd_##Offsets))offsets, -1,   \
                                            scale);                                                                    \
  }
HD_GATHERS(HD_DEFINE_GATHER)
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
