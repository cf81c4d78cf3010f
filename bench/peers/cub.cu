/* CUB as the peer of best.h. */
#include "best.h"

#include "cuda_calls.cuh"

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

template <typename Number> static void scan(Number *y, const Number *x, int64_t n) {
  size_t bytes = 0;
  CUDA(cub::DeviceScan::ExclusiveSum(nullptr, bytes, x, y, static_cast<int>(n), stream()));
  CUDA(cub::DeviceScan::ExclusiveSum(workspace(bytes), bytes, x, y, static_cast<int>(n), stream()));
}

void peer_scan_i32(int32_t *y, const int32_t *x, int64_t n) { scan(y, x, n); }

void peer_scan_f64(double *y, const double *x, int64_t n) { scan(y, x, n); }

struct Negative {
  __device__ bool operator()(double x) const { return x < 0; }
};

int64_t peer_select_negative(int32_t *list, const double *x, int64_t n) {
  static int *count;
  if (!count) CUDA(cudaMallocHost(&count, sizeof *count));
  thrust::counting_iterator<int32_t> indices(0);
  size_t bytes = 0;
  int length = static_cast<int>(n);
  CUDA(cub::DeviceSelect::FlaggedIf(nullptr, bytes, indices, x, list, count, length, Negative{}, stream()));
  CUDA(cub::DeviceSelect::FlaggedIf(workspace(bytes), bytes, indices, x, list, count, length, Negative{}, stream()));
  CUDA(cudaStreamSynchronize(stream()));
  return *count;
}
