-- Arithmetic that overflows where a proof of safety would trust it, and joins that only partial results make fail.
array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
team "Crew" { size = 32, warp = 8 }

-- Each adds up the first elements of x, as many as a + b or nearly.
for _, loop in ipairs {
  { "narrow_constant", "forall (i in y) { const i32 m = a + b; y[i] = sum(x[k] for k in 0..m); }" },
  { "wide_constant", "forall (i in y) { const i64 m = a + b; y[i] = sum(x[k] for k in 0..m); }" },
  { "halved", "forall (i in y) { const i32 m = (a + a + b + b) / 2; y[i] = sum(x[k] for k in 0..min(m, 999)); }" },
  { "guarded", "forall (i in y) { const i32 m = a + b; if (y[i] >= 0) y[i] = sum(x[k] for k in 0..m); }" },
  { "in_the_driver", "const i32 m = a + b; forall (i in y) y[i] = sum(x[k] for k in 0..m);" },
  { "less_a_constant", "const i32 m = a - 1; forall (i in y) y[i] = sum(x[k] for k in 0..m) + b + 1;" },
} do
  kernel(loop[1]) { args = "Vec y, const Vec x, i32 a, i32 b", body = loop[2] }
end

for name, type in pairs { Ints = "i32", Longs = "i64" } do
  kernel("all_but_one_" .. type) {
    args = ("Vec y, const Vec x, const %s count"):format(name),
    body = ([=[
      require(x.size >= 10);
      forall (i in y) {
        const %s n = count[i], m = n - 1;
        if (n <= 10) for (k in 0..m) y[i] += x[k];
      }
    ]=]):format(type),
  }
end
kernel "shrinking" {
  args = "Vec y, const Vec x, i64 w",
  body = "forall (i in y) if (y[i] >= 0 && w < 100) for (k in 0..w - i) y[i] += x[k];",
}
kernel "shrinking_rows" {
  args = "Vec y, const Vec x, const Longs ends, i64 w",
  body = [=[
    require(x.size >= 10);
    forall (i in y) for (j in ends[0]..ends[1]) if (j >= 0 && w <= 10) for (k in 0..w - j) y[i] += x[k];
  ]=],
}
kernel "capped_by_index" {
  args = "Vec y, const Vec x, i64 cap",
  body = "forall (i in y) y[i] = sum(x[k] for k in i..min(cap, i + 40));",
}
kernel "capped_by_data" {
  args = "Vec y, const Vec x, i64 cap",
  body = "forall (i in y) y[i] = sum(x[k] for k in i..min(cap, i32(x[0]) + 99));",
}
for name, read in pairs {
  guarded_successor = "const i32 p = list[i] + 1; if (p >= 0 && p < x.size) y[i] = x[p];",
  guarded_negative = "const i32 p = -list[y.size]; if (p >= 0 && p < x.size) y[i] = x[p];",
  guarded_multiple = "const i64 p = 3 * far[i]; if (p >= 0 && p < x.size) y[i] = x[p];",
  clamped_successor = "y[i] = x[clamp(list[i] + 2, 0, 9)] - 1;",
} do
  kernel(name) {
    args = "Vec y, const Vec x, const Ints list, const Longs far",
    body = ("require(x.size == 10); forall (i in y) { %s }"):format(read),
  }
end
kernel "stepping" {
  args = "Vec y, const Vec x, const Longs ends",
  body = "forall (i in y) for (k in max(ends[0], 0)..ends[1] step 4) if (k < x.size) y[i] += x[k / 2] + x[k];",
}
kernel "volume" { args = "Vec y, i32 a, i32 b, i32 c", body = "forall (i in 0..i64(a) * b * c) y[i] = 1;" }

-- Adds counts by a table, which has no room for a sum over 3.
constants { SUMS = { 0, 1, 2, 3 } }
func "tabled" { args = "i64 a, i64 b", returns = "i64", body = "return a > 100 ? a : SUMS[a + b];" }
reducer "by_table" { type = "i64", identity = "0", join = "tabled" }
func "divided" { args = "i64 a, i64 b", returns = "i64", body = "return (a + b) * (4 - a - b) / (4 - a - b);" }
reducer "by_division" { type = "i64", identity = "0", join = "divided" }
func "cancelled" { args = "i64 a, i64 b", returns = "i64", body = "return (a + b) * (a + b) / (a + b);" }
reducer "never_of_nothing" { type = "i64", identity = "0", join = "cancelled" }

for _, loop in ipairs {
  { "in_reduction", "forall (i in x) reduce(by_table: r) r = tabled(r, x[i]);" },
  { "in_scan", "forall (i in x) scan(by_table: r) r = tabled(r, x[i]);" },
  { "in_team", [=[
    league (Crew, 1) reduce(max: r) {
      const i64 last = team_rank() == 1 ? x[x.size - 1] : 0;
      r = max(r, team_reduce(by_table, team_rank() == 0 ? x[0] : last));
    }
  ]=] },
  { "in_divisor", "forall (i in x) reduce(by_division: r) r = divided(r, x[i]);" },
  { "with_idle_workers", "forall (i in x) reduce(never_of_nothing: r) if (x[i] > 0) r = cancelled(r, x[i]);" },
} do
  kernel(loop[1]) { args = "const Longs x, out i64 r", body = "r = 0;\n" .. loop[2] }
end
