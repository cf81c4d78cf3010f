/* The `sort` statement on the GPU, on CUB's radix sort. CUB takes seconds to compile, so only specs that sort ask for
 * this header. */
#ifndef HD_GPU_SORT_CUH
#define HD_GPU_SORT_CUH

#include "hd_gpu_launch.cuh"
#include "hd_sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <type_traits>

enum { HD_SORT_THREADS = 256, HD_SORT_UNROLL = 8 };

/* CUB orders NaNs by their bits, the negative ones first. So each is set aside for the greatest NaN, which makes them
 * tie at the end, and they are put back there in their old order. */
template <class Bits> struct hd_nans {
  static constexpr Bits greatest = Bits(-1) >> 1;
  static constexpr Bits infinity = sizeof(Bits) == 8 ? Bits(0x7ff0000000000000) : Bits(0x7f800000);
  Bits *keys, *aside;
  unsigned *marks; /* a bit for each key */
  int64_t count;
};

template <class Bits> static __global__ void hd_set_nans_aside(const hd_nans<Bits> nans) {
  const int64_t first = hd_block() * HD_SORT_THREADS * HD_SORT_UNROLL + threadIdx.x;
  Bits keys[HD_SORT_UNROLL];
  for (int k = 0; k < HD_SORT_UNROLL; k++) {
    const int64_t i = first + k * HD_SORT_THREADS;
    keys[k] = i < nans.count ? nans.keys[i] : 0;
  }
  for (int k = 0; k < HD_SORT_UNROLL; k++) {
    const int64_t i = first + k * HD_SORT_THREADS;
    const bool is_nan = (keys[k] & nans.greatest) > nans.infinity;
    const unsigned marks = __ballot_sync(~0U, is_nan);
    if (i < nans.count && i % 32 == 0) nans.marks[i / 32] = marks;
    if (!is_nan) continue;
    nans.aside[i] = keys[k];
    nans.keys[i] = nans.greatest;
  }
}

/* One block, since it seldom has anything to do. */
template <class Bits> static __global__ void hd_put_nans_back(const hd_nans<Bits> nans) {
  __shared__ int64_t found[HD_SORT_THREADS];
  if (nans.keys[nans.count - 1] != nans.greatest) return;
  const int64_t words = hd_pieces(nans.count, 32), each = hd_pieces(words, HD_SORT_THREADS);
  const int64_t first = threadIdx.x * each, end = first + each < words ? first + each : words;
  int64_t own = 0, to = nans.count;
  for (int64_t word = first; word < end; word++)
    for (unsigned marks = nans.marks[word]; marks; marks &= marks - 1) own++;
  found[threadIdx.x] = own;
  __syncthreads();
  for (unsigned later = threadIdx.x; later < HD_SORT_THREADS; later++) to -= found[later];
  for (int64_t word = first; word < end; word++)
    for (unsigned marks = nans.marks[word]; marks; marks &= marks - 1)
      nans.keys[to++] = nans.aside[32 * word + __ffs(marks) - 1];
}

template <class Position> static __global__ void hd_number_positions(Position *positions, int64_t count) {
  if (hd_thread() < count) positions[hd_thread()] = Position(hd_thread());
}

/* A thread for each word of each value. */
template <class Word, int Words>
static __global__ void hd_gather_values(Word *values, int64_t stride, const Word *old_values, const uint32_t *positions,
                                        int64_t count) {
  const int64_t i = hd_thread() / Words, word = hd_thread() % Words;
  if (i < count) values[i * stride * Words + word] = old_values[(int64_t)positions[i] * Words + word];
}

template <class Word, size_t ValueBytes>
static hd_status hd_gather_as(hd_call *call, const hd_sort_args *args, const void *old_values,
                              const uint32_t *positions) {
  constexpr int words = ValueBytes / sizeof(Word);
  return hd_launch(call, hd_gather_values<Word, words>, hd_thread_each(call, args->count * words, HD_SORT_THREADS),
                   static_cast<Word *>(args->values), args->value_stride, static_cast<const Word *>(old_values),
                   positions, args->count);
}

