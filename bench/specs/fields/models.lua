-- Weather, orbits, neurons, series and finance.
use "../suite/types.lua"

kernel "semi_lagrangian" {
  doc = "Each cell takes the value from where its air was a step ago.",
  args = "Mat next, const Mat q, const Mat u, const Mat v",
  body = [=[
    forall (i, j in next) {
      const f64 y = clamp(i - v[i, j], 0, q.extent(0) - 1.001), x = clamp(j - u[i, j], 0, q.extent(1) - 1.001);
      const i64 r = i64(y), c = i64(x);
      const f64 a = y - r, b = x - c;
      next[i, j] = (1 - a) * ((1 - b) * q[r, c] + b * q[r, c + 1]) + a * ((1 - b) * q[r + 1, c] + b * q[r + 1, c + 1]);
    }
  ]=],
}

kernel "kepler" {
  doc = "Solves Kepler's equation for each orbit, by Newton's method.",
  args = "Vec anomaly, const Vec mean, const Vec e",
  body = [=[
    forall (i in anomaly) {
      f64 x = mean[i], change = 1;
      while (abs(change) > 1e-12) {
        change = (x - e[i] * sin(x) - mean[i]) / (1 - e[i] * cos(x));
        x -= change;
      }
      anomaly[i] = x;
    }
  ]=],
}

record "Neuron" [=[ f64 v, m, h, n; ]=]
array "Neurons" { type = "Neuron", rank = 1 }

kernel "hodgkin_huxley" {
  doc = "One step of each neuron's voltage and gates.",
  args = "Neurons next, const Neurons now, const Vec current, f64 dt",
  body = [=[
    forall (i in now) {
      const Neuron c = now[i];
      const f64 v = c.v, sodium = 120 * pow(c.m, 3) * c.h * (v - 115), potassium = 36 * pow(c.n, 4) * (v + 12);
      next[i].v = v + dt * (current[i] - sodium - potassium - 0.3 * (v - 10.6));
      next[i].m = c.m + dt * ((2.5 - 0.1 * v) / (exp(2.5 - 0.1 * v) - 1) * (1 - c.m) - 4 * exp(-v / 18) * c.m);
      next[i].h = c.h + dt * (0.07 * exp(-v / 20) * (1 - c.h) - c.h / (exp(3 - 0.1 * v) + 1));
      next[i].n = c.n + dt * ((0.1 - 0.01 * v) / (exp(1 - 0.1 * v) - 1) * (1 - c.n) - 0.125 * exp(-v / 80) * c.n);
    }
  ]=],
}

kernel "clenshaw" {
  doc = "A Chebyshev series at each point.",
  args = "Vec y, const Vec x, const Vec c",
  body = [=[
    forall (i in y) {
      f64 a = 0, b = 0;
      for (i64 k = c.size - 1; k > 0; k--) {
        const f64 next = 2 * x[i] * a - b + c[k];
        b = a;
        a = next;
      }
      y[i] = x[i] * a - b + c[0];
    }
  ]=],
}

constants { STEPS = 64 }

kernel "binomial_tree" {
  doc = "The price of each American put, worked back through a tree.",
  args = "Vec32 price, const Vec32 spot, const Vec32 strike, const Vec32 growth, f32 up, f32 down",
  body = [=[
    forall (i in price) {
      f32 value[STEPS + 1];
      for (k in 0..STEPS + 1) value[k] = max(strike[i] - spot[i] * growth[2 * k], 0);
      for (t in 1..STEPS + 1, k in 0..STEPS + 1 - t)
        value[k] = max(up * value[k + 1] + down * value[k], strike[i] - spot[i] * growth[2 * k + t]);
      price[i] = value[0];
    }
  ]=],
}
