// Users' first kernels: bodies, small factorisations, escape times and uneven rows.
#include "users.h"

#include "trial.h"

#define PULL(X, Y, Z, M, inverse_root)                                                                                 \
  {                                                                                                                    \
    const float dx = X - xi, dy = Y - yi, dz = Z - zi, r = inverse_root(dx * dx + dy * dy + dz * dz + .01f),           \
                s = M * r * r * r;                                                                                     \
    fx += s * dx;                                                                                                      \
    fy += s * dy;                                                                                                      \
    fz += s * dz;                                                                                                      \
  }

#ifdef __CUDACC__
__global__ void attract(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *m,
                        int n) {
  __shared__ float4 tile[128]; // the textbook tiling; n is a multiple of 128
  const int i = blockIdx.x * 128 + threadIdx.x;
  const float xi = x[i], yi = y[i], zi = z[i];
  float fx = 0, fy = 0, fz = 0;
  for (int j = threadIdx.x; j < n; j += 128) {
    tile[threadIdx.x] = {x[j], y[j], z[j], m[j]};
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < 128; k++) PULL(tile[k].x, tile[k].y, tile[k].z, tile[k].w, rsqrtf);
    __syncthreads();
  }
  ax[i] = fx, ay[i] = fy, az[i] = fz;
}
#endif

CASE(nbody) {
  const int n = ON_GPU ? t.pick(16384, 131072) : t.pick(4096, 16384);
  OUT(Vec32, ax, 0, 1, n);
  OUT(Vec32, ay, 0, 1, n);
  OUT(Vec32, az, 0, 1, n);
  IN(Vec32, x, -1, 1, n);
  IN(Vec32, y, -1, 1, n);
  IN(Vec32, z, -1, 1, n);
  IN(Vec32, m, 0, 2.0 / n, n);
  t.tolerance = 1e-4;
  AGAINST (nbody, ax_, ay_, az_, x_, y_, z_, m_) {
#ifdef __CUDACC__
    attract<<<n / 128, 128, 0, stream()>>>(ax, ay, az, x, y, z, m, n);
#else
    FOR_1D(i, 0, n, {
      const float xi = x[i], yi = y[i], zi = z[i];
      float fx = 0, fy = 0, fz = 0;
      PRAGMA(omp simd reduction(+ : fx, fy, fz)) for (int j = 0; j < n; j++) PULL(x[j], y[j], z[j], m[j], 1 / sqrtf);
      ax[i] = fx, ay[i] = fy, az[i] = fz;
    });
#endif
  }
}

CASE(batched_lu) {
  const int64_t n = t.pick(15625, 500000);
  OUT(Blocks, A, -1, 1, n);
  OUT(Pivots, pivot, 0, 0, n);
  t.fresh = true;
  t.may_differ = 1e-5;
#ifdef __CUDACC__
  double **const each = (double **)t.temporary(8 * n);
  int *const info = (int *)t.temporary(4 * n);
  FOR_1D(b, 0, n, { each[b] = A + 64 * b; });
  AGAINST (batched_lu, A_, pivot_) CUDA(cublasDgetrfBatched(cublas(), 8, each, 8, pivot, info, n));
#else
  AGAINST (batched_lu, A_, pivot_)
    FOR_1D(b, 0, n, {
      double(*__restrict m)[8] = (double(*)[8])(A + 64 * b);
      for (int k = 0; k < 8; k++) {
        int p = k;
        double top = fabs(m[k][k]);
        for (int i = k + 1; i < 8; i++)
          if (fabs(m[k][i]) > top) top = fabs(m[k][i]), p = i;
        pivot[8 * b + k] = p + 1;
        for (int j = 0; j < 8; j++) {
          const double s = m[j][k];
          m[j][k] = m[j][p];
          m[j][p] = s;
        }
        const double r = 1 / m[k][k];
        for (int i = k + 1; i < 8; i++) m[k][i] *= r;
        for (int j = k + 1; j < 8; j++)
          for (int i = k + 1; i < 8; i++) m[j][i] -= m[k][i] * m[j][k];
      }
    });
#endif
}

#ifdef __CUDACC__
IN_LOOP int escape(double cx, double cy, int limit) {
  double x = 0, y = 0;
  int n = 0;
  for (; n < limit && x * x + y * y <= 4; n++) {
    const double s = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = s;
  }
  return n;
}
#endif
CASE(mandelbrot) {
  const int64_t n = ON_GPU ? t.pick(1000, 6000) : t.pick(512, 1024);
  const double h = 2.5 / n;
  OUT(IntMat, count, 0, 0, n, n);
  t.may_differ = 1e-3;
  AGAINST (mandelbrot, count_, h, 256) {
#ifdef __CUDACC__
    FOR_2D(i, 0, n, j, 0, n, { count[i * n + j] = escape(-2 + j * h, -1.25 + i * h, 256); });
#else
    DYNAMIC(1, i, 0, n, {
      for (int j = 0; j < n; j += 16) { // 16 points in step, until the last has escaped
        constexpr int W = 16;
        double x[W] = {}, y[W] = {}, steps[W] = {};
        for (int s = 0; s < 256 && ANY(steps[l] == s); s += 4)
          LANES({
            UNROLLED_FOR (int k = 0; k < 4; k++) {
              const double a = x[l], b = y[l];
              steps[l] += a * a + b * b <= 4 ? 1.0 : 0.0; // a point that has escaped never returns
              x[l] = a * a - b * b + (-2 + (j + l) * h);
              y[l] = 2 * a * b + (-1.25 + i * h);
            }
          });
        LANES({ count[i * n + j + l] = steps[l]; });
      }
    });
#endif
  }
}

CASE(csr_uneven) { // row lengths follow a power law: most have 2 to 6 entries, and none more than n / 4
  const int64_t n = t.pick(100000, 2500000);
  std::vector<int> starts(n + 1);
  for (int64_t r = 0; r < n; r++) starts[r + 1] = starts[r] + (int)fmin(n / 4, 2 * pow(1 - uniform(99, r), -0.83));
  const int64_t entries = starts[n];
  OUT(Vec, y, 0, 1, n);
  IN(Ints, start, 0, 0, n + 1);
  IN(Ints, column, 0, 0, entries);
  IN(Vec, value, -1, 1, entries);
  IN(Vec, x, -1, 1, n);
  copy(start, starts.data(), 4 * (n + 1));
  FOR_1D(k, 0, entries, { column[k] = (k * n / entries + int64_t(20000 * uniform(98, k))) % n; });
#ifdef __CUDACC__
  cusparse_prepare(y, start, column, value, x, n, entries);
  AGAINST (csr_uneven, y_, start_, column_, value_, x_) cusparse_spmv();
#else
  AGAINST (csr_uneven, y_, start_, column_, value_, x_)
    DYNAMIC(512, r, 0, n, {
      double s = 0;
      for (int k = start[r]; k < start[r + 1]; k++) s += value[k] * x[column[k]];
      y[r] = s;
    });
#endif
}
