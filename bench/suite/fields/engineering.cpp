// Gas dynamics, structures, radiation, terrain and sound.
#include "engineering.h"

#include "philox.h"
#include "trial.h"

CASE(hll_flux) {
  const int64_t n = t.pick(200000, ON_GPU ? 32000000 : 8000000);
  PARTS(true, double, Tube, flux, 0, 1, n);
  PARTS(false, double, Tube, cell, 1, 2, n + 1);
  FOR_1D(i, 0, n + 1, { cell[3 * i + 1] -= 1.5; });
  AGAINST (hll_flux, flux_, cell_)
    SIMD_1D(i, 0, n, {
      const double *const l = cell + 3 * i, *const r = l + 3, ul = l[1] / l[0], ur = r[1] / r[0];
      const double pl = 0.4 * (l[2] - 0.5 * l[1] * ul), pr = 0.4 * (r[2] - 0.5 * r[1] * ur);
      const double cl = sqrt(1.4 * pl / l[0]), cr = sqrt(1.4 * pr / r[0]);
      const double slowest = LESSER(ul - cl, ur - cr), fastest = GREATER(ul + cl, ur + cr);
      const double a = LESSER(slowest, 0.0), b = GREATER(fastest, 0.0), share = 1 / (b - a);
      flux[3 * i] = share * (b * l[1] - a * r[1] + a * b * (r[0] - l[0]));
      flux[3 * i + 1] = share * (b * (l[1] * ul + pl) - a * (r[1] * ur + pr) + a * b * (r[1] - l[1]));
      flux[3 * i + 2] = share * (b * ul * (l[2] + pl) - a * ur * (r[2] + pr) + a * b * (r[2] - l[2]));
    });
}

IN_LOOP void apply_element(double *y, const double *x, const int *at, const double *k) {
  const double own[] = {x[at[0]], x[at[1]], x[at[2]], x[at[3]]};
  double sums[4] = {};
  UNROLLED_FOR (int m = 0; m < 16; m++) sums[m / 4] += k[m] * own[m % 4];
  UNROLLED_FOR (int a = 0; a < 4; a++) BY_DEVICE(y[at[a]] += sums[a], atomicAdd(y + at[a], sums[a]));
}

CASE(tetrahedra) { // six to a cube, each along a path from one corner to the opposite one
  const int64_t edge = t.pick(28, 100), cubes = edge * edge * edge, n = 6 * cubes,
                nodes = cubes + edge * edge + edge + 1;
  OUT(Vec, y, 0, 1, nodes);
  IN(Vec, x, -1, 1, nodes);
  IN(Corners, corner, 0, 0, n);
  IN(Stiffness, k, -1, 1, n);
  FOR_1D(e, 0, n, {
    const int64_t steps[] = {1, edge, edge * edge}, first = e % 3, second = (first + 1 + e / 3 % 2) % 3;
    corner[4 * e] = e / 6;
    corner[4 * e + 1] = e / 6 + steps[first];
    corner[4 * e + 2] = e / 6 + steps[first] + steps[second];
    corner[4 * e + 3] = e / 6 + 1 + edge + edge * edge;
  });
  AGAINST (tetrahedra, y_, x_, corner_, k_) {
#ifdef __CUDACC__
    FOR_1D(e, 0, n, { apply_element(y, x, corner + 4 * e, k + 16 * e); });
#else
    const int64_t slab =
        6 * (nodes - cubes); // as thick as the mesh's bandwidth, so that every second one shares no node
#pragma omp parallel
    for (int colour = 0; colour < 2; colour++) {
#pragma omp for
      for (int64_t first = colour * slab; first < n; first += 2 * slab)
        SERIAL (e, first, LESSER(first + slab, n)) apply_element(y, x, corner + 4 * e, k + 16 * e);
    }
#endif
  }
}

