/* The kernels of plain_second.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain_second.h"

#include "loops.h"

#include <math.h>

/* glibc's vector math, which its header offers only under -ffast-math. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__CUDACC__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) double exp(double x);
__attribute__((simd("notinbranch"))) float logf(float x);
__attribute__((simd("notinbranch"))) float cosf(float x);
#endif

void plain_wide_star(float *v, const float *u, int64_t n) {
  FOR_3D(i, j, k, 4, n - 4, {
    const float star[] = {-205.0F / 24, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};
    int64_t p = (i * n + j) * n + k;
    float s = star[0] * u[p];
    SERIAL(r, 1, 5) {
      s += star[r] * (u[p - r * n * n] + u[p + r * n * n] + u[p - r * n] + u[p + r * n] + u[p - r] + u[p + r]);
    }
    v[p] = s;
  });
}

void plain_box_residual(double *r, const double *v, const double *u, int64_t n) {
  FOR_3D(i, j, k, 1, n - 1, {
    int64_t p = (i * n + j) * n + k;
    const double *here = u + p;
    const double *below = here - n * n;
    const double *above = here + n * n;
    double edges = here[-n - 1] + here[-n + 1] + here[n - 1] + here[n + 1] + below[-1] + below[1] + above[-1] +
                   above[1] + below[-n] + below[n] + above[-n] + above[n];
    double corners = below[-n - 1] + below[-n + 1] + below[n - 1] + below[n + 1] + above[-n - 1] + above[-n + 1] +
                     above[n - 1] + above[n + 1];
    r[p] = v[p] + 8.0 / 3 * u[p] - 1.0 / 6 * edges - 1.0 / 12 * corners;
  });
}

void plain_hydro_fluxes(double *za, double *zb, const double *zp, const double *zq, const double *zr, const double *zm,
                        int64_t n) {
  FOR_2D(k, 1, n - 1, j, 1, n - 1, {
    int64_t p = k * n + j;
    double a = (zp[p + n - 1] + zq[p + n - 1] - zp[p - 1] - zq[p - 1]) * (zr[p] + zr[p - 1]);
    double b = (zp[p - 1] + zq[p - 1] - zp[p] - zq[p]) * (zr[p] + zr[p - n]);
    a /= zm[p - 1] + zm[p + n - 1];
    b /= zm[p] + zm[p - 1];
    za[p] = a;
    zb[p] = b;
  });
}

void plain_state_equation(double *x, const double *u, const double *y, const double *z, double q, double r, double t,
                          int64_t n) {
  SIMD_1D(k, 0, n, {
    x[k] = u[k] + r * (z[k] + r * y[k]) +
           t * (u[k + 3] + r * (u[k + 2] + r * u[k + 1]) + t * (u[k + 6] + q * (u[k + 5] + q * u[k + 4])));
  });
}

#ifdef __CUDACC__
/* A recurrence of `count` steps, `step` apart, with its last value in a register and several loads in flight. */
IN_LOOP void recurrence(double *__restrict x, const double *__restrict y, const double *__restrict z, int64_t count,
                        int64_t step) {
  double last = x[0];
#pragma unroll 8
  SERIAL(k, 1, count) x[k * step] = last = z[k * step] * (y[k * step] - last);
}

/* There are few lines, so small blocks spread them over the multiprocessors. */
static __global__ void recurrences(double *x, const double *y, const double *z, int64_t lines, int64_t apart,
                                   int64_t count, int64_t step) {
  int64_t line = blockIdx.x * blockDim.x + threadIdx.x;
  if (line < lines) recurrence(x + line * apart, y + line * apart, z + line * apart, count, step);
}

void plain_sweep_down(double *x, const double *y, const double *z, int64_t m, int64_t n) {
  recurrences<<<blocks_for(n, 32), 32, 0, stream()>>>(x, y, z, n, 1, m, n);
}

void plain_sweep_across(double *x, const double *y, const double *z, int64_t m, int64_t n) {
  recurrences<<<blocks_for(m, 32), 32, 0, stream()>>>(x, y, z, m, n, n, 1);
}
#else
void plain_sweep_down(double *x, const double *y, const double *z, int64_t m, int64_t n) {
  DOWN_COLUMNS(i, 1, m, j, n, { x[i * n + j] = z[i * n + j] * (y[i * n + j] - x[(i - 1) * n + j]); });
}

