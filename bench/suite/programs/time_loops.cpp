// Stencils over time steps: beside one loop at a time, and beside blocking in time by hand.
#include "time_loops.h"

#include "trial.h"

#ifdef __CUDACC__
// A warp streams down a strip of 32 V columns, with two rows of each of T steps in registers.
template <int T, int V>
__global__ void __launch_bounds__(128) strips(double *__restrict__ v, const double *__restrict__ u, int n, int rows) {
  const int lane = threadIdx.x % 32, j0 = (blockIdx.x * 4 + threadIdx.x / 32) * (32 * V - 2 * T) - T + lane * V;
  const int first = blockIdx.y * rows, last = min(first + rows, n);
  double above[T][V] = {}, here[T][V] = {}, ahead[V];
  auto fetch = [&](int i) {
    for (int c = 0; c < V; c += 2) {
      double2 x =
          i >= 0 && i < n && j0 + c >= 0 && j0 + c < n ? *(const double2 *)&u[(int64_t)i * n + j0 + c] : double2{0, 0};
      ahead[c] = x.x, ahead[c + 1] = x.y;
    }
  };
  fetch(first - T);
#pragma unroll 3
  for (int i = first - T; i < last + T; i++) {
    double in[V];
    for (int c = 0; c < V; c++) in[c] = ahead[c];
    fetch(i + 1);
#pragma unroll
    for (int t = 0; t < T; t++) {
      const double left = __shfl_up_sync(~0u, here[t][V - 1], 1), right = __shfl_down_sync(~0u, here[t][0], 1);
      const bool inside = i - t - 1 > 0 && i - t - 1 < n - 1;
      double out[V];
      for (int c = 0; c < V; c++) {
        const double s = 0.2 * (here[t][c] + (c ? here[t][c - 1] : left) + (c < V - 1 ? here[t][c + 1] : right) +
                                above[t][c] + in[c]);
        out[c] = inside && j0 + c > 0 && j0 + c < n - 1 ? s : here[t][c];
      }
      for (int c = 0; c < V; c++) above[t][c] = here[t][c], here[t][c] = in[c], in[c] = out[c];
    }
    if (i - T >= first)
      for (int c = 0; c < V; c += 2)
        if (lane * V + c >= T && lane * V + c < 32 * V - T && j0 + c < n)
          *(double2 *)&v[(int64_t)(i - T) * n + j0 + c] = {in[c], in[c + 1]};
  }
}

// A block streams along the slowest index with a 64 x 32 tile: planes in shared memory, the slow neighbours in
// registers.
template <int T>
__global__ void __launch_bounds__(512)
    columns(double *__restrict__ v, const double *__restrict__ u, int n, int planes) {
  enum { R = 4 };

  extern __shared__ double memory[];
  auto tile = (double(*)[T][34][64])memory;
  const int x = threadIdx.x, y = threadIdx.y * R, j = blockIdx.x * (64 - 2 * T) - T + x,
            i0 = blockIdx.y * (32 - 2 * T) - T + y;
  const int first = blockIdx.z * planes, last = min(first + planes, n);
  double above[T][R] = {}, here[T][R] = {}, ahead[R];
  auto fetch = [&](int k) {
    for (int r = 0; r < R; r++)
      ahead[r] =
          k >= 0 && k < n && j >= 0 && j < n && i0 + r >= 0 && i0 + r < n ? u[((int64_t)k * n + i0 + r) * n + j] : 0;
  };
  fetch(first - T);
#pragma unroll 2
  for (int k = first - T; k < last + T; k++) {
    double in[R];
    for (int r = 0; r < R; r++) in[r] = ahead[r];
    fetch(k + 1);
#pragma unroll
    for (int t = 0; t < T; t++) {
      auto now = tile[k & 1][t] + 1, next = tile[~k & 1][t] + 1;
      const bool inside = k - t - 1 > 0 && k - t - 1 < n - 1 && j > 0 && j < n - 1;
      double out[R];
      for (int r = 0; r < R; r++) {
        const double s =
            0.14 * (here[t][r] + (&now[y + r][x])[-1] + (&now[y + r][x])[1] + (r ? here[t][r - 1] : now[y - 1][x]) +
                    (r < R - 1 ? here[t][r + 1] : now[y + R][x]) + above[t][r] + in[r]);
        out[r] = inside && i0 + r > 0 && i0 + r < n - 1 ? s : here[t][r];
      }
      for (int r = 0; r < R; r++) above[t][r] = here[t][r], next[y + r][x] = here[t][r] = in[r], in[r] = out[r];
    }
    __syncthreads();
    if (k - T >= first && x >= T && x < 64 - T && j < n)
      for (int r = 0; r < R; r++)
        if (y + r >= T && y + r < 32 - T && i0 + r < n) v[((int64_t)(k - T) * n + i0 + r) * n + j] = in[r];
  }
}

