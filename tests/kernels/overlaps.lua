-- Loops whose iterations are cut, interleaved or spared work, where that must not show in the results.
array "Line" { type = "f64", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "Counts" { type = "i32", rank = 1 }
array "Lists" { type = "Line", rank = 1 }

kernel "sum_rows" {
  args = "Line y, const Plane a",
  body = [=[ forall (i in y) y[i] = 1 + sum(a[i, k] for k); ]=],
}

kernel "sum_columns" {
  args = "Line y, const Plane a",
  body = [=[ forall (j in y) y[j] = 1 + sum(a[k, j] for k); ]=],
}

kernel "number_lists" {
  args = "Lists lists",
  body = [=[ forall (r in lists) forall (i in lists[r]) lists[r][i] += r + i; ]=],
}

kernel "normalise" {
  args = "Plane b, const Plane a",
  body = [=[
    forall (i in 0..a.extent(0)) {
      f64 total = sum(exp(a[i, k]) for k);
      for (k in 0..a.extent(1)) b[i, k] = exp(a[i, k]) / total;
    }
  ]=],
}

kernel "own_lengths" {
  args = "Line y, const Counts steps",
  body = [=[
    forall (i in y) {
      f64 t = 0;
      for (k in 0..steps[i]) t = t / 2 + k;
      y[i] = t;
    }
  ]=],
}

kernel "tally" {
  args = "Line bins, const Counts keys",
  body = [=[
    forall (i in keys)
      if (keys[i] > 0) atomic_add(bins[keys[i] % bins.size], sqrt(f64(keys[i] * keys[i])));
  ]=],
}

kernel "weigh" {
  args = "Plane a, const Line t, const Counts at",
  body = [=[ forall (i in at) for (j in 0..a.extent(1)) a[i, j] += j * sqrt(t[at[i]]); ]=],
}

kernel "feed_back" {
  args = "Line y, i64 at",
  body = [=[ for (j in y) y[j] = y[at] / 2; ]=],
}

kernel "count_below" {
  args = "Counts bins, const Counts keys, i64 limit",
  body = [=[
    forall (i in keys) {
      const i32 bin = i32(sqrt(f32(abs(keys[i]))));
      if (keys[i] < limit) atomic_add(bins[bin], 1);
    }
  ]=],
}

kernel "compare" {
  args = "Counts flags, const Counts keys, i64 n",
  body = [=[
    forall (i in keys)
      flags[i] = (keys[i] < n ? 1 : 0) + (keys[i] <= n ? 2 : 0) + (n < keys[i] ? 4 : 0) + (keys[i] >= n ? 8 : 0)
               + (keys[i] == n ? 16 : 0) + (keys[i] != n ? 32 : 0);
  ]=],
}

array "Words" { type = "i32", shape = { "*", 12 } }

kernel "misses" {
  args = "Counts count, const Words words, const Counts letters, i32 most",
  body = [=[
    forall (p in count) {
      i32 n = count[p];
      for (k in letters) for (j in 0..12) n = min(most, n + (words[p, j] != letters[k] ? 1 : 0));
      count[p] = n;
    }
  ]=],
}

kernel "listed_cells" {
  args = "Line y, const Line x, const Counts cells, i64 row",
  body = [=[
    forall (n in cells) {
      const i64 c = cells[n];
      y[c] = x[c] + 2 * x[c + 1] + 4 * x[c + row] + n;
    }
  ]=],
}

kernel "unflatten" {
  args = "Line y, const Line x, i64 first, i64 width",
  body = [=[ forall (i in first..first + y.size) y[i - first] = x[abs(i % width)] + 1000 * (i / width); ]=],
}

kernel "gram" {
  args = "Plane g, const Plane a",
  body = [=[ forall (i in g.axis(0), j in 0..7) g[i, j] += sum(a[k, i] * a[k, j] for k); ]=],
}

kernel "tally_rows" {
  args = "Plane bins, const Counts keys",
  body = [=[ forall (p in keys, r in bins.axis(0)) bins[r, keys[p]] += r; ]=],
}

array "Targets" { type = "Counts", rank = 1 }

kernel "send_some" {
  args = "Line y, const Line x, const Targets targets",
  body = [=[ forall (n in x) if (x[n] > 0) for (k in targets[n]) y[targets[n][k]] += exp(x[n] - 1); ]=],
}

array "Pixels" { type = "u8", rank = 1 }

kernel "byte_distances" {
  args = "const Pixels a, const Pixels b, out i32 narrow, out i64 wide",
  body = [=[
    forall (i in a) reduce(+: narrow) narrow += abs(a[i] - b[i]);
    require(narrow >= 0);
    wide = sum(abs(b[i] - a[i]) for i in 1..a.size);
  ]=],
}

kernel "screened" {
  args = "Line y, const Line x",
  body = [=[ forall (i in y) if (i % 13 < 2 && 26 / x[i] > 1 && x[i + 1] > 2) y[i] = 7; ]=],
}

kernel "best_shift" {
  args = "Counts best, const Plane a",
  body = [=[
    forall (i in best) {
      f64 most = -1;
      for (shift in 0..5) {
        const f64 match = sum(a[i, k + shift] for k in 0..a.extent(1) - 4) + sum(a[i, r + c] for r in 0..5, c in 0..7);
        if (match > most) { most = match; best[i] = i32(10 * most + shift); }
      }
    }
  ]=],
}

kernel "turn_twice" {
  args = "Line y, const Line x",
  body = [=[
    forall (i in y) {
      f64 angle = x[i];
      const f64 first = sin(angle);
      angle += 1;
      y[i] = first * cos(angle) + 3 * sin(angle);
    }
  ]=],
}

kernel "either_way" {
  args = "Line y, const Line x",
  body = [=[
    forall (i in y) {
      i64 k = i;
      if (i % 3 == 0) { k++; y[i] = x[i] + x[k]; } else y[i] = x[k] - 3 * x[i];
    }
  ]=],
}