template <size_t ValueBytes>
static hd_status hd_gather_sorted(hd_call *call, const hd_sort_args *args, const void *old_values,
                                  const uint32_t *positions) {
  using Wide = std::conditional_t<ValueBytes % 8 == 0, uint64_t, uint32_t>;
  if constexpr (ValueBytes % 4 == 0) {
    if ((uintptr_t)args->values % sizeof(Wide) == 0)
      return hd_gather_as<Wide, ValueBytes>(call, args, old_values, positions);
  }
  return hd_gather_as<char, ValueBytes>(call, args, old_values, positions);
}

/* With a null `memory`, it only sets `bytes` to what it needs. */
template <bool HasPayload, class Key, class Payload>
static hd_status hd_radix_sort(hd_call *call, void *memory, size_t &bytes, cub::DoubleBuffer<Key> &keys,
                               cub::DoubleBuffer<Payload> &payload, int64_t keys_count) {
  const uint32_t count = (uint32_t)keys_count; /* a wider type would make CUB choose slower kernels */
  constexpr int bits = 8 * sizeof(Key);
  const cudaStream_t stream = hd_stream(call);
  if constexpr (HasPayload)
    return hd_cuda_status(call, cub::DeviceRadixSort::SortPairs(memory, bytes, keys, payload, count, 0, bits, stream));
  else
    return hd_cuda_status(call, cub::DeviceRadixSort::SortKeys(memory, bytes, keys, count, 0, bits, stream));
}

/* `ValueBytes` is 0 when there are no values. */
template <class Key, size_t ValueBytes> static hd_status hd_gpu_sort(hd_call *call, const hd_sort_args *args) {
  using Payload = std::conditional_t<ValueBytes == 8, uint64_t, uint32_t>;
  using Bits = std::conditional_t<sizeof(Key) == 8, uint64_t, uint32_t>;
  constexpr bool is_real = std::is_floating_point_v<Key>, by_position = !HD_SORT_CARRIES(ValueBytes);
  const int64_t count = args->count;
  if (count < 2) return HD_OK;
  if (count > UINT32_MAX) return hd_call_fail(call, HD_ERR_ARGUMENT, "a GPU sorts fewer than 2^32 keys");

  cub::DoubleBuffer<Key> keys;
  cub::DoubleBuffer<Payload> payload;
  size_t cub_bytes = 0;
  HD_TRY((hd_radix_sort<ValueBytes != 0>(call, nullptr, cub_bytes, keys, payload, count)));
  cub_bytes = (size_t)hd_pieces((int64_t)cub_bytes, sizeof(Bits)) * sizeof(Bits);
  const size_t nan_bytes = is_real ? (size_t)count * sizeof(Bits) + (size_t)hd_pieces(count, 32) * sizeof(unsigned) : 0;
  hd_sort_buffers buffers;
  HD_TRY(hd_sort_stage(call, args, cub_bytes + nan_bytes, &buffers));
  keys = {reinterpret_cast<Key *>(buffers.keys[0]), reinterpret_cast<Key *>(buffers.keys[1])};
  payload = {reinterpret_cast<Payload *>(buffers.payload[0]), reinterpret_cast<Payload *>(buffers.payload[1])};

  [[maybe_unused]] hd_nans<Bits> nans = {};
  if constexpr (is_real) {
    Bits *aside = reinterpret_cast<Bits *>(buffers.extra + cub_bytes);
    nans = {reinterpret_cast<Bits *>(keys.Current()), aside, reinterpret_cast<unsigned *>(aside + count), count};
    const hd_shape shape = {hd_pieces(count, HD_SORT_THREADS * HD_SORT_UNROLL), HD_SORT_THREADS, 0};
    HD_TRY(hd_launch(call, hd_set_nans_aside<Bits>, shape, nans));
  }
  if constexpr (by_position)
    HD_TRY(hd_launch(call, hd_number_positions<Payload>, hd_thread_each(call, count, HD_SORT_THREADS),
                     payload.Current(), count));
  HD_TRY((hd_radix_sort<ValueBytes != 0>(call, buffers.extra, cub_bytes, keys, payload, count)));
  if constexpr (is_real) {
    nans.keys = reinterpret_cast<Bits *>(keys.Current());
    HD_TRY(hd_launch(call, hd_put_nans_back<Bits>, hd_shape{1, HD_SORT_THREADS, 0}, nans));
  }
  if constexpr (by_position) HD_TRY(hd_gather_sorted<ValueBytes>(call, args, buffers.old_values, payload.Current()));
  return hd_sort_unstage(call, args, &buffers, keys.Current(), payload.Current());
}

#endif
