/* The operations on every element of an array: fill, the copy between layouts, and the deep copy. The first two run as
 * kernels do, on the queue's side. */
#include "hd_internal.h"

#include <string.h>

hd_status hd_call_copy(const hd_call *call, const hd_copy *copy) {
  const hd_lane *lane = &hd_queue_of(call)->lane;
  if (hd_call_on_gpu(call)) return lane->device->copy(lane, copy);
  hd_host_copy(copy);
  return HD_OK;
}

static HD_COLD hd_status fill_with_handle(hd_array *a, const hd_array *value) {
  if (!hd_array_host_view(a, HD_READ_WRITE)) return HD_ERR_STATE;
  hd_array held; /* `value` may be one of the elements, or a copy that holds no count of its own */
  hd_array_share(&held, value);
  for (int64_t p = 0; p < a->size; p++) {
    hd_array_destroy(hd_inner_array(a, p));
    hd_array_share(hd_inner_array(a, p), &held);
  }
  hd_array_destroy(&held);
  return HD_OK;
}

static hd_status fill(hd_queue *q, hd_array *a, const void *value) {
  /* The value may lie in the array itself, on the side that is about to be overwritten or go stale. */
  void *held;
  HD_TRY(hd_thread_workspace(HD_RUNTIME_SLOT, a->type->element_size, &held));
  memcpy(held, value, a->type->element_size);

  hd_operand operand = {"a", a, HD_OVERWRITE, NULL};
  hd_call call;
  HD_TRY(hd_call_open(&call, q, "fill", &operand, 1));
  if (a->size == 0) return HD_OK;
  HD_TRY(hd_call_begin(&call));
  static const hd_array one_value = {0};
  const hd_copy copy = hd_copy_between(operand.data, a, held, &one_value);
  const hd_lane *lane = &hd_queue_of(&call)->lane;
  return hd_call_end(&call, hd_call_on_gpu(&call) ? lane->device->fill(lane, &copy) : hd_call_copy(&call, &copy));
}

hd_status hd_array_fill(hd_queue *q, hd_array *a, const void *value) {
  HD_TRY(hd_check_handle(a, "fill"));
  if (!value) return hd_type_fail(a->type, "fill", HD_ERR_ARGUMENT, "the value is null");
  const hd_status status = hd_is_nested(a) ? fill_with_handle(a, value) : fill(q, a, value);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s", a->type->name ? a->type->name : "hd_array");
}

static hd_status check_copy(const hd_call *call, const hd_array *dst, const hd_array *src) {
  const hd_array_type *to = dst->type, *from = src->type;
  if (dst == src) return hd_call_fail(call, HD_ERR_ARGUMENT, "dst and src are the same handle");
  if (to->inner || from->inner) return hd_call_fail(call, HD_ERR_ARGUMENT, "an array of arrays needs deep_copy");
  if (to->element_size != from->element_size || (to->dtype && from->dtype && strcmp(to->dtype, from->dtype) != 0))
    return hd_call_fail(
        call, HD_ERR_ARGUMENT, "the element types differ: dst has %s (%zu bytes) and src %s (%zu bytes)",
        to->dtype ? to->dtype : "bytes", to->element_size, from->dtype ? from->dtype : "bytes", from->element_size);
  if (dst->rank != src->rank || memcmp(dst->extent, src->extent, (size_t)dst->rank * sizeof(int64_t)) != 0)
    return hd_call_fail(call, HD_ERR_BOUNDS, "dst has extents %s and src has %s", hd_list(dst->extent, dst->rank).text,
                        hd_list(src->extent, src->rank).text);
  return HD_OK;
}

hd_status hd_array_copy(hd_queue *q, hd_array *dst, const hd_array *src) {
  hd_operand operands[] = {{"dst", dst, HD_OVERWRITE, NULL}, {"src", src, HD_READ, NULL}};
  hd_call call;
  HD_TRY(hd_call_open(&call, q, "hd_array_copy", operands, 2));
  HD_TRY(check_copy(&call, dst, src));
  HD_TRY(hd_call_disjoint(&call, &(hd_twins){(const uint16_t[]){0, 0}, 1, "1"}));
  if (dst->size == 0) return HD_OK;
  HD_TRY(hd_call_begin(&call));
  const hd_copy copy = hd_copy_between(operands[0].data, dst, operands[1].data, src);
  return hd_call_end(&call, copy.to == copy.from ? HD_OK : hd_call_copy(&call, &copy));
}

/* Gives `copy` each side that is current in `src`. The caller holds the lock of `src`. */
static HD_COLD hd_status copy_current_sides(hd_array *copy, const hd_array *src) {
  hd_store *from = hd_store_of(src), *to = hd_store_of(copy);
  /* No queue is given, so the work goes down the storage's own lane and is waited for. */
  hd_queue_state home = {.lane = from->home};
  for (hd_side side = HD_HOST; side <= HD_DEVICE; side++) {
    if (!from->current[side]) continue;
    HD_TRY(hd_store_allocate(to, side == HD_HOST ? NULL : &home, hd_is_nested(src)));
    to->current[side] = true;
    if (src->size == 0 || hd_is_nested(src)) continue;
    const hd_copy plan = hd_copy_between(to->head.data[side], copy, from->head.data[side] + src->byte_offset, src);
    if (side == HD_HOST) {
      hd_host_copy(&plan);
      continue;
    }
    HD_TRY(hd_order_wait_for_writers(from));
    HD_TRY(home.lane.device->copy(&home.lane, &plan));
    HD_TRY(hd_lane_wait(&home.lane));
    hd_order_confirm(to, hd_order_writer(from), true); /* so that a later download is counted there */
  }
  to->host_is_device = __atomic_load_n(&from->host_is_device, __ATOMIC_RELAXED);
  return HD_OK;
}

static HD_COLD hd_status deep_copy(hd_array *dst, const hd_array *src) {
  hd_array copy = *src;
  hd_shape_compact(&copy);
  HD_TRY(hd_peers_flush(hd_store_of(src), NULL, false));
  HD_TRY(hd_store_create(&copy));
  hd_store *from = hd_store_of(src), *to = hd_store_of(&copy);
  hd_store_lock(from);
  hd_status status = copy_current_sides(&copy, src);
  hd_store_unlock(from);
  hd_store_lock(to);
  hd_store_unlock(to); /* publishes its state */
  const int64_t inner_count = hd_is_nested(src) && to->current[HD_HOST] ? src->size : 0;
  for (int64_t p = 0; status == HD_OK && p < inner_count; p++)
    if (hd_inner_array(src, p)->storage) status = deep_copy(hd_inner_array(&copy, p), hd_inner_array(src, p));
  if (status == HD_OK)
    *dst = copy;
  else
    hd_store_release(to);
  return status;
}

hd_status hd_array_deep_copy(hd_array *dst, const hd_array *src) {
  if (dst && dst == src)
    return hd_type_fail(src->type, "deep_copy", HD_ERR_ARGUMENT, "dst and src are the same handle");
  HD_TRY(hd_check_handle(src, "deep_copy"));
  return hd_type_result(src->type, "deep_copy", dst ? deep_copy(dst, src) : hd_fail(HD_ERR_ARGUMENT, "dst is null"));
}
