/* Changes to gemm, gemm_batch and ltimes. The arrays named with a 0 are the unchanged kernel's. */
#include "variants.h"

#include "variants_products.h"

static void vary_gemm(Change change) {
  const int64_t n0 = BY_DEVICE(768, 2048), n = changed_size(change, n0);
  const Row row = {"gemm", .flops = 2 * cube(n), .work = cube(n) / cube(n0), .threads = 1,
                   .missing = UNLESS_LINKED(blas_gemm, BLAS_PEER)};
  if (!begin_variant(row, change, 1)) return;
  OUTPUT(Matrix, c, n, n);
  INPUT(Matrix, a, n, n);
  INPUT(Matrix, b, n, n);
  INPUT(Matrix, d, n, n);
  ARRAY(Matrix, c0, n0, n0);
  ARRAY(Matrix, a0, n0, n0);
  ARRAY(Matrix, b0, n0, n0);
  if (with_peers) blas_gemm((Product){ELEMENT_F64, n, n, n, .alpha = 1}, peer_c, peer_a, peer_b);
  add_term(change, peer_c, peer_d, n * n);
  FINISH_VARIANT(CHANGED(change, gemm, compose, gemm_reordered, gemm_added, &d, &c, &a, &b), CHECK(Matrix, c),
                 gemm(queue, &c0, &a0, &b0));
}

static void vary_batch(Change change) {
  const int64_t count = batch_count(512);
  const Row row = {"gemm_batch8", .threads = 1, .missing = UNLESS_LINKED(batch_gemm, BATCH_PEER)};
  if (!begin_variant(row, change, 4.0 / 3)) return;
  OUTPUT(Batch8, c, count);
  INPUT(Batch8, a, count);
  INPUT(Batch8, b, count);
  INPUT(Batch8, d, count);
  if (with_peers) batch_gemm(peer_c, peer_a, peer_b, 8, count);
  add_term(change, peer_c, peer_d, 64 * count);
  FINISH_VARIANT(CHANGED(change, gemm_batch8, compose_each, batch_reordered, batch_added, &d, &c, &a, &b),
                 CHECK(Batch8, c), gemm_batch8(queue, &c, &a, &b));
}

/* One more or less in so small a size changes how vectors are filled, so these sizes meet the library instead. */
DEFINE_BATCH_RACE(7)
DEFINE_BATCH_RACE(9)
DEFINE_BATCH_RACE(15)
DEFINE_BATCH_RACE(17)

/* ltimes has its goal in the right layout on the CPU, and in the left one on the GPU. */
#define LAID_OUT(name) BY_DEVICE(name##_right, name##_left)
enum { GROUPS = 32, ZONES = BY_DEVICE(2048, 32768) };

static void vary_ltimes(Change change) {
  const int64_t g = changed_size(change, GROUPS), z = changed_size(change, ZONES);
  const Row row = {"ltimes", .work = (double)(g * z) / (GROUPS * ZONES),
                   .missing = UNLESS_LINKED(blas_gemm, BLAS_PEER)};
  if (!begin_variant(row, change, 155.0 / 130)) return;
  OUTPUT(LAID_OUT(Flux), phi, 25, g, z);
  INPUT(LAID_OUT(Moments), l);
  INPUT(LAID_OUT(Flux), psi, 80, g, z);
  INPUT(LAID_OUT(Flux), d, 25, g, z);
  ARRAY(LAID_OUT(Flux), phi0, 25, GROUPS, ZONES);
  ARRAY(LAID_OUT(Flux), psi0, 80, GROUPS, ZONES);
  if (with_peers) blas_ltimes(ON_GPU, peer_phi, peer_l, peer_psi, 25, 80, g * z);
  add_term(change, peer_phi, peer_d, 25 * g * z);
  FINISH_VARIANT(CHANGED(change, LAID_OUT(ltimes), LAID_OUT(mix_channels), LAID_OUT(ltimes_reordered),
                         LAID_OUT(ltimes_added), &d, &phi, &l, &psi),
                 CHECK(LAID_OUT(Flux), phi), LAID_OUT(ltimes)(queue, &phi0, &l, &psi0));
}

static void vary_moments(void) {
  if (!row_begin((Row){"ltimes", "26 x 79 moments", SAME_SPEED, .work = 26.0 * 79 / (25 * 80), .tuned_peer = true,
                       .missing = UNLESS_LINKED(blas_gemm, BLAS_PEER)}))
    return;
  OUTPUT(LAID_OUT(Flux), phi, 26, GROUPS, ZONES);
  INPUT(LAID_OUT(OddMoments), l);
  INPUT(LAID_OUT(Flux), psi, 79, GROUPS, ZONES);
  ARRAY(LAID_OUT(Flux), phi0, 25, GROUPS, ZONES);
  ARRAY(LAID_OUT(Moments), l0);
  ARRAY(LAID_OUT(Flux), psi0, 80, GROUPS, ZONES);
  if (with_peers) blas_ltimes(ON_GPU, peer_phi, peer_l, peer_psi, 26, 79, (int64_t)GROUPS * ZONES);
  FINISH_VARIANT(LAID_OUT(ltimes_odd)(queue, &phi, &l, &psi), CHECK(LAID_OUT(Flux), phi),
                 LAID_OUT(ltimes)(queue, &phi0, &l0, &psi0));
}

void variants_products_rows(void) {
  const Goal odd_batch = BY_DEVICE(RATIO(0.9), SHARE(0.85));
  for (Change change = 0; change < CHANGES; change++) vary_gemm(change);
  for (Change change = 0; change <= ADDED; change++) vary_batch(change);
  race_batch7(odd_batch);
  race_batch9(odd_batch);
  race_batch15(odd_batch);
  race_batch17(odd_batch);
  for (Change change = 0; change < CHANGES; change++) vary_ltimes(change);
  vary_moments();
}
