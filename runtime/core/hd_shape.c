/* The arithmetic of extents and strides. Once a shape has passed the checks here, no size, offset or byte count that is
 * derived from it, or from a slice of it, overflows. */
#include "hd_internal.h"

#include <stdlib.h>

static const struct {
  const char *name;
  int64_t limit;
} index_types[] = {{"i64", INT64_MAX}, {"u64", INT64_MAX}, {"i32", INT32_MAX}, {"u32", UINT32_MAX}};

/* The dimension that is k-th fastest in a dense array of the type. */
static int kth_fastest(const hd_array_type *type, int k) {
  return type->layout == HD_LAYOUT_LEFT ? k : type->rank - 1 - k;
}

/* The dimensions from the smallest stride to the largest; ties go as in a dense array. */
static void order_by_stride(const hd_array *shape, int order[]) {
  for (int k = 0; k < shape->rank; k++) {
    const int d = kth_fastest(shape->type, k);
    int at = k;
    for (; at > 0 && llabs(shape->stride[order[at - 1]]) > llabs(shape->stride[d]); at--) order[at] = order[at - 1];
    order[at] = d;
  }
}

static bool is_dense(const hd_array *shape) {
  int order[HD_MAX_RANK];
  order_by_stride(shape, order);
  int64_t expected = 1;
  for (int k = 0; k < shape->rank; k++) {
    const int d = order[k];
    if (shape->extent[d] > 1 && shape->stride[d] != expected) return false;
    expected *= shape->extent[d];
  }
  return true;
}

static bool has_zero_extent(const hd_array *shape) {
  for (int d = 0; d < shape->rank; d++)
    if (shape->extent[d] == 0) return true;
  return false;
}

void hd_shape_refresh(hd_array *shape) {
  shape->size = !has_zero_extent(shape);
  for (int d = 0; d < shape->rank; d++) shape->size *= shape->extent[d];
  shape->contiguous = shape->size == 0 || is_dense(shape);
}

HD_COLD hd_status hd_check_type(const hd_array_type *type) {
  if (!type) return hd_fail(HD_ERR_ARGUMENT, "the type is null");
  if (type->rank < 1 || type->rank > HD_MAX_RANK)
    return hd_fail(HD_ERR_ARGUMENT, "the rank is %d, and must be 1 to %d", type->rank, HD_MAX_RANK);
  if ((unsigned)type->layout > HD_LAYOUT_STRIDED || (unsigned)type->index > HD_INDEX_U32)
    return hd_fail(HD_ERR_ARGUMENT, "the type's layout or index type is unknown");
  if (type->element_size == 0 || type->element_size > INT32_MAX ||
      (type->inner && type->element_size != sizeof(hd_array)))
    return hd_fail(HD_ERR_ARGUMENT, "an element cannot have %zu bytes", type->element_size);
  return HD_OK;
}

static HD_COLD hd_status too_large(const hd_array *shape, const char *what) {
  return hd_fail(HD_ERR_ARGUMENT, "with extents %s, %s does not fit the index type %s",
                 hd_list(shape->extent, shape->rank).text, what, index_types[shape->type->index].name);
}

static hd_status check_bytes(const hd_array *shape, int64_t elements) {
  if (elements <= PTRDIFF_MAX / (int64_t)shape->type->element_size) return HD_OK;
  return hd_fail(HD_ERR_ARGUMENT, "with extents %s and elements of %zu bytes, the byte count overflows",
                 hd_list(shape->extent, shape->rank).text, shape->type->element_size);
}

HD_COLD hd_status hd_shape_make(hd_array *shape, const hd_array_type *type, const int64_t extent[]) {
  HD_TRY(hd_check_type(type));
  if (!extent) return hd_fail(HD_ERR_ARGUMENT, "the list of extents is null");
  *shape = (hd_array){.type = type, .rank = type->rank, .contiguous = true};
  for (int d = 0; d < type->rank; d++) {
    if (extent[d] < 0) return hd_fail(HD_ERR_ARGUMENT, "extent %d is negative (%lld)", d, (long long)extent[d]);
    if (type->shape[d] > 0 && extent[d] != type->shape[d])
      return hd_fail(HD_ERR_ARGUMENT, "extent %d is %lld, but the type fixes it at %lld", d, (long long)extent[d],
                     (long long)type->shape[d]);
    shape->extent[d] = extent[d];
  }
  const bool empty = has_zero_extent(shape);
  int64_t reach = 1;
  for (int k = 0; k < type->rank; k++) {
    const int d = kth_fastest(type, k);
    const bool last = k == type->rank - 1;
    shape->stride[d] = reach;
    if (last && empty) break;
    if (__builtin_mul_overflow(reach, extent[d] ? extent[d] : 1, &reach) || reach > index_types[type->index].limit)
      return too_large(shape, empty ? "a stride" : "the size");
  }
  shape->size = empty ? 0 : reach;
  return check_bytes(shape, reach);
}

/* Kernels of a left or right type assume stride 1 in the fastest dimension, and constants over fixed extents. */
static HD_COLD hd_status check_layout(const hd_array *shape, const int64_t stride[]) {
  const hd_array_type *type = shape->type;
  const char *layout = type->layout == HD_LAYOUT_LEFT ? "left" : "right";
  int64_t least = 1;
  bool fixed = true;
  for (int k = 0; k < type->rank; k++) {
    const int d = kth_fastest(type, k);
    if (fixed ? stride[d] != least : stride[d] < least)
      return hd_fail(HD_ERR_ARGUMENT, "stride %d is %lld, but the %s layout needs %s%lld; \"strided\" takes any", d,
                     (long long)stride[d], layout, fixed ? "" : "at least ", (long long)least);
    fixed = fixed && type->shape[d] > 0;
    if (__builtin_mul_overflow(stride[d], shape->extent[d], &least)) least = INT64_MAX;
  }
  return HD_OK;
}

