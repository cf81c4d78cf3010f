/* Opens a view for reading or writing on one side, for kernels and for users. For an array of arrays each step goes all
 * the way down, and `acquire` brings the table that kernels read into line with the handles. */
#include "hd_internal.h"

typedef struct request {
  hd_queue_state *queue;
  hd_access mode;
} request;

static bool are_rows_ready(const hd_array *a, const request *r) {
  hd_store_lock(hd_store_of(a));
  const bool ready = hd_survey_covers(a, r->queue, r->mode);
  hd_store_unlock(hd_store_of(a));
  return ready;
}

/* With `unless_ready`, it passes over the arrays that are ready for that. */
static hd_status visit(const hd_array *a, hd_visitor visitor, void *context, const request *unless_ready) {
  if (unless_ready && hd_store_is_ready(hd_store_of(a), unless_ready->queue, unless_ready->mode)) return HD_OK;
  HD_TRY(visitor(a, context));
  if (!hd_is_nested(a) || !hd_store_data(hd_store_of(a), HD_HOST)) return HD_OK;
  if (unless_ready && are_rows_ready(a, unless_ready)) return HD_OK;
  const hd_array_type *expected = a->type->inner;
  const hd_array *const first = a->size ? hd_inner_array(a, 0) : NULL;
  for (int64_t p = 0; p < a->size; p++) {
    const hd_array *inner = first + hd_inner_offset(a, p);
    if (!inner->storage) continue;
    const bool fits = inner->rank == expected->rank && inner->type->element_size == expected->element_size &&
                      hd_is_nested(inner) == (expected->inner != NULL);
    if (fits && unless_ready && hd_store_is_ready(hd_store_of(inner), unless_ready->queue, unless_ready->mode))
      continue;
    const hd_status status = fits ? visit(inner, visitor, context, unless_ready)
                                  : hd_fail(HD_ERR_ARGUMENT, "it is an array of the wrong type");
    if (status != HD_OK) return hd_fail_within(status, "element %lld", (long long)p);
  }
  return HD_OK;
}

hd_status hd_visit(const hd_array *a, hd_visitor visitor, void *context) { return visit(a, visitor, context, NULL); }

static hd_status visit_unready(const hd_array *a, hd_visitor visitor, hd_queue_state *q, hd_access mode) {
  request r = {q, mode};
  return visit(a, visitor, &r, &r);
}

hd_status hd_check_handle(const hd_array *a, const char *operation) {
  if (!a) return hd_type_fail(NULL, operation, HD_ERR_ARGUMENT, "the array is null");
  if (!a->storage) return hd_type_fail(NULL, operation, HD_ERR_STATE, "the handle is empty");
  return HD_OK;
}

static hd_status check_one(const hd_array *a, void *context) {
  const request *r = context;
  hd_store *s = hd_store_of(a);
  if (s->read_only && r->mode != HD_READ) return hd_fail(HD_ERR_STATE, "the array is read-only");
  hd_store_lock(s);
  const bool has_memory = s->current[HD_HOST] || s->current[HD_DEVICE];
  const hd_status status = hd_store_check_device(s, r->queue);
  hd_store_unlock(s);
  return has_memory ? status : hd_fail(HD_ERR_STATE, "the array has a shape but no memory; alias some first");
}

static hd_status verify_and_check(const hd_array *a, void *context) {
  hd_survey_verify(a);
  return check_one(a, context);
}

hd_status hd_access_check(const hd_array *a, hd_queue_state *q, hd_access mode) {
  return visit_unready(a, verify_and_check, q, mode);
}

hd_status hd_check_operand(const hd_array *a, hd_queue_state *q, hd_access mode) {
  if (!a) return hd_fail(HD_ERR_ARGUMENT, "the array is null");
  if (!a->storage) return hd_fail(HD_ERR_STATE, "the handle is empty");
  HD_TRY(hd_access_check(a, q, mode));
  return mode == HD_READ ? HD_OK : hd_check_distinct(a);
}

