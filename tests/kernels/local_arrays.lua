array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Left" { type = "f64", rank = 2, layout = "left" }
array "Any" { type = "f64", rank = 2, layout = "strided" }
record "Zone" [=[ f64 mass; i32 tags[2]; ]=]
array "Zones" { type = "Zone", rank = 1 }

kernel "differences" {
  args = "Vec y, const Vec x, i64 n",
  body = [=[
    Zone padded[-1..n + 1];
    f64 copy[n] = x;
    forall (i in 0..n) padded[i].mass = copy[i];
    forall (i in y) y[i] = padded[i + 1].mass - padded[i - 1].mass + padded[i].tags[1];
  ]=],
}

kernel "large_table" {
  args = "Vec y, i64 rows",
  body = [=[
    f64 table[1024, 1024], square[rows, rows];
    forall (i, j in table) table[i, j] = i + j;
    forall (i in y) y[i] = table[i % 1024, 3] + square[0, 0];
  ]=],
}

kernel "shift" {
  doc = "Each step moves every row up by one, and adds the step's number.",
  args = "Mat u, i64 steps, i64 stop",
  body = [=[
    f64 v[u] = u;
    for (t in 0..steps) {
      if (t == stop) return;
      forall (i in 0..u.hi(0) - 1, j in u.axis(1)) v[i, j] = u[i + 1, j] + 1;
      swap(u, v);
    }
  ]=],
}

kernel "rotate_three" {
  args = "Mat a, Left b, Any c, i64 steps",
  body = [=[ for (t in 0..steps) { swap(a, b); swap(b, c); forall (i, j in a) a[i, j] += 1000; } ]=],
}

kernel "add_other" {
  doc = "`other` may be the same view as `cells`.",
  args = "Zones cells, const Zones other, i64 steps",
  body = [=[
    for (t in 0..steps) {
      Zone next[cells];
      forall (i in cells) next[i] = Zone(cells[i].mass + other[i].mass, {i32(t), cells[i].tags[0]});
      swap(cells, next);
    }
  ]=],
}

func "add_cells" {
  args = "Zone a, Zone b",
  returns = "Zone",
  body = [=[ return Zone(a.mass + b.mass, {a.tags[0] + b.tags[0]}); ]=],
}
reducer "merge" { type = "Zone", identity = "Zone(0, {0})", join = "add_cells" }
team "Crew" { size = 4 }

kernel "histograms" {
  args = "Vec result, const Ints key, out i64 total",
  body = [=[
    f64 weight[-2..result.size - 2] = 1, seen[result];
    Zone cells[result];
    forall (r in 0..2, i in key) reduce(+: weight, total, merge: cells) {
      weight[key[i] - 2] += r;
      cells[key[i]] = add_cells(cells[key[i]], Zone(10, {100}));
      total++;
    }
    league (Crew, key.size) reduce(+: seen) seen[key[league_rank()]] += 1000;
    forall (b in result) result[b] = weight[b - 2] + cells[b].mass + cells[b].tags[0] + seen[b];
  ]=],
}

record "Census" [=[ i64 bins[20000]; ]=]
kernel "census" {
  args = "const Ints key, out Census counted",
  body = [=[ forall (i in key) reduce(+: counted) counted.bins[key[i]]++; ]=],
}

kernel "volumes" {
  args = "const Vec v, u64 mark",
  body = [=[ forall (z in v) for (k in 0..2) require(v[z] + k != -2.5 || mark == 0); ]=],
}

record "Triple" [=[ f32 x, y, z; ]=]
array "Triples" { type = "Triple", rank = 1 }
kernel "turn_triples" {
  args = "Triples a, Triples b, i64 steps",
  body = "for (t in 0..steps) { forall (i in a) b[i] = Triple(a[i].y, a[i].z, a[i].x + 1); swap(a, b); }",
}
