// Gravity, sprays, brains, flames and emulators.
#include "nature.h"

#include "trial.h"

CASE(geoid) {
  const int64_t n = ON_GPU ? t.pick(32768, 1048576) : t.pick(2048, 131072);
  const int degrees = unknown(60);
  OUT(Vec, height, 0, 1, n);
  IN(Vec, lat, -1.5, 1.5, n);
  IN(Vec, lon, -3, 3, n);
  IN(Mat, c, -1, 1, degrees, degrees);
  IN(Mat, s, -1, 1, degrees, degrees);
  IN(Mat, a, 1.9, 2, degrees, degrees);
  IN(Mat, b, .95, 1, degrees, degrees);
  AGAINST (geoid, height_, lat_, lon_, c_, s_, a_, b_)
    BUNDLES(first, n, 32, {
      double up[W], out[W], total[W] = {}, sectoral[W];
      LANES({ up[l] = sin(lat[first + l]), sectoral[l] = 1; });
      LANES({ out[l] = cos(lat[first + l]); });
      for (int m = 0; m < degrees; m++) {
        double now[W], before[W] = {}, even[W] = {}, odd[W] = {};
        LANES({ now[l] = sectoral[l], sectoral[l] *= out[l]; });
        for (int k = m * degrees + m; k < (m + 1) * degrees; k++) {
          const double cosine = c[k], sine = s[k], rise = a[k], fall = b[k];
          LANES({
            const double next = rise * up[l] * now[l] - fall * before[l];
            even[l] += cosine * now[l], odd[l] += sine * now[l], before[l] = now[l], now[l] = next;
          });
        }
        LANES({ total[l] += even[l] * cos(m * lon[first + l]); }); // apart, or gcc makes one scalar call of both
        LANES({ total[l] += odd[l] * sin(m * lon[first + l]); });
      }
      LANES({ height[first + l] = total[l]; });
    });
}

CASE(sph_density) { // 2 to 17 particles a cell, and none in the outer cells
  const int width = ON_GPU ? t.pick(120, 800) : t.pick(60, 400);
  std::vector<int> starts = {0};
  std::vector<float> xs, ys;
  for (int cell = 0; cell < width * width; cell++) {
    const int row = cell / width, column = cell % width;
    const bool is_inner = row % (width - 1) && column % (width - 1);
    for (int k = is_inner ? 2 + static_cast<int>(16 * uniform(1, cell)) : 0; k > 0; k--) {
      xs.push_back(column + .99 * uniform(2, xs.size()));
      ys.push_back(row + .99 * uniform(3, ys.size()));
    }
    starts.push_back(static_cast<int>(xs.size()));
  }
  const int n = starts.back();
  OUT(Vec32, density, 0, 1, n);
  IN(Vec32, x, 0, 0, n);
  IN(Vec32, y, 0, 0, n);
  IN(Ints, start, 0, 0, starts.size());
  copy(x, xs.data(), 4 * xs.size()), copy(y, ys.data(), 4 * ys.size()), copy(start, starts.data(), 4 * starts.size());
  t.tolerance = 1e-5;
  AGAINST (sph_density, density_, x_, y_, start_, width)
    DYNAMIC(256, i, 0, n, {
      const float east = x[i], north = y[i];
      const int *const cell = start + static_cast<int>(north) * width + static_cast<int>(east);
      float total = 0;
      for (int row = -1; row < 2; row++) {
        const int last = cell[row * width + 2];
        SUMMING_FOR(total, int j = cell[row * width - 1]; j < last; j++) {
          const float dx = east - x[j], dy = north - y[j], left = 1 - (dx * dx + dy * dy), near = GREATER(left, 0.0F);
          total += near * near * near;
        }
      }
      density[i] = static_cast<float>(4 / M_PI) * total;
    });
}

struct Axon {
  const int *targets;
  int count;
};

#ifdef __CUDACC__
// A block takes a neuron.
__global__ void deliver(float *current, const float *voltage, const float *weight, const Axon *axons) {
  if (voltage[blockIdx.x] <= 1) return;
  const Axon axon = axons[blockIdx.x];
  const float sent = weight[blockIdx.x];
  for (int k = threadIdx.x; k < axon.count; k += blockDim.x) atomicAdd(current + axon.targets[k], sent);
}
#endif

CASE(spikes) { // a fifth of them fire
  const int n = t.pick(1000, 4000), receivers = t.pick(10000, 100000), longest = t.pick(3000, 30000);
  OUT(Vec32, current, 0, 1, receivers);
  IN(Vec32, voltage, 0, 1.25, n);
  IN(Vec32, weight, 0, 1, n);
  NESTED(Lists, targets, n);
  std::vector<Axon> made;
  for (int k = 0; k < n; k++) {
    const int count = 50 + static_cast<int>(longest * pow(uniform(4, k), 2));
    CREATE(Ints, &targets[k], count);
    made.push_back({ADOPTED(Ints, &targets[k], false, 0, receivers), count});
  }
  auto *const axons = static_cast<Axon *>(t.temporary(n * sizeof(Axon)));
  copy(axons, made.data(), n * sizeof(Axon));
  t.tolerance = 1e-4;
#ifdef __CUDACC__
  AGAINST (spikes, current_, voltage_, weight_, targets_)
    deliver<<<n, 256, 0, stream()>>>(current, voltage, weight, axons);
#else
  auto *const copies = static_cast<float *>(t.temporary(sizeof(float) * receivers * omp_get_max_threads()));
  AGAINST (spikes, current_, voltage_, weight_, targets_) {
#pragma omp parallel
    {
      float *const own = copies + receivers * omp_get_thread_num();
      std::fill_n(own, receivers, 0);
#pragma omp for schedule(dynamic, 16)
      for (int k = 0; k < n; k++) {
        const float sent = weight[k];
        for (int at = 0, count = voltage[k] > 1 ? axons[k].count : 0; at < count; at++)
          own[axons[k].targets[at]] += sent;
      }
      for (int thread = 0; thread < omp_get_num_threads(); thread++) {
#pragma omp for simd schedule(static) nowait
        for (int k = 0; k < receivers; k++) current[k] += copies[receivers * thread + k];
      }
    }
  }
#endif
}

