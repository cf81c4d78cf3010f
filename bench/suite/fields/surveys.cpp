// Networks, genomes, journeys, lines in images and regression.
#include "surveys.h"

#include "trial.h"

IN_LOOP int in_common(const int *start, const int *next, int u, int v) {
  const int a_end = start[u + 1], b_end = start[v + 1];
  int found = 0;
  for (int a = start[u], b = start[v]; a < a_end && b < b_end;) {
    const int ours = next[a], theirs = next[b];
    found += ours == theirs, a += ours <= theirs, b += ours >= theirs;
  }
  return found;
}

#ifdef __CUDACC__
// A warp takes a node, and a lane an edge.
__global__ void count_triangles(int *count, const int *start, const int *next) {
  const int u = blockIdx.x * 4 + threadIdx.y;
  int found = 0;
  for (int k = start[u] + threadIdx.x; k < start[u + 1]; k += 32) found += in_common(start, next, u, next[k]);
  found = warp_sum(found);
  if (threadIdx.x == 0) count[u] = found;
}
#endif

CASE(triangles) { // 4 to 200 neighbours, most of them few
  const int n = ON_GPU ? t.pick(10000, 200000) : t.pick(1000, 20000);
  std::vector<int> starts = {0}, edges;
  for (int u = 0; u < n; u++) {
    const int degree = 4 + static_cast<int>(196 * pow(uniform(1, u), 12));
    const int gap = 800 / degree, first = std::clamp(u - 400, 0, n - 800);
    for (int k = 0; k < degree; k++)
      edges.push_back(first + k * gap + static_cast<int>(gap * uniform(2, edges.size())));
    starts.push_back(static_cast<int>(edges.size()));
  }
  OUT(Ints, count, 0, 0, n);
  IN(Ints, start, 0, 0, n + 1);
  IN(Ints, next, 0, 0, edges.size());
  copy(start, starts.data(), 4 * starts.size());
  copy(next, edges.data(), 4 * edges.size());
  AGAINST (triangles, count_, start_, next_) {
#ifdef __CUDACC__
    count_triangles<<<n / 4, dim3(32, 4), 0, stream()>>>(count, start, next);
#else
    UNEVEN_1D(u, 0, n, {
      int found = 0;
      for (int k = start[u]; k < start[u + 1]; k++) found += in_common(start, next, u, next[k]);
      count[u] = found;
    });
#endif
  }
}

#ifdef __CUDACC__
// A thread takes a read, four bases at a time, and a block counts in shared memory.
__global__ void count_words(int *count, const uint8_t *base, int reads, int length, int k) {
  extern __shared__ int own[];
  const int words = 1 << 2 * k;
  for (int w = threadIdx.x; w < words; w += 256) own[w] = 0;
  __syncthreads();
  for (int r = blockIdx.x * 256 + threadIdx.x; r < reads; r += gridDim.x * 256) {
    const auto *const fours = reinterpret_cast<const uint32_t *>(base + int64_t{r} * length);
    for (int p = 0, word = 0; p < length; p += 4) {
      const uint32_t four = fours[p / 4];
      UNROLLED_FOR (int b = 0; b < 4; b++) {
        word = (word << 2 | (four >> 8 * b & 255)) & (words - 1);
        if (p + b >= k - 1) atomicAdd(own + word, 1);
      }
    }
  }
  __syncthreads();
  for (int w = threadIdx.x; w < words; w += 256) atomicAdd(count + w, own[w]);
}
#endif

CASE(kmer_counts) {
  const int reads = t.pick(20000, ON_GPU ? 4000000 : 1000000), length = unknown(100), k = unknown(6),
            words = 1 << 2 * k;
  OUT(Ints, count, 0, 0, words);
  IN(Reads, base, 0, 4, reads, length);
  AGAINST (kmer_counts, count_, base_, k) {
#ifdef __CUDACC__
    count_words<<<min(blocks_for(reads, 256), 528U), 256, 4 * words, stream()>>>(count, base, reads, length, k);
#else
#pragma omp parallel for reduction(+ : count[:words])
    SERIAL (r, 0, reads) {
      const uint8_t *const read = base + r * length;
      unsigned word = 0;
      for (int p = 0; p < k - 1; p++) word = word << 2 | read[p];
      for (int p = k - 1, end = length, mask = words - 1; p < end; p++) count[(word = word << 2 | read[p]) & mask]++;
    }
#endif
  }
}

struct Track {
  const double *x, *y;
  int64_t points;
};

IN_LOOP double leg(const Track &track, int64_t i) {
  const double dx = track.x[i] - track.x[i - 1], dy = track.y[i] - track.y[i - 1];
  return sqrt(dx * dx + dy * dy);
}

#ifdef __CUDACC__
// A block takes a track.
__global__ void measure_tracks(double *length, const Track *tracks) {
  __shared__ double parts[8];
  const Track track = tracks[blockIdx.x];
  double total = 0;
  for (int64_t i = 1 + threadIdx.x; i < track.points; i += 256) total += leg(track, i);
  total = warp_sum(total);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = total;
  __syncthreads();
  total = warp_sum(threadIdx.x < 8 ? parts[threadIdx.x] : 0);
  if (threadIdx.x == 0) length[blockIdx.x] = total;
}
#endif

