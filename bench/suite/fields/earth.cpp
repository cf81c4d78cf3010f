// Rivers, crystals, earthquakes and rock.
#include "earth.h"

#include "trial.h"

CASE(runoff) {
  const int64_t n = ON_GPU ? t.pick(16384, 262144) : t.pick(2048, 65536), days = unknown(365);
  OUT(Mat32, flow, 0, 1, days, n);
  IN(Mat32, rain, 0, 6, days, n);
  IN(Mat32, warmth, -5, 15, days, n);
  IN(Vec32, capacity, 100, 300, n);
  IN(Vec32, shape, 1, 4, n);
  t.tolerance = 1e-4;
  AGAINST (runoff, flow_, rain_, warmth_, capacity_, shape_)
    BUNDLES(first, n, 128, {
      float snow[W] = {}, soil[W], ground[W] = {}, room[W], power[W];
      LANES({ room[l] = capacity[first + l], power[l] = shape[first + l], soil[l] = 0.5F * room[l]; });
      SERIAL (day, 0, days)
        LANES({
          const int64_t at = day * n + first + l;
          const float degrees = warmth[at], fallen = rain[at], melt = LESSER(snow[l], 3 * degrees);
          const float water = degrees < 0 ? 0 : fallen + melt;
          snow[l] += degrees < 0 ? fallen : -melt;
          const float wet = soil[l] / room[l], recharge = water * powf(wet, power[l]);
          soil[l] += water - recharge - 2 * wet;
          flow[at] = 0.05F * (ground[l] + recharge);
          ground[l] = 0.95F * (ground[l] + recharge);
        });
    });
}

constexpr float TURN = 2 * M_PI;

#ifdef __CUDACC__
// A warp takes a reflection.
__global__ void scatter(float *intensity, const int *miller, const float *atoms, int count) {
  const int r = blockIdx.x * 8 + threadIdx.y;
  const float h = miller[3 * r], k = miller[3 * r + 1], l = miller[3 * r + 2], square = h * h + k * k + l * l;
  float re = 0, im = 0, sine, cosine;
  for (int n = threadIdx.x; n < count; n += 32) {
    const float *const a = atoms + 5 * n, strength = a[3] * expf(-a[4] * square);
    sincosf(TURN * (h * a[0] + k * a[1] + l * a[2]), &sine, &cosine);
    re += strength * cosine, im += strength * sine;
  }
  re = warp_sum(re), im = warp_sum(im);
  if (threadIdx.x == 0) intensity[r] = re * re + im * im;
}
#endif

CASE(structure_factor) {
  const int64_t n = ON_GPU ? t.pick(8192, 262144) : t.pick(2048, 32768);
  const int count = t.pick(500, 2000);
  OUT(Vec32, intensity, 0, 1, n);
  IN(Reflections, miller, -20, 20, n);
  PARTS(false, float, Atoms, atoms, 0, 1, count);
  FOR_1D(a, 0, count, { atoms[5 * a + 4] *= .002F; });
  t.tolerance = 5e-3;
  AGAINST (structure_factor, intensity_, miller_, atoms_) {
#ifdef __CUDACC__
    scatter<<<n / 8, dim3(32, 8), 0, stream()>>>(intensity, miller, atoms, count);
#else
    BUNDLES(first, n, 32, {
      float h[3][W], square[W], re[W] = {}, im[W] = {};
      for (int k = 0; k < 3 * W; k++) h[k % 3][k / 3] = miller[3 * first + k];
      LANES({ square[l] = h[0][l] * h[0][l] + h[1][l] * h[1][l] + h[2][l] * h[2][l]; });
      for (const float *a = atoms; a < atoms + 5 * count; a += 5)
        LANES({ // gcc would join a sine and a cosine into one scalar call
          const float phase = TURN * (h[0][l] * a[0] + h[1][l] * a[1] + h[2][l] * a[2]);
          const float strength = a[3] * expf(-a[4] * square[l]);
          re[l] += strength * sinf(phase + TURN / 4), im[l] += strength * sinf(phase);
        });
      LANES({ intensity[first + l] = re[l] * re[l] + im[l] * im[l]; });
    });
#endif
  }
}

#ifdef __CUDACC__
// A block stages a station's record, with zeros after it, and a thread takes a lag.
__global__ void correlate(float *c, const float *a, int n) {
  extern __shared__ float4 fours[];
  float *const record = reinterpret_cast<float *>(fours);
  for (int k = threadIdx.x; k < n + blockDim.x; k += blockDim.x) record[k] = k < n ? a[blockIdx.x * n + k] : 0;
  __syncthreads();
  float total = 0;
  for (int k = 0; k < n; k += 4) {
    const float4 now = fours[k / 4];
    const float *const later = record + k + threadIdx.x;
    total += now.x * later[0] + now.y * later[1] + now.z * later[2] + now.w * later[3];
  }
  c[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
#endif

CASE(autocorrelation) {
  const int64_t stations = ON_GPU ? t.pick(128, 4096) : t.pick(32, 1024), n = unknown(4000), lags = unknown(256);
  OUT(Mat32, c, 0, 1, stations, lags);
  IN(Mat32, a, -1, 1, stations, n);
  t.tolerance = 1e-3;
  AGAINST (autocorrelation, c_, a_) {
#ifdef __CUDACC__
    correlate<<<stations, lags, 4 * (n + lags), stream()>>>(c, a, n);
#else
    BUNDLES(first, stations * lags, 64, {
      const float *const record = a + first / lags * n;
      const int64_t lag = first % lags, shared = n - lag - W;
      float total[W] = {};
      SERIAL (k, 0, shared) LANES({ total[l] += record[k] * record[k + lag + l]; });
      LANES({ c[first + l] = total[l]; });
      SERIAL (k, shared, n - lag) ALONG(l, 0, n - lag - k, { c[first + l] += record[k] * record[k + lag + l]; });
    });
#endif
  }
}

CASE(principal_stresses) {
  const int64_t n = t.pick(100000, ON_GPU ? 16000000 : 4000000);
  OUT(Triples, principal, 0, 1, n);
  PARTS(false, double, Stresses, stress, -1, 1, n);
  t.tolerance = 1e-7;
  AGAINST (principal_stresses, principal_, stress_)
    BUNDLES(first, n, 32, {
      double s[6][W], found[3][W]; // gcc does not vectorise loads of every sixth element
      for (int l = 0; l < W; l++)
        UNROLLED_FOR (int k = 0; k < 6; k++) s[k][l] = stress[6 * (first + l) + k];
      LANES({
        const double mean = (s[0][l] + s[1][l] + s[2][l]) / 3, a = s[0][l] - mean, b = s[1][l] - mean,
                     c = s[2][l] - mean;
        const double xy = s[3][l], yz = s[4][l], zx = s[5][l];
        const double size = sqrt((a * a + b * b + c * c + 2 * (xy * xy + yz * yz + zx * zx)) / 6);
        const double det = a * b * c + 2 * xy * yz * zx - a * yz * yz - b * zx * zx - c * xy * xy;
        const double ratio = det / (2 * size * size * size), capped = LESSER(ratio, 1.0);
        const double angle = acos(GREATER(capped, -1.0)) / 3;
        UNROLLED_FOR (int k = 0; k < 3; k++) found[k][l] = mean + 2 * size * cos(angle + 2 * M_PI * k / 3);
      });
      LANES({
        UNROLLED_FOR (int k = 0; k < 3; k++) principal[3 * (first + l) + k] = found[k][l];
      });
    });
}
