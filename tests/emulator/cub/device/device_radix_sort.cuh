// What Heddle uses of CUB, for the emulator. It keeps CUB's awkward habits: NaNs are ordered by their sign and bits,
// and the result may be left in either buffer.
#ifndef TESTS_EMULATOR_CUB_RADIX_SORT_CUH
#define TESTS_EMULATOR_CUB_RADIX_SORT_CUH

#include "cuda_runtime.h"

#include <numeric>
#include <type_traits>
#include <vector>

namespace cub {

template <class T> struct DoubleBuffer {
  T *d_buffers[2] = {};
  int selector = 0;
  DoubleBuffer() = default;
  DoubleBuffer(T *current, T *alternate) : d_buffers{current, alternate} {}
  T *Current() { return d_buffers[selector]; }
};

class DeviceRadixSort {
  template <class Key> static auto rank(const Key &key) {
    if constexpr (std::is_floating_point_v<Key>) {
      std::conditional_t<sizeof(Key) == 8, int64_t, int32_t> bits;
      memcpy(&bits, &key, sizeof bits);
      return bits < 0 ? -(bits & ~(decltype(bits)(1) << (8 * sizeof bits - 1))) : bits;
    } else {
      return key;
    }
  }

  template <class T> static void permute(DoubleBuffer<T> &buffer, const std::vector<int64_t> &order) {
    const T *from = buffer.Current();
    buffer.selector ^= 1;
    for (size_t i = 0; i < order.size(); i++) memcpy(buffer.Current() + i, from + order[i], sizeof(T));
    if (order.size() % 2) return;
    memcpy(buffer.d_buffers[!buffer.selector], buffer.Current(), order.size() * sizeof(T));
    buffer.selector ^= 1;
  }

public:
  template <class Key, class Value>
  static cudaError_t SortPairs(void *memory, size_t &bytes, DoubleBuffer<Key> &keys, DoubleBuffer<Value> &values,
                               int64_t count, int, int, cudaStream_t) {
    if (!memory) return emulator::give<size_t>(&bytes, 1001);
    memset(memory, 0xcb, bytes);
    const Key *given = keys.Current();
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return rank(given[a]) < rank(given[b]); });
    permute(keys, order);
    if (values.Current()) permute(values, order);
    return cudaSuccess;
  }

  template <class Key>
  static cudaError_t SortKeys(void *memory, size_t &bytes, DoubleBuffer<Key> &keys, int64_t count, int first_bit,
                              int end_bit, cudaStream_t stream) {
    DoubleBuffer<char> none;
    return SortPairs(memory, bytes, keys, none, count, first_bit, end_bit, stream);
  }
};

} // namespace cub

#endif
