-- Loops that need more than a thread for each iteration on a GPU: large private arrays, reductions in every kind of
-- nest, rows of any length, and updates that meet.
array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Batch" { type = "f64", shape = { "*", 5, 5 } }
array "Vecs" { type = "Vec", rank = 1 }
team "Few" { size = 5 }

kernel "own_tables" {
  args = "Vec x",
  body = [=[
    forall (i in x) {
      f64 t[70000];
      u8 small[3001];
      for (k in t) t[k] = k + i;
      for (k in small) small[k] = u8(k % 5);
      x[i] = t[i64(x[i])] + small[i64(x[i]) % 3001];
    }
  ]=],
}

kernel "own_tables_everywhere" {
  doc = "In a scan that also reduces, in a league, and in serial code.",
  args = "Vec y, const Ints at, out f64 total",
  body = [=[
    f64 before = 0, h[300] = 0;
    forall (i in y) scan(+: before) reduce(+: h) {
      f64 t[1000];
      for (k in t) t[k] = k;
      before += t[at[i]];
      h[at[i] % 300] += 1;
      y[i] = before;
    }
    league (Few, y.size) reduce(+: h) {
      f64 t[1000];
      for (k in t) t[k] = k * team_rank();
      f64 sums[200] = 0;
      forall (k in 0..10) reduce(+: sums) sums[at[league_rank()] % 200] += k;
      y[league_rank()] += team_reduce(+, t[at[league_rank()]]) + sums[at[league_rank()] % 200];
      h[team_rank()] += team_rank();
    }
    total = sum(k * h[k] for k in h);
  ]=],
}

record "Peaks" [=[ f64 best[100]; i64 seen; ]=]
func "no_peaks" { args = "", returns = "Peaks", body = [=[
  Peaks p; for (k in 0..100) p.best[k] = -inf; p.seen = 0; return p; ]=] }
func "peak" {
  args = "i64 at, f64 height", returns = "Peaks",
  body = [=[ Peaks p = no_peaks(); p.best[at] = height; p.seen = 1; return p; ]=],
}
func "higher" {
  args = "Peaks a, Peaks b", returns = "Peaks",
  body = [=[
    Peaks p;
    for (k in 0..100) p.best[k] = max(a.best[k], b.best[k]);
    p.seen = a.seen + b.seen;
    return p;
  ]=],
}
reducer "peaks" { type = "Peaks", identity = "no_peaks()", join = "higher" }

kernel "many_bins" {
  args = "Vec sums, Vec counts, Vec best, const Ints at, out i64 seen",
  body = [=[
    f64 h[2048] = 1, few[10] = 1;
    i32 n[512] = 1;
    Peaks p;
    for (k in 0..100) p.best[k] = -1;
    p.seen = 7;
    forall (i in at) reduce(+: h, +: few, +: n, peaks: p) {
      h[at[i]] += i;
      few[at[i] % 10] += 2;
      n[at[i] % 512] += 1;
      p = higher(p, peak(at[i] % 100, i));
    }
    forall (k in h) sums[k] = h[k] + few[k % 10];
    forall (k in n) counts[k] = n[k];
    forall (k in 0..100) best[k] = p.best[k];
    seen = p.seen;
  ]=],
}

kernel "binned" {
  args = "Vec sums, Ints greatest, const Ints at",
  body = [=[
    forall (i in at) {
      atomic_add(sums[at[i]], i);
      atomic_max(greatest[at[i]], i32(i));
    }
  ]=],
}

for name, loop in pairs {
  product = { "i, j in c", "sum(a[i, k] * b[k, j] for k)" },
  stencil = { "i, j in c.interior(1)", "a[i - 1, j] + a[i + 1, j] - a[i, j - 1] + a[i, j]" },
  transpose = { "i, j in c", "a[j, i]" },
} do
  kernel(name .. "_and_total") {
    args = "Mat c, const Mat a, const Mat b, out f64 total",
    body = ("forall (%s) reduce(+: total) { const f64 v = %s; c[i, j] = v; total += v; }"):format(loop[1], loop[2]),
  }
end

kernel "two_products" {
  args = "Mat c, const Mat a, const Mat b, f64 scale, out f64 total",
  body = [=[
    forall (i, j in c) reduce(+: total) {
      c[i, j] += 2 * sum(a[i, k] * b[k, j] for k) - sum(scale * a[i, k] * b[k, j] for k);
      total += c[i, j];
    }
  ]=],
}

