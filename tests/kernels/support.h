// What the tests of generated code share: arrays that free themselves, and ways to set and compare every element.
#ifndef TESTS_KERNELS_SUPPORT_H
#define TESTS_KERNELS_SUPPORT_H

#include "device.h"

#include <inttypes.h>
#include <math.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#define Q test_queue()
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

// An empty handle, and an array of zeros, that are destroyed at the end of the block.
#define HANDLE(Type, a) Type a __attribute__((cleanup(Type##_destroy))) = {0}
#define NEW(Type, a, ...)                                                                                              \
  HANDLE(Type, a);                                                                                                     \
  OK(Type##_create(&(a), __VA_ARGS__))

// An array that ends against an unmapped page.
#define GUARDED(Type, a, ...)                                                                                          \
  HANDLE(Type, a);                                                                                                     \
  OK(Type##_init(&(a), __VA_ARGS__));                                                                                  \
  OK(Type##_alias_host(&(a), test_guarded_end((size_t)Type##_size(&(a)) * sizeof(Type##_value))))

// The first element on the host, up to date.
#define READ(Type, a) ((const Type##_value *)host_elements(&(a).base, HD_READ))
#define WRITE(Type, a) ((Type##_value *)host_elements(&(a).base, HD_READ_WRITE))

// These evaluate an expression for every element. It may use the indices `i`, `j`, `k` and `l`, all of them as
// `cell.index`, and `p`, which counts the elements with the last index fastest.
#define SET(Type, a, value) EACH_CELL(Type, a, HD_READ_WRITE, *element = (value))
#define SAME(Type, a, value)                                                                                           \
  EACH_CELL(Type, a, HD_READ, const Type##_value wanted_element = (value);                                             \
            if (*element != wanted_element) wrong_cell(#a, &cell, *element, wanted_element, __LINE__))
#define NEAR(Type, a, value, tolerance)                                                                                \
  EACH_CELL(Type, a, HD_READ, const double wanted_element = (value);                                                   \
            if (!(fabs(*element - wanted_element) <= (tolerance)))                                                     \
                wrong_cell(#a, &cell, *element, wanted_element, __LINE__))

#define EACH_CELL(Type, a, mode, ...)                                                                                  \
  do {                                                                                                                 \
    Type##_value *const first_element = host_elements(&(a).base, mode);                                                \
    for (Cell cell = first_cell(&(a).base); cell.position < (a).base.size; next_cell(&cell)) {                         \
      __attribute__((unused)) const int64_t p = cell.position, i = cell.index[0], j = cell.index[1],                   \
                                            k = cell.index[2], l = cell.index[3];                                      \
      Type##_value *const element = first_element + cell.offset;                                                       \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
  } while (0)

// Exact comparison of two numbers of any real type.
#define EQUAL(got, wanted) expect_equal(got, wanted, #got, __LINE__)

// Sizes around the edges of vectors, unrolled loops and blocks, and one that is worth several threads.
#define FOR_SIZES(n) for (int64_t size_index = 0, n; ((n) = edge_size(size_index)) >= 0; ++size_index)

typedef struct {
  const hd_array *array;
  int64_t position, offset, index[HD_MAX_RANK];
} Cell;

static inline void *host_elements(const hd_array *a, hd_access mode) {
  void *data = hd_array_host_view(a, mode);
  EXPECT(data, "no host view: %s", hd_last_error());
  return data;
}

static inline Cell first_cell(const hd_array *a) {
  Cell cell = {.array = a};
  for (int d = 0; d < a->rank; ++d) cell.index[d] = a->lo[d];
  return cell;
}

static inline void next_cell(Cell *cell) {
  const hd_array *a = cell->array;
  ++cell->position;
  for (int d = a->rank - 1; d >= 0; --d) {
    cell->offset += a->stride[d];
    if (++cell->index[d] < a->lo[d] + a->extent[d]) return;
    cell->offset -= a->extent[d] * a->stride[d];
    cell->index[d] = a->lo[d];
  }
}

static inline void wrong_cell(const char *name, const Cell *cell, long double got, long double wanted, int line) {
  const int64_t *index = cell->index, *extent = cell->array->extent;
  ck_abort_msg("line %d: %s[%" PRId64 ", %" PRId64 ", %" PRId64 "] of %" PRId64 " x %" PRId64 " x %" PRId64
               " (rank %d) is %.20Lg, not %.20Lg",
               line, name, index[0], index[1], index[2], extent[0], extent[1], extent[2], cell->array->rank, got,
               wanted);
}

static inline void expect_equal(long double got, long double wanted, const char *text, int line) {
  EXPECT(got == wanted || (isnan(got) && isnan(wanted)), "line %d: %s is %.20Lg, not %.20Lg", line, text, got, wanted);
}

static inline int64_t edge_size(int64_t index) {
  static const int64_t sizes[] = {0,  1,  2,  3,  4,  5,  7,   8,   9,   15,   16,  17,
                                  31, 32, 33, 63, 64, 65, 127, 129, 257, 1000, 4099};
  if (index < COUNT_OF(sizes)) return sizes[index];
  return index == COUNT_OF(sizes) ? test_large(300007, 70001) : -1;
}

// A whole number from -8 to 8 that depends on `seed` alone. Sums of their products are exact in any order.
static inline int noise(int64_t seed) {
  const uint64_t mixed = ((uint64_t)seed + 12345) * 0x9e3779b97f4a7c15U;
  return (int)(((mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9U >> 40) % 17) - 8;
}

static inline int noise3(int64_t i, int64_t j, int64_t k) { return noise(i * 1000003 + j * 1009 + k); }

static inline void use_threads(int count) {
#ifdef _OPENMP
  omp_set_num_threads(count);
#else
  (void)count;
#endif
}

// The status of a call, or of the wait after it, which is where a GPU reports what went wrong inside a kernel.
static inline hd_status finished(hd_status status) { return status ? status : hd_queue_wait(Q); }

#endif
