/* Turns Fortran's array sections into aliases, and views into something that a Fortran pointer can point at. */
#include "hd_fortran.h"

#include "hd_internal.h"

static int spec_dimension(const hd_array_type *type, int d) {
  return type->layout == HD_LAYOUT_RIGHT ? type->rank - 1 - d : d;
}

static HD_COLD hd_status alias_section(hd_array *a, const hd_fortran_section *section) {
  const hd_array_type *type = a->type;
  const int64_t element_size = (int64_t)type->element_size;
  int64_t stride[HD_MAX_RANK] = {0};
  int64_t lo[HD_MAX_RANK] = {0};
  bool dense = true;
  for (int d = 0; d < type->rank; d++) {
    const int own = spec_dimension(type, d);
    if (type->offset) lo[own] = section->lower[d];
    stride[own] = a->stride[own];
    if (a->size == 0 || a->extent[own] == 1) continue;
    const int64_t bytes = (section->last[d] - section->first) / (a->extent[own] - 1);
    if (bytes % element_size != 0)
      return hd_fail(HD_ERR_ARGUMENT, "a stride of %lld bytes is no whole number of elements", (long long)bytes);
    stride[own] = bytes / element_size;
    dense = dense && stride[own] == a->stride[own];
  }
  if (!dense) HD_TRY(hd_array_strides(a, stride));
  HD_TRY(hd_array_offset(a, lo));
  return hd_array_alias_host(a, section->first);
}

HD_COLD hd_status hd_fortran_wrap(hd_array *a, const hd_array_type *type, const hd_fortran_section *section) {
  if (!section->associated) return hd_type_fail(type, "wrap", HD_ERR_ARGUMENT, "the Fortran array is not allocated");
  int64_t extent[HD_MAX_RANK] = {0};
  for (int d = 0; d < type->rank; d++) extent[spec_dimension(type, d)] = section->upper[d] - section->lower[d] + 1;
  hd_array wrapped = {0};
  hd_status status = hd_array_init(&wrapped, type, extent);
  if (status == HD_OK) status = alias_section(&wrapped, section);
  if (status != HD_OK) {
    hd_array_destroy(&wrapped);
    return hd_type_result(type, "wrap", status);
  }
  *a = wrapped;
  return HD_OK;
}

static hd_status open_on_host(const hd_array *a, hd_access mode) {
  void *unused;
  HD_TRY(hd_check_mode(mode));
  return hd_access_open(a, NULL, mode, &unused);
}

hd_status hd_fortran_access(const hd_array *a, hd_access mode) {
  HD_TRY(hd_check_handle(a, "access"));
  return hd_type_result(a->type, "access", open_on_host(a, mode));
}

HD_COLD hd_status hd_fortran_view(const hd_array *a, hd_access mode, hd_fortran_box *view) {
  HD_TRY(hd_check_handle(a, "pointer"));
  int64_t previous_stride = 1;
  int64_t previous_extent = 1;
  for (int d = 0; d < a->rank; d++) {
    const int own = spec_dimension(a->type, d);
    const int64_t least = previous_stride * previous_extent;
    const int64_t stride = a->size > 0 && a->extent[own] > 1 ? a->stride[own] : least;
    if (stride < least || stride % previous_stride != 0)
      return hd_type_fail(a->type, "pointer", HD_ERR_ARGUMENT, "no Fortran array section has the strides %s",
                          hd_list(a->stride, a->rank).text);
    view->box[d] = stride / previous_stride;
    view->extent[d] = a->extent[own];
    view->lower[d] = a->type->offset ? a->lo[own] : 1;
    previous_stride = stride;
    previous_extent = a->size > 0 ? a->extent[own] : 1;
  }
  view->box[a->rank] = previous_extent;
  for (int d = 0; a->size == 0 && d < a->rank; d++) view->box[d + 1] = view->extent[d];
  HD_TRY(hd_type_result(a->type, "pointer", open_on_host(a, mode)));
  view->data = hd_array_host_data(a);
  return HD_OK;
}
