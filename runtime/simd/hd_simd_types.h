/* The vector types hd_f64x4, hd_i32x8 and so on, and the macro tools that the other SIMD headers share. */
#ifndef HD_SIMD_TYPES_H
#define HD_SIMD_TYPES_H

#include "hd_float.h"

#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

/* -DHD_GENERIC_ONLY leaves out the AVX2 and AVX-512 kernels, which take most of the time to compile. */
#if defined(__x86_64__) && !defined(HD_GENERIC_ONLY)
#define HD_X86 1
#else
#define HD_X86 0
#endif

#define HD_PASTE(a, b) HD_PASTE_EXPANDED(a, b)
#define HD_PASTE_EXPANDED(a, b) a##b

/* A new name for a macro's local variable, so that nested macros never shadow each other. */
#define HD_FRESH HD_PASTE(hd_local, __COUNTER__)

#define HD_INTRINSIC static inline __attribute__((always_inline, unused))
#define HD_IGNORED __attribute__((unused))

/* gcc 11 misplaces a pragma inside a macro's argument, so only statements may use this there, never operands. */
#ifndef __OPTIMIZE__
#define HD_UNROLLED /* under -fsanitize=undefined, gcc would warn that it ignores the request */
#define HD_UNROLL_BY_4
#elif defined(__clang__)
#define HD_UNROLLED _Pragma("clang loop unroll(full)")
#define HD_UNROLL_BY_4 /* clang unrolls by itself */
#else
#define HD_UNROLLED _Pragma("GCC unroll 64")
#define HD_UNROLL_BY_4 _Pragma("GCC unroll 4")
#endif

/* The tools below take the name of a variable, never an expression. */
#define HD_LANE_COUNT(v) ((int)(sizeof(v) / sizeof((v)[0])))
#define HD_MASK_TYPE(v) __typeof__(__typeof__(((v) < (__typeof__(v)){0})[0]) __attribute__((vector_size(sizeof(v)))))
#define HD_FOR_LANES(lane, v) HD_UNROLLED for (int lane = 0; lane < HD_LANE_COUNT(v); ++lane)

/* Keys for _Generic, for operations that only move bits: a vector's size, or its lane width and lane count. */
#define HD_SIZE(bytes) char(*)[bytes]
#define HD_SIZE_OF(v) (HD_SIZE(sizeof(v)))0
#define HD_SHAPE(lane_bits, lanes) char(*)[lane_bits][lanes]
#define HD_SHAPE_OF(v) (HD_SHAPE(8 * sizeof((v)[0]), HD_LANE_COUNT(v)))0
/* A key for two types at once. */
#define HD_TYPES_OF(a, b) (void (*)(__typeof__(a), __typeof__(b)))0

/* f(0, ...), f(1, ...), up to the last lane of the vector type T. */
#define HD_EACH_LANE(T, f, ...) HD_PASTE(HD_EACH_, HD_LANES_##T)(f, 0, __VA_ARGS__)
#define HD_EACH_2(f, first, ...) f((first), __VA_ARGS__), f((first + 1), __VA_ARGS__)
#define HD_EACH_4(f, first, ...) HD_EACH_2(f, first, __VA_ARGS__), HD_EACH_2(f, first + 2, __VA_ARGS__)
#define HD_EACH_8(f, first, ...) HD_EACH_4(f, first, __VA_ARGS__), HD_EACH_4(f, first + 4, __VA_ARGS__)
#define HD_EACH_16(f, first, ...) HD_EACH_8(f, first, __VA_ARGS__), HD_EACH_8(f, first + 8, __VA_ARGS__)
#define HD_EACH_32(f, first, ...) HD_EACH_16(f, first, __VA_ARGS__), HD_EACH_16(f, first + 16, __VA_ARGS__)
#define HD_EACH_64(f, first, ...) HD_EACH_32(f, first, __VA_ARGS__), HD_EACH_32(f, first + 32, __VA_ARGS__)