kernel "columns_and_total" {
  args = "Vec y, const Mat a, out f64 total",
  body = [=[ forall (j in y) reduce(+: total) { const f64 v = sum(a[i, j] for i); y[j] = v; total += v; } ]=],
}

kernel "batch_and_total" {
  args = "Batch c, const Batch a, out f64 total, out i64 count",
  body = [=[
    forall (e, i, j in c) reduce(+: total, +: count) {
      const f64 v = sum(a[e, i, k] * a[e, k, j] for k);
      c[e, i, j] = v;
      total += v;
      count += 1;
    }
  ]=],
}

kernel "uneven_sums" {
  args = "Vec y, const Ints start, const Vec x",
  body = [=[ forall (r in y) y[r] += sum(x[k] for k in start[r]..start[r + 1]); ]=],
}

kernel "uneven_lists" {
  args = "Vecs lists",
  body = [=[ forall (l in lists) forall (i in lists[l]) lists[l][i] += l + i; ]=],
}

kernel "nearest" {
  args = "Ints label, const Mat x, const Mat centre, out f64 total",
  body = [=[
    forall (i in label) reduce(+: total) {
      label[i] = i32(argmin(sum(abs(x[i, d] - centre[c, d]) for d) for c in centre.axis(0)));
      total += label[i];
    }
  ]=],
}

kernel "own_starts" {
  args = "Mat a, const Ints top",
  body = [=[ forall (j in top) { f64 s = 0; for (k in top[j]..a.extent(0)) { s += a[k, j]; a[k, j] = s; } } ]=],
}

kernel "pivots" {
  doc = "Sorts the first row of each matrix downward, and moves its columns alike.",
  args = "Batch a",
  body = [=[
    forall (e in a.axis(0)) {
      f64 m[5, 5];
      for (i, j in m) m[i, j] = a[e, i, j];
      for (k in 0..5) {
        const i64 p = argmax(m[0, j] for j in k..5);
        for (i in 0..5) { const f64 t = m[i, k]; m[i, k] = m[i, p]; m[i, p] = t; }
      }
      for (i, j in m) a[e, i, j] = m[i, j];
    }
  ]=],
}

kernel "rows_in_passes" {
  args = "Mat a, Vec y",
  body = [=[
    forall (i in y) {
      y[i] += 1;
      f64 s = y[i];
      forall (j in a.axis(1)) reduce(+: s) { a[i, j] += 1; s += a[i, j]; }
      a[i, 0] = a[i, a.extent(1) - 1];
      const f64 first = a[i, 0];
      forall (j in 1..a.extent(1)) a[i, j] += s + first;
      y[i] += a[i, a.extent(1) - 1];
    }
  ]=],
}

kernel "across_lists" {
  args = "Vec y, const Vecs lists",
  body = [=[ forall (i in y) y[i] = sum(lists[l][i] for l in lists); ]=],
}

kernel "bags" {
  args = "Mat o, const Mat a, const Ints start",
  body = [=[ forall (b, d in o) o[b, d] = sum(a[k, d] for k in start[b]..start[b + 1]); ]=],
}

kernel "pair_gaps" {
  args = "Ints count, const Ints x",
  body = [=[ forall (i in x) for (j in 0..i) if (x[i] - x[j] < count.size) atomic_add(count[x[i] - x[j]], 1); ]=],
}

kernel "every_third" {
  args = "Mat a, i64 shift, i64 wanted",
  body = [=[ forall (i, j in a) if ((i + j + shift) % 3 == wanted) a[i, j] += 1; ]=],
}

kernel "wraps" {
  args = "Mat a, i64 shift, i64 n",
  body = [=[ forall (j in a.axis(1)) { a[0, j] = (j + shift) % n; a[1, j] = mod(j + shift, n); } ]=],
}

kernel "running_rows" {
  args = "Mat o, const Mat a",
  body = [=[ forall (i in o.axis(0)) { f64 s = 0; for (t in o.axis(1)) { s += a[i, t]; o[i, t] = s; } } ]=],
}

