// Recommendations, video, maps, pensions and censuses.
#include "society.h"

#include "trial.h"

#include <climits>

struct alignas(16) Tastes {
  float at[8];
};

IN_LOOP Tastes fit(const Tastes *item, const int *rated, const float *rating, int first, int last, float ridge) {
  Tastes g[8] = {}, b = {};
  for (int k = first; k < last; k++) {
    const Tastes v = item[rated[k]];
    UNROLLED_OR_SIMD_FOR (int j = 0; j < 8; j++) b.at[j] += rating[k] * v.at[j];
    UNROLLED_FOR (int i = 0; i < 8; i++) {
      UNROLLED_OR_SIMD_FOR (int j = 0; j < 8; j++) g[i].at[j] += v.at[i] * v.at[j];
    }
  }
  UNROLLED_FOR (int i = 0; i < 8; i++) g[i].at[i] += ridge;
  UNROLLED_FOR (int p = 0; p < 8; p++) {
    UNROLLED_FOR (int i = p + 1; i < 8; i++) {
      const float ratio = g[i].at[p] / g[p].at[p];
      UNROLLED_OR_SIMD_FOR (int j = 0; j < 8; j++) g[i].at[j] -= ratio * g[p].at[j];
      b.at[i] -= ratio * b.at[p];
    }
  }
  UNROLLED_FOR (int i = 7; i >= 0; i--) {
    UNROLLED_FOR (int j = i + 1; j < 8; j++) b.at[i] -= g[i].at[j] * b.at[j];
    b.at[i] /= g[i].at[i];
  }
  return b;
}

CASE(user_factors) { // 5 to 105 ratings a user
  const int n = ON_GPU ? t.pick(20000, 1000000) : t.pick(4000, 300000), items = 20000;
  const float ridge = 1;
  std::vector<int> starts = {0};
  for (int u = 0; u < n; u++) starts.push_back(starts.back() + 5 + static_cast<int>(100 * pow(uniform(1, u), 3)));
  OUT(Factors, user, 0, 1, n);
  IN(Factors, item, -1, 1, items);
  IN(Ints, start, 0, 0, n + 1);
  IN(Ints, rated, 0, items, starts.back());
  IN(Vec32, rating, 1, 5, starts.back());
  copy(start, starts.data(), 4 * starts.size());
  t.tolerance = 1e-4;
  auto *const users = reinterpret_cast<Tastes *>(user), *const known = reinterpret_cast<Tastes *>(item);
  AGAINST (user_factors, user_, item_, start_, rated_, rating_, ridge)
    DYNAMIC(64, u, 0, n, { users[u] = fit(known, rated, rating, start[u], start[u + 1], ridge); });
}

#ifdef __CUDACC__
// A block stages one block of pixels and its surroundings, and a thread takes a shift.
__global__ void match_blocks(int *motion, const uint8_t *now, const uint8_t *before, int width) {
  __shared__ int ours[16][16], theirs[24][24], least;
  const int64_t corner = 16 * (int64_t{blockIdx.y} * width + blockIdx.x);
  const int me = threadIdx.x;
  for (int k = me; k < 256; k += 64) ours[k / 16][k % 16] = now[corner + k / 16 * width + k % 16];
  for (int k = me; k < 576; k += 64) theirs[k / 24][k % 24] = before[corner + k / 24 * width + k % 24];
  least = INT_MAX;
  __syncthreads();
  unsigned apart = 0;
  for (int i = 0; i < 16; i++)
    UNROLLED_FOR (int j = 0; j < 16; j++) apart = __sad(ours[i][j], theirs[i + me / 8][j + me % 8], apart);
  atomicMin(&least, apart << 6 | me);
  __syncthreads();
  if (me == 0) motion[blockIdx.y * gridDim.x + blockIdx.x] = least & 63;
}
#endif

CASE(block_match) {
  const int rows = t.pick(30, 135), columns = t.pick(40, 240), width = 16 * columns + 16;
  OUT(IntMat, motion, 0, 0, rows, columns);
  IN(Frame, now, 0, 256, 16 * rows + 16, width);
  IN(Frame, before, 0, 256, 16 * rows + 16, width);
  AGAINST (block_match, motion_, now_, before_) {
#ifdef __CUDACC__
    match_blocks<<<dim3(columns, rows), 64, 0, stream()>>>(motion, now, before, width);
#else
    FOR_1D(b, 0, rows * columns, {
      const int64_t corner = 16 * (b / columns * width + b % columns);
      int least = INT_MAX;
      for (int shift = 0; shift < 64; shift++) {
        const uint8_t *ours = now + corner, *theirs = before + corner + shift / 8 * width + shift % 8;
        int apart = 0;
        for (int i = 0; i < 16; i++, ours += width, theirs += width) {
          PRAGMA(GCC unroll 1) for (int j = 0; j < 16; j++) apart += abs(ours[j] - theirs[j]);
        }
        least = LESSER(least, apart << 6 | shift);
      }
      motion[b] = least & 63;
    });
#endif
  }
}

