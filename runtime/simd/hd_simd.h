/* The vector vocabulary of generated CPU code, on the vector extensions of gcc and clang.
 *
 * Code is written in sections: `#define HD_ISA generic` (or avx2 or avx512, under `#if HD_X86`), functions marked
 * HD_TARGET, and `#undef HD_ISA`. A section may use every vector type up to its width of 16, 32 or 64 bytes.
 *
 * T is the name of a vector type, p points at scalars, and strides and offsets count elements. A mask is a vector of
 * signed integers, 0 or -1, with the lane count and lane width of its data. Every macro expands and evaluates each
 * operand once, so they nest freely. Every function takes time to parse, so the rarer ones are in headers of their own,
 * which are included only where they are used: hd_simd_gather.h, hd_simd_groups.h, hd_simd_math.h and
 * hd_simd_rounding.h. */
#ifndef HD_SIMD_H
#define HD_SIMD_H

#include "hd_arithmetic.h"
#include "hd_simd_generic.h"
#if HD_X86
#include "hd_simd_avx512.h"
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define HD_TARGET HD_PASTE(HD_TARGET_, HD_ISA)
/* Whether this section's hd_madd rounds once. */
#define HD_FUSED HD_PASTE(HD_FUSED_, HD_ISA)
#define HD_TABLE(name) HD_PASTE(HD_##name##_TABLE_, HD_ISA)

/* The value of body(x, ...), where x names a variable that holds the operand; HD_LET2 binds two operands. */
#define HD_LET(body, operand, ...) HD_LET_NAMED(body, HD_FRESH, operand, __VA_ARGS__)
#define HD_LET_NAMED(body, x, operand, ...)                                                                            \
  __extension__({                                                                                                      \
    __auto_type x = operand;                                                                                           \
    body(x, __VA_ARGS__);                                                                                              \
  })
#define HD_LET2(body, a, b, ...) HD_LET2_NAMED(body, HD_FRESH, HD_FRESH, a, b, __VA_ARGS__)
#define HD_LET2_NAMED(body, x, y, a, b, ...)                                                                           \
  __extension__({                                                                                                      \
    __auto_type x = a;                                                                                                 \
    __auto_type y = b;                                                                                                 \
    body(x, y, __VA_ARGS__);                                                                                           \
  })

/* Making and rearranging vectors */

#ifdef __clang__
#define hd_splat(T, x) ((T)(T##_lane __attribute__((ext_vector_type(HD_LANES_##T))))(T##_lane)(x))
#else
/* gcc drops the subtraction, at every level of optimisation. */
#define hd_splat(T, x) ((T##_lane)(x) - (T){0})
#endif
#define hd_pack(T, ...) ((T){__VA_ARGS__})

#ifdef __clang__
#define hd_convert(T, v) __builtin_convertvector(v, T)
#define HD_CONVERT_NAMED(T, v) hd_convert(T, v)
#else
/* Left to itself, gcc widens a vector in halves or lane by lane. */
#define hd_convert(T, v) HD_LET(HD_CONVERT, v, T)
#define HD_CONVERT_NAMED(T, v) ({ HD_CONVERT(v, T); })
#define HD_CONVERT(v, T)                                                                                               \
  T hd_result;                                                                                                         \
  if (!_Generic(HD_TYPES_OF(hd_result, v), HD_TABLE(CONVERT))(&hd_result, &v))                                         \
    hd_result = __builtin_convertvector(v, T);                                                                         \
  hd_result
#endif

/* Whether an index and those of the lanes after it fit in 32 bits. */
#define hd_is_short(index) __builtin_expect((uint64_t)(index) + (1U << 30) < 1U << 31, 1)
/* The reals first, first + step, ... */
#define hd_ramp(T, first, step) HD_LET2(HD_LOAD_LANES, first, step, T, HD_RAMP_LANE)
#define HD_RAMP_LANE(lane, first, step) (int64_t)((uint64_t)first + lane * (uint64_t)step)

