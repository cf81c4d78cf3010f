/* The transfers that a user asks for by name: copies and moves of whole sides, and copy_in and copy_out. Each checks
 * every inner array before it changes any. */
#include "hd_internal.h"

#include <string.h>

typedef struct transfer {
  hd_queue_state *queue; /* null towards the host */
  bool moves;
} transfer;

static HD_COLD hd_status check_transfer(const hd_array *a, void *context) {
  const transfer *t = context;
  hd_store *s = hd_store_of(a);
  const hd_side to = hd_side_of(t->queue);
  const bool does_nothing = t->queue && to == HD_HOST;
  if (t->moves && hd_array_use_count(a) > 1)
    return hd_fail(HD_ERR_STATE, "the storage is shared by %lld handles", (long long)hd_array_use_count(a));
  hd_store_lock(s);
  hd_status status = hd_store_check_device(s, t->queue);
  if (status == HD_OK && !t->moves && !does_nothing && !hd_is_nested(a) && s->head.data[!to] && !s->current[!to])
    status = hd_fail(HD_ERR_STATE, "the %s holds newer data, which the copy would destroy",
                     to == HD_HOST ? "host" : "device");
  hd_store_unlock(s);
  return status;
}

static HD_COLD hd_status transfer_locked(hd_store *s, const transfer *t) {
  const hd_side to = hd_side_of(t->queue), from = to == HD_HOST ? HD_DEVICE : HD_HOST;
  if (to == HD_HOST && (t->queue || t->moves)) __atomic_store_n(&s->host_is_device, t->queue != NULL, __ATOMIC_RELAXED);
  if ((t->queue && to == HD_HOST) || !s->head.data[from]) return HD_OK;
  HD_TRY(hd_store_allocate(s, t->queue, false));
  if (!s->type.inner && (!t->moves || !s->current[to])) {
    HD_TRY(hd_store_transfer(s, t->queue));
    /* The caller holds a pointer to the host side, and may write through it again at once. */
    HD_TRY(hd_order_wait_for_writers(s));
  }
  if (!t->moves || (s->type.inner && from == HD_HOST)) return HD_OK;
  HD_TRY(hd_store_write_back_alias(s, from));
  hd_store_drop(s, from);
  return HD_OK;
}

/* A copy tells of a write through a kept pointer, which is news to the peers too. */
static HD_COLD hd_status transfer_one(const hd_array *a, void *context) {
  const transfer *t = context;
  hd_store *s = hd_store_of(a);
  HD_TRY(hd_peers_flush(s, t->queue, true));
  hd_store_lock(s);
  const hd_status status = transfer_locked(s, t);
  hd_store_unlock(s);
  if (!t->moves) hd_peers_outdate(s);
  return status;
}

static HD_COLD hd_status transfer_all(hd_queue *queue, hd_array *a, hd_side to, bool moves, const char *operation) {
  transfer t = {.moves = moves};
  HD_TRY(hd_check_handle(a, operation));
  hd_status status = to == HD_DEVICE ? hd_queue_resolve(queue, &t.queue) : HD_OK;
  /* The whole storage moves, so the inner arrays outside a slice go too. */
  const hd_array *whole = &hd_store_of(a)->whole;
  if (status == HD_OK) status = hd_visit(whole, check_transfer, &t);
  if (status == HD_OK) status = hd_visit(whole, transfer_one, &t);
  return hd_type_result(a->type, operation, status);
}

hd_status hd_array_copy_to_device(hd_queue *q, hd_array *a) {
  return transfer_all(q, a, HD_DEVICE, false, "copy_to_device");
}
hd_status hd_array_move_to_device(hd_queue *q, hd_array *a) {
  return transfer_all(q, a, HD_DEVICE, true, "move_to_device");
}
hd_status hd_array_copy_to_host(hd_array *a) { return transfer_all(NULL, a, HD_HOST, false, "copy_to_host"); }
hd_status hd_array_move_to_host(hd_array *a) { return transfer_all(NULL, a, HD_HOST, true, "move_to_host"); }

static hd_status check_range(const hd_array *a, const void *p, hd_direction direction, int64_t count, int64_t offset) {
  if ((unsigned)direction > HD_DEVICE_TO_DEVICE)
    return hd_fail(HD_ERR_ARGUMENT, "%d is not a direction", (int)direction);
  if (hd_is_nested(a)) return hd_fail(HD_ERR_ARGUMENT, "the handles of an array of arrays cannot be copied as bytes");
  if (count < 0) return hd_fail(HD_ERR_ARGUMENT, "the count is negative (%lld)", (long long)count);
  if (offset < 0 || count > a->size - offset)
    return hd_fail(HD_ERR_BOUNDS, "%lld elements at offset %lld do not fit in %lld", (long long)count,
                   (long long)offset, (long long)a->size);
  if (!p && count > 0) return hd_fail(HD_ERR_ARGUMENT, "the pointer is null");
  if (!a->contiguous)
    return hd_fail(HD_ERR_ARGUMENT, "the array is not contiguous (extents %s, strides %s)",
                   hd_list(a->extent, a->rank).text, hd_list(a->stride, a->rank).text);
  return HD_OK;
}

/* Copies between a run of the array and the caller's memory; `inward` says that the array is the target. */
static hd_status copy_run(hd_queue *queue, const hd_array *a, void *p, hd_direction direction, int64_t count,
                          int64_t offset, bool inward) {
  hd_queue_state *q = NULL;
  HD_TRY(check_range(a, p, direction, count, offset));
  if (direction != HD_HOST_TO_HOST) HD_TRY(hd_queue_resolve(queue, &q));
  const bool on_device =
      direction == HD_DEVICE_TO_DEVICE || direction == (inward ? HD_HOST_TO_DEVICE : HD_DEVICE_TO_HOST);
  hd_queue_state *side = on_device ? q : NULL;
  const hd_access mode = !inward ? HD_READ : count == a->size ? HD_OVERWRITE : HD_READ_WRITE;
  HD_TRY(hd_access_check(a, side, mode));
  if (count == 0) return HD_OK;

  void *data;
  HD_TRY(hd_access_acquire(a, side, mode, &data));
  const size_t bytes = (size_t)count * a->type->element_size;
  char *run = (char *)data + (size_t)offset * a->type->element_size;
  void *to = inward ? run : p, *from = inward ? p : run;
  if (hd_side_of(q) == HD_HOST) {
    memmove(to, from, bytes);
  } else {
    HD_TRY(q->lane.device->move(&q->lane, to, from, bytes, direction));
    hd_queue_count(q, direction, (int64_t)bytes);
  }
  /* Only now, because the source may be the array's own other side, which the debug device then poisons. */
  hd_access_commit(a, side, mode);
  hd_access_confirm(a, side, mode);
  return q && direction != HD_DEVICE_TO_DEVICE ? hd_queue_drain(q, true) : HD_OK;
}

hd_status hd_array_copy_in(hd_queue *q, hd_array *a, const void *p, hd_direction dir, int64_t count, int64_t offset) {
  HD_TRY(hd_check_handle(a, "copy_in"));
  return hd_type_result(a->type, "copy_in", copy_run(q, a, (void *)p, dir, count, offset, true));
}

hd_status hd_array_copy_out(hd_queue *q, const hd_array *a, void *p, hd_direction dir, int64_t count, int64_t offset) {
  HD_TRY(hd_check_handle(a, "copy_out"));
  return hd_type_result(a->type, "copy_out", copy_run(q, a, p, dir, count, offset, false));
}
