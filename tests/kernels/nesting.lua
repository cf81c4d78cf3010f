-- Arrays of arrays, whose inner arrays differ in size.
array "Vec" { type = "f64", rank = 1, offset = true }
array "Ragged" { type = "Vec", rank = 1 }
array "Forest" { type = "Ragged", rank = 1 }
array "Patch" { type = "i32", rank = 2, layout = "left" }
array "Quilt" { type = "Patch", rank = 2 }
record "Hit" [=[ f64 energy; i32 cell; f32 at[2]; cf64 wave; ]=]
array "Hits" { type = "Hit", rank = 1 }
array "Events" { type = "Hits", rank = 1 }

kernel "row_sums" {
  args = "Vec totals, const Ragged rows",
  body = [=[ forall (r in rows) totals[r] = sum(rows[r][i] for i in rows[r]) + 1000 * rows[r].size; ]=],
}

kernel "scale_rows" {
  args = "Ragged rows",
  body = [=[ forall (r in rows) for (i in rows[r].lo(0)..rows[r].hi(0)) rows[r][i] *= r + 1; ]=],
}

kernel "sum_one_row" {
  args = "const Ragged rows, i64 r, out f64 total",
  body = [=[ total = sum(rows[r][i] for i in rows[r]); ]=],
}

kernel "sum_forest" {
  args = "const Forest f, out f64 total",
  body = [=[
    total = 0;
    forall (t in f) reduce(+: total) for (r in f[t]) for (i in f[t][r]) total += f[t][r][i];
  ]=],
}

kernel "label_quilt" {
  args = "Quilt q",
  body = [=[ forall (a, b in q) forall (i, j in q[a, b]) q[a, b][i, j] = 1000 * a + 100 * b + 10 * i + j; ]=],
}

kernel "first_of_each" {
  args = "Vec firsts, const Ragged rows",
  body = [=[ forall (r in rows) firsts[r] = rows[r][0]; ]=],
}

kernel "locate_hits" {
  args = "Events e",
  body = [=[
    forall (n in e) for (k in e[n]) {
      e[n][k].cell = i32(n + k);
      e[n][k].at[1] = f32(e[n][k].energy) + e[n][k].at[0];
      e[n][k].wave *= 2i;
    }
  ]=],
}

array "Five" { type = "f64", shape = { 5 } }
array "Fives" { type = "Five", rank = 1 }
array "ByFive" { type = "f64", shape = { "*", 5 } }

kernel "copy_wanted" {
  args = "ByFive y, const Fives x",
  body = [=[ forall (i, j in y) if (y[i, j] > 1) y[i, j] = x[i][j]; ]=],
}
