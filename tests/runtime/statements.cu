#include "statements.h"

#include "hd_gpu_print.cuh"
#include "hd_gpu_sort.cuh"

hd_status sort_on_gpu(hd_call *call, const hd_sort_args *args) {
  if (args->key_kind == HD_KEY_SIGNED) return hd_gpu_sort<int16_t, 3>(call, args);
  if (args->key_kind == HD_KEY_UNSIGNED) return hd_gpu_sort<uint8_t, 0>(call, args);
  return args->key_bytes == 8 ? hd_gpu_sort<double, 8>(call, args) : hd_gpu_sort<float, 24>(call, args);
}

static __global__ void print_lines(hd_fault *fault, int64_t lines) {
  if (hd_thread() < lines) hd_print(fault, LINE_FORMAT, LINE_VALUES(hd_thread()));
}

hd_status print_on_gpu(hd_call *call, int64_t lines) {
  return hd_launch(call, print_lines, hd_thread_each(call, lines, 256), call->fault, lines);
}
