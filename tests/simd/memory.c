/* Loads and stores of every kind against lane-by-lane copies, with the touched elements next to unmapped pages. */
#include "hd_simd_gather.h"
#include "hd_simd_groups.h"
#include "lanes.h"

enum { AREA = 1 << 14, ROUNDS = 24, MAX_FIELDS = 8 };

typedef struct {
  any_vector vectors[MAX_FIELDS], mask, offsets;
  void *p;
  int64_t stride;
} operands;

typedef void access_function(operands *);

/* One way of reaching memory. Lane l of vector k is at offsets[l] + k, or else at l * stride + k. */
typedef struct {
  const char *name;
  int fields;
  int stride; /* 0 when it is chosen at run time */
  int offset_bytes;
  bool unsigned_offsets, masked, aligned;
} access_pattern;

/* AREA bytes that start at an unmapped page on even rounds, and end at one on odd rounds. */
static char *guarded_area(int round) {
  static char *areas[2];
  if (!areas[0]) {
    areas[0] = test_guarded_start(AREA);
    areas[1] = test_guarded_end(AREA);
  }
  return areas[round % 2];
}

/* Whether the lane is active: all, none, a leading run, a trailing run, or any. */
static bool choose_active(int round, int lane, int cut) {
  switch (round / 2 % 6) {
  case 0:
    return true;
  case 1:
    return false;
  case 2:
    return lane < cut;
  case 3:
    return lane >= cut;
  default:
    return test_random_int(0, 1);
  }
}

