-- Kernels whose subscripts and divisors only their data keep valid.
array "Vec" { type = "f64", rank = 1 }
array "Floats" { type = "f32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Ints" { type = "i32", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
array "Bytes" { type = "u8", rank = 1 }
array "Shifted" { type = "f64", rank = 1, offset = true }
constants { WEIGHTS = { 1.0, 2.0, 4.0 } }
team "Crew" { size = 64, warp = 8 }

-- Each writes y[i] for every index of x, or for nearly all.
for _, loop in ipairs {
  { "guarded", "forall (i in x) if (x[i] >= 0) y[i] = x[i];" },
  { "skipping", "forall (i in x) { if (i % 64 == 63 || x[i] < 0) continue; y[i] = x[i]; }" },
  { "narrowed", "forall (i in x) { const int j = i; y[j] = x[i]; }" },
  { "unequal", "for (i64 i = 0; i != x.size; i++) y[i] = x[i];" },
  { "edged", "forall (i in x) if (i != 0) y[i] = x[i - 1]; else y[0] = 1;" },
  { "strided", "forall (i in x) if (x[i] >= 0) y[x.size - 1 - i] = x[i];" },
} do
  kernel(loop[1]) { args = "Vec y, const Vec x", body = loop[2] }
end

kernel "data_guards_the_edge" {
  args = "Vec y, const Vec x, const Vec inner",
  body = "forall (i in y) if (inner[i] > 0) y[i] = x[i - 1] + x[i + 1];",
}
kernel "shift" {
  args = "Vec y, const Vec x, i64 k",
  body = "forall (i in y) y[i] = i + k >= 0 && i + k < x.size ? x[i + k] : -1;",
}

kernel "gather" { args = "Vec y, const Shifted x, const Ints at", body = "forall (i in y) y[i] = x[at[i]];" }
kernel "gather_if" {
  args = "Vec y, const Vec x, const Longs at",
  body = "forall (i in y) y[i] = at[i] != -1 ? x[at[i]] : 0;",
}
kernel "scatter" { args = "Mat y, const Ints at", body = "forall (i in at) y[1, at[i]] = i;" }
kernel "look_up" {
  args = "Floats y, const Floats table, const Bytes code",
  body = "forall (i in y) y[i] = table[code[i]];",
}
kernel "gather_unchecked" {
  args = "Vec y, const Vec x, const Ints at", checked = false, body = "forall (i in y) y[i] = x[at[i]];",
}
kernel "sparse_product" {
  args = "Vec y, const Longs start, const Ints column, const Vec x",
  body = "forall (r in y) y[r] = sum(x[column[k]] for k in start[r]..start[r + 1]);",
}
kernel "search" {
  args = "Longs found, const Vec x",
  body = "forall (i in found) { i64 k = i; while (x[k] != 7) k++; found[i] = k; }",
}

-- What `at` picks: a lane of a local array, an entry of a table, an element of scratch, a term of a sum and of a scan.
kernel "in_local_array" {
  args = "Vec y, const Ints at",
  body = "forall (i in y) { f64 t[3]; t[at[i]] = 1; y[i] = t[0]; }",
}
kernel "in_table" { args = "Vec y, const Ints at", body = "forall (i in y) y[i] = WEIGHTS[at[i]];" }
kernel "in_scratch" {
  args = "Vec y, const Ints at",
  body = [=[
    league (Crew, (y.size + 63) / 64) {
      scratch f64 s[3];
      scratch i32 turns[1];
      const i64 i = 64 * league_rank() + team_rank();
      if (i < y.size) y[i] = s[at[i]];
      // The others wait here for the first member, whatever has become of it.
      while (turns[0] < 2) turns[0] += 1;
      const f64 most = team_reduce(max, i < y.size ? y[i] : 0);
      if (i < y.size) y[i] = most;
    }
  ]=],
}
kernel "in_sum" {
  args = "Vec y, const Ints at",
  body = "const f64 total = sum(WEIGHTS[at[i]] for i in at); y[0] = total;",
}
kernel "in_scan" {
  args = "Vec y, const Ints at",
  body = "f64 s = 0; forall (i in y) scan(+: s) { y[i] = s; s += WEIGHTS[at[i]]; }",
}

kernel "divide" { args = "Ints y, i32 d", body = "forall (i in y) y[i] /= d;" }
kernel "remainders" {
  args = "Ints y, const Ints d",
  body = [=[
    forall (i in y)
      y[i] = y[i] < 0 ? 0
        : mod(y[i], d[i]);
  ]=],
}
kernel "ratio" { args = "i64 a, i64 b, out i64 r", body = "r = a > 0 ? floordiv(a, b) : 0;" }
kernel "all_small" {
  args = "Floats y",
  body = "forall (i in y) { const f32 twice = 2 * y[i]; require(twice < 10); y[i] = twice; }",
}

kernel "offset_copy" {
  args = "Vec y, const Vec x, i64 k",
  body = "require(k >= 0 && k + y.size <= x.size); forall (i in y) y[i] = x[i + k];",
}
kernel "compact" {
  args = "Vec kept, const Vec x",
  body = "i64 n = 0; forall (i in x) scan(+: n) if (x[i] > 0) { kept[n] = x[i]; n++; }",
}
kernel "window" {
  args = "Vec y, const Vec x, i64 from, i64 to",
  body = "forall (i in y) y[i] = sum(x[k] for k in i + from..i + to);",
}
kernel "corners" {
  args = "Vec y, const Vec x, const Shifted z, const Ints at, i64 row",
  body = [=[
    forall (i in y) {
      const i32 p = at[i];
      y[i] = z[p - 1] + sum(x[p + a + b * row] for a in 0..2, b in 0..2);
    }
  ]=],
}
array "Ragged" { type = "Vec", rank = 1 }
kernel "across" { args = "Vec y, const Ragged rows", body = "forall (i in y) y[i] = sum(rows[r][i] for r in rows);" }
kernel "unread_local" {
  args = "Vec y, const Ints at, i64 k",
  body = [=[
    forall (i in y) {
      f64 m[5], n[5];
      for (j in m) m[j + (mod(j + k, 53) == 3 ? 1000 : 0)] = j;
      n[at[i]] += 1;
      y[i] = 1;
    }
  ]=],
}
kernel "one_past_local" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in y) {
      f64 m[3];
      for (j in m) m[j] = x[i] + j;
      i64 last = 2;
      if (m[0] > 1) last = 3;
      y[i] = m[last] + m[1];
    }
  ]=],
}
kernel "down_columns" {
  args = "Mat y, const Ints at",
  body = [=[
    forall (j in y.axis(1)) {
      f64 m[y.axis(0)];
      for (i in m) m[i] = y[i, j] + 1;
      for (i in m) y[i, j] = m[at[i]];
    }
  ]=],
}
