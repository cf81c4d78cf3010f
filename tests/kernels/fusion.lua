-- Kernels of several loops, on words, so that their results are exact.
array "Line" { type = "u32", rank = 1 }
array "Plane" { type = "u32", rank = 2 }

kernel "shifted" {
  args = "Line y, Line z, const Line x, out u32 total",
  body = [=[
    u32 t[x];
    forall (i in x) t[i] = 3 * x[i];
    forall (i in x) y[i] = t[i] + 1;
    forall (i in 1..z.size + 1) z[i - 1] = 5 * y[i - 1];
    total = sum(z[i] for i);
  ]=],
}

kernel "differences" {
  args = "Line y, const Line x",
  body = [=[
    u32 t[x];
    forall (i in x) t[i] = x[i] * x[i];
    forall (i in 1..x.size) y[i] = t[i] - t[i - 1];
  ]=],
}

kernel "fluxes" {
  args = "Line u, i64 steps",
  body = [=[
    for (t in 0..steps) {
      u32 f[u.size - 1];
      forall (i in f) f[i] = 3 * u[i] + u[i + 1];
      forall (i in u.interior(1)) u[i] += f[i] - 2 * f[i - 1];
    }
  ]=],
}

kernel "settle" {
  args = "Line u, i64 steps, i64 every, i64 enough, out i64 tests, out u32 total",
  body = [=[
    u32 v[u] = u;
    tests = 0;
    total = 0;
    for (t in 0..steps) {
      forall (i in u.interior(1)) v[i] = u[i - 1] + 3 * u[i + 1] + total;
      if (every != 0 && t % every == 0) {
        total = u32(sum(v[i] ^ u[i] for i));
        tests += 1;
        if (tests == enough) break;
      }
      swap(u, v);
    }
  ]=],
}

kernel "spread" {
  args = "Plane u, const Plane c, i64 steps, i64 last",
  body = [=[
    u32 v[u] = u;
    for (t in 0..steps) {
      forall (i, j in u.interior(1)) v[i, j] = c[i, j] * u[i - 1, j] + 3 * u[i + 1, j + 1] + u[i, j - 1] + u32(t);
      forall (j in u.axis(1)) v[0, j] = v[1, j];
      swap(u, v);
    }
    for (t in 0..last) {
      require(t < 1000);
      forall (i, j in u.interior(1)) v[i, j] = u[i - 1, j];
      swap(u, v);
    }
  ]=],
}

kernel "relay" {
  args = "Line u, Line v, i64 steps",
  body = [=[
    for (t in 0..steps) {
      forall (i in u.interior(1)) v[i] = 5 * u[i] + 1;
      forall (i in u.interior(1)) u[i] = v[i - 1] + 3 * v[i + 1];
    }
  ]=],
}

-- Periodic along the rows by a remainder, and across them by a ghost row at each end.
kernel "torus" {
  args = "Plane u, i64 steps",
  body = [=[
    const i64 n = u.extent(0), m = u.extent(1);
    u32 v[u];
    for (t in 0..steps) {
      forall (j in 0..m) { u[0, j] = u[n - 2, j]; u[n - 1, j] = u[1, j]; }
      forall (i in 1..n - 1, j in 0..m) {
        const i64 left = (j + m - 1) % m;
        v[i, j] = u[i - 1, left] + 3 * u[i + 1, j == m - 1 ? 0 : j + 1] + 5 * u[i, j];
      }
      swap(u, v);
    }
  ]=],
}

kernel "wrapped" {
  args = "Plane u, i64 steps",
  body = [=[
    const i64 n = u.extent(0), m = u.extent(1);
    u32 v[u];
    for (t in 0..steps) {
      forall (i, j in u)
        v[i, j] = u[mod(i - 1, n), (j + 1) % m] + 3 * u[(i + 1) % n, j > 0 ? j - 1 : m - 1]
                + 5 * u[max(i - 1, 0), min(j + 1, m - 1)] + u32(i * j);
      swap(u, v);
    }
  ]=],
}

array "Block" { type = "u32", rank = 3 }

kernel "diffuse" {
  args = "Block u, i64 steps",
  body = [=[
    u32 v[u] = u;
    for (t in 0..steps) {
      forall (i, j, k in u.interior(1))
        v[i, j, k] = u[i - 1, j, k] + 3 * u[i + 1, j, k] + 5 * u[i, j - 1, k + 1] + 7 * u[i, j + 1, k - 1];
      swap(u, v);
    }
  ]=],
}