static bool update_word(int64_t *word, int64_t value) {
  if (HD_LIKELY(*word == value)) return false;
  *word = value;
  return true;
}

/* Rewrites the rows of the view that no longer match their handles. Rows that match are only read, so threads can share
 * a table. The caller holds the lock. */
static hd_status update_rows(const hd_array *a, hd_queue_state *q, hd_access mode, int64_t *first_row) {
  const int rank = a->type->inner->rank;
  const hd_side side = hd_side_of(q);
  const int64_t edition = hd_survey_edition();
  hd_store_of(a)->survey.edition = 0;
  bool changed = false;
  hd_status status = HD_OK;
  for (int64_t p = 0; p < a->size; p++) {
    static const hd_array empty;
    const hd_array *inner = hd_inner_array(a, p);
    void *data = NULL;
    if (!inner->storage)
      inner = &empty;
    else if (hd_store_is_ready(hd_store_of(inner), q, mode))
      data = hd_store_data(hd_store_of(inner), side) + inner->byte_offset;
    else if ((status = hd_access_acquire(inner, q, mode, &data)) != HD_OK)
      break;
    int64_t *row = first_row + hd_inner_offset(a, p) * HD_ROW_WORDS(rank);
    /* A masked load adds its offset even to an empty array, and C forbids that for a null pointer. */
    changed |= update_word(row++, (int64_t)(intptr_t)(data ? data : (const void *)&empty));
    for (int d = 0; d < rank; d++) {
      changed |= update_word(row + d, inner->extent[d]);
      changed |= update_word(row + rank + d, inner->stride[d]);
      changed |= update_word(row + rank + rank + d, inner->lo[d]);
    }
  }
  if (changed && side == HD_DEVICE) hd_store_of(a)->rows_changed = true;
  /* Lists that are new at every call would not repay a survey. */
  if (!changed && status == HD_OK) hd_survey_take(a, q, edition);
  return status;
}

static hd_status acquire_table(const hd_array *a, hd_queue_state *q, hd_access mode, void **data) {
  hd_store *s = hd_store_of(a);
  const hd_side side = hd_side_of(q);
  const size_t row_bytes = HD_ROW_WORDS(s->type.inner->rank) * sizeof(int64_t);
  const size_t offset = (size_t)a->byte_offset / sizeof(hd_array) * row_bytes;
  hd_block *rows = &s->rows[side];
  HD_TRY(hd_store_allocate(s, q, false));
  if (!rows->memory) HD_TRY(hd_host_allocate(rows, (size_t)s->whole.size * row_bytes, true));
  HD_TRY(hd_survey_reserve(s));
  if (!hd_survey_covers(a, q, mode))
    HD_TRY(update_rows(a, q, mode == HD_READ ? HD_READ : HD_READ_WRITE, (int64_t *)(void *)(rows->memory + offset)));
  *data = (side == HD_HOST ? rows->memory : s->head.data[HD_DEVICE]) + offset;
  if (side == HD_HOST) return HD_OK;

  HD_TRY(hd_order_use(s, q, s->rows_changed));
  if (!s->rows_changed) return HD_OK;
  HD_TRY(q->lane.device->move(&q->lane, s->head.data[HD_DEVICE], rows->memory, rows->bytes, HD_HOST_TO_DEVICE));
  HD_TRY(hd_lane_wait(&q->lane));
  s->rows_changed = false;
  return HD_OK;
}

