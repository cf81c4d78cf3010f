/* Keeps threads' private copies of arrays, and adds them up. */
#include "hd_copies.h"

#include "hd_threads.h"

#include <string.h>

enum { BAND_GRAIN = 16 };

static hd_kept *list_of(const hd_copies *copies, int thread) {
  return (hd_kept *)(void *)(copies->lists + copies->apart * (size_t)thread);
}

bool hd_keep_copy(hd_copies *copies, int thread, hd_kept copy) {
  if (!copies || copy.elements < HD_LEAST_KEPT) return false;
  hd_kept *const list = list_of(copies, thread);
  const int count = copies->counts[thread];
  for (int k = 0; k < count; k++)
    if (list[k].own == copy.own) return true;
  if (count == HD_COPIES_EACH) return false;
  list[copies->counts[thread]++] = copy;
  memset(copy.own, 0, (size_t)copy.elements * (copy.addend < HD_ADD_I64 ? 4 : 8));
  return true;
}

/* An element that got nothing keeps its bits, as -0 would not if 0 were added. A thread often leaves most of its copy
 * alone, so the array is not touched there. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define DEFINE_ADD(name, type, bits)                                                                                   \
  static void name(void *array, const void *own, int64_t first, int64_t last) {                                        \
    typedef type values __attribute__((vector_size(16)));                                                              \
    typedef bits masks __attribute__((vector_size(16)));                                                               \
    enum { LANES = 16 / sizeof(type) };                                                                                \
    type *const to = array;                                                                                            \
    const type *const from = own;                                                                                      \
    for (; first + BAND_GRAIN <= last; first += BAND_GRAIN) {                                                          \
      values terms[BAND_GRAIN / LANES], old;                                                                           \
      masks any = {0};                                                                                                 \
      memcpy(terms, from + first, sizeof terms);                                                                       \
      for (int k = 0; k < BAND_GRAIN / LANES; k++) any |= (masks)terms[k];                                             \
      if (!(any[0] | any[1] | any[LANES - 2] | any[LANES - 1])) continue;                                              \
      for (int64_t k = 0; k < BAND_GRAIN / LANES; k++) {                                                               \
        memcpy(&old, to + first + k * LANES, sizeof old);                                                              \
        const masks got = (masks)(terms[k] != 0), sums = ((masks)(old + terms[k]) & got) | ((masks)old & ~got);        \
        memcpy(to + first + k * LANES, &sums, sizeof sums);                                                            \
      }                                                                                                                \
    }                                                                                                                  \
    for (; first < last; first++)                                                                                      \
      if (from[first] != 0) to[first] += from[first];                                                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ADD(add_i32, uint32_t, int32_t)
DEFINE_ADD(add_f32, float, int32_t)
DEFINE_ADD(add_i64, uint64_t, int64_t)
DEFINE_ADD(add_f64, double, int64_t)

static void add_band(void *context, int band, int bands) {
  static void (*const adders[])(void *, const void *, int64_t, int64_t) = {add_i32, add_f32, add_i64, add_f64};
  const hd_copies *copies = context;
  for (int thread = 0; thread < copies->threads; thread++)
    for (int k = 0; k < copies->counts[thread]; k++) {
      const hd_kept copy = list_of(copies, thread)[k];
      const int64_t grains = copy.elements / BAND_GRAIN, first = BAND_GRAIN * hd_share_start(grains, band, bands);
      const int64_t last = band == bands - 1 ? copy.elements : BAND_GRAIN * hd_share_start(grains, band + 1, bands);
      adders[copy.addend](copy.array, copy.own, first, last);
    }
}

void hd_add_copies(hd_copies *copies) {
  bool any = false;
  for (int thread = 0; thread < copies->threads; thread++) any |= copies->counts[thread] > 0;
  if (any) hd_parallel(add_band, copies);
}