static void jacobi2_by_hand(double *u, double *v, int n, int steps) {
  constexpr int T = 6, V = 4;
  const int rows = n > 2000 ? 128 : 4;
  const dim3 grid(blocks_for(n, 4 * (32 * V - 2 * T)), blocks_for(n, rows));
  for (int pass = 0; pass < steps / T; pass++, std::swap(u, v)) strips<T, V><<<grid, 128, 0, stream()>>>(v, u, n, rows);
}

static void jacobi3_by_hand(double *u, double *v, int n, int steps) {
  constexpr int T = 3, BYTES = 2 * T * 34 * 64 * 8;
  const int planes = n > 200 ? 64 : 4;
  CUDA(cudaFuncSetAttribute(columns<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES));
  const dim3 grid(blocks_for(n, 64 - 2 * T), blocks_for(n, 32 - 2 * T), blocks_for(n, planes));
  for (int pass = 0; pass < steps / T; pass++, std::swap(u, v))
    columns<T><<<grid, dim3(64, 8), BYTES, stream()>>>(v, u, n, planes);
}
#else
/* The height of a band, such that every thread gets as many. */
static int64_t band_rows(int64_t span, int64_t most) {
  const int64_t threads = omp_get_max_threads(), bands = threads * ((span - 1) / (threads * most) + 1);
  return (span - 1) / bands + 1;
}

/* T steps from u into v. Tiles overlap and stream down the rows, with a ring of three rows for each step. */
static void block2(double *v, const double *u, int64_t n, int T, int64_t width, int64_t rows) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int64_t i0 = 0; i0 < n; i0 += rows)
    for (int64_t j0 = 0; j0 < n; j0 += width) {
      static thread_local double ring[16][3][1096] __attribute__((aligned(64)));
      const int64_t i1 = LESSER(i0 + rows, n), j1 = LESSER(j0 + width, n);
#define RING_ROW(t, i) ((t) == 0 ? (double *)u + (i)*n : (t) == T ? v + (i)*n : ring[t][(i) % 3] + 16 - j0)
      for (int64_t front = i0 - T + 1; front < i1 + T - 1; front++)
        for (int t = 1; t <= T; t++) {
          const int64_t i = front - t + 1, lo = GREATER(j0 - (T - t), 0), hi = LESSER(j1 + T - t, n);
          if (i < GREATER(i0 - (T - t), 0) || i >= LESSER(i1 + T - t, n)) continue;
          double *__restrict out = RING_ROW(t, i);
          const double *c = RING_ROW(t - 1, i);
          if (i == 0 || i == n - 1) {
            memcpy(out + lo, c + lo, (hi - lo) * 8);
            continue;
          }
          const double *a = RING_ROW(t - 1, i - 1), *b = RING_ROW(t - 1, i + 1);
          if (lo == 0) out[0] = c[0];
          if (hi == n) out[n - 1] = c[n - 1];
#pragma omp simd
          for (int64_t j = GREATER(lo, 1); j < LESSER(hi, n - 1); j++)
            out[j] = 0.2 * (c[j] + c[j - 1] + c[j + 1] + a[j] + b[j]);
        }
    }
}

/* The same with a ring of three planes, for bands of whole rows. */
static void block3(double *v, const double *u, int64_t n, int T, int64_t rows) {
#pragma omp parallel
  {
    const int64_t pitch = n + 8, plane = (rows + 2 * T) * pitch;
    static thread_local std::vector<double> storage;
    storage.resize(3 * T * plane);
    double *const ring = storage.data();
#pragma omp for schedule(static)
    for (int64_t i0 = 0; i0 < n; i0 += rows) {
      const int64_t i1 = LESSER(i0 + rows, n);
#define LINE(t, k, i)                                                                                                  \
  ((t) == 0   ? (double *)u + ((k)*n + (i)) * n                                                                        \
   : (t) == T ? v + ((k)*n + (i)) * n                                                                                  \
              : ring + ((t)*3 + (k) % 3) * plane + ((i)-i0 + T) * pitch)
      for (int64_t front = 0; front < n + T - 1; front++)
        for (int t = 1; t <= T; t++) {
          const int64_t k = front - t + 1;
          if (k < 0 || k >= n) continue;
          for (int64_t i = GREATER(i0 - (T - t), 0); i < LESSER(i1 + T - t, n); i++) {
            double *__restrict out = LINE(t, k, i);
            const double *c = LINE(t - 1, k, i);
            if (k == 0 || k == n - 1 || i == 0 || i == n - 1) {
              memcpy(out, c, n * 8);
              continue;
            }
            const double *a = LINE(t - 1, k, i - 1), *b = LINE(t - 1, k, i + 1), *d = LINE(t - 1, k - 1, i),
                         *e = LINE(t - 1, k + 1, i);
            out[0] = c[0], out[n - 1] = c[n - 1];
#pragma omp simd
            for (int64_t j = 1; j < n - 1; j++)
              out[j] = 0.14 * (c[j] + c[j - 1] + c[j + 1] + a[j] + b[j] + d[j] + e[j]);
          }
        }
    }
  }
}

