// Images, rays, spectra, sequences and prices.
#include "signals.h"

#include "trial.h"

CASE(back_projection) {
  const int64_t n = t.pick(256, ON_GPU ? 2048 : 1024), angles = unknown(180), bins = 2 * n;
  OUT(Mat32, image, 0, 1, n, n);
  IN(Mat32, seen, 0, 1, angles, bins);
  IN(Vec32, cosine, 0, 0, angles);
  IN(Vec32, sine, 0, 0, angles);
  FOR_1D(a, 0, angles, { cosine[a] = cos(M_PI * a / angles), sine[a] = sin(M_PI * a / angles); });
  t.tolerance = 1e-3;
  const float middle = 0.5F * n, centre = 0.5F * bins;
#define ADD_RAY(total)                                                                                                 \
  const float s = centre + (static_cast<int>(j) - middle) * cosine[a] + (static_cast<int>(i) - middle) * sine[a];      \
  const float *const row = seen + a * bins;                                                                            \
  const int k = static_cast<int>(s);                                                                                   \
  total += row[k] + (s - k) * (row[k + 1] - row[k])
  AGAINST (back_projection, image_, seen_, cosine_, sine_) {
#ifdef __CUDACC__
    FOR_2D(i, 0, n, j, 0, n, {
      float total = 0;
      for (int a = 0; a < angles; a++) {
        ADD_RAY(total);
      }
      image[i * n + j] = total;
    });
#else
    FOR_1D(i, 0, n, {
      ALONG(j, 0, n, { image[i * n + j] = 0; });
      SERIAL (a, 0, angles) {
        PRAGMA(omp simd) for (int j = 0; j < static_cast<int>(n); j++) { ADD_RAY(image[i * n + j]); }
      }
    });
#endif
  }
}

IN_LOOP float median(const float *__restrict middle, int64_t n) {
  float v[9];
  UNROLLED_FOR (int k = 0; k < 9; k++) v[k] = middle[(k / 3 - 1) * n + k % 3 - 1];
  UNROLLED_FOR (int p = 0; p < 5; p++) {
    UNROLLED_FOR (int q = p + 1; q < 9; q++) {
      const float least = LESSER(v[p], v[q]);
      v[q] = GREATER(v[p], v[q]);
      v[p] = least;
    }
  }
  return v[4];
}

CASE(median_filter) {
  const int64_t n = t.pick(1002, ON_GPU ? 10002 : 5002);
  OUT(Mat32, o, 0, 1, n, n);
  IN(Mat32, a, 0, 1, n, n);
  AGAINST (median_filter, o_, a_) FOR_2D(i, 1, n - 1, j, 1, n - 1, { o[i * n + j] = median(a + i * n + j, n); });
}

CASE(ray_cast) {
  const int64_t n = t.pick(512, ON_GPU ? 4096 : 1536), count = unknown(64);
  const float pitch = 2.0F / n;
  OUT(Mat32, depth, 0, 1, n, n);
  PARTS(false, float, Balls, balls, 0, 1, count);
  FOR_1D(k, 0, count, {
    float *const b = balls + 4 * k;
    b[0] = 8 * b[0] - 4, b[1] = 8 * b[1] - 4, b[2] = 4 + 2 * b[2], b[3] = .3F + .4F * b[3];
  });
  t.tolerance = 1e-3;
  t.may_differ = 1e-3;
  AGAINST (ray_cast, depth_, balls_, pitch)
    BUNDLES(first, n * n, 64, {
      const int i = static_cast<int>(first) / static_cast<int>(n), j = static_cast<int>(first - i * n);
      const float v = i * pitch - 1;
      float u[W], w[W], nearest[W];
      LANES({ u[l] = (j + l) * pitch - 1, w[l] = 1 / sqrtf(u[l] * u[l] + v * v + 1), nearest[l] = 1000; });
      for (int k = 0; k < count; k++) {
        const float *const b = balls + 4 * k;
        const float reach = b[3] * b[3] - (b[0] * b[0] + b[1] * b[1] + b[2] * b[2]);
        LANES({
          const float along = (b[0] * u[l] + b[1] * v + b[2]) * w[l], inside = reach + along * along;
          nearest[l] = inside > 0 ? LESSER(nearest[l], along - sqrtf(inside)) : nearest[l];
        });
      }
      LANES({ depth[first + l] = nearest[l]; });
    });
}

