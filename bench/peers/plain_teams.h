/* The jobs of specs/teams.lua as plain loops (see loops.h). */
#ifndef BENCH_PLAIN_TEAMS_H
#define BENCH_PLAIN_TEAMS_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { HISTOGRAM_BINS = 256, TREE_RUN = 256 };

void plain_row_norms(double *norms, const double *a, int64_t n);
void plain_row_prefixes(double *p, const double *a, int64_t n);
void plain_histogram(int32_t *counts, const int32_t *keys, int64_t n);
void plain_smooth(double *y, const double *x, int64_t n);
void plain_run_sums(double *sums, const double *x, int64_t runs);

#ifdef __cplusplus
}
#endif

#endif
