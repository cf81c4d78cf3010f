/* The sparse product, prefix sums and compaction. */
#include "races.h"

#include "sparse.h"

static void race_spmv(int64_t n) {
  if (!row_begin((Row){"spmv", text("27-point %d^3", (int)n), BY_DEVICE(RATIO(1), SHARE(0.92)), spmv_bytes(n)})) return;
  const int64_t rows = n * n * n;
  STENCIL_MATRIX(start, column, value, n);
  PEER_READS(Indices, start);
  PEER_READS(Indices, column);
  PEER_READS(Reals, value);
  OUTPUT(Reals, y, rows);
  INPUT(Reals, x, rows);
#ifdef HD_CUDA
  cusparse_prepare(peer_y, peer_start, peer_column, peer_value, peer_x, rows, stencil_entries(n));
#endif
  while (next_round()) {
    HEDDLE(spmv(queue, &y, &start, &column, &value, &x));
    BY_DEVICE(LAP("plain", plain_spmv(peer_y, peer_start, peer_column, peer_value, peer_x, rows)),
              LAP("cuSPARSE", cusparse_spmv()));
  }
  CHECK(Reals, y);
  row_end();
}

/* The values are small, so that the integers' total fits. */
#define DEFINE_SCAN_RACE(number, List)                                                                                 \
  static void race_scan_##number(Goal goal, int power) {                                                               \
    const int64_t n = 1L << power;                                                                                     \
    if (!row_begin((Row){"exclusive_scan_" #number, text("2^%d", power), goal, 2 * sizeof(List##_value) * (double)n})) \
      return;                                                                                                          \
    OUTPUT(List, y, n);                                                                                                \
    INPUT_IN(-15, 15, List, x, n);                                                                                     \
    while (next_round()) {                                                                                             \
      HEDDLE(exclusive_scan_##number(queue, &y, &x));                                                                  \
      LAP(SCAN_PEER, peer_scan_##number(peer_y, peer_x, n));                                                           \
      CPU_ONLY(LAP("plain serial", serial_scan_##number(peer_y, peer_x, n)));                                          \
    }                                                                                                                  \
    CHECK(List, y);                                                                                                    \
    row_end();                                                                                                         \
  }

DEFINE_SCAN_RACE(i32, Indices)
DEFINE_SCAN_RACE(f64, Reals)

static void race_select(int power) {
  const int64_t n = 1L << power;
  if (!row_begin((Row){"select_negative", text("2^%d", power), NO_GOAL, 10 * (double)n})) return;
  OUTPUT(Indices, list, n);
  INPUT(Reals, x, n);
  int64_t got = -1, wanted = 0;
  while (next_round()) {
    HEDDLE(select_negative(queue, &list, &x, &got));
    LAP(SCAN_PEER, wanted = peer_select_negative(peer_list, peer_x, n));
  }
  check_number((double)got, (double)wanted, 0);
  CHECK(Indices, list);
  row_end();
}

static hd_status select_from_zero(Indices *list, Indices *count, const Reals *x) {
  hd_status status = Indices_fill(queue, count, 0);
  return status != HD_OK ? status : select_negative_unordered(queue, list, count, x);
}

static void race_select_unordered(int power) {
  const int64_t n = 1L << power;
  const Goal goal = BY_DEVICE(RATIO(1), NO_GOAL);
  if (!row_begin((Row){"select_negative_unordered", text("2^%d", power), goal, 10 * (double)n})) return;
  OUTPUT(Indices, list, n);
  ARRAY(Indices, count, 1);
  INPUT(Reals, x, n);
  int64_t wanted = 0;
  while (next_round()) {
    HEDDLE(select_from_zero(&list, &count, &x));
    LAP(SCAN_PEER, wanted = peer_select_negative(peer_list, peer_x, n));
  }
  int32_t got = -1;
  expect_ok(Indices_copy_out(queue, &count, &got, HD_DEVICE_TO_HOST, 1, 0));
  expect_ok(hd_queue_wait(queue));
  check_number(got, (double)wanted, 0);
  OUTPUT(Indices, marks, n);
  mark_members(SPAN(Indices, marks, HD_OVERWRITE).data, n, SPAN(Indices, list, HD_READ).data, wanted);
  mark_members(peer_marks, n, peer_list, wanted);
  CHECK(Indices, marks);
  row_end();
}

void sparse_rows(void) {
  const int power = BY_DEVICE(24, 27);
  race_spmv(BY_DEVICE(100, 200));
  race_scan_i32(BY_DEVICE(NO_GOAL, RATIO(0.95)), power);
  race_scan_f64(BY_DEVICE(NO_GOAL, RATIO(0.8)), power);
  race_select(power);
  race_select_unordered(power);
}
