// Selections, reductions, atomics and lists of arrays, after RAJAPerf.
#include "basic.h"

#include "trial.h"

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>

struct Negative {
  const double *x;

  __device__ bool operator()(int i) const { return x[i] < 0; }
};

struct Box {
  double v[6];
};

struct BoxOf {
  const double *x, *y;

  __device__ Box operator()(int i) const { return {x[i], y[i], x[i], x[i], y[i], y[i]}; }
};

struct Hull {
  __device__ Box operator()(const Box &a, const Box &b) const {
    return {a.v[0] + b.v[0],      a.v[1] + b.v[1],      fmin(a.v[2], b.v[2]),
            fmax(a.v[3], b.v[3]), fmin(a.v[4], b.v[4]), fmax(a.v[5], b.v[5])};
  }
};

struct Integrand {
  double h, y, xp, yp;

  __device__ double operator()(int i) const { return 1 / sqrt((i * h - xp) * (i * h - xp) + (y - yp) * (y - yp)); }
};

struct Strip {
  double dx;

  __device__ double operator()(int i) const { return dx / (1 + (i + .5) * dx * (i + .5) * dx); }
};

#define CUB(function, ...)                                                                                             \
  {                                                                                                                    \
    size_t bytes = 1 << 24;                                                                                            \
    CUDA(cub::function(room, bytes, __VA_ARGS__, stream()));                                                           \
  }
#define ROOM                                                                                                           \
  void *const room = t.temporary(1 << 24), *const result = t.temporary(64);                                            \
  const thrust::counting_iterator<int> indices(0)

