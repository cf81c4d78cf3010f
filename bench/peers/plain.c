/* The kernels of plain.h; compiled as C for the CPU and as CUDA for the GPU. */
#include "plain.h"

#include "loops.h"

#include <sys/param.h>

void plain_triad_f64(double *a, const double *b, const double *c, double s, int64_t n) {
  FOR_1D(i, 0, n, { a[i] = b[i] + s * c[i]; });
}

void plain_triad_f32(float *a, const float *b, const float *c, float s, int64_t n) {
  FOR_1D(i, 0, n, { a[i] = b[i] + s * c[i]; });
}

IN_LOOP double diffused(const double *u, int64_t p, double c, int64_t n) {
  return u[p] + c * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] + u[p - n * n] + u[p + n * n] - 6 * u[p]);
}

void plain_heat(double *v, const double *u, double c, int64_t n) {
  FOR_3D(k, j, i, 1, n - 1, {
    int64_t p = (k * n + j) * n + i;
    v[p] = diffused(u, p, c, n);
  });
}

void plain_heat_source(double *v, const double *u, const double *f, double c, int64_t n) {
  FOR_3D(k, j, i, 1, n - 1, {
    int64_t p = (k * n + j) * n + i;
    v[p] = diffused(u, p, c, n) + f[p];
  });
}

void plain_transpose(double *to, const double *from, int64_t n) {
#ifdef __CUDACC__
  FOR_2D(j, 0, n, i, 0, n, { to[j * n + i] = from[i * n + j]; });
#else
  enum { TILE = 32 };
  FOR_1D(band, 0, (n + TILE - 1) / TILE, {
    for (int64_t first = 0; first < n; first += TILE) {
      SERIAL(j, band * TILE, MIN((band + 1) * TILE, n))
      SERIAL(i, first, MIN(first + TILE, n)) to[j * n + i] = from[i * n + j];
    }
  });
#endif
}

void plain_reverse_axes(double *to, const double *from, int64_t n) {
  FOR_3D(k, j, i, 0, n, { to[(k * n + j) * n + i] = from[(i * n + j) * n + k]; });
}

enum { D = 4, MOST_POINTS = 6 };

/* Q is a constant at each call, as it would be in a program written for one order. */
IN_LOOP void mass_element(double *y, const double *x, const double *B, const double *w, const int Q) {
  double ddq[D * D * MOST_POINTS], dqq[D * MOST_POINTS * MOST_POINTS], qqq[MOST_POINTS * MOST_POINTS * MOST_POINTS];
  SERIAL(k, 0, D) SERIAL(j, 0, D) SERIAL(p, 0, Q) {
    double s = 0;
    SERIAL(i, 0, D) s += B[p * D + i] * x[(k * D + j) * D + i];
    ddq[(k * D + j) * Q + p] = s;
  }
  SERIAL(k, 0, D) SERIAL(q, 0, Q) SERIAL(p, 0, Q) {
    double s = 0;
    SERIAL(j, 0, D) s += B[q * D + j] * ddq[(k * D + j) * Q + p];
    dqq[(k * Q + q) * Q + p] = s;
  }
  SERIAL(r, 0, Q) SERIAL(q, 0, Q) SERIAL(p, 0, Q) {
    double s = 0;
    SERIAL(k, 0, D) s += B[r * D + k] * dqq[(k * Q + q) * Q + p];
    qqq[(r * Q + q) * Q + p] = w[(r * Q + q) * Q + p] * s;
  }
  SERIAL(k, 0, D) SERIAL(q, 0, Q) SERIAL(p, 0, Q) {
    double s = 0;
    SERIAL(r, 0, Q) s += B[r * D + k] * qqq[(r * Q + q) * Q + p];
    dqq[(k * Q + q) * Q + p] = s;
  }
  SERIAL(k, 0, D) SERIAL(j, 0, D) SERIAL(p, 0, Q) {
    double s = 0;
    SERIAL(q, 0, Q) s += B[q * D + j] * dqq[(k * Q + q) * Q + p];
    ddq[(k * D + j) * Q + p] = s;
  }
  SERIAL(k, 0, D) SERIAL(j, 0, D) SERIAL(i, 0, D) {
    double s = 0;
    SERIAL(p, 0, Q) s += B[p * D + i] * ddq[(k * D + j) * Q + p];
    y[(k * D + j) * D + i] += s;
  }
}

