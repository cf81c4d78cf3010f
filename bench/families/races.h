/* The races that more than one family runs. Each completes the row that it is given, runs it and reports it. */
#ifndef BENCH_RACES_H
#define BENCH_RACES_H

#include "best.h"
#include "plain.h"
#include "row.h"

#define CPU_ONLY(lap) BY_DEVICE(lap, (void)0)

/* stream.c */
void race_triad_f64(Row row, int64_t n);
void race_dot_f64(Row row, int64_t n);

/* heat.c, on n^3 cells with the ghosts. */
void race_heat(Row row, int64_t n);

/* layout.c, on n^2 elements, by the kernel or by hd_array_copy. */
void race_to_left2(Row row, int64_t n, bool by_kernel);

/* mass.c */
enum { MASS_BYTES = 8 * (3 * 64 + 125) };
void race_mass(Row row, int64_t elements, bool against_kokkos);

/* contract.c: n x n matrices against the BLAS, or against 4 x 8 tiles written by hand. */
void race_gemm(Row row, int64_t n);
void race_hand_tiles(Row row, int64_t n, bool tiled_spec);

/* Matrices in a batch whose three arrays fit a core's second cache, or fill 1.5 GB on the GPU. */
static inline int64_t batch_count(int64_t matrix_bytes) {
  return BY_DEVICE(256 << 10, 1500000000) / (3 * matrix_bytes);
}
#define BATCH_SIZE BY_DEVICE("in cache", "1.5 GB")

/* Defines race_batchN(goal) for the kernel gemm_batchN. */
#define DEFINE_BATCH_RACE(n)                                                                                           \
  static void race_batch##n(Goal goal) {                                                                               \
    int64_t count = batch_count(8L * (n) * (n));                                                                       \
    if (!row_begin((Row){"gemm_batch" #n, BATCH_SIZE, goal, .bytes = 24 * square(n) * (double)count,                   \
                         .flops = 2 * cube(n) * (double)count, .threads = 1, .tuned_peer = true,                       \
                         .missing = UNLESS_LINKED(batch_gemm, BATCH_PEER)}))                                           \
      return;                                                                                                          \
    OUTPUT(Batch##n, c, count);                                                                                        \
    INPUT(Batch##n, a, count);                                                                                         \
    INPUT(Batch##n, b, count);                                                                                         \
    while (next_round()) {                                                                                             \
      HEDDLE(gemm_batch##n(queue, &c, &a, &b));                                                                        \
      LAP(BATCH_PEER, batch_gemm(peer_c, peer_a, peer_b, n, count));                                                   \
    }                                                                                                                  \
    CHECK(Batch##n, c);                                                                                                \
    row_end();                                                                                                         \
  }

/* phi += L psi over `cells` groups and zones, as one matrix product; in the left layout it is the transposed one. */
static inline void blas_ltimes(bool left, double *phi, const double *l, const double *psi, int64_t moments,
                               int64_t directions, int64_t cells) {
  Product product = {ELEMENT_F64, left ? cells : moments, left ? moments : cells, directions, .alpha = 1, .beta = 1};
  blas_gemm(product, phi, left ? psi : l, left ? l : psi);
}

/* Declares the 27-point matrix on n^3 cells, in compressed rows. */
#define STENCIL_MATRIX(start, column, value, n)                                                                        \
  ARRAY(Indices, start, (n) * (n) * (n) + 1);                                                                          \
  ARRAY(Indices, column, stencil_entries(n));                                                                          \
  ARRAY(Reals, value, stencil_entries(n));                                                                             \
  stencil_pattern(SPAN(Indices, start, HD_OVERWRITE).data, SPAN(Indices, column, HD_OVERWRITE).data, n)

static inline int64_t stencil_entries(int64_t n) { return (int64_t)cube(3 * n - 2); }
static inline double spmv_bytes(int64_t n) { return 12 * cube(3 * n - 2) + 20 * cube(n); }

#endif