__global__ void binned(double *total, const int *bin, const double *x, int64_t n, int count) {
  extern __shared__ double part[]; // 32 copies of the bins
  for (int k = threadIdx.x; k < 32 * count; k += 256) part[k] = 0;
  __syncthreads();
  for (int64_t i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    atomicAdd(&part[bin[i] * 32 + threadIdx.x % 32], x[i]);
  __syncthreads();
  for (int b = threadIdx.x / 32; b < count; b += 8) {
    const double s = warp_sum(part[b * 32 + threadIdx.x % 32]);
    if (threadIdx.x % 32 == 0) atomicAdd(total + b, s);
  }
}
#else
#define ROOM
#endif

CASE(indexlist) {
  const int64_t n = t.pick(1000000, 40000000);
  OUT(Ints, list, 0, 0, n);
  IN(Vec, x, -1, 1, n);
  ROOM;
  double *const got = t.got;
  const auto heddle = [=] {
    int64_t c = 0;
    const hd_status s = indexlist(queue, list_, x_, &c);
    *got = c;
    return s;
  };
  while (t.turn(heddle)) {
#ifdef __CUDACC__
    int count;
    CUB(DeviceSelect::If, indices, list, (int *)result, n, Negative{x});
    copy(&count, result, 4);
    t.want[0] = count;
#else
    int64_t counts[1025] = {};
#pragma omp parallel
    {
      const int64_t p = omp_get_num_threads(), me = omp_get_thread_num(), lo = n * me / p;
      int64_t hi = n * (me + 1) / p, c = 0;
      for (int64_t i = lo; i < hi; i++) c += x[i] < 0;
      counts[me] = c;
#pragma omp barrier
      int64_t at = 0;
      for (int k = 0; k < me; k++) at += counts[k];
      while (hi > lo && !(x[hi - 1] < 0)) hi--;
      for (int64_t i = lo; i < hi; i++) {
        list[at] = i;
        at += x[i] < 0;
      }
      if (me == p - 1) t.want[0] = at;
    }
#endif
  }
}

static void bins(Trial &t, decltype(multi_reduce) *kernel) { // ten bins in ten runs, as RAJAPerf's default
  const int64_t n = t.pick(1000000, kernel == multi_reduce ? 8000000 : 40000000), count = unknown(10);
  OUT(Vec, total, 0, 1, count);
  IN(Ints, bin, 0, 0, n);
  IN(Vec, x, 0, 1, n);
  FOR_1D(i, 0, n, { bin[i] = i * 10 / n; });
  [[maybe_unused]] void *const copies = t.temporary(8 * 4 * count);
  AGAINST (kernel, total_, bin_, x_) {
#ifdef __CUDACC__
    cudaMemsetAsync(total, 0, 8 * count, stream());
    binned<<<1024, 256, 256 * count, stream()>>>(total, bin, x, n, count);
#else
    double *h =
        (double *)memset(copies, 0, 8 * 4 * count); // four copies, so that neighbours do not wait for each other
#pragma omp parallel for reduction(+ : h[:4 * count])
    for (int64_t i = 0; i < n; i += 4)
      UNROLLED_FOR (int k = 0; k < 4; k++) h[4 * bin[i + k] + k] += x[i + k];
    for (int64_t b = 0; b < count; b++) total[b] = h[4 * b] + h[4 * b + 1] + h[4 * b + 2] + h[4 * b + 3];
#endif
  }
}

CASE(multi_reduce) { bins(t, multi_reduce); }

CASE(multi_reduce_fixed) { bins(t, multi_reduce_fixed); }

CASE(reduce_struct) {
  const int64_t n = t.pick(1000000, 32000000);
  IN(Vec, x, -1, 2, n);
  IN(Vec, y, -2, 1, n);
  ROOM;
  double *const g = t.got, *const w = t.want;
  AGAINST (reduce_struct, x_, y_, g, g + 1, g + 2, g + 3, g + 4, g + 5) {
#ifdef __CUDACC__
    CUB(DeviceReduce::TransformReduce, indices, (Box *)result, n, Hull{}, BoxOf{x, y},
        Box{0, 0, INFINITY, -INFINITY, INFINITY, -INFINITY});
    copy(w, result, 48);
#else
    double cx = 0, cy = 0, x0 = INFINITY, y0 = x0, x1 = -x0, y1 = -x0;
#pragma omp parallel for simd reduction(+ : cx, cy) reduction(min : x0, y0) reduction(max : x1, y1)
    for (int64_t i = 0; i < n; i++) {
      const double a = x[i], b = y[i];
      cx += a;
      x0 = a < x0 ? a : x0;
      x1 = a > x1 ? a : x1;
      cy += b;
      y0 = b < y0 ? b : y0;
      y1 = b > y1 ? b : y1;
    }
    w[0] = cx, w[1] = cy, w[2] = x0, w[3] = x1, w[4] = y0, w[5] = y1;
#endif
    w[0] /= n, w[1] /= n;
  }
}

CASE_WITH(pi_atomic, SMALL_ONLY) { // it touches no memory
  const int n = ON_GPU ? 1000000 : 200000;
  const double dx = 1.0 / n;
  OUT(Vec, total, 0, 1, 1);
  ROOM;
  AGAINST (pi_atomic, total_, n) { // by hand, nobody would send every term to one address
#ifdef __CUDACC__
    CUB(DeviceReduce::TransformReduce, indices, total, n, cuda::std::plus<>{}, Strip{dx}, 0.0);
#else
    double s = 0;
#pragma omp parallel for simd reduction(+ : s)
    for (int i = 0; i < n; i++) {
      const double x = (i + .5) * dx;
      s += dx / (1 + x * x);
    }
    total[0] = s;
#endif
  }
}

CASE(trap_int) {
  const int n = t.pick(1000000, 16000000);
  const double h = 1.0 / n, y = .3, xp = .6, yp = .9;
  double *const g = t.got;
  ROOM;
  AGAINST (trap_int, n, h, y, xp, yp, g) {
    double s = 0;
#ifdef __CUDACC__
    CUB(DeviceReduce::TransformReduce, indices, (double *)result, n, cuda::std::plus<>{}, Integrand{h, y, xp, yp}, 0.0);
    copy(&s, result, 8);
#else
#pragma omp parallel for simd reduction(+ : s)
    for (int i = 0; i < n; i++) s += 1 / sqrt((i * h - xp) * (i * h - xp) + (y - yp) * (y - yp));
#endif
    t.want[0] = h * s;
  }
}

CASE(first_min) {
  const int64_t n = t.pick(1000000, 64000000);
  IN(Vec, x, -1, 1, n);
  ROOM;
  double *const got = t.got;
  const auto heddle = [=] {
    int64_t at = 0;
    const hd_status s = first_min(queue, x_, &at);
    *got = at;
    return s;
  };
  while (t.turn(heddle)) {
    int64_t at = 0;
#ifdef __CUDACC__
    CUB(DeviceReduce::ArgMin, x, (double *)result + 1, (int64_t *)result, n);
    copy(&at, result, 8);
#else
#pragma omp parallel
    {
      double least = INFINITY;
      int64_t mine = 0;
#pragma omp for nowait
      for (int64_t first = 0; first < n;
           first += 1000) { // the least value of a block in vectors, and its place only if it wins
        double lane[40], low = INFINITY;
        ALONG(l, 0, 40, { lane[l] = INFINITY; });
        for (int64_t i = first; i < first + 1000; i += 40) {
          ALONG(l, 0, 40, { lane[l] = x[i + l] < lane[l] ? x[i + l] : lane[l]; });
        }
        PRAGMA(omp simd reduction(min : low)) for (int l = 0; l < 40; l++) low = lane[l] < low ? lane[l] : low;
        if (low < least) least = low, mine = first;
      }
      while (least < INFINITY && x[mine] != least) mine++;
#pragma omp critical
      if (least < x[at] || (least == x[at] && mine < at)) at = mine;
    }
#endif
    t.want[0] = at;
  }
}

struct Pointers {
  double *p[26];
};

CASE(array_of_ptrs) {
  const int64_t n = t.pick(1000000, 3000000);
  const int count = unknown(26);
  OUT(Vec, y, 0, 1, n);
  NESTED(Vecs, x, count);
  Pointers rows;
  for (int a = 0; a < count; a++) rows.p[a] = INNER_ARRAY(Vec, x, a, n, false);
  const auto r = rows;
  AGAINST (array_of_ptrs, y_, x_)
    BUNDLES(i, n, 1000, {
      double s[W] = {};
      for (int a = 0; a < count; a++) {
        LANES({ s[l] += r.p[a][i + l]; });
      }
      LANES({ y[i + l] = s[l]; });
    });
}

struct Piece {
  double *buffer, *var;
  const int *list;
  int64_t n;
};
#ifdef __CUDACC__
template <bool pack> __global__ void pieces(const Piece *all) {
  const Piece p = all[blockIdx.y];
  for (int64_t i = blockIdx.x * 1024 + threadIdx.x; i < p.n; i += gridDim.x * 1024)
    if (pack)
      p.buffer[i] = p.var[p.list[i]];
    else
      p.var[p.list[i]] = p.buffer[i];
}
#endif

static void halo(Trial &t, bool fused) { // 3 variables, 26 neighbours, width 1
  const int n = t.pick(100, 280), m = n + 2;
  NESTED(Vecs, vars, 3);
  NESTED(Vecs, sent, 26);
  NESTED(Vecs, received, 26);
  NESTED(Lists, inner, 26);
  NESTED(Lists, ghost, 26);
  double *var[3];
  for (int v = 0; v < 3; v++) var[v] = INNER_ARRAY(Vec, vars, v, (int64_t)m * m * m, true);
  Piece work[2][78];
  for (int l = 0; l < 26; l++)
    for (int side = 0; side < 2; side++) {
      int lo[3], hi[3];
      for (int d = 0, code = l + (l >= 13); d < 3; d++, code /= 3) {
        lo[d] = code % 3 == 0 ? 1 - side : code % 3 == 1 ? 1 : n + side;
        hi[d] = code % 3 == 1 ? n + 1 : lo[d] + 1;
      }
      std::vector<int> at;
      for (int k = lo[2]; k < hi[2]; k++)
        for (int j = lo[1]; j < hi[1]; j++)
          for (int i = lo[0]; i < hi[0]; i++) at.push_back((k * m + j) * m + i);
      const int64_t len = at.size();
      int *list = INNER_ARRAY(Ints, (side ? ghost : inner), l, len, false);
      copy(list, at.data(), 4 * len);
      double *buffer = INNER_ARRAY(Vec, (side ? received : sent), l, 3 * len, !side);
      for (int v = 0; v < 3; v++) work[side][3 * l + v] = {buffer + v * len, var[v], list, len};
    }
  Piece *const all = (Piece *)t.temporary(sizeof work);
  copy(all, work, sizeof work);
  AGAINST ((fused ? halo_fused : halo_packing), vars_, sent_, received_, inner_, ghost_) {
    if (fused) {
#ifdef __CUDACC__
      const dim3 grid((6 * n * n / 26 + 1023) / 1024, 78);
      pieces<true><<<grid, 1024, 0, stream()>>>(all);
      pieces<false><<<grid, 1024, 0, stream()>>>(all + 78);
#else
      DYNAMIC(1, k, 0, 78, {
        const Piece p = all[k];
        for (int64_t i = 0; i < p.n; i++) p.buffer[i] = p.var[p.list[i]];
      });
      DYNAMIC(1, k, 78, 156, {
        const Piece p = all[k];
        for (int64_t i = 0; i < p.n; i++) p.var[p.list[i]] = p.buffer[i];
      });
#endif
    } else {
      for (const Piece p : work[0]) {
        FOR_1D(i, 0, p.n, { p.buffer[i] = p.var[p.list[i]]; });
      }
      for (const Piece p : work[1]) {
        FOR_1D(i, 0, p.n, { p.var[p.list[i]] = p.buffer[i]; });
      }
    }
  }
}

CASE(halo_packing) { halo(t, false); }

CASE(halo_fused) { halo(t, true); }
