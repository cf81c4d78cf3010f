// Quantum circuits, ciphers, decision trees, maps and compression.
#include "computing.h"

#include "trial.h"

struct alignas(16) Amplitude {
  double re, im;
};

CASE(quantum_gates) {
  const int qubits = t.pick(16, ON_GPU ? 25 : 22);
  const int64_t n = int64_t{1} << qubits;
  const double c = .8, s = .6;
  PARTS(true, double, State, psi, -1, 1, n);
  auto *const state = reinterpret_cast<Amplitude *>(psi);
  AGAINST (quantum_gates, psi_, qubits, c, s)
    for (int q = 0; q < qubits; q++) {
      const int64_t bit = int64_t{1} << q;
      FOR_1D(k, 0, n / 2, {
        const int64_t low = (k >> q << (q + 1)) | (k & (bit - 1));
        const Amplitude a = state[low], b = state[low + bit];
        state[low].re = c * a.re + s * b.im, state[low].im = c * a.im - s * b.re;
        state[low + bit].re = c * b.re + s * a.im, state[low + bit].im = c * b.im - s * a.re;
      });
    }
}

IN_LOOP void mix(uint32_t &a, uint32_t b, uint32_t &c, int by) {
  a += b;
  c ^= a;
  c = c << by | c >> (32 - by);
}

