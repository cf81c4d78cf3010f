-- Every form of range, and the loop bodies that a vectoriser finds awkward.
array "Vec" { type = "f64", rank = 1 }
array "Floats" { type = "f32", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Grid" { type = "i64", rank = 2, offset = true }
array "Mat" { type = "f64", rank = 2 }

for real, List in pairs { f32 = "Floats", f64 = "Vec" } do
  kernel("triad_" .. real) {
    with = { real = real, List = List },
    args = "List a, const List b, const List c, real s",
    body = [=[ forall (i in a) a[i] = b[i] + s * c[i]; ]=],
  }
end

kernel "visit_box" {
  args = "Grid g, i64 i0, i64 i1, i64 j0, i64 j1",
  body = [=[ forall (i in i0..i1, j in j0..j1) g[i, j] += 1; ]=],
}

kernel "visit_steps" {
  args = "Grid g, i64 stride",
  body = [=[ forall (i in 2..15 step 4, j in -3..g.hi(1) step stride) g[i, j] += 1; ]=],
}

kernel "visit_interior" {
  args = "Grid g, i64 layers",
  body = [=[
    forall (i, j in g.interior(layers)) g[i, j] += 1;
    forall (j in g.axis(1)) g[g.lo(0), j] += 10;
  ]=],
}

kernel "index_sum" { args = "Grid g", body = [=[ forall (i, j in g) g[i, j] = i + j; ]=] }

kernel "number_serially" {
  args = "Grid g",
  body = [=[
    i64 next = 0;
    for (i, j in g) { g[i, j] = next; next++; }
  ]=],
}

kernel "describe" {
  args = "Ints facts, const Grid g",
  body = [=[
    facts[0] = g.size;
    for (d in 0..2) {
      facts[1 + 3 * d] = g.extent(d);
      facts[2 + 3 * d] = g.lo(d);
      facts[3 + 3 * d] = g.hi(d);
    }
  ]=],
}

kernel "reverse_and_thin" {
  args = "Vec back, Vec even, const Vec x",
  body = [=[
    forall (i in x) back[x.size - 1 - i] = x[i];
    forall (i in 0..(x.size + 1) / 2) even[i] = x[2 * i];
  ]=],
}

kernel "odd_from_even" { args = "Vec x", body = [=[ forall (i in 1..x.size step 2) x[i] = x[i - 1] + 1; ]=] }

kernel "gather_scatter" {
  args = "Vec gathered, Vec scattered, const Vec x, const Ints at",
  body = [=[
    forall (i in x) {
      gathered[i] = x[at[i]];
      scattered[at[i]] = x[i];
    }
  ]=],
}

kernel "branches" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in x) {
      f64 v = x[i];
      if (v > 4) y[i] = 1;
      else if (v < -4) { v = -v; if (i % 2 == 0) y[i] = v; }
      else if (v != 0) y[i] = i > 0 ? x[i - 1] : 99;
    }
  ]=],
}

kernel "guarded_division" {
  args = "Ints y, const Ints x",
  body = [=[ forall (i in x) y[i] = x[i] != 0 && 100 / x[i] > 20 ? 100 % x[i] : -1; ]=],
}

kernel "collatz" {
  args = "Ints steps, i32 limit",
  body = [=[
    forall (i in steps) {
      i64 n = i + 1;
      i32 count = 0;
      while (n != 1) {
        if (count == limit) break;
        ++count;
        if (n % 2 == 0) { n /= 2; continue; }
        n = 3 * n + 1;
      }
      steps[i] = count;
    }
  ]=],
}

kernel "skip_negative" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in x) {
      if (x[i] < 0) continue;
      for (i32 k = 0; k < 6; k += 2) {
        if (k == 2) continue;
        y[i] += x[i] + k;
      }
    }
  ]=],
}

kernel "triangle" {
  args = "Mat m",
  body = [=[ forall (i in m.axis(0)) forall (j in 0..min(i + 1, m.extent(1))) m[i, j] += i - j + 1; ]=],
}

kernel "running_sums" {
  args = "Mat across, Mat down",
  body = [=[
    forall (i in across.axis(0)) for (j in 1..across.extent(1)) across[i, j] += across[i, j - 1];
    forall (j in down.axis(1)) for (i in 1..down.extent(0)) down[i, j] += down[i - 1, j];
  ]=],
}

kernel "store_then_load" {
  args = "Vec a, Vec b",
  body = [=[
    forall (i in a) {
      const f64 old = a[i];
      a[i] = b[i];
      b[i] = old + a[i];
      a[i] *= 2;
    }
  ]=],
}

kernel "mixed_widths" {
  with = { Bytes = array "Bytes" { type = "u8", rank = 1 }, Flags = array "Flags" { type = "bool", rank = 1 } },
  args = "Vec y, Flags odd, Bytes b, const Floats x, const Ints n",
  body = [=[
    forall (i in y) {
      y[i] = x[i] * n[i] + b[i] + odd[i];
      odd[i] = n[i] & 1;
      b[i] += 200;
    }
  ]=],
}