void plain_mass(double *y, const double *x, const double *basis, const double *w, int64_t elements) {
  FOR_1D(e, 0, elements, { mass_element(y + e * 64, x + e * 64, basis, w + e * 125, 5); });
}

void plain_mass6(double *y, const double *x, const double *basis, const double *w, int64_t elements) {
  FOR_1D(e, 0, elements, { mass_element(y + e * 64, x + e * 64, basis, w + e * 216, 6); });
}

/* Along one axis: the cells within one of cell i, and the total of that for the cells before i. */
IN_LOOP int64_t neighbours(int64_t i, int64_t n) { return i == 0 || i == n - 1 ? 2 : 3; }
IN_LOOP int64_t neighbours_before(int64_t i) { return i == 0 ? 0 : 3 * i - 1; }

void stencil_pattern(int32_t *start, int32_t *column, int64_t n) {
  FOR_3D(i, j, k, 0, n, {
    int64_t all = 3 * n - 2, row = (i * n + j) * n + k;
    int64_t at = neighbours_before(i) * all * all +
                 neighbours(i, n) * (neighbours_before(j) * all + neighbours(j, n) * neighbours_before(k));
    if (row == 0) start[0] = 0;
    SERIAL(a, i - (i > 0), i + 1 + (i < n - 1))
    SERIAL(b, j - (j > 0), j + 1 + (j < n - 1))
    SERIAL(c, k - (k > 0), k + 1 + (k < n - 1)) column[at++] = (int32_t)((a * n + b) * n + c);
    start[row + 1] = (int32_t)at;
  });
}

void plain_spmv(double *y, const int32_t *start, const int32_t *column, const double *value, const double *x,
                int64_t rows) {
  FOR_1D(r, 0, rows, {
    double s = 0;
    SERIAL(k, start[r], start[r + 1]) s += value[k] * x[column[k]];
    y[r] = s;
  });
}

void mark_members(int32_t *marks, int64_t n, const int32_t *list, int64_t count) {
  FOR_1D(i, 0, n, { marks[i] = 0; });
  FOR_1D(p, 0, count, {
    if (list[p] >= 0 && list[p] < n) marks[list[p]] = 1;
  });
}

#ifdef __CUDACC__
IN_LOOP void product_tile(double *__restrict c, const double *__restrict a, const double *__restrict b, int64_t n) {
  double2 sum[4][4] = {};
  for (int64_t k = 0; k < n; k += 4) {
#pragma unroll
    SERIAL(step, 0, 4) SERIAL(i, 0, 4) SERIAL(j, 0, 4) {
      double2 pair = reinterpret_cast<const double2 *>(a + i * n + k)[step / 2];
      double2 right = reinterpret_cast<const double2 *>(b + (k + step) * n)[j];
      double left = step % 2 ? pair.y : pair.x;
      sum[i][j].x += left * right.x;
      sum[i][j].y += left * right.y;
    }
  }
  SERIAL(i, 0, 4) SERIAL(j, 0, 4) reinterpret_cast<double2 *>(c + i * n)[j] = sum[i][j];
}
#else
#ifdef __AVX512F__
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
typedef double Lanes __attribute__((vector_size(8 * LANES), aligned(8)));

IN_LOOP void product_tile(double *c, const double *a, const double *b, int64_t n) {
  Lanes sum[4][8 / LANES] = {0};
  for (int64_t k = 0; k < n; k += 4) {
    SERIAL(step, 0, 4) SERIAL(i, 0, 4) SERIAL(j, 0, 8 / LANES) {
      sum[i][j] += a[i * n + k + step] * ((const Lanes *)(b + (k + step) * n))[j];
    }
  }
  SERIAL(i, 0, 4) SERIAL(j, 0, 8 / LANES)((Lanes *)(c + i * n))[j] = sum[i][j];
}
#endif

void hand_tiled_gemm(double *c, const double *a, const double *b, int64_t n) {
  FOR_2D(i, 0, n / 4, j, 0, n / 8, { product_tile(c + 4 * i * n + 8 * j, a + 4 * i * n, b + 8 * j, n); });
}
