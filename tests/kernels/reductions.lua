-- Reduction expressions and clauses, over whole ranges and inside loops.
array "Vec" { type = "f64", rank = 1, offset = true }
array "Floats" { type = "f32", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Bytes" { type = "u8", rank = 1 }
array "Longs" { type = "i64", rank = 1 }

for real, List in pairs { f32 = "Floats", f64 = "Vec" } do
  kernel("dot_" .. real) {
    with = { real = real, List = List },
    args = "const List x, const List y, out real result",
    body = [=[ result = sum(x[i] * y[i] for i); ]=],
  }
end

kernel "extremes" {
  args = "const Vec x, out f64 least, out f64 most, out i64 least_at, out i64 most_at",
  body = [=[
    least = min(x[i] for i in x);
    most = max(x[i] for i);
    least_at = argmin(x[i] for i in x);
    most_at = argmax(x[i] for i);
  ]=],
}

kernel "integer_summary" {
  args = "const Ints n, const Bytes b, out i64 total, out i64 bytes, out i64 positive, out i32 least, out u8 most",
  body = [=[
    total = sum(n[i] for i);
    bytes = sum(b[i] for i);
    positive = sum(n[i] > 0 for i);
    least = min(n[i] for i);
    most = max(b[i] for i);
  ]=],
}

kernel "logical_summary" {
  args = "const Vec x, out bool some, out bool every, out f64 multiplied",
  body = [=[
    some = any(x[i] == 2 for i in x);
    every = all(x[i] != 2 for i in x);
    multiplied = product(x[i] for i in x);
  ]=],
}

kernel "stepped_sum" {
  args = "i64 lo, i64 hi, out i64 total, out i64 nearest",
  body = [=[
    total = 1 + 2 * sum(i * j for i in lo..hi step 3, j in 1..3);
    nearest = argmin(abs(i - 9) for i in lo..hi step 3);
  ]=],
}

kernel "every_clause" {
  args = "Longs r, const Ints n",
  body = [=[
    i64 total = 100, multiplied = 3;
    i32 least = 5, most = -20;
    u32 both = 0xfff0, either = 0x10000, parity = 1;
    bool every = true, some = false;
    forall (i in n) reduce(+: total, *: multiplied, min: least, max: most, &: both, |: either, ^: parity,
                           &&: every, ||: some) {
      total += n[i];
      if (n[i] < 0) multiplied *= -1;
      least = min(least, n[i]);
      most = max(n[i], most);
      both &= u32(n[i]);
      either |= u32(n[i]) & 0xff;
      parity ^= u32(n[i]);
      every = every && n[i] != 8;
      some = some || n[i] == -8;
    }
    r[0] = total; r[1] = multiplied; r[2] = least; r[3] = most; r[4] = both; r[5] = either; r[6] = parity;
    r[7] = every; r[8] = some;
  ]=],
}

kernel "update_and_measure" {
  args = "Vec x, out f64 total, out i64 changed",
  body = [=[
    total = 0;
    changed = 0;
    forall (i in x) reduce(+: total, +: changed) {
      if (x[i] < 0) { x[i] = -x[i]; changed++; }
      for (k in 0..2) total += x[i];
      total -= 1;
    }
  ]=],
}

kernel "count_bins" {
  args = "Longs r, const Ints n",
  body = [=[
    i64 bins[17] = 1;
    f64 moments[2] = 0;
    forall (i in n) reduce(+: bins, +: moments) {
      bins[n[i] + 8] += 1;
      moments[0] += n[i];
      moments[1] += n[i] * n[i];
    }
    forall (b in 0..17) r[b] = bins[b];
    r[17] = i64(moments[0]);
    r[18] = i64(moments[1]);
  ]=],
}

for _, layout in ipairs { "left", "right" } do
  kernel("margins_" .. layout) {
    with = { Mat = array("Mat_" .. layout) { type = "f64", rank = 2, layout = layout } },
    args = "Vec rows, Longs peaks, const Mat m, out f64 total, out f64 norm",
    body = [=[
      forall (i in rows) rows[i] = sum(m[i, j] for j);
      forall (j in peaks) peaks[j] = argmax(m[i, j] for i);
      total = sum(m[i, j] for i, j in m);
      norm = max(sum(abs(m[i, j]) for j) for i in m.axis(0));
    ]=],
  }
end

array "Field" { type = "f64", rank = 3, layout = "left", offset = true }

kernel "measure_interior" {
  args = "const Field u, out f64 total, out f64 peak",
  body = [=[
    total = 0;
    peak = -inf;
    forall (i, j, k in u.interior(1)) reduce(+: total, max: peak) {
      total += u[i, j, k];
      peak = max(peak, u[i, j, k]);
    }
  ]=],
}

kernel "ragged_sums" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in y) {
      f64 s = 1;
      forall (k in 0..i % 7) reduce(+: s) s += k;
      y[i] = s + (i > 2 ? sum(x[k] for k in i - 3..i) : 0);
    }
  ]=],
}
