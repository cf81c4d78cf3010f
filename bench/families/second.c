/* The second set beside plain loops: none may be under 0.9, and on the CPU their geometric mean is at least 1.3. */
#include "plain_second.h"
#include "row.h"
#include "second_sizes.h"

#include "second.h"

enum { N = LINE_LENGTH, ROWS = PLANE_ROWS, COLUMNS = PLANE_COLUMNS };

static bool begin(const char *name, const char *size, double bytes) {
  return row_begin((Row){name, size, RATIO(0.9), bytes});
}

static bool begin_line(const char *name, double bytes_each) { return begin(name, text("%d", N), bytes_each * N); }

static bool begin_plane(const char *name, int m, int n, double bytes_each) {
  return begin(name, text("%d x %d", m, n), bytes_each * m * n);
}

static bool begin_volume(const char *name, double bytes_each) {
  return begin(name, text("%d^3", VOLUME_EDGE), bytes_each * cube(VOLUME_EDGE));
}

/* Races the two calls, checks the array that they write, and ends the row. */
#define FINISH(Type, output, heddle_call, plain_call)                                                                  \
  while (next_round()) {                                                                                               \
    HEDDLE(heddle_call);                                                                                               \
    LAP("plain", plain_call);                                                                                          \
  }                                                                                                                    \
  CHECK(Type, output);                                                                                                 \
  row_end()

static void stencils(void) {
  const int e = VOLUME_EDGE, h = HYDRO_EDGE;
  if (begin_volume("wide_star", 8)) {
    OUTPUT(Volume32, v, e, e, e);
    INPUT(Volume32, u, e, e, e);
    FINISH(Volume32, v, wide_star(queue, &v, &u), plain_wide_star(peer_v, peer_u, e));
  }
  if (begin_volume("box_residual", 24)) {
    OUTPUT(Volume, r, e, e, e);
    INPUT(Volume, v, e, e, e);
    INPUT(Volume, u, e, e, e);
    FINISH(Volume, r, box_residual(queue, &r, &v, &u), plain_box_residual(peer_r, peer_v, peer_u, e));
  }
  if (begin_plane("hydro_fluxes", h, h, 48)) {
    OUTPUT(Plane, za, h, h);
    OUTPUT(Plane, zb, h, h);
    INPUT(Plane, zp, h, h);
    INPUT(Plane, zq, h, h);
    INPUT(Plane, zr, h, h);
    INPUT_IN(1, 2, Plane, zm, h, h);
    while (next_round()) {
      HEDDLE(hydro_fluxes(queue, &za, &zb, &zp, &zq, &zr, &zm));
      LAP("plain", plain_hydro_fluxes(peer_za, peer_zb, peer_zp, peer_zq, peer_zr, peer_zm, h));
    }
    CHECK(Plane, za);
    CHECK(Plane, zb);
    row_end();
  }
  if (begin_line("state_equation", 32)) {
    OUTPUT(Line, x, N);
    INPUT(Line, u, N + 6);
    INPUT(Line, y, N);
    INPUT(Line, z, N);
    FINISH(Line, x, state_equation(queue, &x, &u, &y, &z, 0.3, 0.6, 0.9),
           plain_state_equation(peer_x, peer_u, peer_y, peer_z, 0.3, 0.6, 0.9, N));
  }
}

static void sweep(const char *name, __typeof__(sweep_down) *kernel, __typeof__(plain_sweep_down) *plain) {
  if (!begin_plane(name, ROWS, COLUMNS, 24)) return;
  OUTPUT(Plane, x, ROWS, COLUMNS);
  INPUT(Plane, y, ROWS, COLUMNS);
  INPUT(Plane, z, ROWS, COLUMNS);
  FINISH(Plane, x, kernel(queue, &x, &y, &z), plain(peer_x, peer_y, peer_z, ROWS, COLUMNS));
}