hd_status hd_access_acquire(const hd_array *a, hd_queue_state *q, hd_access mode, void **data) {
  hd_store *s = hd_store_of(a);
  hd_status status;
  if (hd_store_is_ready(s, q, mode)) {
    *data = hd_store_data(s, hd_side_of(q)) + a->byte_offset;
    return HD_OK;
  }
  HD_TRY(hd_peers_flush(s, q, mode != HD_READ));
  hd_store_lock(s);
  if (hd_is_nested(a)) {
    status = acquire_table(a, q, mode, data);
  } else {
    status = hd_store_acquire(s, q, mode != HD_OVERWRITE || !hd_is_whole(a), mode != HD_READ);
    if (status == HD_OK) *data = s->head.data[hd_side_of(q)] + a->byte_offset;
  }
  hd_store_unlock(s);
  return status;
}

static hd_status commit_one(const hd_array *a, void *context) {
  const request *r = context;
  hd_store *s = hd_store_of(a);
  if (hd_is_nested(a)) return HD_OK;
  hd_store_lock(s);
  hd_store_make_only_current(s, hd_side_of(r->queue));
  hd_store_unlock(s);
  hd_peers_outdate(s);
  return HD_OK;
}

void hd_access_commit(const hd_array *a, hd_queue_state *q, hd_access mode) {
  if (mode != HD_READ) visit_unready(a, commit_one, q, mode);
}

static hd_status confirm_one(const hd_array *a, void *context) {
  const request *r = context;
  hd_store *s = hd_store_of(a);
  hd_store_lock(s);
  hd_order_confirm(s, r->queue, r->mode != HD_READ && !hd_is_nested(a));
  hd_store_unlock(s);
  return HD_OK;
}

void hd_access_confirm(const hd_array *a, hd_queue_state *q, hd_access mode) {
  if (hd_side_of(q) == HD_DEVICE) visit_unready(a, confirm_one, q, mode);
}

hd_status hd_access_open(const hd_array *a, hd_queue_state *q, hd_access mode, void **data) {
  HD_TRY(hd_access_check(a, q, mode));
  HD_TRY(hd_access_acquire(a, q, mode, data));
  hd_access_commit(a, q, mode);
  return HD_OK;
}

hd_status hd_check_mode(hd_access mode) {
  if (mode == HD_READ || mode == HD_READ_WRITE || mode == HD_OVERWRITE) return HD_OK;
  return hd_fail(HD_ERR_ARGUMENT, "the mode %d is none of HD_READ, HD_READ_WRITE and HD_OVERWRITE", (int)mode);
}

void *hd_array_host_view(const hd_array *a, hd_access mode) {
  if (hd_check_handle(a, "host_view") != HD_OK) return NULL;
  void *data;
  hd_status status = hd_check_mode(mode);
  const int ready = hd_has_duty(HD_DUTY_PEERS) ? 0 : __atomic_load_n(&a->storage->host_ready, __ATOMIC_ACQUIRE);
  /* Inner arrays track their own sides, so a view of their handles moves nothing. */
  if (status == HD_OK && (ready & (int)mode) != (int)mode)
    status = hd_is_nested(a) ? check_one(a, &(request){NULL, mode}) : hd_access_open(a, NULL, mode, &data);
  return hd_type_result(a->type, "host_view", status) == HD_OK ? hd_array_host_data(a) : NULL;
}

static hd_status open_device_view(hd_queue *queue, const hd_array *a, hd_access mode, void **data) {
  hd_queue_state *q;
  HD_TRY(hd_check_mode(mode));
  HD_TRY(hd_queue_resolve(queue, &q));
  HD_TRY(hd_access_open(a, q, mode, data));
  if (hd_is_nested(a)) *data = hd_array_host_data(a);
  if (hd_side_of(q) == HD_HOST) __atomic_store_n(&hd_store_of(a)->host_is_device, true, __ATOMIC_RELAXED);
  return HD_OK;
}

void *hd_array_device_view(hd_queue *q, const hd_array *a, hd_access mode) {
  void *data = NULL;
  if (hd_check_handle(a, "device_view") != HD_OK) return NULL;
  return hd_type_result(a->type, "device_view", open_device_view(q, a, mode, &data)) == HD_OK ? data : NULL;
}
