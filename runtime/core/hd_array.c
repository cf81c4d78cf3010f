/* Handles: making, sharing, slicing, aliasing and asking. A function that fills a handle writes it only on success. */
#include "hd_internal.h"

static HD_COLD hd_status allocate(hd_store *s, hd_queue_state *q, hd_contents wanted) {
  const bool nested = s->type.inner != NULL;
  HD_TRY(hd_store_allocate(s, nested ? NULL : q, nested || wanted == HD_ZEROS));
  s->current[nested ? HD_HOST : hd_side_of(q)] = true;
  s->host_is_device = q && hd_side_of(q) == HD_HOST;
  return nested ? hd_store_allocate(s, q, false) : HD_OK;
}

HD_COLD hd_status hd_array_make(hd_queue_state *q, hd_array *a, const hd_array_type *type, const int64_t extent[],
                                hd_contents wanted) {
  hd_array made;
  if (!a) return hd_fail(HD_ERR_ARGUMENT, "the array is null");
  HD_TRY(hd_shape_make(&made, type, extent));
  HD_TRY(hd_store_create(&made));
  hd_store *s = hd_store_of(&made);
  hd_store_lock(s);
  const hd_status status = wanted == HD_NO_MEMORY ? HD_OK : allocate(s, q, wanted);
  hd_store_unlock(s);
  if (status == HD_OK)
    *a = made;
  else
    hd_store_release(s);
  return status;
}

hd_status hd_array_create(hd_array *a, const hd_array_type *type, const int64_t extent[]) {
  return hd_type_result(type, "create", hd_array_make(NULL, a, type, extent, HD_ZEROS));
}

hd_status hd_array_create_uninit(hd_array *a, const hd_array_type *type, const int64_t extent[]) {
  return hd_type_result(type, "create_uninit", hd_array_make(NULL, a, type, extent, HD_UNWRITTEN));
}

hd_status hd_array_create_device(hd_queue *queue, hd_array *a, const hd_array_type *type, const int64_t extent[]) {
  hd_queue_state *q;
  const hd_status status = hd_queue_resolve(queue, &q);
  return hd_type_result(type, "create_device", status == HD_OK ? hd_array_make(q, a, type, extent, HD_ZEROS) : status);
}

hd_status hd_array_init(hd_array *a, const hd_array_type *type, const int64_t extent[]) {
  return hd_type_result(type, "init", hd_array_make(NULL, a, type, extent, HD_NO_MEMORY));
}

static HD_COLD hd_status check_alias(const hd_array *a, hd_queue_state *q, const void *p) {
  const hd_store *s = hd_store_of(a);
  const hd_side side = hd_side_of(q);
  const size_t alignment = s->type.element_align;
  if (hd_is_nested(a)) return hd_fail(HD_ERR_ARGUMENT, "an array of arrays owns its handles, and cannot alias them");
  if (!p && a->size > 0) return hd_fail(HD_ERR_ARGUMENT, "the pointer is null");
  if (alignment > 1 && (uintptr_t)p % alignment != 0)
    return hd_fail(HD_ERR_ARGUMENT, "the pointer %p is not aligned to %zu bytes", p, alignment);
  if (s->owned[side].memory)
    return hd_fail(HD_ERR_STATE, "the array owns its memory on the %s", side == HD_HOST ? "host" : "device");
  if (!hd_is_whole(a)) return hd_fail(HD_ERR_STATE, "the handle is a slice; alias the whole array");
  HD_TRY(hd_store_check_device(s, q));
  if (side == HD_HOST || a->size == 0 || !q->lane.device->check_pointer) return HD_OK;
  return q->lane.device->check_pointer(&q->lane, p);
}

HD_COLD hd_status hd_array_alias(hd_array *a, hd_queue_state *q, void *p) {
  /* Stands in for the null pointer that an empty buffer may have, since a null side is an absent one. */
  static _Alignas(HD_ALIGNMENT) char nothing;
  hd_store *s = hd_store_of(a);
  hd_store_lock(s);
  hd_status status = check_alias(a, q, p);
  if (status == HD_OK) status = hd_store_alias(s, q, p ? p : &nothing);
  if (status == HD_OK && q && hd_side_of(q) == HD_HOST) __atomic_store_n(&s->host_is_device, true, __ATOMIC_RELAXED);
  hd_store_unlock(s);
  return status;
}

