/* hd_load_group and hd_store_group, which extend hd_simd.h with register transposes, written once for every width.
 *
 * Lane l of vector k is field k of row l. Rows that lie apart are moved in 16-byte blocks (or 8-byte pairs), placed so
 * that only shuffles within a block remain, which are cheap everywhere. Rows that touch are moved as whole vectors
 * where that takes fewer instructions. Integers travel as floats of the same size. */
#ifndef HD_SIMD_GROUPS_H
#define HD_SIMD_GROUPS_H

#include "hd_simd.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

/* Groups of N = 2, 3, 4 or 8 vectors: lane l of the k-th is p[l * stride + k]. Nothing else is touched. */

#define hd_load_group(T, N, p, stride, ...) HD_LET2(HD_LOAD_GROUP, p, (int64_t)(stride), T, N, __VA_ARGS__)
#define HD_LOAD_GROUP(p, stride, T, N, ...)                                                                            \
  T hd_group[N];                                                                                                       \
  if (!_Generic(HD_SHAPE_OF(hd_group[0]), HD_TABLE(GROUP)(hd_load##N))(hd_group, p, stride))                           \
    HD_FOR_FIELDS(hd_field, N) hd_group[hd_field] = HD_LOAD_LANES((p + hd_field), stride, T, HD_STRIDED_LANE);         \
  (void)(HD_UNPACK_##N(hd_group, __VA_ARGS__))
#define HD_UNPACK_2(group, a, b) a = (group)[0], b = (group)[1]
#define HD_UNPACK_3(group, a, b, c) HD_UNPACK_2(group, a, b), c = (group)[2]
#define HD_UNPACK_4(group, a, b, c, d) HD_UNPACK_3(group, a, b, c), d = (group)[3]
#define HD_UNPACK_8(group, a, b, c, d, ...) HD_UNPACK_4(group, a, b, c, d), HD_UNPACK_4(group + 4, __VA_ARGS__)

#define hd_store_group(T, N, p, stride, ...) HD_LET2(HD_STORE_GROUP, p, (int64_t)(stride), T, N, __VA_ARGS__)
#define HD_STORE_GROUP(p, stride, T, N, ...)                                                                           \
  T hd_group[N] = {__VA_ARGS__};                                                                                       \
  if (!_Generic(HD_SHAPE_OF(hd_group[0]), HD_TABLE(GROUP)(hd_store##N))(hd_group, p, stride))                          \
    for (int hd_lane = 0; hd_lane < HD_LANES_##T; ++hd_lane)                                                           \
  HD_FOR_FIELDS(hd_field, N) p[hd_lane * stride + hd_field] = hd_group[hd_field][hd_lane]

#define HD_GROUP_TABLE_generic(op)                                                                                     \
  HD_SHAPE(32, 4) : op##_hd_f32x4, HD_SHAPE(64, 2) : op##_hd_f64x2, default : hd_no_group
#define HD_GROUP_TABLE_avx2(op)                                                                                        \
  HD_SHAPE(32, 8) : op##_hd_f32x8, HD_SHAPE(64, 4) : op##_hd_f64x4, HD_GROUP_TABLE_generic(op)
#define HD_GROUP_TABLE_avx512(op)                                                                                      \
  HD_SHAPE(32, 16) : op##_hd_f32x16, HD_SHAPE(64, 8) : op##_hd_f64x8, HD_GROUP_TABLE_avx2(op)

HD_INTRINSIC bool hd_no_group(HD_IGNORED void *v, HD_IGNORED const void *p, HD_IGNORED int64_t stride) { return false; }

/* The vector whose lane l is lane source(l, lanes, k) of a followed by b. */
#ifdef __clang__
#define HD_SHUFFLE(T, M, a, b, source, k) __builtin_shufflevector(a, b, HD_EACH_LANE(T, source, HD_LANES_##T, k))
#else
#define HD_SHUFFLE(T, M, a, b, source, k)                                                                              \
  __builtin_shuffle((T)(a), (T)(b), (M){HD_EACH_LANE(T, source, HD_LANES_##T, k)})
#endif

#define HD_UNZIP(l, lanes, k) 2 * l + k
#define HD_ZIP(l, lanes, k) l / 2 + l % 2 * lanes + k *lanes / 2
#define HD_ZIP_PAIRS(l, lanes, k) (l & ~1) + l % 2 * lanes + k
#define HD_ZIP_QUADS(l, lanes, k) (l & ~3) + l % 4 / 2 + l % 2 * lanes + 2 * k
#define HD_UNZIP_QUADS(l, lanes, k) (l & ~3) + l % 2 * 2 + l % 4 / 2 * lanes + k
/* Three is coprime to the lane count, so of three consecutive vectors exactly one holds a given field in a given
 * lane: a field is two blends and one permutation away. */
#define HD_BLEND_THIRDS(l, lanes, k) l + (l % 3 == (k) % 3) * lanes
#define HD_COLLECT_THIRDS(l, lanes, k) (3 * l + k) % lanes
#define HD_SPREAD_THIRDS(l, lanes, k) (l + lanes - k) * 11 % lanes

#define HD_IS_DENSE(stride, fields) (__builtin_constant_p(stride) && (stride) == (fields))

/* Field k of three, from the consecutive vectors w. Lane l of w[m] holds it when l = k + 2 m lanes, modulo 3. */
#define HD_LOAD_THIRD(T, M, k)                                                                                         \
  mixed = HD_SHUFFLE(T, M, w[0], w[1], HD_BLEND_THIRDS, k + 2 * HD_LANES_##T);                                         \
  mixed = HD_SHUFFLE(T, M, mixed, w[2], HD_BLEND_THIRDS, k + HD_LANES_##T);                                            \
  v[k] = HD_SHUFFLE(T, M, mixed, mixed, HD_COLLECT_THIRDS, k)

#define HD_STORE_THIRD(T, M, m)                                                                                        \
  mixed = HD_SHUFFLE(T, M, f0, f1, HD_BLEND_THIRDS, 1 + 2 * m * HD_LANES_##T);                                         \
  w[m] = HD_SHUFFLE(T, M, mixed, f2, HD_BLEND_THIRDS, 2 + 2 * m * HD_LANES_##T)

/* Moves of whole vectors. Unzipping 2^n vectors n times sorts them by field. `step` separates the vectors. */
#define HD_DEFINE_WHOLE_MOVES(isa, T, M)                                                                               \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_whole_##T(T##_memory *v, const T##_lane *p, int64_t step, int count) {     \
    T w[8];                                                                                                            \
    HD_FOR_FIELDS(k, count) v[k] = *(const T##_memory *)(p + k * step);                                                \
    HD_FOR_FIELDS(round, __builtin_ctz(count)) {                                                                       \
      HD_FOR_FIELDS(k, count) w[k] = v[k];                                                                             \
      HD_FOR_FIELDS(k, count / 2) {                                                                                    \
        v[k] = HD_SHUFFLE(T, M, w[2 * k], w[2 * k + 1], HD_UNZIP, 0);                                                  \
        v[count / 2 + k] = HD_SHUFFLE(T, M, w[2 * k], w[2 * k + 1], HD_UNZIP, 1);                                      \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_whole_##T(T##_memory *v, T##_lane *p, int64_t step, int count) {          \
    T w[8];                                                                                                            \
    HD_FOR_FIELDS(round, __builtin_ctz(count)) {                                                                       \
      HD_FOR_FIELDS(k, count) w[k] = v[k];                                                                             \
      HD_FOR_FIELDS(k, count / 2) {                                                                                    \
        v[2 * k] = HD_SHUFFLE(T, M, w[k], w[count / 2 + k], HD_ZIP, 0);                                                \
        v[2 * k + 1] = HD_SHUFFLE(T, M, w[k], w[count / 2 + k], HD_ZIP, 1);                                            \
      }                                                                                                                \
    }                                                                                                                  \
    HD_FOR_FIELDS(k, count) * (T##_memory *)(p + k * step) = v[k];                                                     \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_thirds_##T(T##_memory *v, const T##_memory *w) {                           \
    T mixed;                                                                                                           \
    HD_LOAD_THIRD(T, M, 0);                                                                                            \
    HD_LOAD_THIRD(T, M, 1);                                                                                            \
    HD_LOAD_THIRD(T, M, 2);                                                                                            \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_thirds_##T(const T##_memory *v, T##_memory *w) {                          \
    T mixed;                                                                                                           \
    T f0 = HD_SHUFFLE(T, M, v[0], v[0], HD_SPREAD_THIRDS, 0);                                                          \
    T f1 = HD_SHUFFLE(T, M, v[1], v[1], HD_SPREAD_THIRDS, 1);                                                          \
    T f2 = HD_SHUFFLE(T, M, v[2], v[2], HD_SPREAD_THIRDS, 2);                                                          \
    HD_STORE_THIRD(T, M, 0);                                                                                           \
    HD_STORE_THIRD(T, M, 1);                                                                                           \
    HD_STORE_THIRD(T, M, 2);                                                                                           \
  }

#define HD_FOR_FIELDS(k, count) HD_UNROLLED for (int k = 0; k < (count); ++k)

/* Pair l of a vector of floats belongs to this row, counted from row 0 for one vector and from row 2 for the other. */
#define HD_PAIR_ROW(l) (l / 2 * 4 + l % 2)
#define HD_LOAD_PAIR(l, p, stride) *(const hd_float_pair *)(p + HD_PAIR_ROW(l) * stride)
typedef double hd_float_pair __attribute__((aligned(1), may_alias));

/* Moves of two or four fields from rows that lie apart. F has float lanes and D double lanes. */
#define HD_DEFINE_BLOCK_MOVES(isa, F, FM, D, DM)                                                                       \
  HD_TARGET_##isa HD_INTRINSIC void hd_##isa##_store_blocks(char *p, int64_t step, F v) {                              \
    union {                                                                                                            \
      F whole;                                                                                                         \
      hd_f32x4 blocks[sizeof(F) / 16];                                                                                 \
    } parts = {v};                                                                                                     \
    HD_FOR_LANES(k, parts.blocks) * (hd_f32x4_memory *)(p + k * step) = parts.blocks[k];                               \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_two_##D(D##_memory *v, const double *p, int64_t stride) {                  \
    D even = (D)hd_##isa##_load_blocks((const char *)p, 16 * stride);                                                  \
    D odd = (D)hd_##isa##_load_blocks((const char *)(p + stride), 16 * stride);                                        \
    v[0] = HD_SHUFFLE(D, DM, even, odd, HD_ZIP_PAIRS, 0);                                                              \
    v[1] = HD_SHUFFLE(D, DM, even, odd, HD_ZIP_PAIRS, 1);                                                              \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_two_##D(const D##_memory *v, double *p, int64_t stride) {                 \
    hd_##isa##_store_blocks((char *)p, 16 * stride, (F)HD_SHUFFLE(D, DM, v[0], v[1], HD_ZIP_PAIRS, 0));                \
    hd_##isa##_store_blocks((char *)(p + stride), 16 * stride, (F)HD_SHUFFLE(D, DM, v[0], v[1], HD_ZIP_PAIRS, 1));     \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_four_##D(D##_memory *v, const double *p, int64_t stride) {                 \
    hd_load_two_##D(v, p, stride);                                                                                     \
    hd_load_two_##D(v + 2, p + 2, stride);                                                                             \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_four_##D(const D##_memory *v, double *p, int64_t stride) {                \
    hd_store_two_##D(v, p, stride);                                                                                    \
    hd_store_two_##D(v + 2, p + 2, stride);                                                                            \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_two_##F(F##_memory *v, const float *p, int64_t stride) {                   \
    F low = (F)(D){HD_EACH_LANE(D, HD_LOAD_PAIR, p, stride)};                                                          \
    F high = (F)(D){HD_EACH_LANE(D, HD_LOAD_PAIR, p + 2 * stride, stride)};                                            \
    v[0] = HD_SHUFFLE(F, FM, low, high, HD_UNZIP_QUADS, 0);                                                            \
    v[1] = HD_SHUFFLE(F, FM, low, high, HD_UNZIP_QUADS, 1);                                                            \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_two_##F(const F##_memory *v, float *p, int64_t stride) {                  \
    D low = (D)HD_SHUFFLE(F, FM, v[0], v[1], HD_ZIP_QUADS, 0);                                                         \
    D high = (D)HD_SHUFFLE(F, FM, v[0], v[1], HD_ZIP_QUADS, 1);                                                        \
    HD_FOR_LANES(l, low) {                                                                                             \
      *(hd_float_pair *)(p + HD_PAIR_ROW(l) * stride) = low[l];                                                        \
      *(hd_float_pair *)(p + (HD_PAIR_ROW(l) + 2) * stride) = high[l];                                                 \
    }                                                                                                                  \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_transpose_quads_##F(F##_memory *v) {                                            \
    HD_FOR_FIELDS(round, 2) {                                                                                          \
      F w[4] = {v[0], v[1], v[2], v[3]};                                                                               \
      HD_FOR_FIELDS(k, 2) {                                                                                            \
        v[2 * k] = HD_SHUFFLE(F, FM, w[k], w[k + 2], HD_ZIP_QUADS, 0);                                                 \
        v[2 * k + 1] = HD_SHUFFLE(F, FM, w[k], w[k + 2], HD_ZIP_QUADS, 1);                                             \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_load_four_##F(F##_memory *v, const float *p, int64_t stride) {                  \
    HD_FOR_FIELDS(k, 4) v[k] = hd_##isa##_load_blocks((const char *)(p + k * stride), 16 * stride);                    \
    hd_transpose_quads_##F(v);                                                                                         \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC void hd_store_four_##F(F##_memory *v, float *p, int64_t stride) {                       \
    hd_transpose_quads_##F(v);                                                                                         \
    HD_FOR_FIELDS(k, 4) hd_##isa##_store_blocks((char *)(p + k * stride), 16 * stride, v[k]);                          \
  }

/* hd_load2_T to hd_store8_T, which choose among the moves. A store may overwrite the vectors that it is given.
 * Only AVX-512 shuffles two whole vectors in one instruction, so only there do four and eight fields move whole;
 * and AVX2 moves pairs of doubles faster as blocks. */
#define HD_DEFINE_GROUP_MOVES(isa, T, move, qualifier)                                                                 \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##move##2_##T(void *v, qualifier void *p, int64_t stride) {                     \
    if (HD_IS_DENSE(stride, 2) && !(sizeof(T) == 32 && HD_LANES_##T == 4))                                             \
      hd_##move##_whole_##T(v, p, HD_LANES_##T, 2);                                                                    \
    else                                                                                                               \
      hd_##move##_two_##T(v, p, stride);                                                                               \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##move##3_##T(void *v, qualifier void *p, int64_t stride) {                     \
    if (HD_IS_DENSE(stride, 3)) {                                                                                      \
      hd_##move##_thirds_##T(v, p);                                                                                    \
    } else {                                                                                                           \
      hd_##move##_two_##T((T##_memory *)v + 1, (qualifier T##_lane *)p + 1, stride);                                   \
      hd_##move##_two_##T(v, p, stride);                                                                               \
    }                                                                                                                  \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##move##4_##T(void *v, qualifier void *p, int64_t stride) {                     \
    if (sizeof(T) == 64 && HD_IS_DENSE(stride, 4))                                                                     \
      hd_##move##_whole_##T(v, p, HD_LANES_##T, 4);                                                                    \
    else                                                                                                               \
      hd_##move##_four_##T(v, p, stride);                                                                              \
    return true;                                                                                                       \
  }                                                                                                                    \
  HD_TARGET_##isa HD_INTRINSIC bool hd_##move##8_##T(void *v, qualifier void *p, int64_t stride) {                     \
    if (sizeof(T) == 64 && (HD_LANES_##T == 8 || HD_IS_DENSE(stride, 8))) {                                            \
      hd_##move##_whole_##T(v, p, HD_LANES_##T / 8 * stride, 8);                                                       \
    } else {                                                                                                           \
      hd_##move##_four_##T(v, p, stride);                                                                              \
      hd_##move##_four_##T((T##_memory *)v + 4, (qualifier T##_lane *)p + 4, stride);                                  \
    }                                                                                                                  \
    return true;                                                                                                       \
  }

/* Needs hd_ISA_load_blocks(p, step), a vector F of 16-byte blocks that lie `step` bytes apart. */
#define HD_DEFINE_GROUPS(isa, F, FM, D, DM)                                                                            \
  HD_DEFINE_WHOLE_MOVES(isa, F, FM)                                                                                    \
  HD_DEFINE_WHOLE_MOVES(isa, D, DM)                                                                                    \
  HD_DEFINE_BLOCK_MOVES(isa, F, FM, D, DM)                                                                             \
  HD_DEFINE_GROUP_MOVES(isa, F, load, const)                                                                           \
  HD_DEFINE_GROUP_MOVES(isa, D, load, const)                                                                           \
  HD_DEFINE_GROUP_MOVES(isa, F, store, )                                                                               \
  HD_DEFINE_GROUP_MOVES(isa, D, store, )

HD_INTRINSIC hd_f32x4 hd_generic_load_blocks(const char *p, HD_IGNORED int64_t step) {
  return *(const hd_f32x4_memory *)p;
}

HD_DEFINE_GROUPS(generic, hd_f32x4, hd_i32x4, hd_f64x2, hd_i64x2)

#if HD_X86
HD_AVX2_INTRINSIC hd_f32x8 hd_avx2_load_blocks(const char *p, int64_t step) {
  hd_f32x4 low = *(const hd_f32x4_memory *)p, high = *(const hd_f32x4_memory *)(p + step);
#ifdef __clang__
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
  return __builtin_ia32_vinsertf128_ps256(__builtin_ia32_ps256_ps(low), high, 1);
#endif
}

HD_DEFINE_GROUPS(avx2, hd_f32x8, hd_i32x8, hd_f64x4, hd_i64x4)

HD_AVX512_INTRINSIC hd_f32x16 hd_avx512_load_blocks(const char *p, int64_t step) {
  hd_f32x8 low = hd_avx2_load_blocks(p, step), high = hd_avx2_load_blocks(p + 2 * step, step);
#ifdef __clang__
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#else
  return __builtin_ia32_insertf32x8_mask(__builtin_ia32_ps512_256ps(low), high, 1, (hd_f32x16){0}, -1);
#endif
}

HD_DEFINE_GROUPS(avx512, hd_f32x16, hd_i32x16, hd_f64x8, hd_i64x8)
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