CASE(reaction_rates) {
  constexpr int SPECIES = 12;
  const int64_t n = ON_GPU ? t.pick(65536, 4194304) : t.pick(16384, 1048576);
  const int count = unknown(30);
  OUT(Mat, made, 0, 1, SPECIES, n);
  IN(Mat, amount, 0, 1, SPECIES, n);
  IN(Vec, temperature, 800, 2500, n);
  PARTS(false, double, Reactions, parts, 0, 1, count);
  auto *const reactions = reinterpret_cast<Reaction *>(parts);
  FOR_1D(k, 0, count, {
    reactions[k].activation *= 10000;
    for (int side = 0; side < 2; side++) {
      reactions[k].from[side] = static_cast<int>(SPECIES * uniform(5 + side, k));
      reactions[k].to[side] = static_cast<int>(SPECIES * uniform(7 + side, k));
    }
  });
  AGAINST (reaction_rates, made_, amount_, temperature_, parts_)
    BUNDLES(first, n, 32, {
      double change[SPECIES][W] = {}, logarithm[W], inverse[W], rate[W];
      LANES({ logarithm[l] = log(temperature[first + l]), inverse[l] = 1 / temperature[first + l]; });
      for (int k = 0; k < count; k++) {
        const Reaction r = reactions[k];
        const double *const a = amount + r.from[0] * n + first, *const b = amount + r.from[1] * n + first;
        LANES({ rate[l] = r.factor * exp(r.exponent * logarithm[l] - r.activation * inverse[l]) * a[l] * b[l]; });
        UNROLLED_FOR (int side = 0; side < 2; side++) {
          LANES({ change[r.from[side]][l] -= rate[l]; });
          LANES({ change[r.to[side]][l] += rate[l]; });
        }
      }
      for (int s = 0; s < SPECIES; s++) LANES({ made[s * n + first + l] = change[s][l]; });
    });
}

#ifdef __CUDACC__
// A thread takes a row, for up to 12 outputs, and the weights wait in shared memory.
__global__ void apply_layer(float *y, const float4 *x, const float *w, const float *bias, int inputs, int outputs) {
  __shared__ __align__(16) float weights[64][12];
  __shared__ float results[128 * 12];
  for (int k = threadIdx.x; k < inputs * 12; k += 128)
    weights[k / 12][k % 12] = k % 12 < outputs ? w[k / 12 * outputs + k % 12] : 0;
  __syncthreads();
  const int64_t first = int64_t{blockIdx.x} * 128;
  float total[12] = {};
  for (int k = 0; k < inputs; k += 4) {
    const float4 four = x[((first + threadIdx.x) * inputs + k) / 4];
    const float given[] = {four.x, four.y, four.z, four.w};
    UNROLLED_FOR (int m = 0; m < 48; m++) total[m % 12] += given[m / 12] * weights[k + m / 12][m % 12];
  }
  UNROLLED_FOR (int j = 0; j < 12; j++)
    if (j < outputs) results[threadIdx.x * outputs + j] = tanhf(bias[j] + total[j]);
  __syncthreads();
  for (int k = threadIdx.x; k < 128 * outputs; k += 128) y[first * outputs + k] = results[k];
}
#endif

CASE(dense_layer) {
  const int64_t n = t.pick(32768, ON_GPU ? 8388608 : 2097152);
  const int inputs = unknown(24), outputs = unknown(10);
  OUT(Mat32, y, 0, 1, n, outputs);
  IN(Mat32, x, -1, 1, n, inputs);
  IN(Mat32, w, -.5, .5, inputs, outputs);
  IN(Vec32, bias, -1, 1, outputs);
  t.tolerance = 1e-5;
  AGAINST (dense_layer, y_, x_, w_, bias_) {
#ifdef __CUDACC__
    apply_layer<<<n / 128, 128, 0, stream()>>>(y, reinterpret_cast<float4 *>(x), w, bias, inputs, outputs);
#else
    using Row = float __attribute__((vector_size(64))); // of up to 16 outputs
    Row weights[64] = {}, start = {};
    for (int k = 0; k < inputs; k++) memcpy(&weights[k], w + k * outputs, sizeof(float) * outputs);
    memcpy(&start, bias, sizeof(float) * outputs);
    FOR_1D(block, 0, n / 64, {
      float sums[64 * 16];
      for (int first = 0; first < 64; first += 4) {
        const float *const given = x + (64 * block + first) * inputs;
        Row total[4] = {start, start, start, start};
        for (int k = 0; k < inputs; k++)
          UNROLLED_FOR (int i = 0; i < 4; i++) total[i] += given[i * inputs + k] * weights[k];
        UNROLLED_FOR (int i = 0; i < 4; i++) memcpy(sums + (first + i) * outputs, &total[i], sizeof(Row));
      }
      ALONG(k, 0, 64 * outputs, { y[64 * block * outputs + k] = tanhf(sums[k]); });
    });
#endif
  }
}