hd_status hd_array_alias_host(hd_array *a, void *p) {
  HD_TRY(hd_check_handle(a, "alias_host"));
  return hd_type_result(a->type, "alias_host", hd_array_alias(a, NULL, p));
}

hd_status hd_array_alias_device(hd_queue *queue, hd_array *a, void *p) {
  hd_queue_state *q;
  HD_TRY(hd_check_handle(a, "alias_device"));
  const hd_status status = hd_queue_resolve(queue, &q);
  return hd_type_result(a->type, "alias_device", status == HD_OK ? hd_array_alias(a, q, p) : status);
}

HD_COLD hd_status hd_array_offset(hd_array *a, const int64_t lo[]) {
  HD_TRY(hd_check_handle(a, "offset"));
  if (!lo) return hd_type_fail(a->type, "offset", HD_ERR_ARGUMENT, "the list of lower bounds is null");
  for (int d = 0; d < a->rank; d++) {
    if (lo[d] != 0 && !a->type->offset)
      return hd_type_fail(a->type, "offset", HD_ERR_ARGUMENT, "the type does not have offset = true");
    if (lo[d] > INT64_MAX - a->extent[d])
      return hd_type_fail(a->type, "offset", HD_ERR_ARGUMENT,
                          "lower bound %lld plus extent %lld overflows in dimension %d", (long long)lo[d],
                          (long long)a->extent[d], d);
  }
  for (int d = 0; d < a->rank; d++) a->lo[d] = lo[d];
  return HD_OK;
}

HD_COLD hd_status hd_array_set_strides(hd_array *a, const int64_t stride[]) {
  hd_store *s = hd_store_of(a);
  if (!stride) return hd_fail(HD_ERR_ARGUMENT, "the list of strides is null");
  if (hd_array_is_alloc(a)) return hd_fail(HD_ERR_STATE, "the array has memory already; set strides before aliasing");
  if (hd_array_use_count(a) > 1 || !hd_is_whole(a)) return hd_fail(HD_ERR_STATE, "the array is shared, or a slice");
  HD_TRY(hd_shape_set_strides(a, stride));
  s->whole = *a;
  s->repeats = hd_shape_repeats(a);
  return HD_OK;
}

hd_status hd_array_strides(hd_array *a, const int64_t stride[]) {
  HD_TRY(hd_check_handle(a, "strides"));
  return hd_type_result(a->type, "strides", hd_array_set_strides(a, stride));
}

void hd_array_destroy(hd_array *a) {
  if (!a) return;
  hd_store *s = hd_store_of(a);
  *a = (hd_array){0};
  if (s) hd_store_release(s);
}

void hd_array_share(hd_array *dst, const hd_array *src) {
  if (!dst || dst == src) return;
  *dst = src ? *src : (hd_array){0};
  if (!dst->storage) return;
  if (__atomic_fetch_add(&hd_store_of(dst)->references, 1, __ATOMIC_SEQ_CST) == 1) hd_store_changed(hd_store_of(dst));
}

static hd_status check_slice(const hd_array *dst, const hd_array *src, const int64_t lo[], const int64_t hi[]) {
  if (!dst || !lo || !hi) return hd_fail(HD_ERR_ARGUMENT, "%s is null", !dst ? "dst" : !lo ? "lo" : "hi");
  if (dst == src) return hd_fail(HD_ERR_ARGUMENT, "dst and src are the same handle");
  for (int d = 0; d < src->rank; d++) {
    const int64_t end = src->lo[d] + src->extent[d];
    if (lo[d] < src->lo[d] || hi[d] < lo[d] || hi[d] > end)
      return hd_fail(HD_ERR_BOUNDS, "%lld..%lld is not a part of %lld..%lld in dimension %d", (long long)lo[d],
                     (long long)hi[d], (long long)src->lo[d], (long long)end, d);
    if (src->type->shape[d] > 0 && hi[d] - lo[d] != src->extent[d])
      return hd_fail(HD_ERR_ARGUMENT, "dimension %d has the fixed extent %lld, and cannot be cut to %lld..%lld", d,
                     (long long)src->extent[d], (long long)lo[d], (long long)hi[d]);
  }
  return HD_OK;
}

