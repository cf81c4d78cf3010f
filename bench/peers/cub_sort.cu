/* CUB's radix sort as the peer of sorts.h. Like Heddle's row, it copies the input and sorts the copy where it is. */
#include "sorts.h"

#include "cuda_calls.cuh"

#include <cub/device/device_radix_sort.cuh>

template <typename Key>
static void sort_pairs(Key *keys, int32_t *values, const Key *old_keys, const int32_t *old_values, int64_t n) {
  const size_t key_bytes = n * sizeof(Key), value_bytes = n * sizeof(int32_t);
  const int count = static_cast<int>(n), bits = 8 * sizeof(Key);
  cub::DoubleBuffer<Key> key_buffers;
  cub::DoubleBuffer<int32_t> value_buffers;
  size_t bytes = 0;
  CUDA(cub::DeviceRadixSort::SortPairs(nullptr, bytes, key_buffers, value_buffers, count, 0, bits, stream()));
  char *spare = static_cast<char *>(workspace(key_bytes + value_bytes + bytes));
  key_buffers = {keys, reinterpret_cast<Key *>(spare)};
  value_buffers = {values, reinterpret_cast<int32_t *>(spare + key_bytes)};
  CUDA(cudaMemcpyAsync(keys, old_keys, key_bytes, cudaMemcpyDeviceToDevice, stream()));
  CUDA(cudaMemcpyAsync(values, old_values, value_bytes, cudaMemcpyDeviceToDevice, stream()));
  CUDA(cub::DeviceRadixSort::SortPairs(spare + key_bytes + value_bytes, bytes, key_buffers, value_buffers, count, 0,
                                       bits, stream()));
  if (key_buffers.Current() == keys) return;
  CUDA(cudaMemcpyAsync(keys, key_buffers.Current(), key_bytes, cudaMemcpyDeviceToDevice, stream()));
  CUDA(cudaMemcpyAsync(values, value_buffers.Current(), value_bytes, cudaMemcpyDeviceToDevice, stream()));
}

DEFINE_PEER_SORT(i32, int32_t)
DEFINE_PEER_SORT(f32, float)
DEFINE_PEER_SORT(f64, double)