/* With T come T_lane, its scalar, and T_memory, through which it is read and written at any address. */
#define HD_DEFINE_VECTOR(T, scalar)                                                                                    \
  typedef scalar T##_lane;                                                                                             \
  typedef scalar T __attribute__((vector_size(HD_LANES_##T * sizeof(scalar))));                                        \
  typedef T T##_memory __attribute__((aligned(1), may_alias));

#define HD_LANES_hd_i8x2 2
HD_DEFINE_VECTOR(hd_i8x2, int8_t)
#define HD_LANES_hd_i8x4 4
HD_DEFINE_VECTOR(hd_i8x4, int8_t)
#define HD_LANES_hd_i8x8 8
HD_DEFINE_VECTOR(hd_i8x8, int8_t)
#define HD_LANES_hd_i8x16 16
HD_DEFINE_VECTOR(hd_i8x16, int8_t)
#define HD_LANES_hd_i8x32 32
HD_DEFINE_VECTOR(hd_i8x32, int8_t)
#define HD_LANES_hd_i8x64 64
HD_DEFINE_VECTOR(hd_i8x64, int8_t)
#define HD_LANES_hd_i16x2 2
HD_DEFINE_VECTOR(hd_i16x2, int16_t)
#define HD_LANES_hd_i16x4 4
HD_DEFINE_VECTOR(hd_i16x4, int16_t)
#define HD_LANES_hd_i16x8 8
HD_DEFINE_VECTOR(hd_i16x8, int16_t)
#define HD_LANES_hd_i16x16 16
HD_DEFINE_VECTOR(hd_i16x16, int16_t)
#define HD_LANES_hd_i16x32 32
HD_DEFINE_VECTOR(hd_i16x32, int16_t)
#define HD_LANES_hd_i32x2 2
HD_DEFINE_VECTOR(hd_i32x2, int32_t)
#define HD_LANES_hd_i32x4 4
HD_DEFINE_VECTOR(hd_i32x4, int32_t)
#define HD_LANES_hd_i32x8 8
HD_DEFINE_VECTOR(hd_i32x8, int32_t)
#define HD_LANES_hd_i32x16 16
HD_DEFINE_VECTOR(hd_i32x16, int32_t)
#define HD_LANES_hd_i64x2 2
HD_DEFINE_VECTOR(hd_i64x2, int64_t)
#define HD_LANES_hd_i64x4 4
HD_DEFINE_VECTOR(hd_i64x4, int64_t)
#define HD_LANES_hd_i64x8 8
HD_DEFINE_VECTOR(hd_i64x8, int64_t)
#define HD_LANES_hd_u8x2 2
HD_DEFINE_VECTOR(hd_u8x2, uint8_t)
#define HD_LANES_hd_u8x4 4
HD_DEFINE_VECTOR(hd_u8x4, uint8_t)
#define HD_LANES_hd_u8x8 8
HD_DEFINE_VECTOR(hd_u8x8, uint8_t)
#define HD_LANES_hd_u8x16 16
HD_DEFINE_VECTOR(hd_u8x16, uint8_t)
#define HD_LANES_hd_u8x32 32
HD_DEFINE_VECTOR(hd_u8x32, uint8_t)
#define HD_LANES_hd_u8x64 64
HD_DEFINE_VECTOR(hd_u8x64, uint8_t)
#define HD_LANES_hd_u16x2 2
HD_DEFINE_VECTOR(hd_u16x2, uint16_t)
#define HD_LANES_hd_u16x4 4
HD_DEFINE_VECTOR(hd_u16x4, uint16_t)
#define HD_LANES_hd_u16x8 8
HD_DEFINE_VECTOR(hd_u16x8, uint16_t)
#define HD_LANES_hd_u16x16 16
HD_DEFINE_VECTOR(hd_u16x16, uint16_t)
#define HD_LANES_hd_u16x32 32
HD_DEFINE_VECTOR(hd_u16x32, uint16_t)
#define HD_LANES_hd_u32x2 2
HD_DEFINE_VECTOR(hd_u32x2, uint32_t)
#define HD_LANES_hd_u32x4 4
HD_DEFINE_VECTOR(hd_u32x4, uint32_t)
#define HD_LANES_hd_u32x8 8
HD_DEFINE_VECTOR(hd_u32x8, uint32_t)
#define HD_LANES_hd_u32x16 16
HD_DEFINE_VECTOR(hd_u32x16, uint32_t)
#define HD_LANES_hd_u64x2 2
HD_DEFINE_VECTOR(hd_u64x2, uint64_t)
#define HD_LANES_hd_u64x4 4
HD_DEFINE_VECTOR(hd_u64x4, uint64_t)
#define HD_LANES_hd_u64x8 8
HD_DEFINE_VECTOR(hd_u64x8, uint64_t)
#define HD_LANES_hd_f32x2 2
HD_DEFINE_VECTOR(hd_f32x2, float)
#define HD_LANES_hd_f32x4 4
HD_DEFINE_VECTOR(hd_f32x4, float)
#define HD_LANES_hd_f32x8 8
HD_DEFINE_VECTOR(hd_f32x8, float)
#define HD_LANES_hd_f32x16 16
HD_DEFINE_VECTOR(hd_f32x16, float)
#define HD_LANES_hd_f64x2 2
HD_DEFINE_VECTOR(hd_f64x2, double)
#define HD_LANES_hd_f64x4 4
HD_DEFINE_VECTOR(hd_f64x4, double)
#define HD_LANES_hd_f64x8 8
HD_DEFINE_VECTOR(hd_f64x8, double)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
