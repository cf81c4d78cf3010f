/* What the SIMD tests share: the lists of vector types, and scalar access to lanes whose type is known at run time. */
#ifndef TESTS_SIMD_LANES_H
#define TESTS_SIMD_LANES_H

#include "harness.h"
#include "hd_simd.h"

#include <math.h>
#include <string.h>

/* X(kind, lane bits, lanes) for each type of at most a section's width. */
#define FLOATS_generic(X) X(f, 32, 2) X(f, 32, 4) X(f, 64, 2)
#define FLOATS_avx2(X) FLOATS_generic(X) X(f, 32, 8) X(f, 64, 4)
#define FLOATS_avx512(X) FLOATS_avx2(X) X(f, 32, 16) X(f, 64, 8)
#define INTEGERS_generic(X, k)                                                                                         \
  X(k, 8, 2) X(k, 8, 4) X(k, 8, 8) X(k, 8, 16) X(k, 16, 2) X(k, 16, 4) X(k, 16, 8) X(k, 32, 2) X(k, 32, 4) X(k, 64, 2)
#define INTEGERS_avx2(X, k) INTEGERS_generic(X, k) X(k, 8, 32) X(k, 16, 16) X(k, 32, 8) X(k, 64, 4)
#define INTEGERS_avx512(X, k) INTEGERS_avx2(X, k) X(k, 8, 64) X(k, 16, 32) X(k, 32, 16) X(k, 64, 8)
#define FLOATS(X) HD_PASTE(FLOATS_, HD_ISA)(X)
#define INTEGERS(X, kind) HD_PASTE(INTEGERS_, HD_ISA)(X, kind)

/* The name that something has in the current section. */
#define LOCAL(name) HD_PASTE(name##_, HD_ISA)
#define SECTION_TEST(name) SECTION_TEST_EACH(name, 1)
#define SECTION_TEST_EACH(name, count) SECTION_TEST_NAMED(LOCAL(name), count)
#define SECTION_TEST_NAMED(name, count) TEST_EACH(name, count)

#define HOST_HAS_generic true
#define HOST_HAS_avx2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define HOST_HAS_avx512                                                                                                \
  (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&    \
   __builtin_cpu_supports("avx512vl"))
#define NEED_SECTION()                                                                                                 \
  if (!LOCAL(HOST_HAS)) SKIP("this processor lacks the instruction set")

typedef struct {
  const char *name;
  int lane_bytes, lanes;
} vector_type;

#define VECTOR_TYPE(T) ((vector_type){#T, sizeof(T##_lane), HD_LANES_##T})

/* Room for any vector, or for a mask or offsets that go with one. */
typedef struct {
  _Alignas(64) unsigned char bytes[64];
} any_vector;

static inline void fill_with_noise(void *bytes, size_t count) {
  for (size_t i = 0; i < count; ++i) ((unsigned char *)bytes)[i] = (unsigned char)test_random();
}

static inline void set_integer(any_vector *v, int lane_bytes, int lane, int64_t value) {
  int8_t as8 = (int8_t)value;
  int16_t as16 = (int16_t)value;
  int32_t as32 = (int32_t)value;
  const void *by_size[] = {[1] = &as8, [2] = &as16, [4] = &as32, [8] = &value};
  memcpy(v->bytes + lane * lane_bytes, by_size[lane_bytes], lane_bytes);
}

static inline void copy_lane(vector_type type, void *to, int64_t to_lane, const void *from, int64_t from_lane) {
  memcpy((char *)to + to_lane * type.lane_bytes, (const char *)from + from_lane * type.lane_bytes, type.lane_bytes);
}

/* Equal, zeros in their sign too, or both NaN. */
static inline bool same_real(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

#endif