CASE(in_polygon) { // a wavy ring
  const int64_t n = ON_GPU ? t.pick(65536, 4194304) : t.pick(8192, 262144);
  const int corners = unknown(200);
  OUT(Ints, inside, 0, 0, n);
  IN(Vec, px, -1.3, 1.3, n);
  IN(Vec, py, -1.3, 1.3, n);
  IN(Vec, x, 0, 0, corners + 1);
  IN(Vec, y, 0, 0, corners + 1);
  FOR_1D(k, 0, corners + 1, {
    const double angle = 2 * M_PI * (k % corners) / corners, radius = 1 + .2 * sin(7 * angle);
    x[k] = radius * cos(angle), y[k] = radius * sin(angle);
  });
  t.may_differ = 1e-5;
  AGAINST (in_polygon, inside_, px_, py_, x_, y_)
    BUNDLES(first, n, 64, {
      double east[W], north[W];
      BY_DEVICE(int64_t, int) odd[W] = {};
      LANES({ east[l] = px[first + l], north[l] = py[first + l]; });
      for (int k = 1; k <= corners; k++) {
        const double top = y[k], bottom = y[k - 1];
        if (ON_GPU && (top > north[0]) == (bottom > north[0])) continue;
        const double slope = (x[k - 1] - x[k]) / (bottom - top), from = x[k];
        LANES({ odd[l] ^= ((top > north[l]) ^ (bottom > north[l])) & (east[l] < from + (north[l] - top) * slope); });
      }
      LANES({ inside[first + l] = odd[l]; });
    });
}

CASE(annuities) {
  const int64_t n = ON_GPU ? t.pick(200000, 16000000) : t.pick(50000, 2000000);
  OUT(Vec, value, 0, 1, n);
  IN(Ints, age, 20, 70, n);
  IN(Ints, term, 5, 45, n);
  IN(Vec, rate, .01, .05, n);
  IN(Vec, dying, 0, .1, 120);
  AGAINST (annuities, value_, age_, term_, rate_, dying_)
    FOR_1D(p, 0, n, {
      const double *const from = dying + age[p], growth = 1 + rate[p];
      double alive = 1, discount = 1, total = 0;
      for (int year = 0, years = term[p]; year < years; year++) {
        alive *= 1 - from[year];
        discount /= growth;
        total += alive * discount;
      }
      value[p] = total;
    });
}

#ifdef __CUDACC__
// Each warp has its own copy of the groups in shared memory.
__global__ void add_answers(int *count, double *total, double *squares, const int *group, const double *answer, int n,
                            int groups) {
  extern __shared__ double sums[];
  int *const counts = reinterpret_cast<int *>(sums + 16 * groups);
  for (int k = threadIdx.x; k < 8 * groups; k += 256) sums[2 * k] = sums[2 * k + 1] = counts[k] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    const int at = threadIdx.x / 32 * groups + group[i];
    const double x = answer[i];
    atomicAdd(counts + at, 1), atomicAdd(sums + at, x), atomicAdd(sums + 8 * groups + at, x * x);
  }
  __syncthreads();
  for (int g = threadIdx.x; g < groups; g += 256) {
    int seen = 0;
    double first = 0, second = 0;
    for (int at = g; at < 8 * groups; at += groups)
      seen += counts[at], first += sums[at], second += sums[8 * groups + at];
    atomicAdd(count + g, seen), atomicAdd(total + g, first), atomicAdd(squares + g, second);
  }
}
#endif

CASE(group_moments) {
  const int n = t.pick(300000, ON_GPU ? 64000000 : 24000000), groups = unknown(100);
  OUT(Ints, count, 0, 0, groups);
  OUT(Vec, total, 0, 1, groups);
  OUT(Vec, squares, 0, 1, groups);
  IN(Ints, group, 0, groups, n);
  IN(Vec, answer, 0, 1, n);
  AGAINST (group_moments, count_, total_, squares_, group_, answer_) {
#ifdef __CUDACC__
    add_answers<<<min(blocks_for(n, 2048), 1056U), 256, 160 * groups, stream()>>>(count, total, squares, group, answer,
                                                                                  n, groups);
#else
#pragma omp parallel for reduction(+ : count[:groups], total[:groups], squares[:groups])
    SERIAL (i, 0, n) {
      const int g = group[i];
      const double x = answer[i];
      count[g]++, total[g] += x, squares[g] += x * x;
    }
#endif
  }
}