static void leap_row(float *__restrict v, const float *__restrict u, const float *__restrict c, int64_t n) {
  static const float w[5] = {3 * -205. / 72, 8. / 5, -1. / 5, 8. / 315, -1. / 560};
#pragma omp simd
  for (int64_t k = 4; k < n - 4; k++) {
#define RING(r) w[r] * (u[k - r * n * n] + u[k + r * n * n] + u[k - r * n] + u[k + r * n] + u[k - r] + u[k + r])
    v[k] = 2 * u[k] - v[k] + c[k] * (w[0] * u[k] + RING(1) + RING(2) + RING(3) + RING(4));
  }
}

/* T steps in place. Planes and bands lean back by 4 a step, and each band follows the one before it as a pipeline. */
static void skew(float *u, float *v, const float *c, int64_t n, int T, int64_t most_rows) {
  const int64_t span = n - 8 + 4 * (T - 1), rows = band_rows(span, most_rows), bands = (span - 1) / rows + 1;
#pragma omp parallel for ordered(2) schedule(static, 1)
  for (int64_t band = 0; band < bands; band++)
    for (int64_t front = 0; front < span; front++) {
#pragma omp ordered depend(sink : band - 1, front)
      for (int t = 0; t < T; t++) {
        const int64_t i = 4 + front - 4 * t, first = 4 + band * rows - 4 * t;
        if (i < 4 || i >= n - 4) continue;
        for (int64_t j = GREATER(first, 4); j < LESSER(first + rows, n - 4); j++) {
          const int64_t at = (i * n + j) * n;
          leap_row((t % 2 ? u : v) + at, (t % 2 ? v : u) + at, c + at, n);
        }
      }
#pragma omp ordered depend(source)
    }
}

static void jacobi2_by_hand(double *u, double *v, int n, int steps) {
  for (int pass = 0; pass < steps / 8; pass++, std::swap(u, v)) block2(v, u, n, 8, 1024, band_rows(n, 512));
}

static void jacobi3_by_hand(double *u, double *v, int n, int steps) {
  for (int pass = 0; pass < steps / 3; pass++, std::swap(u, v)) block3(v, u, n, 3, band_rows(n, 32));
}
#endif

// The hand versions take an even number of passes, so their results end in u.
static void race_jacobi2(Trial &t, bool by_hand) {
  const int n = t.pick(256, 8192), steps = t.pick(240, 48);
  OUT(Grid, u, 0, 1, n, n);
  auto *const v = static_cast<double *>(t.temporary(by_hand ? sizeof(double) * n * n : 8));
  t.versus(by_hand, {1, 2}, {2, 3});
  AGAINST (jacobi2, u_, steps) by_hand ? jacobi2_by_hand(u, v, n, steps) : insist_ok(jacobi2_apart(queue, u_, steps));
}
BOTH_WAYS(jacobi2)

static void race_jacobi3(Trial &t, bool by_hand) {
  const int n = t.pick(64, 512), steps = t.pick(96, 24);
  OUT(Volume, u, 0, 1, n, n, n);
  auto *const v = static_cast<double *>(t.temporary(by_hand ? sizeof(double) * n * n * n : 8));
  t.versus(by_hand, {1, 1.3}, {1, 1.4});
  AGAINST (jacobi3, u_, steps) by_hand ? jacobi3_by_hand(u, v, n, steps) : insist_ok(jacobi3_apart(queue, u_, steps));
}
BOTH_WAYS(jacobi3)

static void race_wave(Trial &t, bool by_hand) {
  const int n = t.pick(64, 384), steps = t.pick(96, 24);
  OUT(Cube, u, -.5, .5, n, n, n);
  OUT(Cube, v, -.5, .5, n, n, n);
  IN(Cube, c, .05, .09, n, n, n);
  t.tolerance = 1e-3;
  t.versus(by_hand, {1, 1.1}, {1, 1});
  AGAINST (wave, u_, v_, c_, steps) {
    if (!by_hand) insist_ok(wave_apart(queue, u_, v_, c_, steps));
#ifndef __CUDACC__
    for (int pass = 0; by_hand && pass < steps / 4; pass++) skew(u, v, c, n, 4, 32);
#endif
  }
}

#ifdef __CUDACC__
CASE(wave) { race_wave(t, false); } // no faster way is known here
#else
BOTH_WAYS(wave)
#endif
