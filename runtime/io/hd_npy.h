/* NumPy's .npy files, for whole arrays and for grids of processes. Private to the runtime. */
#ifndef HD_NPY_H
#define HD_NPY_H

#include "hd_internal.h"

/* ---- Text (hd_npy_header.c) ---- */

/* What a header says, once it has been found to suit an array type. */
typedef struct hd_npy_layout {
  bool fortran_order;
  int64_t extent[HD_MAX_RANK];
  int64_t element_size; /* in the file, where a record may be padded differently */
  int32_t *source_byte; /* for hd_npy_convert; null if the file's bytes serve as they are */
} hd_npy_layout;

/* Parses the dictionary of a header. After a success the caller frees `source_byte`. */
hd_status hd_npy_parse(const char *text, size_t length, const hd_array_type *type, hd_npy_layout *layout);
/* Everything before the data. The caller frees `*text`. */
hd_status hd_npy_format(const hd_array_type *type, const int64_t extent[], bool fortran_order, char **text,
                        size_t *length);
/* Puts the bytes of each element in their places, with zeros for padding and 0 or 1 for a bool. */
void hd_npy_convert(const hd_npy_layout *layout, const hd_array_type *type, char *to, const char *from, int64_t count);

/* ---- Files (hd_npy.c) ---- */

typedef struct hd_npy_file {
  int descriptor; /* positioned at the data */
  int64_t data_start;
  hd_npy_layout layout;
} hd_npy_file;

/* Succeeds only if the file suits the type and holds exactly the data that its header promises. */
hd_status hd_npy_open(hd_npy_file *file, const char *path, const hd_array_type *type);
void hd_npy_close(hd_npy_file *file);
/* The order in which an array is saved: the one nearer to its own. */
bool hd_npy_prefers_fortran_order(const hd_array *a);
/* The dense view that has the extents of `shape` and the strides of a file. */
hd_array hd_npy_dense(const hd_array *shape, bool fortran_order);

/* A new file beside `target`, which takes its place only when it is complete. */
typedef struct hd_replacement {
  char *target, *temporary;
  int descriptor;
} hd_replacement;

/* Starts a replacement with its header written; `data_start` is the header's length. */
hd_status hd_npy_create(hd_replacement *file, const char *path, const hd_array_type *type, const int64_t extent[],
                        bool fortran_order, int64_t *data_start);
/* Puts the file in place if `status` is HD_OK, and removes it otherwise. */
hd_status hd_npy_finish(hd_replacement *file, hd_status status);

#endif