IN_LOOP void quarter_round(uint32_t &a, uint32_t &b, uint32_t &c, uint32_t &d) {
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

struct alignas(16) Block {
  uint32_t word[16];
};

CASE(chacha) {
  const int64_t n = t.pick(1 << 14, ON_GPU ? 1 << 23 : 1 << 21);
  PARTS(true, int32_t, Blocks, words, 0, 0, n);
  PARTS(false, int32_t, Key, key, -2e9, 2e9);
  t.tolerance = 0;
  AGAINST (chacha, words_, key_)
    BUNDLES(first, n, 16, {
      uint32_t x[16][W];
      UNROLLED_FOR (int w = 0; w < 16; w++)
        LANES({ x[w][l] = key[w] + static_cast<uint32_t>(w == 12 ? first + l : 0); });
      for (int turn = 0; turn < 10; turn++)
        LANES({
          UNROLLED_FOR (int k = 0; k < 8; k++) {
            const int turned = k / 4;
            quarter_round(x[k % 4][l], x[4 + (k + turned) % 4][l], x[8 + (k + 2 * turned) % 4][l],
                          x[12 + (k + 3 * turned) % 4][l]);
          }
        });
      for (int l = 0; l < W; l++) {
        x[12][l] += static_cast<uint32_t>(first + l);
        Block block;
        UNROLLED_FOR (int w = 0; w < 16; w++) block.word[w] = x[w][l] + key[w];
        reinterpret_cast<Block *>(words)[first + l] = block;
      }
    });
}

CASE(forest) {
  const int64_t n = t.pick(4096, ON_GPU ? 1 << 20 : 1 << 17), trees = unknown(100), features = unknown(32), nodes = 512;
  OUT(Vec32, score, 0, 1, n);
  IN(Mat32, sample, 0, 1, n, features);
  IN(IntMat, feature, 0, features, trees, nodes);
  IN(Mat32, value, 0, 1, trees, nodes);
  t.tolerance = 1e-5;
  AGAINST (forest, score_, sample_, feature_, value_)
    BUNDLES(first, n, 8, { // in step for the sake of the loads, and not in vectors
      float total[W] = {};
      SERIAL (tree, 0, trees) {
        const int *const asked = feature + tree * nodes;
        const float *const limit = value + tree * nodes;
        int node[W];
        UNROLLED_FOR (int l = 0; l < W; l++) node[l] = 1;
        for (int level = 0; level < 8; level++) {
          UNROLLED_FOR (int l = 0; l < W; l++)
            node[l] = 2 * node[l] + (sample[(first + l) * features + asked[node[l]]] > limit[node[l]]);
        }
        UNROLLED_FOR (int l = 0; l < W; l++) total[l] += limit[node[l]];
      }
      LANES({ score[first + l] = total[l]; });
    });
}

CASE(great_circles) { // the peer does not make a table of the stations' cosines
  const int64_t n = t.pick(256, ON_GPU ? 32768 : 4096), m = unknown(1000);
  OUT(Mat, km, 0, 1, n, m);
  IN(Vec, lat, -1, 1, n);
  IN(Vec, lon, -1, 1, n);
  IN(Vec, station_lat, -1, 1, m);
  IN(Vec, station_lon, -1, 1, m);
#define HAVERSINE(latitude, longitude, cosine)                                                                         \
  const double north = sin((latitude - station_lat[j]) / 2), east = sin((longitude - station_lon[j]) / 2);             \
  km[i * m + j] = 12742 * asin(sqrt(north * north + cosine * cos(station_lat[j]) * east * east))
  AGAINST (great_circles, km_, lat_, lon_, station_lat_, station_lon_) {
#ifdef __CUDACC__
    FOR_2D(i, 0, n, j, 0, m, { HAVERSINE(lat[i], lon[i], cos(lat[i])); });
#else
    FOR_1D(i, 0, n, {
      const double latitude = lat[i], longitude = lon[i], cosine = cos(latitude); // else gcc does not vectorise
      ALONG(j, 0, m, { HAVERSINE(latitude, longitude, cosine); });
    });
#endif
  }
}

#ifdef __CUDACC__
// A block takes four 8 x 8 blocks side by side, with a thread for each element.
__global__ void transform_blocks(float *o, const float *a, const float *c, int64_t n) {
  __shared__ float given[8][32], half[8][32], cosines[8][9];
  const int u = threadIdx.y, y = threadIdx.x;
  const int64_t at = (blockIdx.y * 8 + u) * n + blockIdx.x * 32 + y;
  given[u][y] = a[at];
  if (y < 8) cosines[u][y] = c[8 * u + y];
  __syncthreads();
  float total = 0;
  for (int x = 0; x < 8; x++) total += cosines[u][x] * given[x][y];
  half[u][y] = total;
  __syncthreads();
  total = 0;
  for (int k = 0; k < 8; k++) total += half[u][y / 8 * 8 + k] * cosines[y % 8][k];
  o[at] = total;
}
#else
using Eight = float __attribute__((vector_size(32), aligned(4)));

IN_LOOP void transform_block(float *o, const float *a, const float *c, const Eight *turned, int64_t n) {
  UNROLLED_FOR (int u = 0; u < 8; u++) {
    Eight half = {}, total = {};
    UNROLLED_FOR (int x = 0; x < 8; x++) half += c[8 * u + x] * *reinterpret_cast<const Eight *>(a + x * n);
    UNROLLED_FOR (int y = 0; y < 8; y++) total += half[y] * turned[y];
    *reinterpret_cast<Eight *>(o + u * n) = total;
  }
}
#endif

CASE(block_dct) {
  const int64_t n = t.pick(992, ON_GPU ? 9984 : 4992);
  OUT(Mat32, o, 0, 1, n, n);
  IN(Mat32, a, 0, 1, n, n);
  IN(Cosines, c, -.5, .5);
  t.tolerance = 1e-5;
  AGAINST (block_dct, o_, a_, c_) {
#ifdef __CUDACC__
    transform_blocks<<<dim3(n / 32, n / 8), dim3(32, 8), 0, stream()>>>(o, a, c, n);
#else
    Eight turned[8];
    for (int k = 0; k < 64; k++) turned[k % 8][k / 8] = c[k];
    FOR_1D(i, 0, n / 8, {
      for (int64_t j = 0; j < n; j += 8) transform_block(o + 8 * i * n + j, a + 8 * i * n + j, c, turned, n);
    });
#endif
  }
}
