/* The plain C peers of best.h: loops with no one-thread-per-element form on a GPU. */
#include "best.h"

#include "loops.h"
#include "plain.h"

#include <complex.h>
#include <omp.h>

#define DOT(real, name, directive)                                                                                     \
  real name(const real *x, const real *y, int64_t n) {                                                                 \
    real sum = 0;                                                                                                      \
    _Pragma(directive) SERIAL(i, 0, n) sum += x[i] * y[i];                                                             \
    return sum;                                                                                                        \
  }

DOT(double, peer_dot_f64, "omp parallel for reduction(+ : sum)")
DOT(float, peer_dot_f32, "omp parallel for reduction(+ : sum)")
DOT(double, simd_dot_f64, "omp parallel for simd reduction(+ : sum)")
DOT(float, simd_dot_f32, "omp parallel for simd reduction(+ : sum)")

void serial_triad(double *a, const double *b, const double *c, double s, int64_t n) {
  SERIAL(i, 0, n) a[i] = b[i] + s * c[i];
}

double plain_first_step(double b, double c, double s, int64_t n) {
  size_t bytes = (size_t)n * sizeof(double);
  double *x = device_allocate(bytes, false), *y = device_allocate(bytes, false), *z = device_allocate(bytes, false);
  FOR_1D(i, 0, n, { y[i] = b; });
  FOR_1D(i, 0, n, { z[i] = c; });
  plain_triad_f64(x, y, z, s, n);
  double last = x[n - 1];
  device_release(x);
  device_release(y);
  device_release(z);
  return last;
}

void peer_su3(void *c, const void *a, const void *b, int64_t sites) {
  double complex *product = c;
  const double complex *left = a, *right = b;
  SERIAL(s, 0, sites) SERIAL(i, 0, 3) SERIAL(j, 0, 3) {
    double complex sum = 0;
    SERIAL(k, 0, 3) sum += left[9 * s + 3 * i + k] * right[9 * s + 3 * k + j];
    product[9 * s + 3 * i + j] = sum;
  }
}

/* Where part p of n items starts. The parallel scans total each thread's part, and then pass over it again. */
static int64_t part_start(int64_t n, int64_t p, int parts) { return n * p / parts; }

#define SCANS(number, parallel_name, serial_name)                                                                      \
  static void serial_name##_from(number before, number y[], const number *x, int64_t lo, int64_t hi) {                 \
    SERIAL(i, lo, hi) {                                                                                                \
      y[i] = before;                                                                                                   \
      before += x[i];                                                                                                  \
    }                                                                                                                  \
  }                                                                                                                    \
  void serial_name(number y[], const number *x, int64_t n) { serial_name##_from(0, y, x, 0, n); }                      \
  void parallel_name(number y[], const number *x, int64_t n) {                                                         \
    int parts = omp_get_max_threads();                                                                                 \
    number total[parts], before[parts];                                                                                \
    FOR_1D(p, 0, parts, {                                                                                              \
      number sum = 0;                                                                                                  \
      SERIAL(i, part_start(n, p, parts), part_start(n, p + 1, parts)) sum += x[i];                                     \
      total[p] = sum;                                                                                                  \
    });                                                                                                                \
    serial_name(before, total, parts);                                                                                 \
    FOR_1D(p, 0, parts, serial_name##_from(before[p], y, x, part_start(n, p, parts), part_start(n, p + 1, parts)));    \
  }

SCANS(int32_t, peer_scan_i32, serial_scan_i32)
SCANS(double, peer_scan_f64, serial_scan_f64)

int64_t peer_select_negative(int32_t *list, const double *x, int64_t n) {
  int parts = omp_get_max_threads();
  int64_t before[parts + 1];
  before[0] = 0;
  FOR_1D(p, 0, parts, {
    int64_t count = 0;
    SERIAL(i, part_start(n, p, parts), part_start(n, p + 1, parts)) count += x[i] < 0;
    before[p + 1] = count;
  });
  SERIAL(p, 0, parts) before[p + 1] += before[p];
  FOR_1D(p, 0, parts, {
    int64_t at = before[p];
    SERIAL(i, part_start(n, p, parts), part_start(n, p + 1, parts)) {
      if (x[i] < 0) list[at++] = (int32_t)i;
    }
  });
  return before[parts];
}
