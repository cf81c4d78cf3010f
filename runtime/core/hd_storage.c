/* Counted storage with a host side and a device side. It knows which sides are current, and moves whole sides. Both
 * sides have the same strides. An array of arrays keeps its handles on the host, and a table as its device side. */
#include "hd_profile.h"

#include <stdlib.h>
#include <string.h>

HD_COLD hd_status hd_store_create(hd_array *shape) {
  hd_store *s = calloc(1, sizeof *s);
  if (!s) return hd_fail(HD_ERR_MEMORY, "cannot allocate an array's description");
  s->references = 1;
  s->type = *shape->type;
  s->head.may_alias = s->type.inner != NULL;
  pthread_mutex_init(&s->lock, NULL);
  shape->storage = &s->head;
  shape->type = &s->type;
  s->whole = *shape;
  return HD_OK;
}

static HD_COLD void free_store(hd_store *s) {
  if (s->type.inner && s->head.data[HD_HOST])
    for (int64_t p = 0; p < s->whole.size; p++) hd_array_destroy(hd_inner_array(&s->whole, p));
  hd_store_write_back_alias(s, HD_HOST);
  hd_store_write_back_alias(s, HD_DEVICE);
  hd_store_drop(s, HD_DEVICE);
  hd_store_drop(s, HD_HOST);
  if (s->on_release) s->on_release(s->context);
  pthread_mutex_destroy(&s->lock);
  free(s);
}

void hd_store_release(hd_store *s) {
  if (__atomic_sub_fetch(&s->references, 1, __ATOMIC_ACQ_REL) == 0) free_store(s);
}

void hd_store_lock(hd_store *s) { pthread_mutex_lock(&s->lock); }

static uintptr_t device_ready(const hd_store *s) {
  if (!s->current[HD_DEVICE] || s->type.inner || s->use_count != 1 || s->uses[0].behind) return 0;
  const bool writes = s->uses[0].wrote && !s->current[HD_HOST] && !s->repeats && !s->read_only;
  return (uintptr_t)s->uses[0].queue | (writes ? HD_READ_WRITE : HD_READ);
}

void hd_store_unlock(hd_store *s) {
  int ready = 0;
  if (s->current[HD_HOST] && !s->type.inner)
    ready = s->current[HD_DEVICE] || s->uploading || s->repeats || s->read_only ? HD_READ : HD_READ_WRITE;
  const uintptr_t on_device = device_ready(s);
  if (ready != s->head.host_ready || on_device != s->device_ready) {
    __atomic_store_n(&s->head.host_ready, ready, __ATOMIC_RELEASE);
    __atomic_store_n(&s->device_ready, on_device, __ATOMIC_RELEASE);
    hd_store_changed(s);
  }
  pthread_mutex_unlock(&s->lock);
}

static void set_data(hd_store *s, hd_side side, char *data) {
  const hd_span span = data ? hd_shape_span(&s->whole) : (hd_span){0, 0};
  const uintptr_t low = (uintptr_t)data + (uintptr_t)span.lowest, end = (uintptr_t)data + (uintptr_t)span.end;
  __atomic_store_n(&s->low[side], low, __ATOMIC_RELAXED);
  __atomic_store_n(&s->end[side], end, __ATOMIC_RELAXED);
  if (side == HD_HOST && data) {
    s->head.host_low = low;
    s->head.host_end = end;
  }
  __atomic_store_n(&s->head.data[side], data, __ATOMIC_RELEASE);
  hd_peers_register(s);
  hd_store_changed(s);
}

hd_status hd_store_check_device(const hd_store *s, const hd_queue_state *q) {
  const hd_lane *home = &s->home;
  if (hd_side_of(q) == HD_HOST || !home->device) return HD_OK;
  if (home->device == q->lane.device && home->ordinal == q->lane.ordinal) return HD_OK;
  if (home->ordinal < 0)
    return hd_fail(HD_ERR_STATE, "the array belongs to the device %s, not %s", home->device->name, q->name);
  return hd_fail(HD_ERR_STATE, "the array belongs to the device %s:%d, not %s", home->device->name, home->ordinal,
                 q->name);
}

