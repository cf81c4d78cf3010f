/* The benchmark kernels as a C programmer would first write them (see loops.h). All pointers are to the device's
   memory, and arrays are dense, with the layouts of the specs. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

void plain_triad_f64(double *a, const double *b, const double *c, double s, int64_t n);
void plain_triad_f32(float *a, const float *b, const float *c, float s, int64_t n);

/* On n^3 cells. The second adds a source term. */
void plain_heat(double *v, const double *u, double c, int64_t n);
void plain_heat_source(double *v, const double *u, const double *f, double c, int64_t n);

void plain_transpose(double *to, const double *from, int64_t n);
void plain_reverse_axes(double *to, const double *from, int64_t n);

/* With 4 nodes and 5 or 6 quadrature points along an edge. */
void plain_mass(double *y, const double *x, const double *basis, const double *w, int64_t elements);
void plain_mass6(double *y, const double *x, const double *basis, const double *w, int64_t elements);

/* The pattern of the 27-point stencil on n^3 cells, which has (3n - 2)^3 entries, in compressed rows. */
void stencil_pattern(int32_t *start, int32_t *column, int64_t n);
void plain_spmv(double *y, const int32_t *start, const int32_t *column, const double *value, const double *x,
                int64_t rows);

/* marks[i] becomes whether i is in the list, for i below n. */
void mark_members(int32_t *marks, int64_t n, const int32_t *list, int64_t count);

/* C = A B on n x n matrices, in the 4 x 8 tiles of gemm_tiled. n is a multiple of 8. */
void hand_tiled_gemm(double *c, const double *a, const double *b, int64_t n);

#ifdef __cplusplus
}
#endif

#endif
