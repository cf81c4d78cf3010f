// Programs of several passes: beside one loop at a time, and beside the same loops joined by hand.
#include "passes.h"

#include "trial.h"

static void race_chain(Trial &t, bool by_hand) {
  const int64_t n = t.pick(1 << 16, 1 << 25);
  OUT(Vec, o, 0, 1, n);
  IN(Vec, x, 0, 1, n);
  IN(Vec, y, 0, 1, n);
  double *const got = t.got;
  t.versus(by_hand, {1, 1.7}, {1.3, 1.6});
  AGAINST (chain, o_, x_, y_, got) insist_ok((by_hand ? chain_fused : chain_apart)(queue, o_, x_, y_, t.want));
}
BOTH_WAYS(chain)

static void race_blur(Trial &t, bool by_hand) {
  const int64_t n = t.pick(256, 8192);
  OUT(Image, o, 0, 1, n, n);
  IN(Image, a, 0, 1, n + 2, n + 2);
  t.tolerance = 1e-6;
  t.versus(by_hand, {1, 1.6}, {1.2, 1.65});
  AGAINST (blur, o_, a_) insist_ok((by_hand ? blur_fused : blur_apart)(queue, o_, a_));
}
BOTH_WAYS(blur)

static void race_energy(Trial &t, bool by_hand) {
  const int64_t n = t.pick(1 << 16, 1 << 24);
  OUT(Vec, e, 1, 2, n);
  OUT(Vec, p, .4, .8, n);
  OUT(Vec, q, 0, .01, n);
  IN(Vec, rho, 1, 2, n);
  IN(Vec, dv, -.005, .005, n);
  IN(Vec, heat, 0, .01, n);
  t.versus(by_hand, {1, 2.6}, {2.5, 2.7});
  AGAINST (energy, e_, p_, q_, rho_, dv_, heat_, 1e-3)
    insist_ok((by_hand ? energy_fused : energy_apart)(queue, e_, p_, q_, rho_, dv_, heat_, 1e-3));
}
BOTH_WAYS(energy)

static void race_water(Trial &t, bool by_hand) {
  const int64_t n = t.pick(256, 4096), steps = t.pick(240, 24), spare = by_hand ? n : 1;
  OUT(Grid, h, 1, 1.1, n, n);
  OUT(Grid, p, 0, 0, n, n);
  OUT(Grid, q, 0, 0, n, n);
  IN(Grid, h2, 0, 0, spare, spare);
  IN(Grid, p2, 0, 0, spare, spare);
  IN(Grid, q2, 0, 0, spare, spare);
  t.versus(by_hand, {1, 2.2}, {2, 2.6});
  AGAINST (water, h_, p_, q_, 0.05, steps)
    insist_ok(by_hand ? water_fused(queue, h_, p_, q_, h2_, p2_, q2_, 0.05, steps)
                      : water_apart(queue, h_, p_, q_, 0.05, steps));
}
BOTH_WAYS(water)

#ifdef __CUDACC__
#include <cooperative_groups.h>

__device__ double grid_sum(double s, double *partial) {
  __shared__ double warps[32];
  auto block_sum = [&](double x) {
    for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0u, x, d);
    __syncthreads();
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = x;
    __syncthreads();
    x = warps[threadIdx.x % 32];
    for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0u, x, d);
    return x;
  };
  s = block_sum(s);
  if (threadIdx.x == 0) partial[blockIdx.x] = s;
  cooperative_groups::this_grid().sync();
  return block_sum(threadIdx.x < gridDim.x ? __ldcg(&partial[threadIdx.x]) : 0);
}

// One cooperative launch for the whole solve: three fused sweeps and three barriers an iteration.
__global__ void __launch_bounds__(1024) resident(double *x, const double *b, double *r, double *p, double *q, int n,
                                                 int limit, double goal, double *partial) {
#define INSIDE                                                                                                         \
  _Pragma("unroll 4") for (int e = blockIdx.x * 1024 + threadIdx.x + n; e < n * n - n;                                 \
                           e += gridDim.x * 1024) if (((e + 1) & (n - 1)) > 1)
  double s = 0;
  for (int e = blockIdx.x * 1024 + threadIdx.x; e < n * n; e += gridDim.x * 1024) {
    const double a = b[e];
    x[e] = 0, r[e] = p[e] = a, s += a * a;
  }
  double rr = grid_sum(s, partial + 1024);
  for (int t = 0; t < limit && rr > goal; t++) {
    s = 0;
    INSIDE {
      const double c = p[e], a = 4 * c - p[e - 1] - p[e + 1] - p[e - n] - p[e + n];
      q[e] = a, s += c * a;
    }
    const double alpha = rr / grid_sum(s, partial);
    s = 0;
    INSIDE {
      const double a = r[e] - alpha * q[e];
      r[e] = a, s += a * a;
    }
    const double next = grid_sum(s, partial + 1024), beta = next / rr;
    rr = next;
    INSIDE {
      const double c = p[e], a = x[e], d = r[e];
      x[e] = a + alpha * c, p[e] = d + beta * c;
    }
    cooperative_groups::this_grid().sync();
  }
}

// For an n that is a power of two.
static void solve_resident(double *x, const double *b, double *r, double *p, double *q, int n, int limit, double goal) {
  int processors = 0;
  CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  void *partial = workspace(2048 * sizeof(double)), *arguments[] = {&x, &b, &r, &p, &q, &n, &limit, &goal, &partial};
  CUDA(cudaLaunchCooperativeKernel(resident, min(processors, n * n / 1024), 1024, arguments, 0, stream()));
}
#endif

void race_cg(Trial &t, bool by_hand) {
  const int n = t.pick(256, 4096), limit = t.pick(200, 40), spare = by_hand ? n : 1;
  const double goal = 1e-30;
  OUT(Grid, x, 0, 1, n, n);
  IN(Grid, b, 0, 1, n, n);
  IN(Grid, r, 0, 0, spare, spare);
  IN(Grid, p, 0, 0, spare, spare);
  IN(Grid, q, 0, 0, spare, spare);
  FOR_1D(k, 0, n, { b[k] = b[(n - 1) * n + k] = b[k * n] = b[k * n + n - 1] = 0; });
  int64_t turns = 0, *const done = &turns;
  t.tolerance = 1e-5;
  t.versus(by_hand, {1, 1.15}, {4.5, 1.3});
  AGAINST (cg, x_, b_, goal, limit, done) {
    if (by_hand)
      BY_DEVICE(insist_ok(cg_fused(queue, x_, b_, r_, p_, q_, goal, limit, done)),
                solve_resident(x, b, r, p, q, n, limit, goal));
    else
      insist_ok(cg_apart(queue, x_, b_, goal, limit, done));
  }
}
BOTH_WAYS(cg)
