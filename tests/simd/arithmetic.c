/* The operations on vectors in registers against scalar C, on every type. */
#include "hd_simd_rounding.h"
#include "lanes.h"

#include <float.h>

enum { ROUNDS = 400, MAX_RESULTS = 20 };

/* Writes the results of several operations on a, b and c to consecutive vectors. */
typedef void operations(any_vector *results, const any_vector *a, const any_vector *b, const any_vector *c);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define OPERATIONS(name, T)                                                                                            \
  HD_TARGET static void LOCAL(name##_##T)(any_vector * results, const any_vector *pa, const any_vector *pb,            \
                                          const any_vector *pc)
#define RESULT(v) hd_store(results++, v)

/* Rearranging */

enum { SELECTED, SPLAT, ANY, REARRANGEMENTS };

#define DEFINE_REARRANGING(kind, bits, lanes)                                                                          \
  DEFINE_REARRANGING_OF(hd_##kind##bits##x##lanes, hd_i##bits##x##lanes, lanes)
#define DEFINE_REARRANGING_OF(T, M, lanes)                                                                             \
  OPERATIONS(rearrange, T) {                                                                                           \
    T a = hd_load(T, pa), b = hd_load(T, pb);                                                                          \
    M mask = hd_load(M, pc);                                                                                           \
    RESULT(hd_select(mask, a, b));                                                                                     \
    RESULT(hd_splat(T, a[1]));                                                                                         \
    RESULT(hd_splat(M, hd_any(mask)));                                                                                 \
  }

static void check_rearranging(vector_type type, operations *run) {
  for (int round = 0; round < ROUNDS; ++round) {
    any_vector a, b, mask, expected[REARRANGEMENTS], results[REARRANGEMENTS];
    int only_lane = round % (type.lanes + 1);
    bool any = false;
    for (int lane = 0; lane < type.lanes; ++lane) {
      /* The cleared bit keeps floats from being NaN, and the sign bit alone is -0. */
      int64_t top = (int64_t)(UINT64_C(1) << (8 * type.lane_bytes - 1));
      int64_t not_nan = ~(INT64_C(1) << (8 * type.lane_bytes - 2));
      set_integer(&a, type.lane_bytes, lane, round ? (int64_t)test_random() & not_nan : top);
      set_integer(&b, type.lane_bytes, lane, (int64_t)test_random() & not_nan);
    }
    for (int lane = 0; lane < type.lanes; ++lane) {
      bool active = round < ROUNDS / 2 ? lane == only_lane : test_random_int(0, 1);
      any |= active;
      set_integer(&mask, type.lane_bytes, lane, -active);
      copy_lane(type, &expected[SELECTED], lane, active ? &a : &b, lane);
      copy_lane(type, &expected[SPLAT], lane, &a, 1);
    }
    for (int lane = 0; lane < type.lanes; ++lane) set_integer(&expected[ANY], type.lane_bytes, lane, any);
    run(results, &a, &b, &mask);
    for (int k = 0; k < REARRANGEMENTS; ++k) {
      EXPECT(!memcmp(&results[k], &expected[k], (size_t)type.lanes * type.lane_bytes),
             "rearrangement %d of %s, round %d", k, type.name, round);
    }
  }
}

#define CHECK_REARRANGING(kind, bits, lanes)                                                                           \
  check_rearranging(VECTOR_TYPE(hd_##kind##bits##x##lanes), LOCAL(rearrange_hd_##kind##bits##x##lanes));

/* Integers */

#define DEFINE_INTEGER(kind, bits, lanes) DEFINE_INTEGER_OF(hd_##kind##bits##x##lanes)
#define DEFINE_INTEGER_OF(T)                                                                                           \
  OPERATIONS(integer, T) {                                                                                             \
    RESULT(hd_vmin(hd_load(T, pa), hd_load(T, pb)));                                                                   \
    RESULT(hd_vmax(hd_load(T, pa), hd_load(T, pb)));                                                                   \
    RESULT(hd_vabs(hd_load(T, pc)));                                                                                   \
  }

static void check_integer(vector_type type, bool is_signed, operations *run) {
  int unused_bits = 64 - 8 * type.lane_bytes;
  for (int round = 0; round < ROUNDS; ++round) {
    any_vector a, b, c, expected[3], results[3];
    for (int lane = 0; lane < type.lanes; ++lane) {
      int64_t x = (int64_t)test_random() >> unused_bits, y = (int64_t)test_random() >> unused_bits, z = x | 1;
      bool less = is_signed ? x < y : (uint64_t)x < (uint64_t)y;
      set_integer(&a, type.lane_bytes, lane, x);
      set_integer(&b, type.lane_bytes, lane, y);
      set_integer(&c, type.lane_bytes, lane, z);
      set_integer(&expected[0], type.lane_bytes, lane, less ? x : y);
      set_integer(&expected[1], type.lane_bytes, lane, less ? y : x);
      set_integer(&expected[2], type.lane_bytes, lane, is_signed && z < 0 ? -z : z);
    }
    run(results, &a, &b, &c);
    for (int k = 0; k < 3; ++k) {
      EXPECT(!memcmp(&results[k], &expected[k], (size_t)type.lanes * type.lane_bytes), "operation %d of %s", k,
             type.name);
    }
  }
}

#define CHECK_INTEGER(kind, bits, lanes)                                                                               \
  check_integer(VECTOR_TYPE(hd_##kind##bits##x##lanes), #kind[0] == 'i', LOCAL(integer_hd_##kind##bits##x##lanes));

/* Floats. X(on vectors a, b and c, on the doubles x, y and z): rounding the latter to a float must give the former. */

#define FLOAT_OPERATIONS(X)                                                                                            \
  X(hd_madd(a, b, c), fused ? exact_fma(type, x, y, z) : rounded(type, x *y) + z)                                      \
  X(hd_madd(-a, b, -c), fused ? exact_fma(type, -x, y, -z) : rounded(type, -x *y) - z)                                 \
  X(hd_per_lane(SCALAR_MADD, a), fused ? exact_fma(type, x, x, -x) : rounded(type, x *x) - x)                          \
  X(hd_vfma(a, b, c), exact_fma(type, x, y, z))                                                                        \
  X(hd_vsqrt(a), sqrt(x))                                                                                              \
  X(hd_vrint(a), rint(x))                                                                                              \
  X(hd_vabs(a), fabs(x))                                                                                               \
  X(hd_vmin(a, b), isnan(x) || x < y ? x : y)                                                                          \
  X(hd_vmax(a, b), isnan(x) || x > y ? x : y)                                                                          \
  X(hd_vfmin(a, b), fmin(x, y))                                                                                        \
  X(hd_vfmax(a, b), fmax(x, y))                                                                                        \
  X(hd_vfloor(a), floor(x))                                                                                            \
  X(hd_vceil(a), ceil(x))                                                                                              \
  X(hd_vtrunc(a), trunc(x))                                                                                            \
  X(hd_vround(a), round(x))                                                                                            \
  X(hd_vcopysign(a, b), copysign(x, y))                                                                                \
  X(hd_per_lane2(fdim, a, b), fdim(x, y))
#define SCALAR_MADD(x) hd_madd(x, x, -(x))

#define VECTOR_RESULT(vector, scalar) RESULT(vector);
#define DEFINE_FLOAT(kind, bits, lanes) DEFINE_FLOAT_OF(hd_##kind##bits##x##lanes)
#define DEFINE_FLOAT_OF(T)                                                                                             \
  OPERATIONS(real, T) {                                                                                                \
    T a = hd_load(T, pa), b = hd_load(T, pb), c = hd_load(T, pc);                                                      \
    FLOAT_OPERATIONS(VECTOR_RESULT)                                                                                    \
  }

static double rounded(vector_type type, double x) { return type.lane_bytes == 4 ? (float)x : x; }

static double exact_fma(vector_type type, double x, double y, double z) {
  return type.lane_bytes == 4 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

static double real_lane(vector_type type, const any_vector *v, int lane) {
  union {
    float single;
    double wide;
  } value;
  copy_lane(type, &value, 0, v, lane);
  return type.lane_bytes == 4 ? value.single : value.wide;
}

static void fill_with_reals(vector_type type, any_vector *v) {
  static const double edges[] = {
      0,         0.5,        1,          1.5,          2.5,    0x1.fffffep-2, 0x1.fffffffffffffp-2, 0x1p23 - 0.5,
      0x1p23,    0x1p23 + 1, 0x1p24 + 2, 0x1p52 - 0.5, 0x1p52, 0x1p52 + 1,    0x1p53 + 2,           0x1p-140,
      0x1p-1060, FLT_MAX,    INFINITY,   NAN};
  for (int lane = 0; lane < type.lanes; ++lane) {
    double wide = test_random_int(0, 1) ? edges[test_random_int(0, COUNT_OF(edges) - 1)] : test_random_real(0, 9);
    if (test_random_int(0, 1)) wide = -wide;
    float single = (float)wide;
    copy_lane(type, v, lane, type.lane_bytes == 4 ? (void *)&single : (void *)&wide, 0);
  }
}

static void check_real(const char *operation, double got, double expected, double x, double y) {
  bool sign_is_free = x == 0 && y == 0 && (strstr(operation, "min") || strstr(operation, "max"));
  EXPECT(sign_is_free ? got == 0 : same_real(got, expected), "%s is %a, not %a, for a = %a and b = %a", operation, got,
         expected, x, y);
}

#define CHECK_RESULT(vector, scalar) check_real(#vector, real_lane(type, result++, lane), rounded(type, scalar), x, y);

static void check_float(vector_type type, bool fused, operations *run) {
  for (int trial = 0; trial < 10 * ROUNDS; ++trial) {
    any_vector a, b, c, results[MAX_RESULTS];
    fill_with_reals(type, &a);
    fill_with_reals(type, &b);
    fill_with_reals(type, &c);
    run(results, &a, &b, &c);
    for (int lane = 0; lane < type.lanes; ++lane) {
      double x = real_lane(type, &a, lane), y = real_lane(type, &b, lane), z = real_lane(type, &c, lane);
      const any_vector *result = results;
      FLOAT_OPERATIONS(CHECK_RESULT)
    }
  }
}

#define CHECK_FLOAT(kind, bits, lanes)                                                                                 \
  check_float(VECTOR_TYPE(hd_##kind##bits##x##lanes), HD_FUSED, LOCAL(real_hd_##kind##bits##x##lanes));

/* Halves and conversions: X(type, its half) and X(to, from) */

#define HALVES_generic(X) X(hd_f32x4, hd_f32x2) X(hd_u8x16, hd_u8x8) X(hd_i8x4, hd_i8x2) X(hd_i16x8, hd_i16x4)
#define HALVES_avx2(X) HALVES_generic(X) X(hd_f32x8, hd_f32x4) X(hd_f64x4, hd_f64x2) X(hd_i64x4, hd_i64x2)
#define HALVES_avx512(X) HALVES_avx2(X) X(hd_f32x16, hd_f32x8) X(hd_f64x8, hd_f64x4) X(hd_u8x64, hd_u8x32)
#define CONVERSIONS_generic(X)                                                                                         \
  X(hd_f64x2, hd_f32x2)                                                                                                \
  X(hd_f32x2, hd_f64x2)                                                                                                \
  X(hd_f64x2, hd_i32x2) X(hd_i64x2, hd_i32x2) X(hd_i32x4, hd_f32x4) X(hd_i32x4, hd_i8x4) X(hd_f32x4, hd_u8x4)
#define CONVERSIONS_avx2(X)                                                                                            \
  CONVERSIONS_generic(X) X(hd_i64x4, hd_i8x4) X(hd_i64x4, hd_u8x4) X(hd_i32x8, hd_i8x8) X(hd_i32x8, hd_u8x8)           \
      X(hd_f64x4, hd_f32x4) X(hd_f64x4, hd_i32x4) X(hd_i64x4, hd_i32x4) X(hd_i64x4, hd_u32x4) X(hd_f64x4, hd_i64x4)    \
          X(hd_i32x4, hd_i64x4)
#define CONVERSIONS_avx512(X)                                                                                          \
  CONVERSIONS_avx2(X) X(hd_i64x8, hd_i8x8) X(hd_i64x8, hd_u8x8) X(hd_i32x16, hd_i8x16) X(hd_i32x16, hd_u8x16)          \
      X(hd_f64x8, hd_f32x8) X(hd_f64x8, hd_i32x8) X(hd_i64x8, hd_i32x8) X(hd_i64x8, hd_u32x8) X(hd_f32x8, hd_f64x8)    \
          X(hd_i8x8, hd_i64x8) X(hd_i16x8, hd_i64x8) X(hd_i8x8, hd_i32x8) X(hd_i8x16, hd_i32x16)

#define RANDOM_VECTOR(T, v)                                                                                            \
  T v = {0};                                                                                                           \
  for (int lane = 0; lane < HD_LANES_##T; ++lane) v[lane] = (T##_lane)test_random_int(-100, 100)

#define CHECK_HALVES(T, Half)                                                                                          \
  {                                                                                                                    \
    RANDOM_VECTOR(T, v);                                                                                               \
    Half low = hd_low_half(Half, v), high = hd_high_half(Half, v);                                                     \
    for (int lane = 0; lane < HD_LANES_##Half; ++lane)                                                                 \
      EXPECT(low[lane] == v[lane] && high[lane] == v[HD_LANES_##Half + lane], "halves of %s", #T);                     \
  }

#define CHECK_CONVERSION(To, From)                                                                                     \
  {                                                                                                                    \
    RANDOM_VECTOR(From, v);                                                                                            \
    To converted = hd_convert(To, v);                                                                                  \
    for (int lane = 0; lane < HD_LANES_##To; ++lane)                                                                   \
      EXPECT(converted[lane] == (To##_lane)v[lane], "%s from %s", #To, #From);                                         \
  }

static int evaluations;

static int counted_one(void) {
  ++evaluations;
  return 1;
}

/* Nested 24 deep, which would never finish compiling if a macro repeated an operand. */
#define STEP(v) hd_vmax(hd_madd(hd_vabs(v), one, hd_splat(hd_f64x2, counted_one())), hd_vabs(one))
#define STEP4(v) STEP(STEP(STEP(STEP(v))))

/* NOLINTEND(bugprone-macro-parentheses) */

#define SECTION "arithmetic_section.h"
#include "sections.h"
