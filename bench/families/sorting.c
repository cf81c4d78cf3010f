/* Sorts of 2^24 random keys with 32-bit values. Every entrant's time includes a copy of the unsorted input. */
#include "races.h"
#include "sorts.h"

#include "sorting.h"

enum { KEYS = 1 << 24 };

static hd_status copy_input(hd_array *keys, Ints *values, const hd_array *old_keys, const Ints *old_values) {
  const hd_status status = hd_array_copy(queue, keys, old_keys);
  return status == HD_OK ? hd_array_copy(queue, &values->base, &old_values->base) : status;
}

#define DEFINE_SORT_RACE(name, Keys, most)                                                                             \
  static void race_sort_##name(const char *size, int threads) {                                                        \
    if (!row_begin((Row){"sort_" #name, size, RATIO(BY_DEVICE(3, 0.9)), .threads = threads,                            \
                         .cold_rounds = BY_DEVICE(2, 0), .tuned_peer = true}))                                         \
      return;                                                                                                          \
    OUTPUT(Keys, keys, KEYS);                                                                                          \
    OUTPUT(Ints, values, KEYS);                                                                                        \
    INPUT_IN(-(most), most, Keys, old_keys, KEYS);                                                                     \
    INPUT_IN(0, KEYS, Ints, old_values, KEYS);                                                                         \
    while (next_round()) {                                                                                             \
      HEDDLE((expect_ok(copy_input(&keys.base, &values, &old_keys.base, &old_values)),                                 \
              sort_##name(queue, &keys, &values)));                                                                    \
      LAP(BY_DEVICE("std::stable_sort, one thread", "CUB"),                                                            \
          peer_sort_##name(peer_keys, peer_values, peer_old_keys, peer_old_values, KEYS));                             \
    }                                                                                                                  \
    CHECK(Keys, keys);                                                                                                 \
    CHECK(Ints, values);                                                                                               \
    row_end();                                                                                                         \
  }

DEFINE_SORT_RACE(i32, Ints, 2e9)
DEFINE_SORT_RACE(f32, Singles, 1)
DEFINE_SORT_RACE(f64, Reals, 1)

void sorting_rows(void) {
  const char *size = BY_DEVICE("2^24, one thread", "2^24");
  race_sort_i32(size, 1);
  race_sort_f32(size, 1);
  race_sort_f64(size, 1);
  if (!ON_GPU) race_sort_f64("2^24, all threads", 0);
}