struct alignas(16) Complex {
  double re, im;
};

IN_LOOP void butterfly(Complex *__restrict to, const Complex *__restrict from, Complex w, int half, int span) {
  const Complex even = from[0], b = from[half], odd = {b.re * w.re - b.im * w.im, b.re * w.im + b.im * w.re};
  to[0] = {even.re + odd.re, even.im + odd.im};
  to[span] = {even.re - odd.re, even.im - odd.im};
}

CASE(stockham) { // pass by pass over all rows, as the spec does; a library would keep a row in cache
  const int64_t rows = t.pick(100, ON_GPU ? 40000 : 8000);
  const int n = unknown(1024), half = n / 2;
  PARTS(true, double, Waves, a, -1, 1, rows, n);
  PARTS(true, double, Waves, work, -1, 1, rows, n);
  PARTS(false, double, Twiddles, w, 0, 0, half);
  FOR_1D(k, 0, half, { w[2 * k] = cos(M_PI * k / half), w[2 * k + 1] = -sin(M_PI * k / half); });
  t.fresh = true;
  const auto *const twiddle = reinterpret_cast<const Complex *>(w);
  AGAINST (stockham, a_, work_, w_)
    for (int span = 1, pass = 0; span < n; span *= 2, pass++) {
      auto *const to = reinterpret_cast<Complex *>(pass % 2 ? a : work), *const from = reinterpret_cast<Complex *>(
                                                                             pass % 2 ? work : a);
      const int stride = half / span;
      FOR_2D(b, 0, rows, j, 0, half, {
        const int64_t k = j & (span - 1);
        butterfly(to + b * n + 2 * j - k, from + b * n + j, twiddle[k * stride], half, span);
      });
    }
}

CASE(edit_distance) {
  constexpr int LETTERS = 48;
  const int64_t n = t.pick(4096, ON_GPU ? 1 << 20 : 1 << 17), length = unknown(40);
  OUT(Ints, distance, 0, 0, n);
  IN(Words, words, 0, 4, n);
  IN(Ints, query, 0, 4, length);
  AGAINST (edit_distance, distance_, words_, query_)
    BUNDLES(p, n, 32, {
      int word[LETTERS][W], row[LETTERS + 1][W], diagonal[W];
      GPU_UNROLLED_FOR (int j = 0; j <= LETTERS; j++) LANES({ row[j][l] = j; });
      GPU_UNROLLED_FOR (int j = 0; j < LETTERS; j++) LANES({ word[j][l] = words[(p + l) * LETTERS + j]; });
      for (int i = 0; i < length; i++) {
        const int letter = query[i];
        LANES({ diagonal[l] = row[0][l], row[0][l] = i + 1; });
        GPU_UNROLLED_FOR (int j = 0; j < LETTERS; j++)
          LANES({
            const int above = row[j + 1][l], left = row[j][l], moved = (left < above ? left : above) + 1;
            const int changed = diagonal[l] + (word[j][l] != letter);
            diagonal[l] = above;
            row[j + 1][l] = moved < changed ? moved : changed;
          });
      }
      LANES({ distance[p + l] = row[LETTERS][l]; });
    });
}

CASE(black_scholes) {
  const int64_t n = t.pick(200000, ON_GPU ? 32000000 : 8000000);
  const double rate = .03, sigma = .3;
  OUT(Vec, calls, 0, 1, n);
  OUT(Vec, puts, 0, 1, n);
  IN(Vec, spot, 5, 30, n);
  IN(Vec, strike, 5, 40, n);
  IN(Vec, years, .25, 10, n);
  AGAINST (black_scholes, calls_, puts_, spot_, strike_, years_, rate, sigma)
    SIMD_1D(i, 0, n, {
      const double spread = sigma * sqrt(years[i]), owed = strike[i] * exp(-rate * years[i]);
      const double d = (log(spot[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread;
      const double price = spot[i] * 0.5 * erfc(-d * M_SQRT1_2) - owed * 0.5 * erfc((spread - d) * M_SQRT1_2);
      calls[i] = price;
      puts[i] = price - spot[i] + owed;
    });
}
