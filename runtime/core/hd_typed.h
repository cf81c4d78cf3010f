/* What the typed wrappers of every generated header share. Programs use the wrappers, not this. */
#ifndef HD_TYPED_H
#define HD_TYPED_H

#include "heddle.h"

#ifdef __cplusplus
#define HD_STATIC_ASSERT static_assert
#else
#define HD_STATIC_ASSERT _Static_assert
#endif

/* An inline function of a header, for the host only. */
#define HD_WRAPPER static inline __attribute__((unused))

/* Gives a view the shape of its array, or, after a failure, no elements. */
HD_WRAPPER void hd_view_describe(const hd_array *a, const void *data, int rank, int64_t extent[], int64_t stride[],
                                 int64_t lo[]) {
  for (int d = 0; d < rank; d++) {
    extent[d] = a && data ? a->extent[d] : 0;
    stride[d] = a && data ? a->stride[d] : 0;
    lo[d] = a && data ? a->lo[d] : 0;
  }
}

HD_INLINE int64_t hd_view_size(int rank, const int64_t extent[]) {
  uint64_t size = 1; /* wraps harmlessly on the way to an extent of 0 */
  for (int d = 0; d < rank; d++) size *= (uint64_t)extent[d];
  return (int64_t)size;
}

/* The distance in elements from the first element of a view that is not empty to its last. */
HD_INLINE int64_t hd_view_reach(int rank, const int64_t extent[], const int64_t stride[]) {
  int64_t reach = 0;
  for (int d = 0; d < rank; d++) reach += (extent[d] - 1) * stride[d];
  return reach;
}

/* Whether the elements are exactly those from the first to the last. */
HD_INLINE bool hd_view_is_flat(int rank, const int64_t extent[], const int64_t stride[]) {
  const int64_t size = hd_view_size(rank, extent);
  if (size == 0) return true;
  for (int d = 0; d < rank; d++) {
    if (extent[d] > 1 && stride[d] <= 0) return false;
  }
  return hd_view_reach(rank, extent, stride) == size - 1;
}

#endif
