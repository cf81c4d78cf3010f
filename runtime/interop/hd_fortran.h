/* What the generated Fortran modules call to cross between Fortran's arrays and Heddle's, with no copy. Every list
 * here is in Fortran's order of dimensions, which for the right layout is the reverse of the spec's. */
#ifndef HD_FORTRAN_H
#define HD_FORTRAN_H

#include "heddle.h"

/* A Fortran array section. `last[d]` is the element at the far end of dimension d, and at the start of the others. */
typedef struct hd_fortran_section {
  int64_t lower[HD_MAX_RANK], upper[HD_MAX_RANK];
  char *first, *last[HD_MAX_RANK];
  bool associated;
} hd_fortran_section;

/* A view as Fortran can spell it: the section (1, :extent[0], :extent[1], ...) of a dense array of shape `box`. */
typedef struct hd_fortran_box {
  void *data;
  int64_t box[HD_MAX_RANK + 1], extent[HD_MAX_RANK], lower[HD_MAX_RANK];
} hd_fortran_box;

hd_status hd_fortran_wrap(hd_array *a, const hd_array_type *type, const hd_fortran_section *section);
hd_status hd_fortran_view(const hd_array *a, hd_access mode, hd_fortran_box *view);
/* Brings the host side up to date, as a view does. */
hd_status hd_fortran_access(const hd_array *a, hd_access mode);

#endif