HD_COLD hd_status hd_shape_set_strides(hd_array *shape, const int64_t stride[]) {
  const hd_array_type *type = shape->type;
  if (type->layout != HD_LAYOUT_STRIDED) HD_TRY(check_layout(shape, stride));
  const int64_t limit = index_types[type->index].limit;
  const int64_t least = type->index == HD_INDEX_U32 || type->index == HD_INDEX_U64 ? 0 : -limit;
  int64_t reach = 0;
  for (int d = 0; d < shape->rank; d++) {
    int64_t step;
    if (stride[d] < least || stride[d] > limit ||
        __builtin_mul_overflow(llabs(stride[d]), shape->size ? shape->extent[d] - 1 : 0, &step) ||
        __builtin_add_overflow(reach, step, &reach) || reach >= limit)
      return hd_fail_within(too_large(shape, "an offset"), "strides %s", hd_list(stride, shape->rank).text);
    HD_TRY(check_bytes(shape, llabs(stride[d])));
  }
  HD_TRY(check_bytes(shape, reach + 1));
  for (int d = 0; d < shape->rank; d++) shape->stride[d] = stride[d];
  hd_shape_refresh(shape);
  return HD_OK;
}

void hd_shape_compact(hd_array *shape) {
  int order[HD_MAX_RANK];
  order_by_stride(shape, order);
  int64_t reach = 1;
  for (int k = 0; k < shape->rank; k++) {
    const int d = shape->type->layout == HD_LAYOUT_STRIDED && shape->size ? order[k] : kth_fastest(shape->type, k);
    shape->stride[d] = reach;
    if (k + 1 < shape->rank && shape->extent[d]) reach *= shape->extent[d];
  }
  shape->byte_offset = 0;
  shape->contiguous = true;
}

hd_span hd_shape_span(const hd_array *shape) {
  if (shape->size == 0) return (hd_span){0, 0};
  const int64_t element = (int64_t)shape->type->element_size;
  hd_span span = {0, element};
  for (int d = 0; d < shape->rank; d++) {
    const int64_t reach = (shape->extent[d] - 1) * shape->stride[d] * element;
    *(reach < 0 ? &span.lowest : &span.end) += reach;
  }
  return span;
}

int64_t hd_shape_offset(const hd_array *shape, int64_t p) {
  int64_t offset = 0;
  for (int d = shape->rank - 1; d > 0; d--) {
    offset += p % shape->extent[d] * shape->stride[d];
    p /= shape->extent[d];
  }
  return offset + p * shape->stride[0];
}

void hd_copy_simplify(hd_copy *copy) {
  hd_copy sorted = {.to = copy->to, .from = copy->from, .unit = copy->unit};
  for (int d = 0; d < copy->rank; d++) {
    const int64_t extent = copy->extent[d];
    int64_t to = copy->to_stride[d], from = copy->from_stride[d];
    if (extent == 1 || to == 0) continue;
    if (to < 0) {
      sorted.to += (extent - 1) * to;
      sorted.from += (extent - 1) * from;
      to = -to;
      from = -from;
    }
    int at = sorted.rank++;
    for (; at > 0 && sorted.to_stride[at - 1] < to; at--) {
      sorted.extent[at] = sorted.extent[at - 1];
      sorted.to_stride[at] = sorted.to_stride[at - 1];
      sorted.from_stride[at] = sorted.from_stride[at - 1];
    }
    sorted.extent[at] = extent;
    sorted.to_stride[at] = to;
    sorted.from_stride[at] = from;
  }
  *copy = sorted;
  int last = -1;
  for (int d = 0; d < sorted.rank; d++) {
    const int64_t extent = sorted.extent[d], to = sorted.to_stride[d], from = sorted.from_stride[d];
    const bool continues =
        last >= 0 && copy->to_stride[last] == to * extent && copy->from_stride[last] == from * extent;
    if (!continues) copy->extent[++last] = 1;
    copy->extent[last] *= extent;
    copy->to_stride[last] = to;
    copy->from_stride[last] = from;
  }
  if (last >= 0 && copy->to_stride[last] == copy->unit && copy->from_stride[last] == copy->unit)
    copy->unit *= copy->extent[last--];
  copy->rank = last + 1;
}

int hd_copy_transposed_dimension(const hd_copy *copy) {
  if (copy->rank < 2 || copy->to_stride[copy->rank - 1] != copy->unit) return -1;
  for (int d = copy->rank - 2; d >= 0; d--)
    if (copy->from_stride[d] == copy->unit) return d;
  return -1;
}

hd_copy hd_copy_between(void *to, const hd_array *to_shape, const void *from, const hd_array *from_shape) {
  hd_copy copy = {.to = to, .from = from, .unit = (int64_t)to_shape->type->element_size, .rank = to_shape->rank};
  for (int d = 0; d < copy.rank; d++) {
    copy.extent[d] = to_shape->extent[d];
    copy.to_stride[d] = to_shape->stride[d] * copy.unit;
    copy.from_stride[d] = from_shape->stride[d] * copy.unit;
  }
  hd_copy_simplify(&copy);
  return copy;
}