CASE(photons) {
  const int64_t n = ON_GPU ? t.pick(200000, 4000000) : t.pick(10000, 300000);
  const uint64_t seed = unknown(1618033988);
  const double depth = 5;
  OUT(Ints, scatterings, 0, 0, n);
  t.may_differ = 1e-5;
  AGAINST (photons, scatterings_, depth, seed)
    DYNAMIC(256, p, 0, n, {
      double z = 0, direction = 1;
      int count = 0;
      for (; z >= 0 && z <= depth; count++) {
        z -= direction * log(1 - fraction(philox(seed, 1000000 * p + 2 * count).word));
        direction = 2 * fraction(philox(seed, 1000000 * p + 2 * count + 1).word) - 1;
      }
      scatterings[p] = count;
    });
}

CASE(flow_direction) {
  const int64_t n = t.pick(1002, ON_GPU ? 10002 : 5002);
  OUT(IntMat, way, 0, 8, n, n);
  IN(Mat32, height, 0, 100, n, n);
  AGAINST (flow_direction, way_, height_)
    FOR_2D(i, 1, n - 1, j, 1, n - 1, {
      float steepest = 0;
      int best = -1;
      UNROLLED_FOR (int k = 0; k < 8; k++) {
        const int di = (k + k / 4) / 3 - 1, dj = (k + k / 4) % 3 - 1;
        const float slope = (height[i * n + j] - height[(i + di) * n + j + dj]) * (di && dj ? 0.70710678F : 1);
        best = slope > steepest ? k : best;
        steepest = GREATER(slope, steepest);
      }
      way[i * n + j] = best;
    });
}

IN_LOOP float section(const float *w, float x, float &first, float &second) {
  const float y = w[0] * x + first;
  first = w[1] * x - w[3] * y + second;
  second = w[2] * x - w[4] * y;
  return y;
}

#ifdef __CUDACC__
// A thread takes a channel, and moves 16 samples of it at a time.
__global__ void filter(float4 *o, const float4 *__restrict sound, const float *c, int fours) {
  const int64_t row = int64_t{blockIdx.x * blockDim.x + threadIdx.x} * fours;
  float w[20], state[4][2] = {};
  UNROLLED_FOR (int k = 0; k < 20; k++) w[k] = c[k];
  for (int first = 0; first < fours; first += 4) {
    float4 held[4];
    UNROLLED_FOR (int k = 0; k < 4; k++) held[k] = sound[row + first + k];
    UNROLLED_FOR (int k = 0; k < 4; k++) {
      float x[] = {held[k].x, held[k].y, held[k].z, held[k].w};
      UNROLLED_FOR (int m = 0; m < 16; m++)
        x[m / 4] = section(w + m % 4 * 5, x[m / 4], state[m % 4][0], state[m % 4][1]);
      o[row + first + k] = {x[0], x[1], x[2], x[3]};
    }
  }
}
#endif

CASE(biquads) {
  const int64_t channels = ON_GPU ? t.pick(8192, 65536) : t.pick(256, 4096), n = unknown(2000);
  OUT(Mat32, o, 0, 1, channels, n);
  IN(Mat32, sound, -1, 1, channels, n);
  IN(Sections, c, .2, .5);
  t.tolerance = 1e-5;
  AGAINST (biquads, o_, sound_, c_) {
#ifdef __CUDACC__
    filter<<<channels / 64, 64, 0, stream()>>>(reinterpret_cast<float4 *>(o), reinterpret_cast<float4 *>(sound), c,
                                               n / 4);
#else
    BUNDLES(first, channels, 16, {
      float w[20], state[4][2][W] = {}, x[W];
      UNROLLED_FOR (int k = 0; k < 20; k++) w[k] = c[k];
      SERIAL (k, 0, n) {
        for (int l = 0; l < W; l++) x[l] = sound[(first + l) * n + k];
        UNROLLED_FOR (int s = 0; s < 4; s++)
          LANES({ x[l] = section(w + 5 * s, x[l], state[s][0][l], state[s][1][l]); });
        for (int l = 0; l < W; l++) o[(first + l) * n + k] = x[l];
      }
    });
#endif
  }
}
