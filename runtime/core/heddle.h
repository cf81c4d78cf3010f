/* Heddle's public C interface: statuses, queues and the rank-generic arrays behind every generated array type.
 * Nothing here aborts or prints, and a call that is refused at entry changes nothing. */
#ifndef HD_HEDDLE_H
#define HD_HEDDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hd_version.h"

#ifdef __CUDACC__
#define HD_HOST_DEVICE __host__ __device__
#else
#define HD_HOST_DEVICE
#endif

/* An inline function of a header, for the host and for device code. */
#define HD_INLINE static inline __attribute__((unused)) HD_HOST_DEVICE

#include "hd_complex.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef enum hd_status {
  HD_OK = 0,
  HD_ERR_ARGUMENT, /* a bad value, or a failed require */
  HD_ERR_BOUNDS,   /* extents or indices do not fit */
  HD_ERR_OVERLAP,  /* a written array shares elements with another argument */
  HD_ERR_STATE,    /* the array cannot do this as it is now */
  HD_ERR_MEMORY,
  HD_ERR_DEVICE,
  HD_ERR_IO
} hd_status;

/* The message of this thread's latest failure; "" before the first. */
const char *hd_last_error(void);
/* "HD_OK", "HD_ERR_BOUNDS" and so on. */
const char *hd_status_name(hd_status status);

/* ---- Queues. A null queue is the default one. ---- */

typedef struct hd_queue hd_queue;

typedef struct hd_stats {
  int64_t launches, bytes_to_device, bytes_to_host;
} hd_stats;

/* `device` is "cpu", "cuda", "cuda:N" or "debug"; null picks the default queue's kind. */
hd_status hd_queue_create(hd_queue **q, const char *device);
/* The stream stays the caller's, and must outlive the queue. */
hd_status hd_queue_from_stream(hd_queue **q, void *cuda_stream);
hd_status hd_queue_wait(hd_queue *q);
void hd_queue_destroy(hd_queue *q);
hd_stats hd_queue_stats(const hd_queue *q);
/* "cpu", "debug" or "cuda:N"; null if the default queue cannot be made. */
const char *hd_queue_device(const hd_queue *q);
/* The instruction set of the queue's C kernels: "generic", "neon", "avx2" or "avx512". */
const char *hd_queue_isa(const hd_queue *q);
/* The queue's cudaStream_t, for the caller's own kernels; null on other devices. */
void *hd_queue_stream(const hd_queue *q);

/* ---- Arrays ---- */

#define HD_MAX_RANK 8

typedef enum hd_access { HD_READ = 1, HD_OVERWRITE = 2, HD_READ_WRITE = 3 } hd_access;
typedef enum hd_direction { HD_HOST_TO_HOST, HD_HOST_TO_DEVICE, HD_DEVICE_TO_HOST, HD_DEVICE_TO_DEVICE } hd_direction;
typedef enum hd_layout { HD_LAYOUT_RIGHT, HD_LAYOUT_LEFT, HD_LAYOUT_STRIDED } hd_layout;
typedef enum hd_index_type { HD_INDEX_I64, HD_INDEX_U64, HD_INDEX_I32, HD_INDEX_U32 } hd_index_type;

/* What a spec's `array` declares. An array keeps a copy of this, but not of what its pointers lead to. */
typedef struct hd_array_type {
  const char *name; /* for messages */
  int rank;
  int64_t shape[HD_MAX_RANK]; /* the fixed extents; 0 where one is given at run time */
  hd_layout layout;
  hd_index_type index;
  bool offset; /* whether lower bounds may differ from 0 */
  size_t element_size, element_align;
  const char *dtype; /* NumPy's descr: "<f8", or "[('x', '<f8', (3,)), ('id', '<i4'), ('', '|V4')]"; null if nested */
  const struct hd_array_type *inner; /* the elements' type in an array of arrays, else null */
} hd_array_type;

typedef struct hd_storage hd_storage;

