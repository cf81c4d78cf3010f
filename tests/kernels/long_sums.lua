-- Sums of one large term and many ones. Added one after another, the ones would all be lost.
array "Vec" { type = "f32", rank = 1 }
array "Mat" { type = "f32", rank = 2 }
array "Ints" { type = "i32", rank = 1 }
team "Crew" { size = 4 }

for name, body in pairs {
  rows = "forall (i in s) s[i] = sum(b[i, k] for k);",
  columns = "forall (j in s) s[j] = sum(a[k, j] for k);",
  whole = "const f32 all = sum(a[k, 0] for k); forall (j in s) s[j] = all;",
  computed = "forall (j in s) s[j] = sum(k == 0 ? a[0, j] : 1 for k in a.axis(0));",
  two_indices = "forall (j in s) s[j] = sum(a[k + r, j] for k in a.axis(0) step 2, r in 0..s.size / 4);",
  ragged = "forall (j in s) s[j] = sum(a[k, j] for k in 0..ends[j]);",
  clause = [=[
    forall (j in s) { f32 t = a[0, j]; forall (k in 1..a.hi(0)) reduce(+: t) if (a[k, j] > 0) t += 1; s[j] = t; }
  ]=],
  bins = "forall (j in s) { f32 t[2]; forall (k in a.axis(0)) reduce(+: t) t[ends[j] % 2] += a[k, j]; s[j] = t[0]; }",
  complex = "forall (j in s) s[j] = sum(cf32(0, a[k, j]) for k).im;",
  team = "league (Crew, s.size) s[league_rank()] = sum(b[league_rank(), k] for k by threads_in_team);",
  product = [=[
    f32 c[s, s];
    forall (i, j in c) c[i, j] = sum(b[i, k] * a[k, j] for k);
    forall (j in s) s[j] = c[j, j];
  ]=],
} do
  kernel("sum_" .. name) { args = "Vec s, const Mat a, const Mat b, const Ints ends", body = body }
end

-- The loop over `r` is small enough to be written out in a remainder, but not in the main loop.
array "Columns" { type = "f32", rank = 2, layout = "left" }
array "Pairs" { type = "f32", shape = { "*", 2 } }
kernel "sum_windows" {
  args = "Vec s, const Columns a, const Pairs w",
  body = "forall (j in s) s[j] = sum(w[k, r] * a[k, j + r] for k in a.axis(0), r in 0..2);",
}

-- The main loop has a large register tile, and the remainder a small one.
kernel "sum_moments" {
  args = "Vec s, const Vec a, const Mat w",
  body = [=[
    forall (j in s) {
      f32 p = 0, q = 0, r = 0, t = 0, u = 0;
      forall (k in 0..5000) reduce(+: p, q, r, t, u) {
        const f32 x = a[k + j];
        p += x * w[k, 0]; q += x * w[k, 1]; r += x * w[k, 2]; t += x * w[k, 3]; u += x * w[k, 4];
      }
      s[j] = p * q + r * t + u;
    }
  ]=],
}
