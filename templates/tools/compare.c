/* When two results count as the same. Integers must be equal. A real may be off by the tolerance, times its own size or
 * the typical size in its array, whichever is greater; and by a few times as much as jitter moves the reference's own
 * result, since there the kernel magnifies any rounding. One that moves far is not judged. */
#include "hd_tool.h"

#include <math.h>

static const double JITTER_ALLOWANCE = 8, FAR_OFF = 0.01;

static number scalar_of(const argument *a, const leaf *l, const char *list, int64_t element, int64_t position) {
  return read_scalar(l, list + (size_t)element * a->element_bytes, position);
}

static double distance(const leaf *l, number a, number b) {
  if (l->kind != 'f') return a.whole == b.whole ? 0 : fmax(1, fabs((double)a.whole - (double)b.whole));
  if (a.real == b.real || (isnan(a.real) && isnan(b.real))) return 0;
  return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

static void show(const leaf *l, number value, char text[32]) {
  if (l->kind == 'f')
    snprintf(text, 32, "%.*g", l->bytes == 4 ? 9 : 17, isnan(value.real) ? (double)NAN : value.real);
  else if (l->kind == 'i')
    snprintf(text, 32, "%lld", (long long)value.whole);
  else
    snprintf(text, 32, "%llu", (unsigned long long)value.whole);
}

/* The geometric mean, which a few huge values do not carry off, of the reals' distances from `origin`, or from 0. */
static double typical_size(const argument *a, const leaf *l, const char *list, const char *origin) {
  double exponents = 0, count = 0;
  for (int64_t element = 0; list && l->kind == 'f' && element < a->elements; element++) {
    for (int64_t position = 0; position < l->count; position++) {
      double value = scalar_of(a, l, list, element, position).real;
      if (origin) value -= scalar_of(a, l, origin, element, position).real;
      if (value == 0 || !isfinite(value)) continue;
      exponents += ilogb(value);
      count++;
    }
  }
  return count > 0 ? exp2(exponents / count) : 0;
}

double input_size(const test_case *c) {
  double size = 0;
  for (const argument *a = c->arguments; a < c->arguments + c->argument_count; a++)
    for (int at = 0; at < a->leaf_count; at++) size = fmax(size, typical_size(a, &a->leaves[at], a->contents, NULL));
  return size;
}

void keep_farthest(const argument *a, char *farthest, const char *jittered, const char *wanted) {
  for (int64_t element = 0; element < a->elements; element++) {
    for (const leaf *l = a->leaves; l < a->leaves + a->leaf_count; l++) {
      for (int64_t position = 0; position < l->count; position++) {
        const number right = scalar_of(a, l, wanted, element, position);
        const double before = distance(l, scalar_of(a, l, farthest, element, position), right);
        const size_t offset = (size_t)element * a->element_bytes + (size_t)l->offsets[position];
        if (distance(l, scalar_of(a, l, jittered, element, position), right) > before)
          memcpy(farthest + offset, jittered + offset, (size_t)l->bytes);
      }
    }
  }
}

/* What is typical of one leaf of a result. */
typedef struct scale {
  double size, movement;
} scale;

typedef enum judgement { AGREES, FAR_FROM_STABLE, DIFFERS } judgement;

static judgement judge(const leaf *l, number mine, number right, number farthest, scale typical, const standard *s) {
  const double size = l->kind == 'f' && isfinite(right.real) ? fmax(fabs(right.real), typical.size) : 0;
  const double apart = distance(l, mine, right), moved = distance(l, farthest, right);
  if (apart <= s->tolerance * size) return AGREES;
  /* Where terms cancel, all that is left is their rounding, which is small beside the inputs though not beside 0. */
  const double noise = l->kind == 'f' ? s->tolerance * s->input_size : 0;
  if (moved > FAR_OFF * size && moved > noise) return FAR_FROM_STABLE;
  const double movement = fmax(moved, fmin(typical.movement, noise));
  return apart > s->tolerance * size + JITTER_ALLOWANCE * movement ? DIFFERS : AGREES;
}

difference compare(const argument *a, const char *got, standard s) {
  difference found = {0};
  if (memcmp(got, s.wanted, (size_t)a->elements * a->element_bytes) == 0) return found;
  scale *typical = allocate((size_t)a->leaf_count, sizeof *typical);
  for (int at = 0; at < a->leaf_count; at++) {
    const leaf *l = &a->leaves[at];
    typical[at] = (scale){typical_size(a, l, s.wanted, NULL), typical_size(a, l, s.farthest, s.wanted)};
  }
  for (int64_t element = 0; element < a->elements; element++) {
    bool differs = false, far_off = false;
    for (int at = 0; at < a->leaf_count; at++) {
      const leaf *l = &a->leaves[at];
      for (int64_t position = 0; !differs && position < l->count; position++) {
        const number mine = scalar_of(a, l, got, element, position);
        const number right = scalar_of(a, l, s.wanted, element, position);
        const number farthest = s.farthest ? scalar_of(a, l, s.farthest, element, position) : right;
        const judgement verdict = judge(l, mine, right, farthest, typical[at], &s);
        far_off = far_off || verdict == FAR_FROM_STABLE;
        differs = verdict == DIFFERS;
        if (!differs || found.count > 0) continue;
        found.element = element;
        found.leaf = at;
        found.position = position;
        show(l, mine, found.got);
        show(l, right, found.wanted);
      }
    }
    found.count += differs;
    found.far_off += far_off;
  }
  free(typical);
  return found;
}

static const argument *being_sorted;

static int order(const void *first, const void *second) {
  for (const leaf *l = being_sorted->leaves; l < being_sorted->leaves + being_sorted->leaf_count; l++) {
    for (int64_t position = 0; position < l->count; position++) {
      const number a = read_scalar(l, first, position), b = read_scalar(l, second, position);
      if (distance(l, a, b) == 0) continue;
      return (l->kind == 'f' ? a.real < b.real || isnan(b.real) : a.whole < b.whole) ? -1 : 1;
    }
  }
  return 0;
}

void sort_elements(const argument *a, char *elements) {
  being_sorted = a;
  qsort(elements, (size_t)a->elements, a->element_bytes, order);
}

bool is_informative(const argument *a, const char *result) {
  for (int64_t element = 0; element < a->elements; element++) {
    for (const leaf *l = a->leaves; l < a->leaves + a->leaf_count; l++) {
      for (int64_t position = 0; position < l->count; position++) {
        const number now = scalar_of(a, l, result, element, position);
        const bool changed = distance(l, now, scalar_of(a, l, a->contents, element, position)) > 0;
        if (changed && (l->kind != 'f' || !isnan(now.real))) return true;
      }
    }
  }
  return false;
}
