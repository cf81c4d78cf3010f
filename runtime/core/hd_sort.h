/* The `sort` statement: upward, stable and in place. -0 ties with 0, and NaN comes last. */
#ifndef HD_SORT_H
#define HD_SORT_H

#include "hd_call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum hd_key_kind { HD_KEY_SIGNED, HD_KEY_UNSIGNED, HD_KEY_REAL } hd_key_kind;

typedef struct hd_sort_args {
  void *keys, *values;                     /* their first elements on the queue's side; `values` may be null */
  int64_t count, key_stride, value_stride; /* strides count elements */
  hd_key_kind key_kind;
  size_t key_bytes, value_bytes;
} hd_sort_args;

/* On the host, between a call's begin and its end. hd_gpu_sort.cuh has the GPU's. */
hd_status hd_sort(hd_call *call, const hd_sort_args *args);

/* ---- What the two share ---- */

/* Dense double buffers for the keys and for the *payload* that travels with them: the values themselves if they are of
 * 4 or 8 bytes, and otherwise their positions, by which they are gathered afterwards. */
typedef struct hd_sort_buffers {
  char *keys[2], *payload[2]; /* the first of each holds the input, and is the caller's own memory where it can be */
  size_t payload_bytes;       /* 0, 4 or 8 */
  char *old_values; /* a dense copy if the payload is positions, which the caller must then write; else null */
  char *extra;
} hd_sort_buffers;

#define HD_SORT_CARRIES(value_bytes) ((value_bytes) == 0 || (value_bytes) == 4 || (value_bytes) == 8)

hd_status hd_sort_stage(hd_call *call, const hd_sort_args *args, size_t extra_bytes, hd_sort_buffers *buffers);
/* Puts the sorted keys, and a payload of values, where the caller has them, unless they are there already. */
hd_status hd_sort_unstage(hd_call *call, const hd_sort_args *args, const hd_sort_buffers *buffers, const void *keys,
                          const void *payload);

#ifdef __cplusplus
}
#endif

#endif
