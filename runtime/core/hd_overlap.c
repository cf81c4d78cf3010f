/* Decides whether two operands share a byte, or one holds a byte twice.
 * For two views that is a linear equation in bounded integers, which is solved exactly at once when they have the same
 * strides. A search that runs long is given up as an overlap. */
#include "hd_internal.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 2 * HD_MAX_RANK, SEARCH_STEPS = 1 << 14 };

/* The sums of step[k] * x[k] for 0 <= x[k] <= most[k], with the steps descending. */
typedef struct sums {
  int count, budget;
  int64_t step[MAX_TERMS], most[MAX_TERMS];
  int64_t reach[MAX_TERMS + 1], divisor[MAX_TERMS + 1]; /* the largest sum, and the gcd, of the terms from k on */
} sums;

static void add_terms(sums *s, const hd_array *a) {
  for (int d = 0; d < a->rank; d++) {
    const int64_t step = llabs(a->stride[d]) * (int64_t)a->type->element_size;
    if (step == 0 || a->extent[d] == 1) continue;
    int at = 0;
    while (at < s->count && s->step[at] > step) at++;
    if (at == s->count || s->step[at] != step) {
      for (int k = s->count++; k > at; k--) s->step[k] = s->step[k - 1], s->most[k] = s->most[k - 1];
      s->step[at] = step;
      s->most[at] = 0;
    }
    s->most[at] += a->extent[d] - 1;
  }
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

static void summarise_terms(sums *s) {
  for (int k = s->count - 1; k >= 0; k--) {
    s->reach[k] = s->reach[k + 1] + s->step[k] * s->most[k];
    s->divisor[k] = gcd(s->step[k], s->divisor[k + 1]);
  }
}

/* Whether some sum of the terms from k on lies in low..high, both included. */
static bool can_reach(sums *s, int k, int64_t low, int64_t high) {
  if (high < 0 || low > s->reach[k]) return false;
  if (low <= 0 || --s->budget < 0) return true;
  if (high / s->divisor[k] * s->divisor[k] < low) return false;
  const int64_t step = s->step[k], short_by = low - s->reach[k + 1];
  for (int64_t x = short_by > 0 ? (short_by + step - 1) / step : 0; x <= s->most[k] && x * step <= high; x++)
    if (can_reach(s, k + 1, low - x * step, high - x * step)) return true;
  return false;
}

/* Two subscripts meet if some steps forward along one dimension are undone by steps either way along finer ones. */
bool hd_shape_repeats(const hd_array *shape) {
  if (shape->contiguous || shape->size == 0) return false;
  sums terms = {.budget = SEARCH_STEPS};
  add_terms(&terms, shape);
  summarise_terms(&terms);
  int dimensions = 0;
  for (int d = 0; d < shape->rank; d++) dimensions += shape->extent[d] > 1;
  if (terms.count < dimensions) return true; /* a stride is 0, or two are equal */
  for (int k = 0; k < terms.count; k++) {
    const int64_t gap = terms.reach[k + 1] - terms.step[k];
    if (gap < 0) continue;
    sums undone = terms;
    undone.most[k]--;
    for (int finer = k + 1; finer < terms.count; finer++) undone.most[finer] *= 2;
    summarise_terms(&undone);
    if (can_reach(&undone, k, gap, gap)) return true;
  }
  return false;
}

/* A view with its place in memory. Addresses only ever meet as differences. */
typedef struct placed {
  int64_t low, end;
  const hd_array *array;
  int operand;
  int64_t key; /* to sort by */
} placed;

static placed place(const hd_array *a, const char *storage_start, int operand) {
  const hd_span span = hd_shape_span(a);
  const int64_t first = (int64_t)(intptr_t)storage_start + a->byte_offset;
  return (placed){first + span.lowest, first + span.end, a, operand, 0};
}

static bool views_meet(const placed *a, const placed *b) {
  if (a->end <= b->low || b->end <= a->low) return false;
  sums s = {.budget = SEARCH_STEPS};
  add_terms(&s, a->array);
  add_terms(&s, b->array);
  summarise_terms(&s);
  /* Walk up from a's lowest element and down from b's highest, until the two elements share a byte. */
  const int64_t a_bytes = (int64_t)a->array->type->element_size, b_bytes = (int64_t)b->array->type->element_size;
  const int64_t distance = b->end - b_bytes - a->low;
  return can_reach(&s, 0, distance - (a_bytes - 1), distance + (b_bytes - 1));
}

bool hd_views_meet(const hd_array *a, const char *a_start, const hd_array *b, const char *b_start) {
  const placed x = place(a, a_start, 0), y = place(b, b_start, 1);
  return views_meet(&x, &y);
}

static bool flat_arrays_meet(const hd_array *a, const hd_array *b) {
  if (a->size == 0 || b->size == 0) return false;
  for (hd_side i = HD_HOST; i <= HD_DEVICE; i++)
    for (hd_side j = HD_HOST; j <= HD_DEVICE; j++) {
      const char *a_start = hd_store_data(hd_store_of(a), i), *b_start = hd_store_data(hd_store_of(b), j);
      if (a_start && b_start && hd_views_meet(a, a_start, b, b_start)) return true;
    }
  return false;
}

bool hd_same_view(const hd_array *a, const hd_array *b) {
  if (a->rank != b->rank || a->type->element_size != b->type->element_size) return false;
  for (int d = 0; d < a->rank; d++)
    if (a->extent[d] != b->extent[d] || a->lo[d] != b->lo[d] || (a->extent[d] > 1 && a->stride[d] != b->stride[d]))
      return false;
  for (hd_side side = HD_HOST; side <= HD_DEVICE; side++) {
    const char *a_start = hd_store_data(hd_store_of(a), side), *b_start = hd_store_data(hd_store_of(b), side);
    if (a_start && b_start && a_start + a->byte_offset == b_start + b->byte_offset) return true;
  }
  return false;
}

/* The innermost arrays of one or two operands, once for each side that they have. */
typedef struct leaves {
  placed *items; /* null while counting */
  size_t count, capacity;
  int operand;
} leaves;

static hd_status collect(const hd_array *a, void *context) {
  leaves *list = context;
  if (hd_is_nested(a) || a->size == 0) return HD_OK;
  if (!list->items) list->capacity += 2;
  for (hd_side side = HD_HOST; list->items && side <= HD_DEVICE; side++) {
    const char *start = hd_store_data(hd_store_of(a), side);
    if (start) list->items[list->count++] = place(a, start, list->operand);
  }
  return HD_OK;
}

static int by_key(const void *a, const void *b) {
  const int64_t x = ((const placed *)a)->key, y = ((const placed *)b)->key;
  return (x > y) - (x < y);
}

/* Sorts by address, modulo `period` unless that is 0. */
static void sort_views(placed *items, size_t count, int64_t period) {
  bool sorted = true;
  for (size_t k = 0; k < count; k++) {
    items[k].key = period ? (int64_t)((uint64_t)items[k].low % (uint64_t)period) : items[k].low;
    sorted = sorted && (k == 0 || items[k - 1].key <= items[k].key);
  }
  if (!sorted) qsort(items, count, sizeof *items, by_key);
}

/* The bytes that a view spans, modulo `period`. */
static int64_t width_modulo(const hd_array *a, int64_t period) {
  const int64_t element = (int64_t)a->type->element_size;
  int64_t width = element;
  for (int d = 0; d < a->rank; d++) width += (a->extent[d] - 1) * (llabs(a->stride[d]) * element % period);
  return width;
}

/* The columns of one matrix all span each other, but lie apart modulo its pitch, which spares testing every pair. */
static bool interleave(placed *items, size_t count) {
  sums first = {0};
  add_terms(&first, items[0].array);
  const int64_t period = first.step[0];
  if (period == 0) return false;
  sort_views(items, count, period);
  for (size_t k = 0; k < count; k++) {
    const int64_t next = k + 1 < count ? items[k + 1].key : items[0].key + period;
    if (items[k].key + width_modulo(items[k].array, period) <= next) continue;
    sort_views(items, count, 0);
    return false;
  }
  return true;
}

/* Whether two of some views that are sorted by address meet; with `across`, only those of different operands count. */
static bool any_pair_meets(const placed *items, size_t count, bool across) {
  for (const placed *x = items; x < items + count; x++)
    for (const placed *y = x + 1; y < items + count && y->low < x->end; y++)
      if ((!across || x->operand != y->operand) && views_meet(x, y)) return true;
  return false;
}

/* Whether an innermost array of `a` meets one of `b`, or, if `b` is null, another of its own. */
static hd_status nested_arrays_meet(const hd_array *a, const hd_array *b, bool *meet) {
  leaves list = {0};
  void *memory;
  HD_TRY(hd_visit(a, collect, &list));
  if (b) HD_TRY(hd_visit(b, collect, &list));
  HD_TRY(hd_thread_workspace(HD_RUNTIME_SLOT, list.capacity * sizeof(placed), &memory));
  list.items = memory;
  HD_TRY(hd_visit(a, collect, &list));
  list.operand = 1;
  if (b) HD_TRY(hd_visit(b, collect, &list));
  sort_views(list.items, list.count, 0);
  /* A sweep over the clusters of views whose spans touch. */
  for (size_t first = 0, count; first < list.count && !*meet; first += count) {
    placed *cluster = list.items + first;
    int64_t end = cluster->end;
    bool mixed = !b;
    for (count = 1; first + count < list.count && cluster[count].low < end; count++) {
      if (cluster[count].end > end) end = cluster[count].end;
      mixed = mixed || cluster[count].operand != cluster->operand;
    }
    *meet = count > 1 && mixed && !interleave(cluster, count) && any_pair_meets(cluster, count, b != NULL);
  }
  return HD_OK;
}

typedef struct distinctness {
  const hd_array *outermost;
  bool in_doubt; /* some inner array is not the only way to its memory */
} distinctness;

static hd_status check_repeats(const hd_array *a, void *context) {
  distinctness *found = context;
  if (a != found->outermost)
    found->in_doubt |= hd_array_use_count(a) > 1 || (a->storage->may_alias && !hd_is_nested(a));
  if (!hd_store_of(a)->repeats || !hd_shape_repeats(a)) return HD_OK;
  return hd_fail(HD_ERR_OVERLAP, "the array is written, but with extents %s and strides %s it repeats elements",
                 hd_list(a->extent, a->rank).text, hd_list(a->stride, a->rank).text);
}

hd_status hd_check_distinct(const hd_array *a) {
  const hd_findings known = hd_survey_findings(a);
  if (known.writable && known.unaliased && known.unshared) return HD_OK;
  distinctness found = {a, false};
  bool meet = false;
  HD_TRY(hd_visit(a, check_repeats, &found));
  if (found.in_doubt) HD_TRY(nested_arrays_meet(a, NULL, &meet));
  return meet ? hd_fail(HD_ERR_OVERLAP, "the array is written, but two of its inner arrays share elements") : HD_OK;
}

static hd_status check_pair(const hd_call *call, int written, int other, bool same_view_is_safe) {
  const hd_operand *x = &call->operands[written], *y = &call->operands[other];
  const hd_array *a = x->array, *b = y->array;
  bool meet = false;
  if (!hd_is_nested(a) && !hd_is_nested(b)) {
    meet = flat_arrays_meet(a, b);
  } else {
    if (same_view_is_safe && hd_same_view(a, b)) return HD_OK;
    const hd_status status = nested_arrays_meet(a, b, &meet);
    if (status != HD_OK) return hd_fail_within(status, "%s", call->kernel);
  }
  if (!meet) return HD_OK;
  if (!hd_same_view(a, b))
    return hd_call_fail(call, HD_ERR_OVERLAP, "%s (extents %s) is written and shares elements with %s (extents %s)",
                        x->name, hd_list(a->extent, a->rank).text, y->name, hd_list(b->extent, b->rank).text);
  if (same_view_is_safe) return HD_OK;
  return hd_call_fail(call, HD_ERR_OVERLAP,
                      "%s is written and is the same array as %s, which this kernel cannot do in place", x->name,
                      y->name);
}

static bool spans_meet(const hd_store *a, hd_side i, const hd_store *b, hd_side j) {
  return __atomic_load_n(&a->low[i], __ATOMIC_RELAXED) < __atomic_load_n(&b->end[j], __ATOMIC_RELAXED) &&
         __atomic_load_n(&b->low[j], __ATOMIC_RELAXED) < __atomic_load_n(&a->end[i], __ATOMIC_RELAXED);
}

static bool stores_apart(const hd_store *a, const hd_store *b, bool plain) {
  if (hd_storages_apart(&a->head, &b->head, plain)) return true;
  if (a == b || a->type.inner || b->type.inner) return false;
  return !spans_meet(a, HD_HOST, b, HD_HOST) && !spans_meet(a, HD_DEVICE, b, HD_DEVICE) &&
         !spans_meet(a, HD_HOST, b, HD_DEVICE) && !spans_meet(a, HD_DEVICE, b, HD_HOST);
}

static bool operands_apart(const hd_call *call, int i, int j) {
  return stores_apart(hd_store_of(call->operands[i].array), hd_store_of(call->operands[j].array), call->plain);
}

/* Whether one array is flat, and plainly apart from each inner array of the other. That spares sorting them. */
static bool is_apart_from_rows(const hd_array *flat, const hd_array *nested) {
  if (hd_is_nested(flat) || !hd_is_nested(nested)) return false;
  if (hd_survey_findings(nested).unaliased && !flat->storage->may_alias && !hd_is_watched(hd_store_of(flat)))
    return true;
  for (int64_t p = 0; p < nested->size; p++) {
    const hd_store *row = hd_store_of(hd_inner_array(nested, p));
    if (row && !stores_apart(hd_store_of(flat), row, false)) return false;
  }
  return true;
}

/* Whether written operand `i` is the one of a pair that answers for it. */
static bool answers_for(const hd_call *call, int i, int j) { return j > i || call->operands[j].mode == HD_READ; }

/* The usual case, in a tight loop: each operand is the only one on storage that nothing else reaches. */
static bool have_own_storage(const hd_call *call) {
  enum { MOST = 256 };
  const hd_storage *storages[MOST];
  if (call->count > MOST) return false;
  for (int i = 0; i < call->count; i++) {
    const hd_storage *own = storages[i] = call->operands[i].array->storage;
    bool shared = own->may_alias;
    for (int j = 0; j < i; j++) shared |= storages[j] == own;
    if (shared) return false;
  }
  return true;
}

bool hd_call_is_apart(const hd_call *call) {
  if (have_own_storage(call)) return true;
  for (int i = 0; i < call->count; i++)
    for (int j = 0; call->operands[i].mode != HD_READ && j < call->count; j++)
      if (answers_for(call, i, j) && !operands_apart(call, i, j)) return false;
  return true;
}

static bool are_twins(const hd_twins *twins, int i, int j) {
  return twins && twins->allowed[twins->class_of[i] * twins->classes + twins->class_of[j]] == '1';
}

/* Whether an array of flat arrays is the only way to their memory. */
static bool owns_its_rows(const hd_array *a) {
  if (!hd_is_nested(a) || a->type->inner->inner) return false;
  const hd_findings known = hd_survey_findings(a);
  if (known.unaliased && known.unshared) return true;
  for (int64_t p = 0; p < a->size; p++) {
    const hd_array *inner = hd_inner_array(a, p);
    if (inner->storage && (inner->storage->may_alias || hd_array_use_count(inner) > 1)) return false;
  }
  return true;
}

hd_status hd_call_disjoint_general(const hd_call *call, const hd_twins *twins) {
  if (have_own_storage(call)) return HD_OK;
  const hd_operand *operands = call->operands;
  /* Two such owners need no sweep over their rows. A bit each, for the first operands. */
  enum { BITS = 64 };
  uint64_t owners = 0;
  bool writes_rows = false;
  for (int i = 0; i < call->count; i++) writes_rows |= operands[i].mode != HD_READ && hd_is_nested(operands[i].array);
  for (int i = 0; writes_rows && i < call->count && i < BITS; i++)
    owners |= (uint64_t)owns_its_rows(operands[i].array) << i;
  for (int i = 0; i < call->count; i++)
    for (int j = 0; operands[i].mode != HD_READ && j < call->count; j++) {
      if (!answers_for(call, i, j) || operands_apart(call, i, j)) continue;
      const hd_array *a = operands[i].array, *b = operands[j].array;
      const bool both_own = i < BITS && j < BITS && (owners >> i & owners >> j & 1);
      if ((both_own && a->storage != b->storage) || is_apart_from_rows(a, b) || is_apart_from_rows(b, a)) continue;
      HD_TRY(check_pair(call, i, j, are_twins(twins, i, j)));
    }
  return HD_OK;
}
