// Kernels of machine learning.
#include "learn.h"

#include "trial.h"

#ifdef __CUDACC__
// A warp for each row.
#define EACH_ROW(i, n, ...)                                                                                            \
  FOR_1D(thread, 0, 32 * n, {                                                                                          \
    const int64_t i = thread / 32;                                                                                     \
    __VA_ARGS__;                                                                                                       \
  })
#define ACROSS(j, n, clause) for (int j = threadIdx.x % 32; j < n; j += 32)
#define TOTAL(s) s = warp_sum(s)
#define GREATEST(s)                                                                                                    \
  for (int d = 16; d; d /= 2) s = fmaxf(s, __shfl_xor_sync(~0u, s, d))
#else
#define EACH_ROW(i, n, ...) FOR_1D(i, 0, n, __VA_ARGS__)
#define ACROSS(j, n, clause) PRAGMA(omp simd clause) for (int j = 0; j < n; j++)
#define TOTAL(s)
#define GREATEST(s)
#endif

CASE(conv2d) { // 3 x 3, 16 channels to 16, NCHW. The GPU's peer is a thread for each output, not cuDNN.
  const int64_t images = t.pick(4, ON_GPU ? 256 : 32), C = unknown(16), n = 128, m = n + 2;
  OUT(Images, y, 0, 1, images, C, n, n);
  IN(Images, x, -1, 1, images, C, m, m);
  IN(Filters, w, -1, 1, C, C);
  t.tolerance = 1e-4;
#define TAPS(s)                                                                                                        \
  UNROLLED_FOR (int k = 0; k < 9; k++)                                                                                 \
  s += w[(no % C * C + c) * 9 + k] * x[((no / C * C + c) * m + i + k / 3) * m + j + k % 3]
  AGAINST (conv2d, y_, x_, w_) {
#ifdef __CUDACC__
    FOR_BOX(no, 0, images * C, i, 0, n, j, 0, n, {
      float s = 0;
      for (int c = 0; c < C; c++) {
        TAPS(s);
      }
      y[(no * n + i) * n + j] = s;
    });
#else
    FOR_1D(no, 0, images * C, {
      for (int64_t i = 0; i < n; i++) {
        float *__restrict row = y + (no * n + i) * n;
        ALONG(j, 0, n, { row[j] = 0; });
        for (int64_t c = 0; c < C; c++) {
          ALONG(j, 0, n, {
            float s = row[j];
            TAPS(s);
            row[j] = s;
          });
        }
      }
    });
#endif
  }
}

CASE(softmax) {
  const int64_t rows = t.pick(1000, 50000), n = unknown(1000);
  OUT(Mat32, y, 0, 1, rows, n);
  IN(Mat32, x, -5, 5, rows, n);
  t.tolerance = 1e-6;
  AGAINST (softmax, y_, x_)
    EACH_ROW(i, rows, {
      const float *__restrict in = x + i * n;
      float *__restrict out = y + i * n, top = -INFINITY, s = 0;
      ACROSS (j, n, reduction(max : top)) top = in[j] > top ? in[j] : top;
      GREATEST(top);
      ACROSS (j, n, reduction(+ : s)) {
        const float e = expf(in[j] - top);
        s += e;
        if (!ON_GPU) out[j] = e;
      }
      TOTAL(s);
      const float scale = 1 / s;
      ACROSS (j, n, ) out[j] = (ON_GPU ? expf(in[j] - top) : out[j]) * scale;
    });
}

CASE(layer_norm) {
  const int64_t rows = t.pick(1300, 65000), n = unknown(768);
  OUT(Mat32, y, 0, 1, rows, n);
  IN(Mat32, x, -5, 5, rows, n);
  IN(Vec32, gain, 0, 1, n);
  IN(Vec32, bias, 0, 1, n);
  t.tolerance = 1e-4;
  AGAINST (layer_norm, y_, x_, gain_, bias_)
    EACH_ROW(i, rows, {
      const float *__restrict in = x + i * n;
      float s = 0, v = 0;
      ACROSS (j, n, reduction(+ : s)) s += in[j];
      TOTAL(s);
      const float mean = s / n;
      ACROSS (j, n, reduction(+ : v)) v += (in[j] - mean) * (in[j] - mean);
      TOTAL(v);
      const float scale = 1 / sqrtf(v / n + 1e-5f);
      ACROSS (j, n, ) y[i * n + j] = (in[j] - mean) * scale * gain[j] + bias[j];
    });
}

#ifdef __CUDACC__
__global__ void nearest(int *label, const float *x, const float *centre, int D, int K) { // 128 points, read together
  extern __shared__ float staged[];
  float *const mine = staged + K * D + threadIdx.x * (D + 1);
  for (int k = threadIdx.x; k < K * D; k += 128) staged[k] = centre[k];
  for (int k = threadIdx.x; k < 128 * D; k += 128) staged[K * D + k + k / D] = x[blockIdx.x * 128L * D + k];
  __syncthreads();
  float least = INFINITY;
  int at = 0;
  for (int c = 0; c < K; c++) {
    float s = 0;
    for (int d = 0; d < D; d++) {
      const float e = mine[d] - staged[c * D + d];
      s += e * e;
    }
    if (s < least) least = s, at = c;
  }
  label[blockIdx.x * 128L + threadIdx.x] = at;
}
#endif

CASE(kmeans_assign) { // 32 dimensions and 32 centres
  const int64_t n = t.pick(32000, ON_GPU ? 4000000 : 500000);
  const int D = unknown(32), K = unknown(32);
  OUT(Ints, label, 0, 0, n);
  IN(Mat32, x, 0, 1, n, D);
  IN(Mat32, centre, 0, 1, K, D);
  t.may_differ = 1e-4;
  [[maybe_unused]] float *const turned = (float *)t.temporary(4 * K * D);
  AGAINST (kmeans_assign, label_, x_, centre_) {
#ifdef __CUDACC__
    nearest<<<n / 128, 128, 4 * (K * D + 128 * (D + 1)), stream()>>>(label, x, centre, D, K);
#else
    for (int k = 0; k < K * D; k++) turned[k % D * K + k / D] = centre[k];
    FOR_1D(i, 0, n, { // 32 centres at a time, in lanes
      float least = INFINITY;
      int at = 0;
      for (int first = 0; first < K; first += 32) {
        typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));
        Eight sums[4] = {};
        for (int d = 0; d < D; d++)
          UNROLLED_FOR (int v = 0; v < 4; v++) {
            const Eight e = x[i * D + d] - ((const Eight *)&turned[d * K + first])[v];
            sums[v] += e * e;
          }
        float s[32];
        UNROLLED_FOR (int v = 0; v < 4; v++) ((Eight *)s)[v] = sums[v];
        float low = INFINITY;
        int place = 32;
        PRAGMA(omp simd reduction(min : low)) for (int c = 0; c < 32; c++) low = LESSER(s[c], low);
        PRAGMA(omp simd reduction(min : place))
        for (int c = 0; c < 32; c++) place = LESSER(s[c] == low ? c : 32, place);
        if (low < least) least = low, at = first + place;
      }
      label[i] = at;
    });
#endif
  }
}