void plain_sweep_across(double *x, const double *y, const double *z, int64_t m, int64_t n) {
  FOR_1D(i, 0, m, {
    double last = x[i * n];
    SERIAL(j, 1, n) x[i * n + j] = last = z[i * n + j] * (y[i * n + j] - last);
  });
}

void peer_rank_update(double *c, const double *a, double alpha, double beta, int64_t n, int64_t depth) {
  UNEVEN_1D(
      i, 0, n, SERIAL(j, 0, i + 1) {
        SUM(k, depth, a[i * depth + k] * a[j * depth + k]);
        c[i * n + j] = beta * c[i * n + j] + alpha * sum;
      });
}
#endif

void plain_row_sums(double *s, const double *a, int64_t m, int64_t n) {
  ROW_SUMS(FOR_1D, i, m, j, n, a[i * n + j], s[i] = sum);
}

void plain_column_sums(double *s, const double *a, int64_t m, int64_t n) {
  FOR_1D(j, 0, n, { s[j] = 0; });
  COLUMN_SUMS(s, i, m, j, n, a[i * n + j]);
}

void plain_matvec(double *y, const double *a, const double *x, int64_t n) {
  ROW_SUMS(FOR_1D, i, n, j, n, a[i * n + j] * x[j], y[i] += sum);
}

void plain_matvec_transposed(double *y, const double *a, const double *x, int64_t n) {
  COLUMN_SUMS(y, i, n, j, n, a[i * n + j] * x[i]);
}

void plain_lower_matvec(double *y, const double *a, const double *x, int64_t n) {
  ROW_SUMS(UNEVEN_1D, i, n, j, i + 1, a[i * n + j] * x[j], y[i] = sum);
}

void plain_field_gather(double *v, const double *x, const int32_t *cell, const double *e, const double *slope,
                        int64_t n) {
  SIMD_1D(p, 0, n, { v[p] += e[cell[p]] + x[p] * slope[cell[p]]; });
}

void plain_limited_slope(double *s, const double *u, int64_t n) {
  SIMD_1D(i, 1, n - 1, {
    double left = u[i] - u[i - 1];
    double right = u[i + 1] - u[i];
    double smaller = fabs(left) < fabs(right) ? left : right;
    s[i] = left * right <= 0 ? 0 : smaller;
  });
}

void plain_planck(double *w, const double *x, const double *u, const double *v, int64_t n) {
  SIMD_1D(k, 0, n, { w[k] = x[k] / (exp(u[k] / v[k]) - 1); });
}

void plain_box_muller(float *g, const float *u, const float *v, int64_t n) {
  SIMD_1D(i, 0, n, { g[i] = sqrtf(-2 * logf(u[i])) * cosf((float)(2 * M_PI) * v[i]); });
}

void plain_block_matvec(double *b, const double *a, const double *x, int64_t cells) {
  FOR_2D(c, 0, cells, i, 0, 5, {
    double sum = 0;
    SERIAL(j, 0, 5) sum += a[(c * 5 + i) * 5 + j] * x[c * 5 + j];
    b[c * 5 + i] -= sum;
  });
}

void plain_advance_points(double *x, const double *f, const double *weight, int64_t m, int64_t n) {
  FOR_2D(p, 0, m, d, 0, n, { x[p * n + d] += weight[p] * f[p * n + d]; });
}

void plain_nstream(float *a, const float *b, const float *c, float s, int64_t n) {
  FOR_1D(i, 0, n, { a[i] += b[i] + s * c[i]; });
}

void plain_shortest_paths(int32_t *next, const int32_t *d, int64_t k, int64_t n) {
  FOR_2D(i, 0, n, j, 0, n, {
    int32_t through = d[i * n + k] + d[k * n + j];
    next[i * n + j] = through < d[i * n + j] ? through : d[i * n + j];
  });
}

void plain_life(uint8_t *next, const uint8_t *c, int64_t m, int64_t n) {
  FOR_2D(i, 1, m - 1, j, 1, n - 1, {
    int64_t p = i * n + j;
    uint8_t around =
        c[p - n - 1] + c[p - n] + c[p - n + 1] + c[p - 1] + c[p + 1] + c[p + n - 1] + c[p + n] + c[p + n + 1];
    next[p] = (around == 3) | ((around == 2) & (c[p] == 1));
  });
}
