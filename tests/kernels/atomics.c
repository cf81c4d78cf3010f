// Atomics lose no update under contention, and return the old value.
#include "atomics.h"
#include "support.h"

#define CONTENTION_TEST(type)                                                                                          \
  TEST(add_min_and_max_of_##type) {                                                                                    \
    const int64_t half = test_large(100003, 10003);                                                                    \
    GUARDED(List_##type, places, 4);                                                                                   \
    SET(List_##type, places, i < 2 ? 0 : 50);                                                                          \
    use_threads(4);                                                                                                    \
    OK(contend_##type(Q, &places, 2 * half));                                                                          \
    SAME(List_##type, places, (List_##type##_value)LIST(half, half, 11, 89)[i]);                                       \
  }

CONTENTION_TEST(u8)
CONTENTION_TEST(i16)
CONTENTION_TEST(i32)
CONTENTION_TEST(u32)
CONTENTION_TEST(i64)
CONTENTION_TEST(u64)
CONTENTION_TEST(f32)
CONTENTION_TEST(f64)

TEST(and_and_or) {
  NEW(List_u64, places, 2);
  WRITE(List_u64, places)[1] = UINT64_MAX;
  OK(bit_masks(Q, &places));
  SAME(List_u64, places, i ? 0x5555555555555555U : 0xaaaaaaaaaaaaaaaaU);
}

TEST(each_old_value_is_handed_out_once) {
  FOR_SIZES(n) {
    NEW(Longs, owner, n);
    NEW(Longs, next, 1);
    OK(take_tickets(Q, &owner, &next));
    int64_t total = 0;
    EACH_CELL(Longs, owner, HD_READ, total += *element);
    EQUAL(2 * total, n * (n + 1));
    SAME(Longs, next, n);
  }
}

TEST(exchange_loses_nothing) {
  FOR_SIZES(n) {
    NEW(List_f64, place, 1);
    double received;
    OK(pass_along(Q, &place, n, &received));
    EQUAL(2 * (received + READ(List_f64, place)[0]), n * (n + 1));
  }
}

TEST(compare_and_swap_has_one_winner) {
  NEW(List_i32, slots, 37);
  NEW(List_f32, counter, 1);
  int64_t winners;
  SET(List_i32, slots, -1);
  OK(claim(Q, &slots, &counter, 100003, &winners));
  EQUAL(winners, 37);
  EACH_CELL(List_i32, slots, HD_READ, EQUAL(*element % 37, i));
  SAME(List_f32, counter, 1000);
}

TEST(float_extremes_order_negatives_and_keep_nan) {
  NEW(List_f64, places, 2);
  NEW(List_f64, x, 1000);
  SET(List_f64, places, -5.5);
  SET(List_f64, x, noise(i) - 10);
  OK(extremes_with_nan(Q, &places, &x));
  SAME(List_f64, places, i ? -2 : -18);
  WRITE(List_f64, x)[500] = NAN;
  OK(extremes_with_nan(Q, &places, &x));
  EACH_CELL(List_f64, places, HD_READ, EQUAL(*element, NAN));
}

TEST(an_atomic_in_serial_code) {
  NEW(Longs, place, 1);
  int64_t old;
  SET(Longs, place, 2);
  OK(one_atomic(Q, &place, &old));
  EQUAL(old, 2);
  SAME(Longs, place, 7);
}

TEST_EACH(atomics_on_scratch_and_once_per_member, 3) {
  const int64_t teams = LIST(1, 2, 13)[_i];
  NEW(Longs, x, 20011);
  NEW(Longs, bins, 19);
  int64_t wanted[19] = {[17] = 8, [18] = 96 * teams};
  SET(Longs, x, noise(i));
  for (int i = 0; i < 20011; ++i) ++wanted[noise(i) + 8];
  OK(count_in_scratch(Q, &bins, &x, teams));
  SAME(Longs, bins, wanted[i]);
}

// The arrays are too large for a thread to copy. Half the cells lie side by side, and half anywhere.
TEST(cells_share_the_nodes_of_a_large_mesh) {
  enum { CELLS = 20000, NODES = 100000, ROW = 128 };
  static int32_t load_wanted[NODES], touches_wanted[NODES];
  NEW(List_f64, load, NODES);
  NEW(List_i32, touches, NODES);
  NEW(Longs, corner, CELLS);
  SET(Longs, corner, i % 2 ? i / 2 : i * i % (NODES - ROW - 1));
  const int64_t *first = READ(Longs, corner);
  for (int e = 0; e < CELLS; ++e) {
    for (int k = 0; k < 4; ++k) {
      load_wanted[first[e] + k / 2 * ROW + k % 2] += e % 5;
      touches_wanted[first[e] + k / 2 * ROW + k % 2] -= 1;
    }
  }
  use_threads(3);
  OK(assemble(Q, &load, &touches, &corner, ROW));
  SAME(List_f64, load, load_wanted[i]);
  SAME(List_i32, touches, touches_wanted[i]);
}
