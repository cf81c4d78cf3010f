/* Brings the arguments of a sort, of any strides and sizes, into dense buffers on the queue's side, and back. */
#include "hd_internal.h"

#include "hd_sort.h"

static hd_status copy_elements(hd_call *call, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                               size_t bytes, int64_t count) {
  if (to == from) return HD_OK;
  const int64_t unit = (int64_t)bytes;
  hd_copy copy = {to, from, unit, 1, {count}, {to_stride * unit}, {from_stride * unit}, false};
  hd_copy_simplify(&copy);
  return hd_call_copy(call, &copy);
}

/* Gives out the parts of one block. With no memory yet, it only measures them. */
typedef struct carver {
  char *memory;
  size_t used;
} carver;

static char *carve(carver *block, size_t bytes) {
  enum { GRAIN = 256 }; /* what CUB aligns its own parts to */
  char *part = block->memory ? block->memory + block->used : NULL;
  block->used += (bytes + GRAIN - 1) / GRAIN * GRAIN;
  return part;
}

static hd_sort_buffers carve_buffers(carver *block, const hd_sort_args *args, size_t extra_bytes) {
  const size_t count = (size_t)args->count, value_bytes = args->values ? args->value_bytes : 0;
  hd_sort_buffers buffers = {.payload_bytes = value_bytes};
  buffers.extra = carve(block, extra_bytes);
  buffers.keys[0] = args->key_stride == 1 ? args->keys : carve(block, count * args->key_bytes);
  buffers.keys[1] = carve(block, count * args->key_bytes);
  if (!value_bytes) return buffers;
  const bool carried = HD_SORT_CARRIES(value_bytes);
  if (!carried) {
    buffers.payload_bytes = count <= UINT32_MAX ? 4 : 8;
    buffers.old_values = carve(block, count * value_bytes);
  }
  /* One array as both arguments must not be moved twice. */
  const bool in_place =
      carried && args->value_stride == 1 && (uintptr_t)args->values % value_bytes == 0 && args->values != args->keys;
  buffers.payload[0] = in_place ? args->values : carve(block, count * buffers.payload_bytes);
  buffers.payload[1] = carve(block, count * buffers.payload_bytes);
  return buffers;
}

hd_status hd_sort_stage(hd_call *call, const hd_sort_args *args, size_t extra_bytes, hd_sort_buffers *buffers) {
  carver measure = {0};
  void *memory;
  carve_buffers(&measure, args, extra_bytes);
  HD_TRY(hd_call_temporary(call, measure.used, &memory));
  *buffers = carve_buffers(&(carver){memory, 0}, args, extra_bytes);
  HD_TRY(copy_elements(call, buffers->keys[0], 1, args->keys, args->key_stride, args->key_bytes, args->count));
  if (!buffers->payload_bytes) return HD_OK;
  char *values = buffers->old_values ? buffers->old_values : buffers->payload[0];
  return copy_elements(call, values, 1, args->values, args->value_stride, args->value_bytes, args->count);
}

hd_status hd_sort_unstage(hd_call *call, const hd_sort_args *args, const hd_sort_buffers *buffers, const void *keys,
                          const void *payload) {
  HD_TRY(copy_elements(call, args->keys, args->key_stride, keys, 1, args->key_bytes, args->count));
  if (!buffers->payload_bytes || buffers->old_values) return HD_OK;
  return copy_elements(call, args->values, args->value_stride, payload, 1, args->value_bytes, args->count);
}