static void adopt_device(hd_store *s, const hd_queue_state *q) {
  s->home = (hd_lane){q->lane.device, q->lane.ordinal, q->lane.device->side_stream, NULL};
}

static void poison(hd_store *s, hd_side side) {
  const hd_block *block = &s->owned[side];
  if (s->home.device && s->home.device->poisons && block->memory) memset(block->memory, HD_POISON, block->bytes);
}

static HD_COLD hd_status allocate_side(hd_store *s, hd_queue_state *q, bool zero) {
  const hd_side side = hd_side_of(q);
  const hd_span span = hd_shape_span(&s->whole);
  size_t bytes = (size_t)(span.end - span.lowest);
  hd_block *block = &s->owned[side];
  if (side == HD_HOST) {
    HD_TRY(hd_host_allocate(block, bytes, zero));
  } else {
    if (s->type.inner) bytes = (size_t)s->whole.size * HD_ROW_WORDS(s->type.inner->rank) * sizeof(int64_t);
    HD_TRY(q->lane.device->allocate(&q->lane, block, bytes));
    adopt_device(s, q);
    s->rows_changed = true;
  }
  set_data(s, side, block->memory - span.lowest);
  if (!zero) poison(s, side);
  if (!zero || side == HD_HOST || bytes == 0) return HD_OK;

  const hd_copy zeros = {
      .to = block->memory, .from = "", .unit = 1, .rank = 1, .extent = {(int64_t)bytes}, .to_stride = {1}};
  HD_TRY(hd_order_use(s, q, true));
  return q->lane.device->fill(&q->lane, &zeros);
}

hd_status hd_store_allocate(hd_store *s, hd_queue_state *q, bool zero) {
  HD_TRY(hd_store_check_device(s, q));
  return s->head.data[hd_side_of(q)] ? HD_OK : allocate_side(s, q, zero);
}

/* Memory with gaps goes through a dense buffer on each side, so that the gaps are neither read nor written. */
static HD_COLD hd_status move_with_gaps(hd_store *s, const hd_lane *lane, hd_side to, int64_t *bytes) {
  hd_array distinct = s->whole;
  for (int d = 0; d < distinct.rank; d++)
    if (distinct.stride[d] == 0) distinct.extent[d] = 1;
  hd_shape_refresh(&distinct);
  hd_array dense = distinct;
  hd_shape_compact(&dense);
  *bytes = dense.size * (int64_t)s->type.element_size;

  const hd_device *device = lane->device;
  const hd_side from = to == HD_HOST ? HD_DEVICE : HD_HOST;
  hd_block buffer[2] = {{0}, {0}};
  hd_status status = hd_host_allocate(&buffer[HD_HOST], (size_t)*bytes, false);
  if (status == HD_OK) status = device->allocate(lane, &buffer[HD_DEVICE], (size_t)*bytes);
  if (status == HD_OK) {
    const hd_copy pack = hd_copy_between(buffer[from].memory, &dense, s->head.data[from], &distinct);
    const hd_copy unpack = hd_copy_between(s->head.data[to], &distinct, buffer[to].memory, &dense);
    if (to == HD_DEVICE)
      hd_host_copy(&pack);
    else
      status = device->copy(lane, &pack);
    if (status == HD_OK)
      status = device->move(lane, buffer[to].memory, buffer[from].memory, (size_t)*bytes,
                            to == HD_HOST ? HD_DEVICE_TO_HOST : HD_HOST_TO_DEVICE);
    if (status == HD_OK && to == HD_DEVICE) status = device->copy(lane, &unpack);
    if (status == HD_OK) status = hd_lane_wait(lane);
    if (status == HD_OK && to == HD_HOST) hd_host_copy(&unpack);
  }
  device->release(lane, &buffer[HD_DEVICE]);
  hd_host_release(&buffer[HD_HOST]);
  return status;
}