/* A handle: one view of counted storage. {0} is an empty one. Read the fields freely; only the runtime writes them. */
typedef struct hd_array {
  hd_storage *storage;
  const hd_array_type *type;
  int64_t byte_offset; /* from the storage's first element to this view's */
  int64_t size;
  int rank;
  bool contiguous;
  int64_t extent[HD_MAX_RANK], stride[HD_MAX_RANK], lo[HD_MAX_RANK]; /* strides count elements */
} hd_array;

/* Lists have type->rank entries, fixed extents included. These fill `a` without reading it. */
hd_status hd_array_create(hd_array *a, const hd_array_type *type, const int64_t extent[]);
hd_status hd_array_create_uninit(hd_array *a, const hd_array_type *type, const int64_t extent[]);
hd_status hd_array_create_device(hd_queue *q, hd_array *a, const hd_array_type *type, const int64_t extent[]);
hd_status hd_array_init(hd_array *a, const hd_array_type *type, const int64_t extent[]);
hd_status hd_array_load(hd_array *a, const hd_array_type *type, const char *path);

hd_status hd_array_alias_host(hd_array *a, void *p);
hd_status hd_array_alias_device(hd_queue *q, hd_array *a, void *p);
hd_status hd_array_offset(hd_array *a, const int64_t lo[]);
hd_status hd_array_strides(hd_array *a, const int64_t stride[]);
void hd_array_destroy(hd_array *a);

void hd_array_share(hd_array *dst, const hd_array *src);
hd_status hd_array_deep_copy(hd_array *dst, const hd_array *src);
hd_status hd_array_slice(hd_array *dst, const hd_array *src, const int64_t lo[], const int64_t hi[]);
void hd_array_swap(hd_array *a, hd_array *b);
/* `value` points at one element, on the host. */
hd_status hd_array_fill(hd_queue *q, hd_array *a, const void *value);
/* By position, between any layouts, on the queue's side. */
hd_status hd_array_copy(hd_queue *q, hd_array *dst, const hd_array *src);

/* A null or empty handle, or a dimension that it lacks, gives 0 or false. */
int64_t hd_array_size(const hd_array *a);
int64_t hd_array_extent(const hd_array *a, int64_t d);
int64_t hd_array_stride(const hd_array *a, int64_t d);
int64_t hd_array_lo(const hd_array *a, int64_t d);
int64_t hd_array_use_count(const hd_array *a);
bool hd_array_is_alloc(const hd_array *a);
bool hd_array_is_host_alloc(const hd_array *a);
bool hd_array_is_device_alloc(const hd_array *a);
bool hd_array_is_host_alias(const hd_array *a);
bool hd_array_is_device_alias(const hd_array *a);
bool hd_array_is_contiguous(const hd_array *a);

hd_status hd_array_copy_to_device(hd_queue *q, hd_array *a);
hd_status hd_array_copy_to_host(hd_array *a);
hd_status hd_array_move_to_device(hd_queue *q, hd_array *a);
hd_status hd_array_move_to_host(hd_array *a);
hd_status hd_array_copy_in(hd_queue *q, hd_array *a, const void *p, hd_direction dir, int64_t count, int64_t offset);
hd_status hd_array_copy_out(hd_queue *q, const hd_array *a, void *p, hd_direction dir, int64_t count, int64_t offset);
hd_status hd_array_save(const hd_array *a, const char *path);

/* The view's first element, with no transfer; null if that side is absent. */
void *hd_array_host_data(const hd_array *a);
void *hd_array_device_data(const hd_array *a);
/* The same once that side is up to date; unless `mode` is HD_READ, the other goes stale. Null after a failure. */
void *hd_array_host_view(const hd_array *a, hd_access mode);
void *hd_array_device_view(hd_queue *q, const hd_array *a, hd_access mode);

#ifdef __cplusplus
}
#endif

#include "hd_typed.h"
#include "hd_wrappers.h"

#endif
