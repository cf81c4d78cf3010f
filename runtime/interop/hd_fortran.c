/* Turns Fortran's array sections into aliases, and views into something that a Fortran pointer can point at. */
#include "hd_fortran.h"

#include "hd_internal.h"

static int spec_dimension(const hd_array_type *type, int d) {
  return type->layout == HD_LAYOUT_RIGHT ? type->rank - 1 - d : d;
}

HD_COLD hd_status hd_fortran_check_list(const hd_fortran_list *list, const char *name, int rank) {
  if (list->count < 0 || list->count == rank) return HD_OK;
  return hd_fail(HD_ERR_ARGUMENT, "the size of %s is %lld, but the rank is %d", name, (long long)list->count, rank);
}

/* Puts `made` in the place of `a` after a success, and drops it after a failure. */
static hd_status refill_handle(hd_array *a, hd_array *made, hd_status status) {
  if (status == HD_OK) hd_array_swap(a, made);
  hd_array_destroy(made);
  return status;
}

/* For p%mass or z%im, gfortran passes the descriptor of p or z. Its strides are right, but its address may be that of
 * the whole element, so the caller must name the first one. A bind(c) procedure is no way out: for an allocatable p,
 * gfortran then moves the address in the caller's own descriptor. */
static HD_COLD hd_status find_first(const hd_fortran_section *section, int64_t element_size, char **first) {
  const int64_t room = section->described_size > element_size ? section->described_size - element_size : 0;
  *first = section->first;
  if (!section->first) return HD_OK;
  if (!section->named_first && room > 0)
    return hd_fail(HD_ERR_ARGUMENT, "gfortran does not pass the address of a component or a complex part; name the "
                                    "first element too, as in wrap(a, p%%mass, first=p(1)%%mass)");
  if (!section->named_first) return HD_OK;
  if ((uintptr_t)section->named_first - (uintptr_t)section->first > (uintptr_t)room)
    return hd_fail(HD_ERR_ARGUMENT, "first is not the first element of the Fortran array");
  *first = section->named_first;
  return HD_OK;
}

static HD_COLD bool is_last_owner(const hd_array *a, const char *element) {
  if (hd_array_use_count(a) != 1) return false;
  const hd_block *block = &hd_store_of(a)->owned[HD_HOST];
  return (uintptr_t)element - (uintptr_t)block->memory < block->bytes;
}

static HD_COLD hd_status alias_section(hd_array *a, const hd_fortran_section *section, char *first) {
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
  return hd_array_alias_host(a, first);
}

static HD_COLD hd_status wrap_section(hd_array *wrapped, const hd_array *old, const hd_array_type *type,
                                      const hd_fortran_section *section) {
  char *first;
  if (!section->associated) return hd_fail(HD_ERR_ARGUMENT, "the Fortran array is not allocated");
  HD_TRY(find_first(section, (int64_t)type->element_size, &first));
  if (is_last_owner(old, first))
    return hd_fail(HD_ERR_ARGUMENT, "the handle owns this memory, and would free it; take a slice instead");
  int64_t extent[HD_MAX_RANK] = {0};
  for (int d = 0; d < type->rank; d++) extent[spec_dimension(type, d)] = section->upper[d] - section->lower[d] + 1;
  HD_TRY(hd_array_init(wrapped, type, extent));
  return alias_section(wrapped, section, first);
}

HD_COLD hd_status hd_fortran_wrap(hd_array *a, const hd_array_type *type, const hd_fortran_section *section) {
  hd_array wrapped = {0};
  return hd_type_result(type, "wrap", refill_handle(a, &wrapped, wrap_section(&wrapped, a, type, section)));
}

HD_COLD hd_status hd_fortran_create(hd_array *a, const hd_array_type *type, const int64_t extent[],
                                    const hd_fortran_list *lower) {
  hd_array made;
  HD_TRY(hd_type_result(type, "create", hd_fortran_check_list(lower, "lower", type->rank)));
  HD_TRY(hd_array_create(&made, type, extent));
  return refill_handle(a, &made, hd_array_offset(&made, lower->entry));
}

HD_COLD hd_status hd_fortran_load(hd_array *a, const hd_array_type *type, const char *path,
                                  const hd_fortran_list *lower) {
  hd_array loaded;
  HD_TRY(hd_type_result(type, "load", hd_fortran_check_list(lower, "lower", type->rank)));
  HD_TRY(hd_array_load(&loaded, type, path));
  return refill_handle(a, &loaded, hd_array_offset(&loaded, lower->entry));
}

void hd_fortran_share(hd_array *dst, const hd_array *src) {
  hd_array shared;
  hd_array_share(&shared, src);
  refill_handle(dst, &shared, HD_OK);
}

/* Gives C's bounds. As in Fortran, an upper bound below the lower one is an empty range, wherever it lies. */
static hd_status convert_bounds(const hd_array *a, const hd_fortran_list *lower, const hd_fortran_list *upper,
                                int64_t lo[], int64_t hi[]) {
  HD_TRY(hd_fortran_check_list(lower, "lower", a->rank));
  HD_TRY(hd_fortran_check_list(upper, "upper", a->rank));
  const int64_t base = a->type->offset ? 0 : 1;
  for (int d = 0; d < a->rank; d++) {
    const int64_t from = lower->entry[d], to = upper->entry[d];
    const int64_t first = a->lo[d] + base, end = first + a->extent[d];
    lo[d] = hi[d] = a->lo[d];
    if (to < from) continue;
    if (from < first || to >= end)
      return hd_fail(HD_ERR_BOUNDS, "%lld:%lld is not a part of %lld:%lld in dimension %d", (long long)from,
                     (long long)to, (long long)first, (long long)end - 1, d);
    lo[d] = from - base;
    hi[d] = to - base + 1;
  }
  return HD_OK;
}

hd_status hd_fortran_slice(hd_array *dst, const hd_array *src, const hd_fortran_list *lower,
                           const hd_fortran_list *upper) {
  int64_t lo[HD_MAX_RANK], hi[HD_MAX_RANK];
  hd_array slice;
  HD_TRY(hd_check_handle(src, "slice"));
  HD_TRY(hd_type_result(src->type, "slice", convert_bounds(src, lower, upper, lo, hi)));
  HD_TRY(hd_array_slice(&slice, src, lo, hi));
  return refill_handle(dst, &slice, HD_OK);
}

HD_COLD hd_status hd_fortran_offset(hd_array *a, const hd_fortran_list *lower) {
  HD_TRY(hd_check_handle(a, "offset"));
  HD_TRY(hd_type_result(a->type, "offset", hd_fortran_check_list(lower, "lower", a->rank)));
  return hd_array_offset(a, lower->entry);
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
