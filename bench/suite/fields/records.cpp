// Catalogues, photographs, speech and search.
#include "records.h"

#include "trial.h"

constexpr int BINS = 64;

IN_LOOP int bin_of(const float *x, const float *y, const float *z, int i, int j, float scale) {
  const float dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
  return static_cast<int>(scale * sqrtf(dx * dx + dy * dy + dz * dz));
}

#ifdef __CUDACC__
// A block takes the pairs of one galaxy after another, and each lane has its own copy of the bins.
__global__ void count_pairs(int *count, const float *x, const float *y, const float *z, int n, float scale) {
  __shared__ int own[BINS][32];
  for (int k = threadIdx.x; k < BINS * 32; k += 256) own[k / 32][k % 32] = 0;
  __syncthreads();
  for (int i = blockIdx.x; i < n; i += gridDim.x)
    for (int j = threadIdx.x; j < i; j += 256) {
      const int bin = bin_of(x, y, z, i, j, scale);
      if (bin < BINS) atomicAdd(&own[bin][threadIdx.x % 32], 1);
    }
  __syncthreads();
  for (int bin = threadIdx.x / 32; bin < BINS; bin += 8) {
    const int total = warp_sum(own[bin][threadIdx.x % 32]);
    if (threadIdx.x % 32 == 0) atomicAdd(count + bin, total);
  }
}
#endif

CASE(pair_counts) {
  const int n = ON_GPU ? t.pick(8000, 50000) : t.pick(3000, 16000);
  const float scale = BINS;
  OUT(Ints, count, 0, 0, BINS);
  IN(Vec32, x, 0, 1, n);
  IN(Vec32, y, 0, 1, n);
  IN(Vec32, z, 0, 1, n);
  t.tolerance = 1e-2; // rounding moves a few pairs to the next bin
  t.fresh = true;
  AGAINST (pair_counts, count_, x_, y_, z_, scale) {
#ifdef __CUDACC__
    count_pairs<<<1056, 256, 0, stream()>>>(count, x, y, z, n, scale);
#else
#pragma omp parallel
    {
      int own[2 * BINS] = {}, bins[256]; // no two are as far as 2 apart
#pragma omp for schedule(dynamic, 16)
      for (int i = 0; i < n; i++)
        for (int first = 0; first < i; first += 256) {
          const int length = LESSER(256, i - first);
          PRAGMA(omp simd) for (int k = 0; k < length; k++) bins[k] = bin_of(x, y, z, i, first + k, scale);
          for (int k = 0; k < length; k++) own[bins[k]]++;
        }
      SERIAL (bin, 0, BINS) {
        ATOMIC_ADD(count[bin], own[bin]);
      }
    }
#endif
  }
}

CASE(bilateral) {
  const int radius = unknown(3), inner = t.pick(256, ON_GPU ? 4096 : 1536), n = inner + 2 * radius;
  const float near = .1F, alike = 8;
  OUT(Mat32, o, 0, 1, n, n);
  IN(Mat32, a, 0, 1, n, n);
  t.tolerance = 1e-5;
  AGAINST (bilateral, o_, a_, radius, near, alike)
    BUNDLES(first, inner * inner, 64, {
      const int at = (static_cast<int>(first) / inner + radius) * n + static_cast<int>(first) % inner + radius;
      float total[W] = {}, weights[W] = {};
      for (int r = -radius; r <= radius; r++)
        for (int c = -radius; c <= radius; c++) {
          const float *const there = a + at + r * n + c, apart = -near * (r * r + c * c);
          LANES({
            const float gap = there[l] - a[at + l], w = expf(apart - alike * gap * gap);
            total[l] += w * there[l];
            weights[l] += w;
          });
        }
      LANES({ o[at + l] = total[l] / weights[l]; });
    });
}

CASE(viterbi) {
  constexpr int STATES = 16;
  const int64_t n = t.pick(2048, ON_GPU ? 1 << 18 : 1 << 15), length = unknown(100);
  OUT(Vec32, score, 0, 1, n);
  IN(IntMat, heard, 0, 32, n, length);
  IN(Transitions, move, -4, 0);
  IN(Emissions, emit, -4, 0, 32);
  t.tolerance = 1e-6;
  AGAINST (viterbi, score_, heard_, move_, emit_)
    FOR_1D(p, 0, n, {
      float best[STATES] = {}, top = -INFINITY;
      SERIAL (step, 0, length) {
        const float *const sound = emit + STATES * heard[p * length + step];
        float next[STATES];
        UNROLLED_OR_SIMD_FOR (int s = 0; s < STATES; s++) {
          float most = best[0] + move[s];
          UNROLLED_FOR (int r = 1; r < STATES; r++) most = GREATER(most, best[r] + move[r * STATES + s]);
          next[s] = most + sound[s];
        }
        UNROLLED_OR_SIMD_FOR (int s = 0; s < STATES; s++) best[s] = next[s];
      }
      UNROLLED_FOR (int s = 0; s < STATES; s++) top = GREATER(top, best[s]);
      score[p] = top;
    });
}