static void check_access(vector_type type, access_pattern how, access_function *access, bool stores) {
  for (int round = 0; round < ROUNDS; ++round) {
    operands in;
    fill_with_noise(in.vectors, sizeof in.vectors);
    in.stride = how.stride ? how.stride : test_random_int(how.fields, 11) * (round % 3 ? 1 : -1);
    int64_t places[64], lowest = INT64_MAX, highest = INT64_MIN;
    bool active[64];
    int cut = (int)test_random_int(1, type.lanes - 1);
    for (int lane = 0; lane < type.lanes; ++lane) {
      active[lane] = !how.masked || choose_active(round, lane, cut);
      set_integer(&in.mask, type.lane_bytes, lane, -active[lane]);
      places[lane] = lane * in.stride;
      if (how.offset_bytes) {
        /* Few distinct offsets, so that lanes collide; unsigned ones have their top bit set. */
        int64_t base = how.unsigned_offsets && how.offset_bytes < 8 ? INT64_C(1) << (8 * how.offset_bytes - 1) : -4;
        places[lane] = base + (active[lane] ? test_random_int(0, 9) : test_random_int(0, 1) ? 100 : -100);
        set_integer(&in.offsets, how.offset_bytes, lane, places[lane]);
      }
      if (active[lane] && places[lane] < lowest) lowest = places[lane];
      if (active[lane] && places[lane] > highest) highest = places[lane];
    }
    if (lowest > highest) lowest = 0, highest = -how.fields;

    size_t span = (highest + how.fields - lowest) * type.lane_bytes;
    char *first = guarded_area(round) + (round % 2 ? AREA - span : 0);
    if (!how.aligned && round >= ROUNDS - 2) first += round % 2 ? -type.lane_bytes : type.lane_bytes;
    in.p = first - lowest * type.lane_bytes;
    fill_with_noise(first, span);

    char expected_memory[AREA];
    any_vector expected[MAX_FIELDS] = {0};
    memcpy(expected_memory, first, span);
    for (int lane = 0; lane < type.lanes; ++lane) {
      for (int k = 0; active[lane] && k < how.fields; ++k) {
        if (stores)
          copy_lane(type, expected_memory, places[lane] + k - lowest, &in.vectors[k], lane);
        else
          copy_lane(type, &expected[k], lane, first, places[lane] + k - lowest);
      }
    }

    access(&in);
    EXPECT(!memcmp(first, expected_memory, span), "%s %s of %s, round %d: wrong memory", how.name,
           stores ? "store" : "load", type.name, round);
    for (int k = 0; !stores && k < how.fields; ++k) {
      EXPECT(!memcmp(&in.vectors[k], &expected[k], (size_t)type.lanes * type.lane_bytes),
             "%s load of %s, round %d: wrong vector %d", how.name, type.name, round, k);
    }
  }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements. */

#define VECTOR(T, k) (*(T##_memory *)&in->vectors[k])
#define MASK(bits, lanes) hd_load(hd_i##bits##x##lanes, &in->mask)
#define OFFSETS(O) hd_load(O, &in->offsets)

/* Defines check_NAME_T, which checks the statements `load` and `store` against the access_pattern that follows. */
#define DEFINE_ACCESS(name, T, load, store, ...)                                                                       \
  HD_TARGET static void LOCAL(load_##name##_##T)(operands * in) {                                                      \
    const T##_lane *p = in->p;                                                                                         \
    load;                                                                                                              \
  }                                                                                                                    \
  HD_TARGET static void LOCAL(store_##name##_##T)(operands * in) {                                                     \
    T##_lane *p = in->p;                                                                                               \
    store;                                                                                                             \
  }                                                                                                                    \
  static void LOCAL(check_##name##_##T)(void) {                                                                        \
    check_access(VECTOR_TYPE(T), (access_pattern){#name, __VA_ARGS__}, LOCAL(load_##name##_##T), false);               \
    check_access(VECTOR_TYPE(T), (access_pattern){#name, __VA_ARGS__}, LOCAL(store_##name##_##T), true);               \
  }

#define DEFINE_SINGLE(kind, bits, lanes) DEFINE_SINGLE_OF(hd_##kind##bits##x##lanes, MASK(bits, lanes))
#define DEFINE_SINGLE_OF(T, mask)                                                                                      \
  DEFINE_ACCESS(plain, T, VECTOR(T, 0) = hd_load(T, p), hd_store(p, VECTOR(T, 0)), .fields = 1, .stride = 1)           \
  DEFINE_ACCESS(streaming, T, hd_prefetch(p); VECTOR(T, 0) = hd_load(T, p), hd_stream(p, VECTOR(T, 0));                \
                hd_stream_fence(), .fields = 1, .stride = 1, .aligned = true)                                          \
  DEFINE_ACCESS(strided, T, VECTOR(T, 0) = hd_load_strided(T, p, in->stride),                                          \
                hd_store_strided(p, in->stride, VECTOR(T, 0)), .fields = 1)                                            \
  DEFINE_ACCESS(masked, T, VECTOR(T, 0) = hd_load_if(T, mask, p), hd_store_if(mask, p, VECTOR(T, 0)), .fields = 1,     \
                .stride = 1, .masked = true)
#define CHECK_SINGLE(kind, bits, lanes)                                                                                \
  LOCAL(check_plain_hd_##kind##bits##x##lanes)();                                                                      \
  LOCAL(check_streaming_hd_##kind##bits##x##lanes)();                                                                  \
  LOCAL(check_strided_hd_##kind##bits##x##lanes)();                                                                    \
  LOCAL(check_masked_hd_##kind##bits##x##lanes)();

#define DEFINE_INDEXED(T, bits, lanes, O)                                                                              \
  DEFINE_ACCESS(by_##O, T, VECTOR(T, 0) = hd_gather(T, p, OFFSETS(O)), hd_scatter(p, OFFSETS(O), VECTOR(T, 0)),        \
                .fields = 1, INDEXED_BY(O))                                                                            \
  DEFINE_ACCESS(masked_by_##O, T, VECTOR(T, 0) = hd_gather_if(T, MASK(bits, lanes), p, OFFSETS(O)),                    \
                hd_scatter_if(MASK(bits, lanes), p, OFFSETS(O), VECTOR(T, 0)), .fields = 1, .masked = true,            \
                INDEXED_BY(O))
#define INDEXED_BY(O) .offset_bytes = sizeof(O##_lane), .unsigned_offsets = (O##_lane)(-1) > 0
#define CHECK_INDEXED(T, bits, lanes, O)                                                                               \
  LOCAL(check_by_##O##_##T)();                                                                                         \
  LOCAL(check_masked_by_##O##_##T)();

/* Every pairing that has an instruction, and some that have none. */
#define INDEXED_generic(X)                                                                                             \
  X(hd_f32x4, 32, 4, hd_i32x4)                                                                                         \
  X(hd_f64x2, 64, 2, hd_i64x2)                                                                                         \
  X(hd_i64x2, 64, 2, hd_u64x2)                                                                                         \
  X(hd_f64x2, 64, 2, hd_i32x2)                                                                                         \
  X(hd_u32x4, 32, 4, hd_u32x4) X(hd_f32x2, 32, 2, hd_i64x2) X(hd_u8x4, 8, 4, hd_i16x4) X(hd_i16x8, 16, 8, hd_u8x8)
#define INDEXED_avx2(X)                                                                                                \
  INDEXED_generic(X) X(hd_f32x8, 32, 8, hd_i32x8) X(hd_i32x4, 32, 4, hd_i64x4) X(hd_f64x4, 64, 4, hd_i32x4)            \
      X(hd_f64x4, 64, 4, hd_i64x4)
#define INDEXED_avx512(X)                                                                                              \
  INDEXED_avx2(X) X(hd_f32x16, 32, 16, hd_i32x16) X(hd_f32x8, 32, 8, hd_i64x8) X(hd_f64x8, 64, 8, hd_i32x8)            \
      X(hd_f64x8, 64, 8, hd_i64x8)

#define FIELDS_2(T) VECTOR(T, 0), VECTOR(T, 1)
#define FIELDS_3(T) FIELDS_2(T), VECTOR(T, 2)
#define FIELDS_4(T) FIELDS_3(T), VECTOR(T, 3)
#define FIELDS_8(T) FIELDS_4(T), VECTOR(T, 4), VECTOR(T, 5), VECTOR(T, 6), VECTOR(T, 7)
#define DEFINE_GROUP(T, N)                                                                                             \
  DEFINE_ACCESS(dense##N, T, hd_load_group(T, N, p, N, FIELDS_##N(T)), hd_store_group(T, N, p, N, FIELDS_##N(T)),      \
                .fields = N, .stride = N)                                                                              \
  DEFINE_ACCESS(spaced##N, T, hd_load_group(T, N, p, in->stride, FIELDS_##N(T)),                                       \
                hd_store_group(T, N, p, in->stride, FIELDS_##N(T)), .fields = N)
#define CHECK_GROUP(T, N)                                                                                              \
  LOCAL(check_dense##N##_##T)();                                                                                       \
  LOCAL(check_spaced##N##_##T)();
#define EACH_SIZE(X, T) X(T, 2) X(T, 3) X(T, 4) X(T, 8)
#define DEFINE_GROUPS(kind, bits, lanes) EACH_SIZE(DEFINE_GROUP, hd_##kind##bits##x##lanes)
#define CHECK_GROUPS(kind, bits, lanes) EACH_SIZE(CHECK_GROUP, hd_##kind##bits##x##lanes)
#define INTEGER_GROUPS(X) X(hd_i32x4, 4) X(hd_u64x2, 3) X(hd_u8x8, 3) X(hd_i16x4, 2)

/* NOLINTEND(bugprone-macro-parentheses) */

#define SECTION "memory_section.h"
#include "sections.h"