CASE(track_lengths) { // most are short
  const int64_t n = t.pick(400, 3000), longest = t.pick(5000, 40000);
  OUT(Vec, length, 0, 1, n);
  NESTED(Vecs, east, n);
  NESTED(Vecs, north, n);
  std::vector<Track> made;
  SERIAL (k, 0, n) {
    const int64_t points = 10 + static_cast<int64_t>(longest * pow(uniform(3, k), 6));
    const double *const x = INNER_ARRAY(Vec, east, k, points, false);
    const double *const y = INNER_ARRAY(Vec, north, k, points, false);
    made.push_back({x, y, points});
  }
  auto *const tracks = static_cast<Track *>(t.temporary(n * sizeof(Track)));
  copy(tracks, made.data(), n * sizeof(Track));
  AGAINST (track_lengths, length_, east_, north_) {
#ifdef __CUDACC__
    measure_tracks<<<n, 256, 0, stream()>>>(length, tracks);
#else
    DYNAMIC(4, k, 0, n, {
      const Track track = tracks[k];
      SUM(i, track.points - 1, leg(track, i + 1));
      length[k] = sum;
    });
#endif
  }
}

#ifdef __CUDACC__
// A block takes one angle and a share of the points, and counts in shared memory.
__global__ void cast_votes(int *votes, const float *x, const float *y, const float *cosine, const float *sine, int n,
                           int bins) {
  extern __shared__ int own[];
  const float c = cosine[blockIdx.x], s = sine[blockIdx.x], middle = 0.5F * bins;
  for (int b = threadIdx.x; b < bins; b += 512) own[b] = 0;
  __syncthreads();
  for (int p = blockIdx.y * 512 + threadIdx.x; p < n; p += gridDim.y * 512)
    atomicAdd(own + static_cast<int>(middle + x[p] * c + y[p] * s), 1);
  __syncthreads();
  for (int b = threadIdx.x; b < bins; b += 512)
    if (own[b]) atomicAdd(votes + blockIdx.x * bins + b, own[b]);
}
#endif

CASE(hough) {
  const int n = t.pick(10000, ON_GPU ? 1000000 : 400000), angles = unknown(180), bins = unknown(1500);
  OUT(IntMat, votes, 1000, 1000, angles, bins);
  IN(Vec32, x, -500, 500, n);
  IN(Vec32, y, -500, 500, n);
  IN(Vec32, cosine, 0, 0, angles);
  IN(Vec32, sine, 0, 0, angles);
  FOR_1D(a, 0, angles, { cosine[a] = cos(M_PI * a / angles), sine[a] = sin(M_PI * a / angles); });
  t.tolerance = 4e-3; // rounding moves a few votes to the next bin
  AGAINST (hough, votes_, x_, y_, cosine_, sine_) {
#ifdef __CUDACC__
    cast_votes<<<dim3(angles, 2), 512, 4 * bins, stream()>>>(votes, x, y, cosine, sine, n, bins);
#else
    FOR_1D(a, 0, angles, {
      const float c = cosine[a], s = sine[a], middle = 0.5F * bins;
      int *const row = votes + a * bins, at[200]; // which divides n
      for (int first = 0; first < n; first += 200) {
        ALONG(p, 0, 200, { at[p] = static_cast<int>(middle + x[first + p] * c + y[first + p] * s); });
        for (const int bin : at) row[bin]++;
      }
    });
#endif
  }
}

#ifdef __CUDACC__
// A block stages 64 observations at a time. A thread sums a 2 x 2 tile of the matrix over a quarter of them.
__global__ void add_observations(double *g, const double *x, const double *weight, int64_t n, int m) {
  extern __shared__ double2 pairs[];
  double *const rows = reinterpret_cast<double *>(pairs), *const weights = rows + 64 * m;
  const int half = m / 2, a = threadIdx.x / half, b = threadIdx.x % half, me = threadIdx.y * blockDim.x + threadIdx.x;
  double total[4] = {};
  for (int64_t first = blockIdx.x * 64; first < n; first += gridDim.x * 64) {
    for (int k = me; k < 64 * m; k += 4 * blockDim.x) rows[k] = x[first * m + k];
    if (me < 64) weights[me] = weight[first + me];
    __syncthreads();
    for (int i = threadIdx.y; i < 64; i += 4) {
      const double2 u = pairs[i * half + a], v = pairs[i * half + b];
      const double upper = weights[i] * u.x, lower = weights[i] * u.y;
      total[0] += upper * v.x, total[1] += upper * v.y, total[2] += lower * v.x, total[3] += lower * v.y;
    }
    __syncthreads();
  }
  UNROLLED_FOR (int k = 0; k < 4; k++) atomicAdd(g + (2 * a + k / 2) * m + 2 * b + k % 2, total[k]);
}
#endif

CASE(normal_equations) {
  const int64_t n = t.pick(25600, ON_GPU ? 4096000 : 2048000);
  const int m = unknown(20);
  OUT(Mat, g, 0, 1, m, m);
  IN(Mat, x, 0, 1, n, m);
  IN(Vec, weight, 0, 1, n);
  AGAINST (normal_equations, g_, x_, weight_) {
#ifdef __CUDACC__
    cudaMemsetAsync(g, 0, 8 * m * m, stream());
    add_observations<<<min(blocks_for(n, 256), 528U), dim3(m * m / 4, 4), 8 * 64 * (m + 1), stream()>>>(g, x, weight, n,
                                                                                                        m);
#else
    memset(g, 0, sizeof *g * m * m);
#pragma omp parallel for reduction(+ : g[:m * m])
    for (int64_t first = 0; first < n; first += 8) // eight observations for each pass over the matrix
      SERIAL (a, 0, m) {
        const double *const rows = x + first * m;
        double scaled[8];
        UNROLLED_FOR (int i = 0; i < 8; i++) scaled[i] = weight[first + i] * rows[i * m + a];
        ALONG(b, 0, m, {
          double total = g[a * m + b];
          UNROLLED_FOR (int i = 0; i < 8; i++) total += scaled[i] * rows[i * m + b];
          g[a * m + b] = total;
        });
      }
#endif
  }
}