/* To the plain loop, a left array is its transpose. */
#define SUMS(kernel, Table, count, plain, m, n)                                                                        \
  if (begin_plane(#kernel, ROWS, COLUMNS, 8)) {                                                                        \
    OUTPUT(Line, s, count);                                                                                            \
    INPUT(Table, a, ROWS, COLUMNS);                                                                                    \
    FINISH(Line, s, kernel(queue, &s, &a), plain(peer_s, peer_a, m, n));                                               \
  }

static void sums(void) {
  SUMS(row_sums_right, Plane, ROWS, plain_row_sums, ROWS, COLUMNS)
  SUMS(column_sums_right, Plane, COLUMNS, plain_column_sums, ROWS, COLUMNS)
  SUMS(row_sums_left, PlaneLeft, ROWS, plain_column_sums, COLUMNS, ROWS)
  SUMS(column_sums_left, PlaneLeft, COLUMNS, plain_row_sums, COLUMNS, ROWS)
}

static void times_vector(const char *name, __typeof__(matvec) *kernel, __typeof__(plain_matvec) *plain, double part) {
  if (!begin_plane(name, ROWS, ROWS, 8 * part)) return;
  OUTPUT(Line, y, ROWS);
  INPUT(Plane, a, ROWS, ROWS);
  INPUT(Line, x, ROWS);
  FINISH(Line, y, kernel(queue, &y, &a, &x), plain(peer_y, peer_a, peer_x, ROWS));
}

static void triangle(void) {
  const int n = UPDATE_EDGE, depth = UPDATE_DEPTH;
  if (!row_begin((Row){"rank_update", text("%d x %d", n, depth), RATIO(0.9), .flops = square(n) * depth})) return;
  OUTPUT(Plane, c, n, n);
  INPUT(Plane, a, n, depth);
  while (next_round()) {
    HEDDLE(rank_update(queue, &c, &a, 1.5, 0.5));
    LAP(BY_DEVICE("plain", "cuBLAS"), peer_rank_update(peer_c, peer_a, 1.5, 0.5, n, depth));
  }
  CHECK(Plane, c);
  row_end();
}

static void lines(void) {
  if (begin_line("field_gather", 28)) {
    OUTPUT(Line, v, N);
    INPUT(Line, x, N);
    INPUT_IN(0, GATHER_CELLS, Places, cell, N);
    INPUT(Line, e, GATHER_CELLS);
    INPUT(Line, slope, GATHER_CELLS);
    FINISH(Line, v, field_gather(queue, &v, &x, &cell, &e, &slope),
           plain_field_gather(peer_v, peer_x, peer_cell, peer_e, peer_slope, N));
  }
  if (begin_line("limited_slope", 16)) {
    OUTPUT(Line, s, N);
    INPUT(Line, u, N);
    FINISH(Line, s, limited_slope(queue, &s, &u), plain_limited_slope(peer_s, peer_u, N));
  }
  if (begin_line("planck", 32)) {
    OUTPUT(Line, w, N);
    INPUT(Line, x, N);
    INPUT_IN(0.5, 10, Line, u, N);
    INPUT_IN(0.5, 2, Line, v, N);
    FINISH(Line, w, planck(queue, &w, &x, &u, &v), plain_planck(peer_w, peer_x, peer_u, peer_v, N));
  }
  if (begin_line("box_muller", 12)) {
    OUTPUT(Line32, g, N);
    INPUT_IN(1e-6, 1, Line32, u, N);
    INPUT_IN(0, 1, Line32, v, N);
    FINISH(Line32, g, box_muller(queue, &g, &u, &v), plain_box_muller(peer_g, peer_u, peer_v, N));
  }
  if (begin_line("nstream", 16)) {
    OUTPUT(Line32, a, N);
    INPUT(Line32, b, N);
    INPUT(Line32, c, N);
    FINISH(Line32, a, nstream(queue, &a, &b, &c, 0.75F), plain_nstream(peer_a, peer_b, peer_c, 0.75F, N));
  }
}

static void short_rows(void) {
  if (begin("block_matvec", text("%d", BLOCK_CELLS), 8.0 * 40 * BLOCK_CELLS)) {
    OUTPUT(Vectors5, b, BLOCK_CELLS);
    INPUT(Blocks5, a, BLOCK_CELLS);
    INPUT(Vectors5, x, BLOCK_CELLS);
    FINISH(Vectors5, b, block_matvec(queue, &b, &a, &x), plain_block_matvec(peer_b, peer_a, peer_x, BLOCK_CELLS));
  }
  if (begin_plane("advance_points", POINTS, COORDINATES, 24 + 8.0 / COORDINATES)) {
    OUTPUT(Plane, x, POINTS, COORDINATES);
    INPUT(Plane, f, POINTS, COORDINATES);
    INPUT(Line, weight, POINTS);
    FINISH(Plane, x, advance_points(queue, &x, &f, &weight),
           plain_advance_points(peer_x, peer_f, peer_weight, POINTS, COORDINATES));
  }
}

static void integers(void) {
  if (begin_plane("shortest_paths", ROWS, ROWS, 8)) {
    OUTPUT(Distances, next, ROWS, ROWS);
    INPUT_IN(1, 1000, Distances, d, ROWS, ROWS);
    FINISH(Distances, next, shortest_paths(queue, &next, &d, 17), plain_shortest_paths(peer_next, peer_d, 17, ROWS));
  }
  if (begin_plane("life", ROWS, COLUMNS, 2)) {
    OUTPUT_IN(2, 256, Cells, next, ROWS, COLUMNS);
    INPUT_IN(0, 1.5, Cells, c, ROWS, COLUMNS);
    FINISH(Cells, next, life(queue, &next, &c), plain_life(peer_next, peer_c, ROWS, COLUMNS));
  }
}

void second_rows(void) {
  mean_begin();
  stencils();
  sweep("sweep_down", sweep_down, plain_sweep_down);
  sweep("sweep_across", sweep_across, plain_sweep_across);
  sums();
  times_vector("matvec", matvec, plain_matvec, 1);
  times_vector("matvec_transposed", matvec_transposed, plain_matvec_transposed, 1);
  times_vector("lower_matvec", lower_matvec, plain_lower_matvec, 0.5);
  triangle();
  lines();
  short_rows();
  integers();
  mean_end("the second set", BY_DEVICE(RATIO(1.3), NO_GOAL));
}
