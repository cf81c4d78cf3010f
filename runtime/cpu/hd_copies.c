/* Keeps threads' private copies of arrays, and adds them up. */
#include "hd_copies.h"

#include "hd_threads.h"

#include <string.h>

enum { BAND_GRAIN = 16, BLANK_GRAIN = 128, FETCHED = 32 };

static hd_kept_list *list_of(const hd_copies *copies, int thread) {
  return (hd_kept_list *)(void *)(copies->lists + copies->apart * (size_t)thread);
}

static size_t bytes_of(const hd_kept *copy, int64_t elements) {
  return (size_t)elements * (copy->addend < HD_ADD_I64 ? 4 : 8);
}

void hd_start_copies(const hd_copies *copies, int thread) { list_of(copies, thread)->count = 0; }

bool hd_keep_copy(hd_copies *copies, int thread, hd_kept copy) {
  if (!copies || copy.elements < HD_LEAST_KEPT) return false;
  hd_kept_list *const list = list_of(copies, thread);
  for (int k = 0; k < list->count; k++)
    if (list->copies[k].own == copy.own) return true;
  if (list->count == HD_COPIES_EACH) return false;
  list->copies[list->count++] = copy;
  memset(copy.own, 0, bytes_of(&copy, copy.elements));
  return true;
}

static bool is_blank(const hd_kept *copy, int64_t first) {
  static const uint64_t zeros[BLANK_GRAIN];
  return memcmp((const char *)copy->own + bytes_of(copy, first), zeros, bytes_of(copy, BLANK_GRAIN)) == 0;
}

/* A thread's part of a mesh mostly touches one stretch of the array. The rest of its copy then stays in its own cache,
 * where it is also quick to clear again. */
void hd_finish_copies(const hd_copies *copies, int thread) {
  hd_kept_list *const list = list_of(copies, thread);
  for (hd_kept *copy = list->copies; copy < list->copies + list->count; copy++) {
    while (copy->last - copy->first >= BLANK_GRAIN && is_blank(copy, copy->first)) copy->first += BLANK_GRAIN;
    while (copy->last - copy->first >= BLANK_GRAIN && is_blank(copy, copy->last - BLANK_GRAIN))
      copy->last -= BLANK_GRAIN;
  }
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

/* The elements of a copy that one band adds; there may be none. */
static hd_kept in_band(hd_kept copy, int band, int bands) {
  const int64_t grains = copy.elements / BAND_GRAIN, first = BAND_GRAIN * hd_share_start(grains, band, bands);
  const int64_t last = band == bands - 1 ? copy.elements : BAND_GRAIN * hd_share_start(grains, band + 1, bands);
  if (copy.first < first) copy.first = first;
  if (copy.last > last) copy.last = last;
  return copy;
}

/* Every list and copy is in another core's cache, so their first lines are all asked for at once. */
static void fetch_band(const hd_copies *copies, int band, int bands) {
  for (int thread = 0; thread < copies->threads; thread++) __builtin_prefetch(list_of(copies, thread));
  for (int thread = 0; thread < copies->threads; thread++)
    for (int k = 0; k < list_of(copies, thread)->count; k++) {
      const hd_kept copy = in_band(list_of(copies, thread)->copies[k], band, bands);
      for (int64_t at = copy.first; at < copy.last && at < copy.first + FETCHED; at += BAND_GRAIN / 2)
        __builtin_prefetch((const char *)copy.own + bytes_of(&copy, at));
    }
}

static void add_band(void *context, int band, int bands) {
  static void (*const adders[])(void *, const void *, int64_t, int64_t) = {add_i32, add_f32, add_i64, add_f64};
  const hd_copies *copies = context;
  fetch_band(copies, band, bands);
  /* Each starts with its own, so that they do not all read from one core at a time. */
  for (int turn = 0; turn < copies->threads; turn++) {
    const hd_kept_list *const list = list_of(copies, (band + turn) % copies->threads);
    for (int k = 0; k < list->count; k++) {
      const hd_kept copy = in_band(list->copies[k], band, bands);
      adders[copy.addend](copy.array, copy.own, copy.first, copy.last);
    }
  }
}

void hd_add_copies(hd_copies *copies) {
  bool any = false;
  for (int thread = 0; thread < copies->threads && !any; thread++) any = list_of(copies, thread)->count > 0;
  if (any) hd_parallel(add_band, copies);
}
