/* A stable sort of keys with values, from one pair of arrays into another: stable_sort.cpp, or cub_sort.cu. */
#ifndef BENCH_SORTS_H
#define BENCH_SORTS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void peer_sort_i32(int32_t *keys, int32_t *values, const int32_t *old_keys, const int32_t *old_values, int64_t n);
void peer_sort_f32(float *keys, int32_t *values, const float *old_keys, const int32_t *old_values, int64_t n);
void peer_sort_f64(double *keys, int32_t *values, const double *old_keys, const int32_t *old_values, int64_t n);

#ifdef __cplusplus
}

/* NOLINTBEGIN(bugprone-macro-parentheses): Key is a type. */
#define DEFINE_PEER_SORT(name, Key)                                                                                    \
  void peer_sort_##name(Key *keys, int32_t *values, const Key *old_keys, const int32_t *old_values, int64_t n) {       \
    sort_pairs(keys, values, old_keys, old_values, n);                                                                 \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

#endif
