/* Contractions: batches of small products, SU(3), LTIMES, and one large product, plain and in tiles. */
#include "races.h"

#include "contract.h"

DEFINE_BATCH_RACE(4)
DEFINE_BATCH_RACE(5)
DEFINE_BATCH_RACE(8)
DEFINE_BATCH_RACE(12)
DEFINE_BATCH_RACE(13)
DEFINE_BATCH_RACE(16)
DEFINE_BATCH_RACE(32)

/* The two devices have their goals at different sizes; the rest are measured too. */
static void batches(void) {
  const Goal goal = BY_DEVICE(RATIO(0.9), SHARE(0.95));
  mean_begin();
  race_batch4(goal);
  race_batch5(BY_DEVICE(goal, NO_GOAL));
  race_batch8(goal);
  race_batch13(BY_DEVICE(goal, NO_GOAL));
  race_batch16(goal);
  race_batch32(goal);
  if (!ON_GPU) mean_end("gemm_batch, those six", RATIO(1.1));
  race_batch12(BY_DEVICE(NO_GOAL, goal));
}

static void race_su3(void) {
  const int64_t sites = batch_count(144);
  const Goal goal = BY_DEVICE(RATIO(2), SHARE(0.95));
  if (!row_begin((Row){"su3_multiply", BATCH_SIZE, goal, 432 * (double)sites, 216 * (double)sites, .threads = 1}))
    return;
  OUTPUT(Links, c, sites);
  INPUT(Links, a, sites);
  INPUT(Links, b, sites);
  while (next_round()) {
    HEDDLE(su3_multiply(queue, &c, &a, &b));
    LAP(VECTOR_PEER, peer_su3(peer_c, peer_a, peer_b, sites));
  }
  CHECK(Links, c);
  row_end();
}

#define DEFINE_LTIMES_RACE(layout, is_left)                                                                            \
  static void race_ltimes_##layout(Goal goal, int groups, int zones) {                                                 \
    const int64_t cells = (int64_t)groups * zones;                                                                     \
    if (!row_begin((Row){"ltimes_" #layout, text("g %d, z %d", groups, zones), goal, 8 * 130 * (double)cells,          \
                         2 * 25 * 80 * (double)cells, .tuned_peer = true,                                              \
                         .missing = UNLESS_LINKED(blas_gemm, BLAS_PEER)}))                                             \
      return;                                                                                                          \
    OUTPUT(Flux_##layout, phi, 25, groups, zones);                                                                     \
    INPUT(Moments_##layout, l);                                                                                        \
    INPUT(Flux_##layout, psi, 80, groups, zones);                                                                      \
    while (next_round()) {                                                                                             \
      HEDDLE(ltimes_##layout(queue, &phi, &l, &psi));                                                                  \
      LAP(BLAS_PEER, blas_ltimes(is_left, peer_phi, peer_l, peer_psi, 25, 80, cells));                                 \
    }                                                                                                                  \
    CHECK(Flux_##layout, phi);                                                                                         \
    row_end();                                                                                                         \
  }

DEFINE_LTIMES_RACE(left, true)
DEFINE_LTIMES_RACE(right, false)

void race_gemm(Row row, int64_t n) {
  row.flops = 2 * cube(n);
  row.tuned_peer = true;
  row.missing = UNLESS_LINKED(blas_gemm, BLAS_PEER);
  if (!row_begin(row)) return;
  OUTPUT(Matrix, c, n, n);
  INPUT(Matrix, a, n, n);
  INPUT(Matrix, b, n, n);
  while (next_round()) {
    HEDDLE(gemm(queue, &c, &a, &b));
    LAP(BLAS_PEER, blas_gemm((Product){ELEMENT_F64, n, n, n, .alpha = 1}, peer_c, peer_a, peer_b));
  }
  CHECK(Matrix, c);
  row_end();
}

void race_hand_tiles(Row row, int64_t n, bool tiled_spec) {
  row.flops = 2 * cube(n);
  row.tuned_peer = true;
  if (!row_begin(row)) return;
  OUTPUT(Matrix, c, n, n);
  INPUT(Matrix, a, n, n);
  INPUT(Matrix, b, n, n);
  while (next_round()) {
    HEDDLE((tiled_spec ? gemm_tiled : gemm)(queue, &c, &a, &b));
    LAP("4 x 8 by hand", hand_tiled_gemm(peer_c, peer_a, peer_b, n));
  }
  CHECK(Matrix, c);
  row_end();
}

void contract_rows(void) {
  const int zones = BY_DEVICE(2048, 65536), n = BY_DEVICE(1024, 4096), tiled = BY_DEVICE(480, 2048);
  batches();
  race_su3();
  race_ltimes_right(BY_DEVICE(RATIO(1.2), NO_GOAL), 32, zones);
  race_ltimes_left(BY_DEVICE(NO_GOAL, SHARE(0.9)), 32, zones);
  race_gemm((Row){"gemm", text("%d^3", n), RATIO(BY_DEVICE(0.9, 0.7)), .threads = 1}, n);
  if (!ON_GPU) race_gemm((Row){"gemm", text("%d^3, threaded", n), NO_GOAL}, n);
  race_hand_tiles((Row){"gemm_tiled", text("%d^3", tiled), RATIO(0.8)}, tiled, true);
}
