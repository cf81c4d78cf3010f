-- Serial loops that stay on the GPU when the call is small.
array "Vec" { type = "f64", rank = 1 }
array "Mat" { type = "f64", rank = 2, layout = "left" }
array "Ints" { type = "i64", rank = 1 }

kernel "solve" {
  doc = "Conjugate gradients on a tridiagonal matrix. The ends of b are zero.",
  args = "Vec x, const Vec b, Vec history, f64 goal, out i64 done",
  body = [=[
    auto inside = x.interior(1);
    f64 r[b] = b, p[b] = b;
    f64 rr = sum(r[i] * r[i] for i in inside);
    for (done = 0; rr > goal; done++) {
      f64 Ap[x];
      forall (i in inside) Ap[i] = 3 * p[i] - p[i - 1] - p[i + 1];
      const f64 alpha = rr / sum(p[i] * Ap[i] for i in inside), before = rr;
      forall (i in inside) x[i] += alpha * p[i];
      forall (i in inside) r[i] -= alpha * Ap[i];
      rr = sum(r[i] * r[i] for i in inside);
      history[done] = rr;
      forall (i in inside) p[i] = r[i] + rr / before * p[i];
    }
  ]=],
}

-- Ranges that shrink, an element that all threads read, and two ways out.
kernel "eliminate" { args = "Mat a, i64 most, out i64 steps", body = [=[
  steps = 0;
  for (k in a.axis(0)) {
    if (a[k, k] == 0) return;
    if (k == most) break;
    forall (i in k + 1..a.extent(0), j in k + 1..a.extent(0)) a[i, j] -= a[i, k] * a[k, j] / a[k, k];
    steps++;
  }
  steps += 1000;
]=] }

kernel "shift" { args = "Vec u, i64 steps", body = [=[
  f64 v[u];
  for (t in 0..steps) {
    forall (i in 1..u.size) v[i] = u[i - 1];
    v[0] = u[u.size - 1];
    swap(u, v);
  }
]=] }

-- resident.c expects the `require` on line 53.
kernel "count_down" { args = "Ints a, out i64 least", body = [=[
  least = 1;
  while (least != 12345) {
    forall (i in a) a[i] -= 1;
    forall (i in a)
      require(a[a.size - 1 - i] > 0);
    least = min(a[i] for i in a);
  }
]=] }

kernel "standardise" { args = "Vec x, out f64 mean, out f64 peak", body = [=[
  const f64 total = sum(x[i] for i);
  const i64 n = x.size;
  const f64 middle = total / n;
  forall (i in x) x[i] -= middle;
  peak = max(abs(x[i]) for i);
  forall (i in x) x[i] /= peak;
  f64 copy[n] = middle;
  mean = copy[n - 1];
]=] }