hd_status hd_array_slice(hd_array *dst, const hd_array *src, const int64_t lo[], const int64_t hi[]) {
  HD_TRY(hd_check_handle(src, "slice"));
  HD_TRY(hd_type_result(src->type, "slice", check_slice(dst, src, lo, hi)));
  hd_array slice = *src;
  for (int d = 0; d < src->rank; d++) {
    slice.extent[d] = hi[d] - lo[d];
    slice.lo[d] = src->type->offset ? lo[d] : 0;
  }
  hd_shape_refresh(&slice);
  for (int d = 0; slice.size > 0 && d < src->rank; d++)
    slice.byte_offset += (lo[d] - src->lo[d]) * src->stride[d] * (int64_t)src->type->element_size;
  hd_array_share(dst, &slice);
  return HD_OK;
}

void hd_array_swap(hd_array *a, hd_array *b) {
  if (!a || !b || a == b) return;
  const hd_array held = *a;
  *a = *b;
  *b = held;
}

static bool has_dimension(const hd_array *a, int64_t d) { return a && d >= 0 && d < a->rank; }

int64_t hd_array_size(const hd_array *a) { return a ? a->size : 0; }
int64_t hd_array_extent(const hd_array *a, int64_t d) { return has_dimension(a, d) ? a->extent[d] : 0; }
int64_t hd_array_stride(const hd_array *a, int64_t d) { return has_dimension(a, d) ? a->stride[d] : 0; }
int64_t hd_array_lo(const hd_array *a, int64_t d) { return has_dimension(a, d) ? a->lo[d] : 0; }
bool hd_array_is_contiguous(const hd_array *a) { return a && a->contiguous; }

int64_t hd_array_use_count(const hd_array *a) {
  return a && a->storage ? __atomic_load_n(&hd_store_of(a)->references, __ATOMIC_ACQUIRE) : 0;
}

/* The side that serves as the device's: the host's, for an array that only a cpu queue has treated so. */
static hd_side device_side(const hd_array *a) {
  if (!a || !a->storage) return HD_DEVICE;
  const hd_store *s = hd_store_of(a);
  return !hd_store_data(s, HD_DEVICE) && __atomic_load_n(&s->host_is_device, __ATOMIC_RELAXED) ? HD_HOST : HD_DEVICE;
}

static void *data_on(const hd_array *a, hd_side side) {
  char *data = a && a->storage ? hd_store_data(hd_store_of(a), side) : NULL;
  if (!data) return NULL;
  /* The handles of an array of arrays are always on the host. */
  return (hd_is_nested(a) ? hd_store_data(hd_store_of(a), HD_HOST) : data) + a->byte_offset;
}

static bool is_alias(const hd_array *a, hd_side side) {
  return data_on(a, side) && !hd_store_of(a)->owned[side].memory;
}

void *hd_array_host_data(const hd_array *a) { return data_on(a, HD_HOST); }
void *hd_array_device_data(const hd_array *a) { return data_on(a, device_side(a)); }
bool hd_array_is_host_alloc(const hd_array *a) { return hd_array_host_data(a) != NULL; }
bool hd_array_is_device_alloc(const hd_array *a) { return hd_array_device_data(a) != NULL; }
bool hd_array_is_alloc(const hd_array *a) { return hd_array_is_host_alloc(a) || hd_array_is_device_alloc(a); }
bool hd_array_is_host_alias(const hd_array *a) { return is_alias(a, HD_HOST); }
bool hd_array_is_device_alias(const hd_array *a) { return is_alias(a, device_side(a)); }