/* The lane at which an index that starts from `first` reaches `other`, or one just outside all lanes. */
HD_INTRINSIC int64_t hd_lane_gap(int64_t first, int64_t other) {
  const uint64_t gap = (uint64_t)other - (uint64_t)first;
  return other < first ? -1 : gap > 64 ? 64 : (int64_t)gap;
}

#define hd_select(mask, a, b) HD_LET2(HD_SELECT, mask, b, a)
#ifdef __clang__
#define HD_SELECT(mask, b, a)                                                                                          \
  (__typeof__(b))((((__typeof__(mask))(a) ^ (__typeof__(mask))b) & mask) ^ (__typeof__(mask))b)
#else
/* In this form gcc sees a blend, and keeps a comparison's result in a mask register. */
#define HD_SELECT(mask, b, a) (__typeof__(b))(((__typeof__(mask))(a)&mask) | ((__typeof__(mask))b & ~mask))
#endif

#define hd_any(mask) HD_LET(HD_ANY, mask, )
#define HD_ANY(mask, ...) _Generic(HD_SIZE_OF(mask), HD_TABLE(SIZE)(any))(&mask, sizeof mask)

#define hd_low_half(T, v) HD_LET(HD_HALF, v, T, 0)
#define hd_high_half(T, v) HD_LET(HD_HALF, v, T, 1)
#define HD_HALF(v, T, which)                                                                                           \
  union {                                                                                                              \
    __typeof__(v) whole;                                                                                               \
    T halves[2];                                                                                                       \
  } hd_result = {v};                                                                                                   \
  hd_result.halves[which]

/* Memory. Only hd_stream needs more than the alignment of an element: that of the vector. */

#define hd_load(T, p) ((T) * (const T##_memory *)(p))

/* Keeps a vector of 32 bytes or more in a register. gcc would rather load it again for a second use. */
#define hd_hold(v) HD_LET(HD_HOLD, v, )
#define HD_HOLD(v, ...)                                                                                                \
  __asm__("" : "+v"(v));                                                                                               \
  v

/* A lane of a vector variable, read from memory. Compilers would rather shuffle it out of the register. */
#define hd_stored_lane(v, lane) (((const __typeof__((v)[0]) *)hd_opaque(&(v)))[lane])
HD_INTRINSIC const void *hd_opaque(const void *p) {
  __asm__("" : "+r"(p));
  return p;
}

#define hd_store(p, v) HD_LET2(HD_STORE, p, v, )
#define HD_STORE(p, v, ...)                                                                                            \
  typedef __typeof__(v) hd_memory __attribute__((aligned(1), may_alias));                                              \
  (void)(*(hd_memory *)p = v)

/* A store that bypasses the cache. Other threads see it after hd_stream_fence(). */
#define hd_stream(p, v) HD_LET(HD_STREAM, v, p)
#define HD_STREAM(v, p) _Generic(HD_SIZE_OF(v), HD_TABLE(SIZE)(stream))(p, &v, sizeof v)
#if HD_X86
#define hd_stream_fence() __builtin_ia32_sfence()
#else
#define hd_stream_fence() ((void)0)
#endif

#define hd_prefetch(p) __builtin_prefetch(p)

#define hd_load_strided(T, p, stride) HD_LET2(HD_LOAD_LANES, p, (int64_t)(stride), T, HD_STRIDED_LANE)
#define hd_gather(T, p, offsets) HD_LET2(HD_LOAD_LANES, p, offsets, T, HD_INDEXED_LANE)
#define HD_LOAD_LANES(p, where, T, place)                                                                              \
  (T) { HD_EACH_LANE(T, place, p, where) }
#define HD_STRIDED_LANE(lane, p, stride) p[lane * stride]
#define HD_INDEXED_LANE(lane, p, offsets) p[offsets[lane]]

