/* The kernels of specs/second.lua as plain loops (see loops.h). Planes are m x n and dense by rows; volumes are n^3. */
#ifndef BENCH_PLAIN_SECOND_H
#define BENCH_PLAIN_SECOND_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

void plain_wide_star(float *v, const float *u, int64_t n);
void plain_box_residual(double *r, const double *v, const double *u, int64_t n);
void plain_hydro_fluxes(double *za, double *zb, const double *zp, const double *zq, const double *zr, const double *zm,
                        int64_t n);
void plain_state_equation(double *x, const double *u, const double *y, const double *z, double q, double r, double t,
                          int64_t n);
void plain_sweep_down(double *x, const double *y, const double *z, int64_t m, int64_t n);
void plain_sweep_across(double *x, const double *y, const double *z, int64_t m, int64_t n);
void plain_row_sums(double *s, const double *a, int64_t m, int64_t n);
void plain_column_sums(double *s, const double *a, int64_t m, int64_t n);
void plain_matvec(double *y, const double *a, const double *x, int64_t n);
void plain_matvec_transposed(double *y, const double *a, const double *x, int64_t n);
void plain_lower_matvec(double *y, const double *a, const double *x, int64_t n);
/* On the GPU this is cublas.cu's. */
void peer_rank_update(double *c, const double *a, double alpha, double beta, int64_t n, int64_t depth);
void plain_field_gather(double *v, const double *x, const int32_t *cell, const double *e, const double *slope,
                        int64_t n);
void plain_limited_slope(double *s, const double *u, int64_t n);
void plain_planck(double *w, const double *x, const double *u, const double *v, int64_t n);
void plain_box_muller(float *g, const float *u, const float *v, int64_t n);
void plain_block_matvec(double *b, const double *a, const double *x, int64_t cells);
void plain_advance_points(double *x, const double *f, const double *weight, int64_t m, int64_t n);
void plain_nstream(float *a, const float *b, const float *c, float s, int64_t n);
void plain_shortest_paths(int32_t *next, const int32_t *d, int64_t k, int64_t n);
void plain_life(uint8_t *next, const uint8_t *c, int64_t m, int64_t n);

#ifdef __cplusplus
}
#endif

#endif
