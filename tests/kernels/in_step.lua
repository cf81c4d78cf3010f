-- Loops that are rewritten for the sake of their vectors, each beside one that must not be.
array "Vec" { type = "f64", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "Ints" { type = "i32", rank = 1 }
array "Quads" { type = "f64", shape = { "*", 4 } }

kernel "pascal" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in y) {
      f64 row[70];
      for (k in 0..70) row[k] = x[i] + k;
      for (t in 1..70, k in 0..70 - t) row[k] = (row[k] + row[k + 1]) / 2 + x[i];
      y[i] = row[0];
    }
  ]=],
}

kernel "picked_from_pascal" {
  args = "Vec y, const Vec x, const Ints at",
  body = [=[
    forall (i in y) {
      f64 row[70], picked = 0;
      for (k in 0..70) row[k] = x[i] + k;
      for (t in 1..70, k in 0..70 - t) row[k] = (row[k] + row[k + 1]) / 2 + x[i];
      for (k in at) picked = picked / 2 + row[at[k]];
      y[i] = picked;
    }
  ]=],
}

-- The order of the turns shows in the result. In the second, each turn moves the level for those after it.
for name, after in pairs { crossings = "", moving_crossings = "level += 1;" } do
  kernel(name) {
    args = "Vec y, const Vec x, const Vec height, const Vec weight",
    body = ([=[
      forall (i in y) {
        f64 last = -1, level = x[i];
        for (k in 1..height.size)
          if ((height[k] > level) != (height[k - 1] > level) && weight[k] / (height[k] - height[k - 1]) > x[i] / 8) {
            last = k;
            %s
          }
        y[i] = last;
      }
    ]=]):format(after),
  }
end

kernel "some_counts" {
  args = "Ints count, const Vec x",
  body = "forall (i in x) { const i32 bin = i32(sqrt(x[i])); if (bin < count.size) count[bin] += bin + 1; }",
}

kernel "corners" {
  args = "Plane grid, const Vec x, const Vec y",
  body = [=[
    forall (p in x) {
      const i64 i = i64(x[p]), j = i64(y[p]);
      grid[i, j] += x[p] - i;
      grid[i, j + 1] += y[p] - j;
      grid[i + 1, j] += 1;
    }
  ]=],
}

-- In the second, the inner loop reads what the statement before it wrote.
for name, factor in pairs { both_sides = "a[k, i]", dependent_sides = "b[3 - i]" } do
  kernel(name) {
    args = "Quads y, const Quads a",
    body = ([=[
      forall (u in y.axis(0)) {
        f64 g[4, 4], b[4];
        for (k in 0..u, i in 0..4) {
          b[i] += a[k, i];
          for (j in 0..4) g[i, j] += %s * a[k, j];
        }
        for (i in 0..4) y[u, i] = b[i] + g[i, 3 - i];
      }
    ]=]):format(factor),
  }
end

-- The mask need not match the shift, nor be a run of ones, nor the high bits lie above it.
kernel "by_bits" {
  args = "Vec y, Vec z, const Vec x, i64 down, i64 up, i64 mask",
  body = [=[
    forall (k in y) y[k] = x[(k >> down << up) | (k & mask)];
    forall (k in z) z[k] = x[k & mask] + 1;
  ]=],
}

kernel "by_remainder_and_mask" {
  args = "Vec y, const Vec x, u64 mask",
  body = [=[ forall (k in y) y[k] = x[k % i64(mask + 1)] + 100 * x[k & i64(mask)]; ]=],
}
