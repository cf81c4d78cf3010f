// Array types and helpers that the runtime's tests share. They use the rank-generic calls, and need no generated code.
#ifndef TESTS_RUNTIME_SUPPORT_H
#define TESTS_RUNTIME_SUPPORT_H

#include "device.h"
#include "hd_call.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define REAL_TYPE(type_name, type_rank, ...)                                                                           \
  { .name = (type_name), .rank = (type_rank), .element_size = 8, .element_align = 8, .dtype = "<f8", __VA_ARGS__ }
#define NESTED_TYPE(type_name, inner_type)                                                                             \
  { .name = (type_name), .rank = 1, .element_size = sizeof(hd_array), .element_align = 8, .inner = &(inner_type) }

static const hd_array_type Vec = REAL_TYPE("Vec", 1, .layout = HD_LAYOUT_RIGHT);
static const hd_array_type Mat = REAL_TYPE("Mat", 2, .layout = HD_LAYOUT_RIGHT);
static const hd_array_type Left = REAL_TYPE("Left", 2, .layout = HD_LAYOUT_LEFT);
static const hd_array_type Strided = REAL_TYPE("Strided", 2, .layout = HD_LAYOUT_STRIDED);
static const hd_array_type Shifted = REAL_TYPE("Shifted", 2, .offset = true);
static const hd_array_type Triples = REAL_TYPE("Triples", 2, .shape = {0, 3});
static const hd_array_type Ragged = NESTED_TYPE("Ragged", Vec);
static const hd_array_type Forest = NESTED_TYPE("Forest", Ragged);

#define NEEDS_TWO_SIDES()                                                                                              \
  if (!test_has_two_sides()) SKIP("the cpu device has one side")

// The offset in elements of the p-th element, last index fastest.
static inline int64_t offset_of(const hd_array *a, int64_t p) {
  int64_t offset = 0;
  for (int d = a->rank - 1; d >= 0; p /= a->extent[d--]) offset += p % a->extent[d] * a->stride[d];
  return offset;
}

static inline double *view(const hd_array *a, hd_access mode) {
  double *data = hd_array_host_view(a, mode);
  EXPECT(data, "no host view: %s", hd_last_error());
  return data;
}

static inline double element(const hd_array *a, int64_t p) { return view(a, HD_READ)[offset_of(a, p)]; }

static inline hd_array zeros(const hd_array_type *type, const int64_t extent[]) {
  hd_array a;
  OK(hd_array_create(&a, type, extent));
  return a;
}

// Holds 0, 1, 2, ..., last index fastest.
static inline hd_array counting(const hd_array_type *type, const int64_t extent[]) {
  const hd_array a = zeros(type, extent);
  double *data = view(&a, HD_OVERWRITE);
  for (int64_t p = 0; p < a.size; p++) data[offset_of(&a, p)] = (double)p;
  return a;
}

static inline void expect_counting(const hd_array *a) {
  const double *data = view(a, HD_READ);
  for (int64_t p = 0; p < a->size; p++)
    EXPECT(data[offset_of(a, p)] == (double)p, "element %lld is %g", (long long)p, data[offset_of(a, p)]);
}

static inline hd_array slice(const hd_array *a, const int64_t lo[], const int64_t hi[]) {
  hd_array part;
  OK(hd_array_slice(&part, a, lo, hi));
  return part;
}

static inline hd_array alias(const hd_array_type *type, const int64_t extent[], const int64_t stride[], void *p) {
  hd_array a;
  OK(hd_array_init(&a, type, extent));
  if (stride) OK(hd_array_strides(&a, stride));
  OK(hd_array_alias_host(&a, p));
  return a;
}

static inline void fill(hd_queue *q, hd_array *a, double value) { OK(hd_array_fill(q, a, &value)); }

// What a kernel that writes `written` says to these two arguments.
static inline hd_status overlap(const hd_array *written, const hd_array *other, bool same_view_is_safe) {
  hd_operand operands[] = {{"y", written, HD_READ, NULL}, {"x", other, HD_READ, NULL}};
  hd_call call;
  OK(hd_call_open(&call, test_queue(), "axpy", operands, 2));
  operands[0].mode = HD_READ_WRITE; // only now, so that it may repeat its own elements
  const uint16_t classes[] = {0, 0};
  const hd_twins twins = {classes, 1, same_view_is_safe ? "1" : "0"};
  return hd_call_disjoint_general(&call, &twins);
}

// A queue whose counters start at 0.
static inline hd_queue *new_queue(const char *device) {
  hd_queue *q = NULL;
  OK(hd_queue_create(&q, device));
  return q;
}

// The queue has moved so many doubles each way; on the cpu device, none.
#define EXPECT_MOVED(q, up, down) expect_moved(q, up, down, __LINE__)
static inline void expect_moved(const hd_queue *q, int64_t up, int64_t down, int line) {
  const hd_stats stats = hd_queue_stats(q);
  const int64_t bytes = test_has_two_sides() ? 8 : 0;
  EXPECT(stats.bytes_to_device == up * bytes && stats.bytes_to_host == down * bytes,
         "line %d: moved %lld bytes up and %lld down", line, (long long)stats.bytes_to_device,
         (long long)stats.bytes_to_host);
}

#define DESTROY(...) destroy_all((hd_array *[]){__VA_ARGS__, NULL})
static inline void destroy_all(hd_array *arrays[]) {
  for (; *arrays; arrays++) hd_array_destroy(*arrays);
}

#endif
