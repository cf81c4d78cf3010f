/* What the generated Fortran modules call to cross between Fortran's arrays and Heddle's, with no copy. Sections and
 * boxes are in Fortran's order of dimensions, which for the right layout is the reverse of the spec's; lists are in the
 * spec's. Fortran's handles start empty, so a call that fills one releases what it held, once it has succeeded. */
#ifndef HD_FORTRAN_H
#define HD_FORTRAN_H

#include "heddle.h"

/* A Fortran array section. `last[d]` is the element at the far end of dimension d, and at the start of the others. */
typedef struct hd_fortran_section {
  int64_t lower[HD_MAX_RANK], upper[HD_MAX_RANK];
  char *first, *last[HD_MAX_RANK];
  char *named_first;      /* the first element as the caller passed it, or null */
  int64_t described_size; /* of an element, in gfortran's descriptor; 0 with other compilers */
  bool associated;
} hd_fortran_section;

/* A view as Fortran can spell it: the section (1, :extent[0], :extent[1], ...) of a dense array of shape `box`. */
typedef struct hd_fortran_box {
  void *data;
  int64_t box[HD_MAX_RANK + 1], extent[HD_MAX_RANK], lower[HD_MAX_RANK];
} hd_fortran_box;

/* An argument with an entry for each dimension. `count` is -1 if it was left out, and may exceed what `entry` holds. */
typedef struct hd_fortran_list {
  int64_t count, entry[HD_MAX_RANK];
} hd_fortran_list;

/* Refuses a list that is given and has not `rank` entries. */
hd_status hd_fortran_check_list(const hd_fortran_list *list, const char *name, int rank);

hd_status hd_fortran_wrap(hd_array *a, const hd_array_type *type, const hd_fortran_section *section);
hd_status hd_fortran_create(hd_array *a, const hd_array_type *type, const int64_t extent[],
                            const hd_fortran_list *lower);
hd_status hd_fortran_load(hd_array *a, const hd_array_type *type, const char *path, const hd_fortran_list *lower);
void hd_fortran_share(hd_array *dst, const hd_array *src);
/* Both bounds are included, and a type with no offset counts from 1. */
hd_status hd_fortran_slice(hd_array *dst, const hd_array *src, const hd_fortran_list *lower,
                           const hd_fortran_list *upper);
hd_status hd_fortran_offset(hd_array *a, const hd_fortran_list *lower);

hd_status hd_fortran_view(const hd_array *a, hd_access mode, hd_fortran_box *view);
/* Brings the host side up to date, as a view does. */
hd_status hd_fortran_access(const hd_array *a, hd_access mode);

#endif
