/* Changes to spmv, the scan and mass_apply. The arrays named with a 0 are the unchanged kernel's. */
#include "variants.h"

#include "variants_teams.h"

enum { ELEMENTS = BY_DEVICE(8000, 1 << 19) };

static void vary_spmv(Change change) {
  const int64_t n0 = BY_DEVICE(64, 128), n = changed_size(change, n0), rows = n * n * n;
  if (!begin_variant((Row){"spmv", .work = spmv_bytes(n) / spmv_bytes(n0)}, change, 1 + 8 * cube(n) / spmv_bytes(n)))
    return;
  STENCIL_MATRIX(start, column, value, n);
  PEER_READS(Indices, start);
  PEER_READS(Indices, column);
  PEER_READS(Reals, value);
  OUTPUT(Reals, y, rows);
  INPUT(Reals, x, rows);
  INPUT(Reals, d, rows);
  STENCIL_MATRIX(start0, column0, value0, n0);
  ARRAY(Reals, y0, n0 * n0 * n0);
  ARRAY(Reals, x0, n0 * n0 * n0);
  plain_spmv(peer_y, peer_start, peer_column, peer_value, peer_x, rows);
  add_term(change, peer_y, peer_d, rows);
  FINISH_VARIANT(CHANGED(change, spmv, spread_rank, spmv_reordered, spmv_added, &d, &y, &start, &column, &value, &x),
                 CHECK(Reals, y), spmv(queue, &y0, &start0, &column0, &value0, &x0));
}

static void vary_scan(Change change) {
  const int64_t n0 = BY_DEVICE(1 << 23, 1 << 26), n = changed_size(change, n0);
  if (!begin_variant((Row){.name = "exclusive_scan_f64"}, change, 1.5)) return;
  OUTPUT(Reals, y, n);
  INPUT(Reals, x, n);
  INPUT(Reals, d, n);
  ARRAY(Reals, y0, n0);
  ARRAY(Reals, x0, n0);
  peer_scan_f64(peer_y, peer_x, n);
  add_term(change, peer_y, peer_d, n);
  FINISH_VARIANT(CHANGED(change, exclusive_scan_f64, ledger, scan_reordered, scan_added, &d, &y, &x), CHECK(Reals, y),
                 exclusive_scan_f64(queue, &y0, &x0));
}

static void vary_mass(Change change) {
  const int64_t n = changed_size(change, ELEMENTS);
  if (!begin_variant((Row){.name = "mass_apply"}, change, 1 + 512.0 / MASS_BYTES)) return;
  OUTPUT(Nodal, y, n);
  INPUT(Nodal, x, n);
  INPUT(Basis, basis);
  INPUT(Weights, w, n);
  INPUT(Nodal, d, n);
  ARRAY(Nodal, y0, ELEMENTS);
  ARRAY(Nodal, x0, ELEMENTS);
  ARRAY(Weights, w0, ELEMENTS);
  plain_mass(peer_y, peer_x, peer_basis, peer_w, n);
  add_term(change, peer_y, peer_d, 64 * n);
  FINISH_VARIANT(CHANGED(change, mass_apply, filter_cubes, mass_reordered, mass_added, &d, &y, &x, &basis, &w),
                 CHECK(Nodal, y), mass_apply(queue, &y0, &x0, &basis, &w0));
}

/* The work is in multiply-adds on the CPU, and in doubles moved on the GPU. */
static void vary_quadrature(void) {
  const double work = BY_DEVICE(3648.0 / 2440, 408.0 / 317);
  if (!row_begin((Row){"mass_apply", "6 points", SAME_SPEED, .work = work, .tuned_peer = true})) return;
  OUTPUT(Nodal, y, ELEMENTS);
  INPUT(Nodal, x, ELEMENTS);
  INPUT(Basis6, basis);
  INPUT(Weights6, w, ELEMENTS);
  ARRAY(Basis, basis0);
  ARRAY(Weights, w0, ELEMENTS);
  plain_mass6(peer_y, peer_x, peer_basis, peer_w, ELEMENTS);
  FINISH_VARIANT(mass_apply6(queue, &y, &x, &basis, &w), CHECK(Nodal, y), mass_apply(queue, &y, &x, &basis0, &w0));
}

void variants_teams_rows(void) {
  for (Change change = 0; change < CHANGES; change++) vary_spmv(change);
  for (Change change = 0; change < CHANGES; change++) vary_scan(change);
  for (Change change = 0; change < CHANGES; change++) vary_mass(change);
  vary_quadrature();
}
