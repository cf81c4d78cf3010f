// Weather, orbits, neurons, series and finance.
#include "models.h"

#include "trial.h"

CASE(semi_lagrangian) {
  const int n = t.pick(700, ON_GPU ? 8000 : 4000);
  OUT(Mat, next, 0, 1, n, n);
  IN(Mat, q, 0, 1, n, n);
  IN(Mat, u, -2, 2, n, n);
  IN(Mat, v, -2, 2, n, n);
  const double last = n - 1.001;
  AGAINST (semi_lagrangian, next_, q_, u_, v_)
    FOR_2D(i, 0, n, j, 0, n, {
      const double from_y = static_cast<int>(i) - v[i * n + j], from_x = static_cast<int>(j) - u[i * n + j];
      const double y = LESSER(GREATER(from_y, 0.0), last), x = LESSER(GREATER(from_x, 0.0), last);
      const int r = static_cast<int>(y), c = static_cast<int>(x), at = r * n + c;
      const double a = y - r, b = x - c;
      next[i * n + j] = (1 - a) * ((1 - b) * q[at] + b * q[at + 1]) + a * ((1 - b) * q[at + n] + b * q[at + n + 1]);
    });
}

CASE(kepler) { // further steps leave an orbit that has converged where it is
  const int64_t n = t.pick(1 << 16, ON_GPU ? 1 << 24 : 1 << 21);
  OUT(Vec, anomaly, 0, 1, n);
  IN(Vec, mean, 0, 2 * M_PI, n);
  IN(Vec, e, 0, .7, n);
  AGAINST (kepler, anomaly_, mean_, e_)
    BUNDLES(i, n, 16, {
      double x[W], sine[W], change[W];
      LANES({ x[l] = mean[i + l]; });
      do {
        LANES({ sine[l] = sin(x[l]); });
        LANES({
          change[l] = (x[l] - e[i + l] * sine[l] - mean[i + l]) / (1 - e[i + l] * cos(x[l]));
          x[l] -= change[l];
        });
      } while (ANY(fabs(change[l]) > 1e-12));
      LANES({ anomaly[i + l] = x[l]; });
    });
}

CASE(hodgkin_huxley) {
  const int64_t n = t.pick(100000, ON_GPU ? 16000000 : 4000000);
  const double dt = .01;
  PARTS(true, double, Neurons, next, 0, 1, n);
  PARTS(false, double, Neurons, now, 0, 1, n);
  IN(Vec, current, 0, 10, n);
  AGAINST (hodgkin_huxley, next_, now_, current_, dt)
    SIMD_1D(i, 0, n, {
      const double v = now[4 * i], m = now[4 * i + 1], h = now[4 * i + 2], k = now[4 * i + 3];
      const double sodium = 120 * m * m * m * h * (v - 115), potassium = 36 * (k * k) * (k * k) * (v + 12);
      next[4 * i] = v + dt * (current[i] - sodium - potassium - 0.3 * (v - 10.6));
      next[4 * i + 1] = m + dt * ((2.5 - 0.1 * v) / (exp(2.5 - 0.1 * v) - 1) * (1 - m) - 4 * exp(-v / 18) * m);
      next[4 * i + 2] = h + dt * (0.07 * exp(-v / 20) * (1 - h) - h / (exp(3 - 0.1 * v) + 1));
      next[4 * i + 3] = k + dt * ((0.1 - 0.01 * v) / (exp(1 - 0.1 * v) - 1) * (1 - k) - 0.125 * exp(-v / 80) * k);
    });
}

CASE(clenshaw) {
  const int64_t n = t.pick(1 << 16, ON_GPU ? 1 << 24 : 1 << 22);
  const int terms = unknown(100);
  OUT(Vec, y, 0, 1, n);
  IN(Vec, x, -1, 1, n);
  IN(Vec, c, -1, 1, terms);
  AGAINST (clenshaw, y_, x_, c_)
    BUNDLES(i, n, 32, {
      double a[W] = {}, b[W] = {}, twice[W];
      LANES({ twice[l] = 2 * x[i + l]; });
      for (int k = terms - 1; k > 0; k--)
        LANES({
          const double next = twice[l] * a[l] - b[l] + c[k];
          b[l] = a[l];
          a[l] = next;
        });
      LANES({ y[i + l] = x[i + l] * a[l] - b[l] + c[0]; });
    });
}

CASE(binomial_tree) {
  constexpr int DEPTH = 64;
  const int64_t n = t.pick(8192, ON_GPU ? 1 << 20 : 1 << 18);
  const float up = .49F, down = .505F;
  OUT(Vec32, price, 0, 1, n);
  IN(Vec32, spot, 10, 30, n);
  IN(Vec32, strike, 10, 30, n);
  IN(Vec32, growth, 0, 0, 2 * DEPTH + 1);
  FOR_1D(k, 0, 2 * DEPTH + 1, { growth[k] = exp(.03 * (k - DEPTH)); });
  t.tolerance = 1e-4;
  AGAINST (binomial_tree, price_, spot_, strike_, growth_, up, down)
    BUNDLES(i, n, 32, {
      float value[DEPTH + 1][W];
      GPU_UNROLLED_FOR (int k = 0; k <= DEPTH; k++)
        LANES({ value[k][l] = GREATER(strike[i + l] - spot[i + l] * growth[2 * k], 0.0F); });
      for (int step = 1; step <= DEPTH; step++) {
        GPU_UNROLLED_FOR (int k = 0; k < DEPTH; k++) {
          if (k > DEPTH - step) break;
          LANES({
            value[k][l] =
                GREATER(up * value[k + 1][l] + down * value[k][l], strike[i + l] - spot[i + l] * growth[2 * k + step]);
          });
        }
      }
      LANES({ price[i + l] = value[0][l]; });
    });
}