#ifdef __CUDACC__
// A lane takes a descriptor, and each of a block's eight warps an eighth of the list.
__global__ void find_nearest(int *match, const ulonglong2 *ours, const ulonglong2 *theirs, int count) {
  __shared__ int keys[8][32];
  const int i = blockIdx.x * 32 + threadIdx.x;
  const ulonglong2 low = ours[2 * i], high = ours[2 * i + 1];
  int least = INT_MAX; // the distance, above the position
  for (int j = threadIdx.y; j < count; j += 8) {
    const ulonglong2 a = theirs[2 * j], b = theirs[2 * j + 1];
    const int apart = __popcll(low.x ^ a.x) + __popcll(low.y ^ a.y) + __popcll(high.x ^ b.x) + __popcll(high.y ^ b.y);
    least = min(least, apart << 20 | j);
  }
  keys[threadIdx.y][threadIdx.x] = least;
  __syncthreads();
  if (threadIdx.y > 0) return;
  for (int warp = 1; warp < 8; warp++) least = min(least, keys[warp][threadIdx.x]);
  match[i] = least & 0xfffff;
}
#endif

CASE(hamming_match) {
  const int64_t n = ON_GPU ? t.pick(20000, 200000) : t.pick(1000, 20000);
  const int count = unknown(2000);
  OUT(Ints, match, 0, 0, n);
  PARTS(false, int32_t, Descriptors, wanted, -2e9, 2e9, n);
  PARTS(false, int32_t, Descriptors, known, -2e9, 2e9, count);
  using Word = BY_DEVICE(uint64_t, ulonglong2);
  const auto *const ours = reinterpret_cast<const Word *>(wanted), *const theirs =
                                                                       reinterpret_cast<const Word *>(known);
  AGAINST (hamming_match, match_, wanted_, known_) {
#ifdef __CUDACC__
    find_nearest<<<n / 32, dim3(32, 8), 0, stream()>>>(match, ours, theirs, count);
#else
    FOR_1D(i, 0, n, {
      const uint64_t own[] = {ours[4 * i], ours[4 * i + 1], ours[4 * i + 2], ours[4 * i + 3]};
      int least = 257, at = 0;
      for (int j = 0; j < count; j++) {
        int apart = 0;
        UNROLLED_FOR (int w = 0; w < 4; w++) apart += __builtin_popcountll(own[w] ^ theirs[4 * j + w]);
        if (apart < least) least = apart, at = j;
      }
      match[i] = at;
    });
#endif
  }
}

CASE(embedding_bag) { // 10 to 50 items a bag
  const int64_t bags = t.pick(2000, 200000), rows = t.pick(10000, 1000000), width = unknown(64);
  std::vector<int> starts(bags + 1);
  SERIAL (b, 0, bags) starts[b + 1] = starts[b] + 10 + static_cast<int>(41 * uniform(99, b));
  OUT(Mat32, o, 0, 1, bags, width);
  IN(Mat32, table, -1, 1, rows, width);
  IN(Ints, start, 0, 0, bags + 1);
  IN(Ints, item, 0, rows, starts[bags]);
  copy(start, starts.data(), sizeof(int) * starts.size());
  t.tolerance = 1e-5;
  AGAINST (embedding_bag, o_, table_, start_, item_) {
#ifdef __CUDACC__
    FOR_2D(b, 0, bags, d, 0, width, {
      float total = 0;
      for (int k = start[b]; k < start[b + 1]; k++) total += table[item[k] * width + d];
      o[b * width + d] = total / (start[b + 1] - start[b]);
    });
#else
    FOR_1D(b, 0, bags, {
      float *__restrict const total = o + b * width;
      ALONG(d, 0, width, { total[d] = 0; });
      SERIAL (k, start[b], start[b + 1]) {
        ALONG(d, 0, width, { total[d] += table[item[k] * width + d]; });
      }
      ALONG(d, 0, width, { total[d] /= start[b + 1] - start[b]; });
    });
#endif
  }
}
