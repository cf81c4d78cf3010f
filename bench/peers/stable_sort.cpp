/* std::stable_sort on one thread, as the peer of sorts.h. */
#include "sorts.h"

#include <algorithm>
#include <vector>

template <typename Key>
static void sort_pairs(Key *keys, int32_t *values, const Key *old_keys, const int32_t *old_values, int64_t n) {
  struct Pair {
    Key key;
    int32_t value;
  };
  static std::vector<Pair> pairs;
  pairs.resize(n);
  for (int64_t i = 0; i < n; i++) pairs[i] = {old_keys[i], old_values[i]};
  std::stable_sort(pairs.begin(), pairs.end(), [](const Pair &a, const Pair &b) { return a.key < b.key; });
  for (int64_t i = 0; i < n; i++) {
    keys[i] = pairs[i].key;
    values[i] = pairs[i].value;
  }
}

DEFINE_PEER_SORT(i32, int32_t)
DEFINE_PEER_SORT(f32, float)
DEFINE_PEER_SORT(f64, double)