/* Copies one side to the other down a lane, and counts the bytes on `payer`. */
static hd_status move_side(hd_store *s, const hd_lane *lane, hd_side to, bool may_return_early, hd_queue_state *payer) {
  const hd_direction direction = to == HD_HOST ? HD_DEVICE_TO_HOST : HD_HOST_TO_DEVICE;
  const int64_t started = hd_has_duty(HD_DUTY_PROFILE) ? hd_profile_clock() : 0;
  int64_t bytes = s->whole.size * (int64_t)s->type.element_size;
  if (!s->whole.contiguous) {
    HD_TRY(move_with_gaps(s, lane, to, &bytes));
  } else if (bytes > 0) {
    HD_TRY(lane->device->move(lane, s->head.data[to], s->head.data[!to], (size_t)bytes, direction));
    if (may_return_early)
      s->uploading = true;
    else
      HD_TRY(hd_lane_wait(lane));
  }
  hd_queue_add_to_stats(payer, direction, bytes);
  if (started) hd_profile_transfer(s, direction, bytes, started);
  s->current[HD_HOST] = s->current[HD_DEVICE] = true;
  return HD_OK;
}

hd_status hd_store_transfer(hd_store *s, hd_queue_state *q) {
  if (hd_side_of(q) == HD_HOST) {
    HD_TRY(hd_order_wait_for_writers(s));
    return move_side(s, &s->home, HD_HOST, false, hd_order_writer(s));
  }
  HD_TRY(hd_order_use(s, q, true));
  /* The owner of aliased memory may write to it as soon as the call returns. */
  return move_side(s, &q->lane, HD_DEVICE, s->owned[HD_HOST].memory != NULL, q);
}

hd_status hd_store_write_back(hd_store *s, hd_side side) {
  if (s->current[side] || !s->current[!side] || !s->head.data[side]) return HD_OK;
  for (int i = 0; i < s->use_count; i++) HD_TRY(hd_queue_drain(s->uses[i].queue, false));
  return move_side(s, &s->home, side, false, hd_order_writer(s));
}

hd_status hd_store_write_back_alias(hd_store *s, hd_side side) {
  return s->owned[side].memory || s->read_only ? HD_OK : hd_store_write_back(s, side);
}

hd_status hd_store_acquire(hd_store *s, hd_queue_state *q, bool keep, bool write) {
  const hd_side side = hd_side_of(q);
  HD_TRY(hd_store_allocate(s, q, false));
  if (keep && !s->current[side]) HD_TRY(hd_store_transfer(s, q));
  if (side == HD_DEVICE) return hd_order_use(s, q, write);
  return write && s->uploading ? hd_order_wait_for_writers(s) : HD_OK;
}

void hd_store_make_only_current(hd_store *s, hd_side side) {
  const hd_side other = side == HD_HOST ? HD_DEVICE : HD_HOST;
  if (s->current[other]) poison(s, other);
  s->current[other] = false;
  s->current[side] = true;
}

HD_COLD void hd_store_drop(hd_store *s, hd_side side) {
  if (side == HD_DEVICE) {
    hd_order_finish(s);
    if (s->owned[side].memory) s->home.device->release(&s->home, &s->owned[side]);
    s->home = (hd_lane){0};
  } else {
    for (int i = 0; s->uploading && i < s->use_count; i++) hd_queue_drain(s->uses[i].queue, false);
    s->uploading = false;
    hd_host_release(&s->owned[side]);
  }
  hd_host_release(&s->rows[side]);
  hd_host_release(&s->survey.handles);
  s->survey.edition = 0;
  set_data(s, side, NULL);
  s->current[side] = false;
}

HD_COLD hd_status hd_store_alias(hd_store *s, hd_queue_state *q, void *p) {
  const hd_side side = hd_side_of(q);
  HD_TRY(hd_store_write_back_alias(s, side));
  hd_peers_expect_aliases();
  hd_store_drop(s, side);
  if (side == HD_DEVICE) {
    adopt_device(s, q);
    hd_order_confirm(s, q, true); /* the memory's owner may have work on it in this queue */
  }
  set_data(s, side, p);
  s->head.may_alias = true;
  hd_store_make_only_current(s, side);
  return HD_OK;
}
