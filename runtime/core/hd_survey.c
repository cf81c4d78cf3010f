/* Memoises the walks over an array of flat arrays. A *survey* says that every inner array was ready for a queue and
 * that the table matched them. It holds until a storage that any survey has watched changes, which starts a new
 * edition, or a handle does. Programs may move handles by assignment, so each access compares them, but reads none of
 * their storages. */
#include "hd_internal.h"

typedef struct seen_handle {
  const hd_storage *storage;
  int64_t byte_offset;
} seen_handle;

static int64_t edition = 1;

int64_t hd_survey_edition(void) { return __atomic_load_n(&edition, __ATOMIC_SEQ_CST); }
void hd_surveys_outdate(void) { __atomic_fetch_add(&edition, 1, __ATOMIC_SEQ_CST); }

static bool can_survey(const hd_array *a) { return hd_is_nested(a) && !a->type->inner->inner && hd_is_whole(a); }
static const hd_queue_state *device_queue(const hd_queue_state *q) { return hd_side_of(q) == HD_DEVICE ? q : NULL; }
static const hd_array *handles_of(const hd_store *s) { return (const hd_array *)(void *)hd_store_data(s, HD_HOST); }

hd_status hd_survey_reserve(hd_store *s) {
  if (s->survey.handles.memory || s->type.inner->inner) return HD_OK;
  return hd_host_allocate(&s->survey.handles, (size_t)s->whole.size * sizeof(seen_handle), false);
}

static hd_row_sizes measure_rows(const hd_array *a) {
  int64_t total = 0, greatest = 0;
  for (int64_t p = 0; p < a->size; p++) {
    const int64_t size = hd_inner_array(a, p)->size;
    if (__builtin_add_overflow(total, size, &total)) total = INT64_MAX;
    if (size > greatest) greatest = size;
  }
  return (hd_row_sizes){a->size ? total / a->size : 0, greatest};
}

/* Under the lock, so that a change either comes before this or sees it. */
static void watch(hd_store *s) {
  if (hd_is_watched(s)) return;
  hd_store_lock(s);
  __atomic_store_n(&s->watched, true, __ATOMIC_SEQ_CST);
  hd_store_unlock(s);
}

void hd_survey_take(const hd_array *a, const hd_queue_state *q, int64_t since) {
  if (!can_survey(a) || since != hd_survey_edition()) return;
  hd_store *s = hd_store_of(a);
  const hd_array *handles = handles_of(s);
  seen_handle *seen = (seen_handle *)(void *)s->survey.handles.memory;
  hd_findings found = {.writable = true, .unaliased = true, .unshared = true};
  for (int64_t p = 0; p < a->size; p++) {
    seen[p] = (seen_handle){handles[p].storage, handles[p].byte_offset};
    hd_store *inner = hd_store_of(&handles[p]);
    if (!inner) continue;
    watch(inner);
    if (!hd_store_is_ready(inner, q, HD_READ)) return;
    found.writable &= hd_store_is_ready(inner, q, HD_READ_WRITE);
    found.unaliased &= !inner->head.may_alias;
    found.unshared &= __atomic_load_n(&inner->references, __ATOMIC_SEQ_CST) == 1;
  }
  s->survey.found = found;
  s->survey.sizes = measure_rows(a);
  s->survey.queue = device_queue(q);
  s->survey.edition = since;
}

HD_HOST_INLINE bool handles_match(const hd_store *s, int rank) {
  const hd_array *handle = handles_of(s);
  const seen_handle *seen = (const seen_handle *)(void *)s->survey.handles.memory;
  const int64_t *row = (const int64_t *)(void *)s->rows[s->survey.queue ? HD_DEVICE : HD_HOST].memory;
  int64_t differences = 0;
  for (int64_t p = 0; p < s->whole.size; p++, handle++, row += HD_ROW_WORDS(rank)) {
    differences |= (intptr_t)handle->storage ^ (intptr_t)seen[p].storage;
    differences |= handle->byte_offset ^ seen[p].byte_offset;
    for (int d = 0; d < rank; d++) {
      differences |= handle->extent[d] ^ row[1 + d];
      differences |= handle->stride[d] ^ row[1 + rank + d];
      differences |= handle->lo[d] ^ row[1 + 2 * rank + d];
    }
  }
  return differences == 0;
}

void hd_survey_verify(const hd_array *a) {
  if (!can_survey(a)) return;
  hd_store *s = hd_store_of(a);
  const int rank = a->type->inner->rank;
  hd_store_lock(s);
  if (s->survey.edition == hd_survey_edition() && !(rank == 1 ? handles_match(s, 1) : handles_match(s, rank)))
    s->survey.edition = 0;
  hd_store_unlock(s);
}

static bool holds(const hd_array *a) { return can_survey(a) && hd_store_of(a)->survey.edition == hd_survey_edition(); }

bool hd_survey_covers(const hd_array *a, const hd_queue_state *q, hd_access mode) {
  const hd_survey *survey = &hd_store_of(a)->survey;
  return holds(a) && survey->queue == device_queue(q) && (mode == HD_READ || survey->found.writable);
}

hd_findings hd_survey_findings(const hd_array *a) {
  if (!hd_is_nested(a)) return (hd_findings){0};
  hd_store *s = hd_store_of(a);
  hd_store_lock(s);
  const hd_findings found = holds(a) ? s->survey.found : (hd_findings){0};
  hd_store_unlock(s);
  return found;
}

hd_row_sizes hd_survey_sizes(const hd_array *a) {
  hd_store *s = hd_store_of(a);
  hd_store_lock(s);
  const hd_row_sizes sizes = holds(a) ? s->survey.sizes : measure_rows(a);
  hd_store_unlock(s);
  return sizes;
}