kernel "pyramids" {
  args = "Vec y",
  body = [=[
    forall (i in y) {
      f64 v[21];
      for (k in v) v[k] = y[i] + k;
      for (t in 1..21, k in 0..21 - t) v[k] += v[k + 1];
      y[i] = v[0];
    }
  ]=],
}

kernel "gathered_digits" {
  args = "Vec y, const Vec x, const Ints at",
  body = [=[ forall (i in y) { f64 s = i; for (k in at) s = 10 * s + x[at[k]]; y[i] = s; } ]=],
}

kernel "own_blocks" {
  doc = "An iteration takes a block of the array through a local one.",
  args = "Mat o, const Mat a, i64 from",
  body = [=[
    forall (i in 0..a.extent(0) step 10, j in from..a.extent(1) - 9 step 10) {
      f64 t[4, 10];
      for (u in 0..4, v in 0..10) t[u, v] = sum(a[i + u, j + w] for w in 0..10) + v;
      for (u in 0..4, v in 0..10) o[i + u, j + v] = t[3 - u, v] + t[u, 9 - v] * t[u, v];
    }
  ]=],
}

kernel "halvings" {
  args = "Vec y",
  body = [=[
    forall (i in y) {
      i64 gap = 20;
      while (gap > 2) { y[i] = 100 * y[i] + gap; gap /= 2; }
      i64 jump = 1;
      while (jump < 9) { if (i == jump) jump += 2; jump *= 2; }
      y[i] = 1000 * y[i] + 100 * gap + jump;
    }
  ]=],
}

kernel "chained_sums" {
  doc = "Each sum starts from the one before, so no two can run together.",
  args = "Vec y, const Mat x, const Mat w",
  body = [=[
    forall (i in y) {
      f64 last = 0;
      for (c in w.axis(0)) {
        const f64 s = sum(x[i, d] * w[c, d] + last for d);
        last = s;
      }
      y[i] = last;
    }
  ]=],
}

kernel "packed_lists" {
  args = "Vecs packed, Vec totals, const Vecs lists, const Mat a",
  body = [=[
    forall (l in lists)
      forall (v in a.axis(0), i in lists[l]) packed[l][v * lists[l].size + i] += a[v, i64(lists[l][i])];
    forall (l in lists) totals[l] = sum(a[v, i64(lists[l][i])] for v in a.axis(0), i in lists[l]);
  ]=],
}

kernel "drained_rows" {
  doc = "An iteration changes what its own length is read from.",
  args = "Vec y, Ints left, const Vec x",
  body = [=[ forall (r in y) { y[r] += 1 + sum(x[k] for k in 0..left[r]); left[r] = 1; } ]=],
}

kernel "rises" {
  args = "const Mat a, out f64 total",
  body = [=[ total = sum(a[i + 1, j] - a[i - 1, j] for i, j in a.interior(1)); ]=],
}

kernel "correlations" {
  doc = "The windows of neighbours overlap, and end a step earlier or later.",
  args = "Mat falling, Mat rising, const Mat a, i64 n",
  body = [=[
    forall (s, lag in falling) falling[s, lag] = sum(a[s, t] * a[s, t + lag] for t in 0..n - lag);
    forall (s, lag in rising) rising[s, lag] = sum(a[s, t] * a[s, lag - t] for t in 2..lag + 1);
  ]=],
}

kernel "scaled_rows" {
  doc = "Rows of any length, whose terms need a value of their row, and a place that is data.",
  args = "Vec y, Ints where, const Ints start, const Ints at, const Vec x",
  body = [=[
    forall (r in y) y[r] = sum((r + 1) * x[at[k]] for k in start[r]..start[r + 1]);
    forall (r in where) where[r] = i32(argmax(x[at[k]] for k in start[r]..start[r + 1] + 1) - start[r]);
  ]=],
}

kernel "later_keys" {
  args = "Ints count, const Ints key, i64 rounds, i64 from",
  body = [=[
    forall (i in key) {
      i32 word = 0;
      for (p in 0..rounds) {
        word = word / 2 + key[i];
        if (p >= from) count[word] += 1;
      }
    }
  ]=],
}

kernel "stacked" {
  args = "Vec y, const Vecs x",
  body = [=[ forall (i in y) y[i] = sum((a + 1) * x[a][i] for a in x); ]=],
}