/* Lanes are stored in order, so the last of several with one address wins. */
#define hd_store_strided(p, stride, v) HD_LET2(HD_STORE_LANES, p, (int64_t)(stride), v, HD_FRESH, HD_STRIDED_LANE)
#define hd_scatter(p, offsets, v) HD_LET2(HD_STORE_LANES, p, offsets, v, HD_FRESH, HD_INDEXED_LANE)
#define HD_STORE_LANES(p, where, operand, v, place)                                                                    \
  __auto_type v = operand;                                                                                             \
  HD_FOR_LANES(hd_lane, v) place(hd_lane, p, where) = v[hd_lane]

/* A scalar store that goes to a spare place unless `taken`. */
#define hd_store_when(taken, p, value)                                                                                 \
  __extension__({                                                                                                      \
    __typeof__(*(p)) hd_spare;                                                                                         \
    (void)(*(__typeof__(p))hd_either(taken, (uintptr_t)(p), (uintptr_t)&hd_spare) = (value));                          \
  })

/* Compilers would turn a `?:` back into a branch. */
HD_INTRINSIC void *hd_either(bool first, uintptr_t a, uintptr_t b) {
#if HD_X86
  __asm__("test %2, %2\n\tcmovz %1, %0" : "+r"(a) : "r"(b), "r"(first) : "cc");
#else
  uintptr_t mask = -(uintptr_t)first;
  __asm__("" : "+r"(mask));
  a = b ^ ((a ^ b) & mask);
#endif
  return (void *)a; /* NOLINT(performance-no-int-to-ptr) */
}

/* Masked accesses: an inactive lane touches no memory and loads as 0. */

#define hd_load_if(T, mask, p) HD_LET2(HD_LOAD_IF, mask, p, T)
#define HD_LOAD_IF(mask, p, T)                                                                                         \
  T hd_result;                                                                                                         \
  if (!_Generic(HD_SHAPE_OF(mask), HD_TABLE(MASKED)(load_if))(&hd_result, &mask, p))                                   \
    hd_result = (T){HD_EACH_LANE(T, HD_ACTIVE_LANE, mask, HD_STRIDED_LANE, p, 1)};                                     \
  hd_result
#define HD_ACTIVE_LANE(lane, mask, place, p, where) mask[lane] ? place(lane, p, where) : 0

#define hd_store_if(mask, p, v) HD_LET2(HD_STORE_IF, mask, p, v, HD_FRESH)
#define HD_STORE_IF(mask, p, operand, v)                                                                               \
  __auto_type v = operand;                                                                                             \
  if (!_Generic(HD_SHAPE_OF(mask), HD_TABLE(MASKED)(store_if))(&v, &mask, p))                                          \
  HD_FOR_LANES(hd_lane, mask) if (mask[hd_lane]) p[hd_lane] = v[hd_lane]

/* Arithmetic on floats */

/* a * b + c on vectors or scalars, fused exactly when the section's instruction set can. */
#define hd_madd(a, b, c) HD_LET(HD_MADD, a, b, c)
#define HD_MADD(a, b, c) _Generic(a, HD_TABLE(MADD))(a, b, c)

/* hd_madd(-a, b, c) on 32 or 64 bytes. gcc would negate a broadcast's scalar, and then broadcast that too. */
#ifdef __clang__
#define hd_nmadd(a, b, c) hd_madd(-(a), b, c)
#else
#define hd_nmadd(a, b, c) HD_LET(HD_NMADD, a, b, c)
#define HD_NMADD(a, b, c)                                                                                              \
  _Generic(a, hd_f32x8                                                                                                 \
           : hd_nmadd_f32x8, hd_f64x4                                                                                  \
           : hd_nmadd_f64x4, hd_f32x16                                                                                 \
           : hd_nmadd_f32x16, hd_f64x8                                                                                 \
           : hd_nmadd_f64x8)(a, b, c)
#endif

#define hd_vfma(a, b, c) HD_LET(HD_FMA, a, b, c)
#define HD_FMA(a, b, c) _Generic(a, HD_TABLE(FLOAT)(fma))(a, b, c)

