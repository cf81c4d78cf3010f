/* The typed interface of an array type A, which a generated header defines through these macros. Each function wraps
 * the hd_array_* function of the same name. */
#ifndef HD_WRAPPERS_H
#define HD_WRAPPERS_H

#include "hd_typed.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* A is a counted handle to storage that knows which side is current; {0} is an empty one. A_view is plain data that
 * owns nothing; its `data` points at the first element, and is null after a failure. */
#define HD_ARRAY_TYPES(A, value_type, index_type, rank)                                                                \
  typedef value_type A##_value;                                                                                        \
  typedef index_type A##_index;                                                                                        \
  enum { A##_rank = rank };                                                                                            \
  typedef struct A {                                                                                                   \
    hd_array base;                                                                                                     \
  } A;                                                                                                                 \
  typedef struct A##_view {                                                                                            \
    A##_value *data;                                                                                                   \
    int64_t extent[rank], stride[rank], lo[rank];                                                                      \
  } A##_view;

#define HD_UNWRAP(...) __VA_ARGS__

/* These fill the handle `a` without reading it. The parameters end with the extents that are not fixed. */
#define HD_ARRAY_CREATORS(A, parameters, extents)                                                                      \
  HD_WRAPPER hd_status A##_create parameters {                                                                         \
    const int64_t extent[] = {HD_UNWRAP extents};                                                                      \
    return hd_array_create((hd_array *)a, &A##_type, extent);                                                          \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_create_uninit parameters {                                                                  \
    const int64_t extent[] = {HD_UNWRAP extents};                                                                      \
    return hd_array_create_uninit((hd_array *)a, &A##_type, extent);                                                   \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_create_device(hd_queue *q, HD_UNWRAP parameters) {                                          \
    const int64_t extent[] = {HD_UNWRAP extents};                                                                      \
    return hd_array_create_device(q, (hd_array *)a, &A##_type, extent);                                                \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_init parameters {                                                                           \
    const int64_t extent[] = {HD_UNWRAP extents};                                                                      \
    return hd_array_init((hd_array *)a, &A##_type, extent);                                                            \
  }

#define HD_ARRAY_OFFSET(A, parameters, bounds)                                                                         \
  HD_WRAPPER hd_status A##_offset parameters {                                                                         \
    const int64_t lo[] = {HD_UNWRAP bounds};                                                                           \
    return hd_array_offset((hd_array *)a, lo);                                                                         \
  }

/* Making and changing handles. Aliased memory stays the caller's. */
#define HD_ARRAY_HANDLES(A)                                                                                            \
  HD_WRAPPER hd_status A##_load(struct A *a, const char *path) {                                                       \
    return hd_array_load((hd_array *)a, &A##_type, path);                                                              \
  }                                                                                                                    \
  HD_WRAPPER void A##_share(struct A *dst, const struct A *src) {                                                      \
    hd_array_share((hd_array *)dst, (const hd_array *)src);                                                            \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_deep_copy(struct A *dst, const struct A *src) {                                             \
    return hd_array_deep_copy((hd_array *)dst, (const hd_array *)src);                                                 \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_slice(struct A *dst, const struct A *src, const int64_t lo[A##_rank],                       \
                                 const int64_t hi[A##_rank]) {                                                         \
    return hd_array_slice((hd_array *)dst, (const hd_array *)src, lo, hi);                                             \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_alias_host(struct A *a, A##_value *p) { return hd_array_alias_host((hd_array *)a, p); }     \
  HD_WRAPPER hd_status A##_alias_device(hd_queue *q, struct A *a, A##_value *p) {                                      \
    return hd_array_alias_device(q, (hd_array *)a, p);                                                                 \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_strides(struct A *a, const int64_t s[A##_rank]) {                                           \
    return hd_array_strides((hd_array *)a, s);                                                                         \
  }                                                                                                                    \
  HD_WRAPPER void A##_swap(struct A *a, struct A *b) { hd_array_swap((hd_array *)a, (hd_array *)b); }                  \
  HD_WRAPPER void A##_destroy(struct A *a) { hd_array_destroy((hd_array *)a); }

#define HD_ARRAY_QUESTIONS(A)                                                                                          \
  HD_WRAPPER int64_t A##_size(const struct A *a) { return hd_array_size((const hd_array *)a); }                        \
  HD_WRAPPER int64_t A##_extent(const struct A *a, int64_t d) { return hd_array_extent((const hd_array *)a, d); }      \
  HD_WRAPPER int64_t A##_stride(const struct A *a, int64_t d) { return hd_array_stride((const hd_array *)a, d); }      \
  HD_WRAPPER int64_t A##_lo(const struct A *a, int64_t d) { return hd_array_lo((const hd_array *)a, d); }              \
  HD_WRAPPER int64_t A##_use_count(const struct A *a) { return hd_array_use_count((const hd_array *)a); }              \
  HD_WRAPPER bool A##_is_alloc(const struct A *a) { return hd_array_is_alloc((const hd_array *)a); }                   \
  HD_WRAPPER bool A##_is_host_alloc(const struct A *a) { return hd_array_is_host_alloc((const hd_array *)a); }         \
  HD_WRAPPER bool A##_is_device_alloc(const struct A *a) { return hd_array_is_device_alloc((const hd_array *)a); }     \
  HD_WRAPPER bool A##_is_host_alias(const struct A *a) { return hd_array_is_host_alias((const hd_array *)a); }         \
  HD_WRAPPER bool A##_is_device_alias(const struct A *a) { return hd_array_is_device_alias((const hd_array *)a); }     \
  HD_WRAPPER bool A##_is_contiguous(const struct A *a) { return hd_array_is_contiguous((const hd_array *)a); }

/* Moving data. Kernels and views transfer what they need by themselves. */
#define HD_ARRAY_TRANSFERS(A)                                                                                          \
  HD_WRAPPER hd_status A##_fill(hd_queue *q, struct A *a, A##_value value) {                                           \
    return hd_array_fill(q, (hd_array *)a, &value);                                                                    \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_copy_to_device(hd_queue *q, struct A *a) {                                                  \
    return hd_array_copy_to_device(q, (hd_array *)a);                                                                  \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_copy_to_host(struct A *a) { return hd_array_copy_to_host((hd_array *)a); }                  \
  HD_WRAPPER hd_status A##_move_to_device(hd_queue *q, struct A *a) {                                                  \
    return hd_array_move_to_device(q, (hd_array *)a);                                                                  \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_move_to_host(struct A *a) { return hd_array_move_to_host((hd_array *)a); }                  \
  HD_WRAPPER hd_status A##_copy_in(hd_queue *q, struct A *a, const A##_value *p, hd_direction dir, int64_t count,      \
                                   int64_t offset) {                                                                   \
    return hd_array_copy_in(q, (hd_array *)a, p, dir, count, offset);                                                  \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_copy_out(hd_queue *q, const struct A *a, A##_value *p, hd_direction dir, int64_t count,     \
                                    int64_t offset) {                                                                  \
    return hd_array_copy_out(q, (const hd_array *)a, p, dir, count, offset);                                           \
  }                                                                                                                    \
  HD_WRAPPER hd_status A##_save(const struct A *a, const char *path) {                                                 \
    return hd_array_save((const hd_array *)a, path);                                                                   \
  }

/* A raw pointer makes no transfer, and is null if its side is absent. A view brings its side up to date and, unless
 * HD_READ, makes the other stale; take a new one after a kernel. */
#define HD_ARRAY_VIEWS(A)                                                                                              \
  HD_WRAPPER A##_value *A##_host_data(const struct A *a) {                                                             \
    return (A##_value *)hd_array_host_data((const hd_array *)a);                                                       \
  }                                                                                                                    \
  HD_WRAPPER A##_value *A##_device_data(const struct A *a) {                                                           \
    return (A##_value *)hd_array_device_data((const hd_array *)a);                                                     \
  }                                                                                                                    \
  HD_WRAPPER A##_view A##_host_view(const struct A *a, hd_access mode) {                                               \
    A##_view v;                                                                                                        \
    v.data = (A##_value *)hd_array_host_view((const hd_array *)a, mode);                                               \
    hd_view_describe((const hd_array *)a, v.data, A##_rank, v.extent, v.stride, v.lo);                                 \
    return v;                                                                                                          \
  }                                                                                                                    \
  HD_WRAPPER A##_view A##_device_view(hd_queue *q, const struct A *a, hd_access mode) {                                \
    A##_view v;                                                                                                        \
    v.data = (A##_value *)hd_array_device_view(q, (const hd_array *)a, mode);                                          \
    hd_view_describe((const hd_array *)a, v.data, A##_rank, v.extent, v.stride, v.lo);                                 \
    return v;                                                                                                          \
  }

/* Elements, on the host and in device code. `first` and `last` are null if the view is empty; `begin` and `end`, which
 * go in memory order, unless it is contiguous. */
#define HD_ARRAY_ELEMENTS(A)                                                                                           \
  HD_INLINE A##_value *A##_first(A##_view v) { return hd_view_size(A##_rank, v.extent) ? v.data : NULL; }              \
  HD_INLINE A##_value *A##_last(A##_view v) {                                                                          \
    return hd_view_size(A##_rank, v.extent) ? v.data + hd_view_reach(A##_rank, v.extent, v.stride) : NULL;             \
  }                                                                                                                    \
  HD_INLINE A##_value *A##_begin(A##_view v) { return hd_view_is_flat(A##_rank, v.extent, v.stride) ? v.data : NULL; } \
  HD_INLINE A##_value *A##_end(A##_view v) { return A##_begin(v) ? v.data + hd_view_size(A##_rank, v.extent) : NULL; }

/* All the functions whose form does not depend on the type's shape. */
#define HD_ARRAY_FUNCTIONS(A)                                                                                          \
  HD_ARRAY_HANDLES(A) HD_ARRAY_QUESTIONS(A) HD_ARRAY_TRANSFERS(A) HD_ARRAY_VIEWS(A) HD_ARRAY_ELEMENTS(A)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
