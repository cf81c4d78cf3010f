-- Loops at the edges of the ways in which a GPU runs them: alignment, sharing of rows, and the limits of a grid.
array "Vec" { type = "f64", rank = 1 }
array "Bytes" { type = "u8", rank = 1 }
array "Places" { type = "i32", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "PlaneLeft" { type = "f64", rank = 2, layout = "left" }
array "Volume" { type = "f32", rank = 3, offset = true }
array "Cubes" { type = "f64", shape = { "*", 4, 4, 4 } }
array "Square" { type = "f64", shape = { 4, 4 } }
team "Quad" { size = 4 }
team "Face" { size = 18 }
team "Block" { size = 96 }

kernel "differences" {
  args = "Vec d, const Vec x",
  body = [=[ forall (i in 1..d.size) d[i] = x[i + 1] - 2 * x[i - 1]; ]=],
}

kernel "double_bytes" { args = "Bytes y, const Bytes x", body = [=[ forall (i in y) y[i] = 2 * x[i]; ]=] }

kernel "total" { args = "const Vec x, out f64 s", body = [=[ s = sum(x[i] for i); ]=] }

kernel "smooth" {
  args = "Volume v, const Volume u",
  body = [=[
    forall (i, j, k in v.interior(1))
      v[i, j, k] = u[i - 1, j, k] + 2 * u[i + 1, j, k] + 3 * u[i, j - 1, k] + 4 * u[i, j, k - 1] + 5 * u[i, j, k + 1]
                 + 6 * u[i, j, k];
  ]=],
}

kernel "blend_across" {
  args = "PlaneLeft c, const Plane a, const Plane b",
  body = [=[ forall (i, j in c) c[i, j] += a[i, j] - 2 * b[i, j]; ]=],
}

kernel "margins" {
  args = "Vec rows, Vec columns, const Plane a",
  body = [=[
    forall (i in rows) rows[i] += sum(a[i, j] for j);
    forall (j in columns) columns[j] = max(a[i, j] + i for i);
  ]=],
}

kernel "chosen_rows" {
  args = "Vec s, const Plane a, const Places row",
  body = [=[
    forall (i in s)
      if (row[i] >= 0) s[i] = a[row[i], 0] + sum(a[row[i], j] for j in a.axis(1));
  ]=],
}

kernel "sum_of_row_peaks" {
  args = "const Plane a, out f64 s",
  body = [=[ s = sum(max(a[i, j] for j in a.axis(1)) for i in a.axis(0)); ]=],
}

kernel "running_peak" {
  args = "i64 n, out i64 last, out i64 peak",
  body = [=[
    last = 5;
    peak = 0;
    forall (i in 0..n) scan(+: last) reduce(max: peak) {
      last += i % 4 == 3 ? -2 : 1;
      peak = max(peak, last);
    }
  ]=],
}

kernel "turn_cubes" {
  args = "Cubes y, const Cubes x, const Square m",
  body = [=[
    league (Face, y.extent(0)) {
      const i64 e = league_rank();
      scratch f64 t[4, 4, 4];
      forall (k, j, i in t) t[k, j, i] = sum(m[i, l] * x[e, k, j, l] for l);
      forall (k, j, i in t) y[e, k, j, i] += t[i, j, k];
    }
  ]=],
}

kernel "gather_total" {
  args = "Vec sums, const Vec x, const Places at, out f64 s",
  body = [=[
    f64 before = 0;
    forall (i in sums) scan(+: before) {
      before += x[at[i]];
      sums[i] = before;
    }
    s = sum(x[at[i]] for i in at);
  ]=],
}

kernel "chase" {
  args = "const Places next, out i64 steps",
  body = [=[
    steps = 0;
    league (Block, 5) reduce(+: steps) {
      scratch i32 at;
      at = 0;
      while (at >= 0) {
        team_barrier();
        if (team_rank() == 0) {
          at = next[at];
          steps += 1;
        }
        team_barrier();
      }
    }
  ]=],
}

kernel "find_in_box" {
  args = "Vec found, i64 m, i64 n",
  body = [=[
    forall (i in 0..m, j in 0..n)
      if (j >= n - 2 && (i == 0 || i == m - 1)) atomic_add(found[0], f64(i + j));
  ]=],
}

kernel "count_teams" {
  args = "i64 n, out i64 count, out i64 last",
  body = [=[
    count = 0;
    last = 0;
    league (Quad, n) reduce(+: count, max: last) {
      count += 1;
      last = max(last, league_rank());
    }
  ]=],
}