#define hd_vsqrt(v) HD_LET(HD_UNARY, v, sqrt)
#define HD_UNARY(v, op) _Generic(v, HD_TABLE(FLOAT)(op))(v)

/* Reals as integers of 32 or 64 bits, as hd_i32_from_f64 and its kin give them. Every instruction set converts to 32
 * bits, which is mostly enough. The test is on bits, so that NaN raises no exception. */
#define hd_saturate(T, v) HD_LET(HD_SATURATE, v, T)
#define HD_SATURATE(v, T)                                                                                              \
  typedef int32_t hd_short __attribute__((vector_size(4 * HD_LANES_##T)));                                             \
  const HD_MASK_TYPE(v) hd_bits = (HD_MASK_TYPE(v))v,                                                                  \
                        hd_limit = (HD_MASK_TYPE(v))((__typeof__(v)){0} + 0x1.fffffep30F);                             \
  HD_MASK_TYPE(v) hd_far = (hd_bits & ~HD_SIGN_BITS(v)) > hd_limit;                                                    \
  if ((T##_lane) - 1 > 0) hd_far |= hd_bits < 0;                                                                       \
  T hd_whole;                                                                                                          \
  if (__builtin_expect(HD_ANY(hd_far, ), 0)) {                                                                         \
    T##_lane hd_to[HD_LANES_##T];                                                                                      \
    __typeof__(v[0]) hd_from[HD_LANES_##T];                                                                            \
    const __typeof__(v) hd_copy = v;                                                                                   \
    __builtin_memcpy(hd_from, &hd_copy, sizeof v);                                                                     \
    for (int hd_lane = 0; hd_lane < HD_LANES_##T; ++hd_lane)                                                           \
      hd_to[hd_lane] = HD_TO_WHOLE(hd_to[0], hd_from[0])(hd_from[hd_lane]);                                            \
    hd_whole = hd_load(T, hd_to);                                                                                      \
  } else {                                                                                                             \
    hd_short hd_narrow = __builtin_convertvector(v, hd_short);                                                         \
    hd_whole = HD_CONVERT_NAMED(T, hd_narrow);                                                                         \
  }                                                                                                                    \
  hd_whole
#define HD_TO_WHOLE(to, from)                                                                                          \
  _Generic(HD_TYPES_OF(to, from), HD_FROM_REALS(i32, int32_t), HD_FROM_REALS(u32, uint32_t),                           \
           HD_FROM_REALS(i64, int64_t), HD_FROM_REALS(u64, uint64_t))
#define HD_FROM_REALS(name, type)                                                                                      \
  void (*)(type, float) : hd_##name##_from_f32, void(*)(type, double) : hd_##name##_from_f64

/* Reals as the unsigned integers with their bits, and back. */
#define hd_vto_bits(v) HD_LET(HD_RETYPE, v, (uint32_t)0, (uint64_t)0)
#define hd_vfrom_bits(v) HD_LET(HD_RETYPE, v, 0.0F, 0.0)
#define HD_RETYPE(v, narrow, wide)                                                                                     \
  (__typeof__(__builtin_choose_expr(sizeof v[0] == 4, narrow, wide)) __attribute__((vector_size(sizeof v)))) v

/* The sign bits of a float vector; zero for integers. */
#define HD_SIGN_BITS(v) ((HD_MASK_TYPE(v))(-(__typeof__(v)){0}))

#define hd_vcopysign(a, b) HD_LET2(HD_COPYSIGN, a, b, )
#define HD_COPYSIGN(a, b, ...)                                                                                         \
  __auto_type hd_sign = HD_SIGN_BITS(a)[0];                                                                            \
  HD_HIDE_CONSTANT(hd_sign);                                                                                           \
  (__typeof__(a))(((HD_MASK_TYPE(a))a & ~hd_sign) | ((HD_MASK_TYPE(a))b & hd_sign))

/* clang 14 gives vpternlog the wrong truth table when it folds both a constant and a selection into it. */
#if HD_X86 && defined(__clang__) && __clang_major__ < 19
#define HD_HIDE_CONSTANT(x) __asm__("" : "+r"(x))
#else
#define HD_HIDE_CONSTANT(x) (void)0
#endif

/* hd_vabs, hd_vmin and hd_vmax take integers too. */
#define hd_vabs(v) HD_LET(HD_ABS, v, )
#define HD_ABS(v, ...)                                                                                                 \
  HD_MASK_TYPE(v) hd_bits = (HD_MASK_TYPE(v))v;                                                                        \
  if (!HD_IS_REAL(v)) hd_bits = (hd_bits ^ (v < (__typeof__(v)){0})) - (v < (__typeof__(v)){0});                       \
  (__typeof__(v))(hd_bits & ~HD_SIGN_BITS(v))
#define HD_IS_REAL(v) _Generic(v[0], float : true, double : true, default : false)

/* NaN if either operand is. */
#define hd_vmin(a, b) HD_LET2(HD_EXTREMUM, a, b, min, <=)
#define hd_vmax(a, b) HD_LET2(HD_EXTREMUM, a, b, max, >=)
#define HD_EXTREMUM(a, b, op, beats)                                                                                   \
  if (!_Generic(a, HD_TABLE(FLOAT)(op), HD_TABLE(INTEGER)(op))(&a, &b)) {                                              \
    HD_MASK_TYPE(a) hd_keep = (a beats b) | HD_IS_NAN(a);                                                              \
    a = HD_SELECT(hd_keep, b, a);                                                                                      \
  }                                                                                                                    \
  a

/* The sum of two full vectors of `u8` of AVX2 or AVX-512, or 255 if that is less. */
#define hd_vadds(a, b) HD_LET2(HD_ADDS, a, b, )
#define HD_ADDS(a, b, ...) _Generic(a, hd_u8x32 : hd_adds_hd_u8x32, hd_u8x64 : hd_adds_hd_u8x64)(a, b)

/* NaN only if both operands are. No NaN reaches the comparison, where it would raise an exception. */
#define hd_vfmin(a, b) HD_LET2(HD_EXTREME_NUMBER, a, b, <)
#define hd_vfmax(a, b) HD_LET2(HD_EXTREME_NUMBER, a, b, >)
#define HD_EXTREME_NUMBER(a, b, beats)                                                                                 \
  const HD_MASK_TYPE(a) hd_numbers = ~(HD_IS_NAN(a) | HD_IS_NAN(b));                                                   \
  const HD_MASK_TYPE(a) hd_keep =                                                                                      \
      ((__typeof__(a))((HD_MASK_TYPE(a))a & hd_numbers) beats(__typeof__(a))((HD_MASK_TYPE(a))b & hd_numbers)) |       \
      HD_IS_NAN(b);                                                                                                    \
  HD_SELECT(hd_keep, b, a)

#define HD_IS_NAN(v) (v != (__typeof__(v))(HD_MASK_TYPE(v))v)

/* The scalar function f of each lane. */
#define hd_per_lane(f, v) HD_PER_LANE(HD_FRESH, v, f)
#define HD_PER_LANE(v, operand, f)                                                                                     \
  __extension__({                                                                                                      \
    __auto_type v = operand;                                                                                           \
    for (int hd_lane = 0; hd_lane < HD_LANE_COUNT(v); ++hd_lane) v[hd_lane] = f(v[hd_lane]);                           \
    v;                                                                                                                 \
  })

#define hd_per_lane2(f, a, b) HD_LET2(HD_PER_LANE2, a, b, f)
#define HD_PER_LANE2(a, b, f)                                                                                          \
  for (int hd_lane = 0; hd_lane < HD_LANE_COUNT(a); ++hd_lane) a[hd_lane] = f(a[hd_lane], b[hd_lane]);                 \
  a

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
