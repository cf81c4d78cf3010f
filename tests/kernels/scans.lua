-- Scans over a whole range, and inside a loop.
array "Vec" { type = "f64", rank = 1, offset = true }
array "Ints" { type = "i32", rank = 1, index = "i32" }
array "Mat" { type = "f64", rank = 2 }

for number, List in pairs { i32 = "Ints", f64 = "Vec" } do
  kernel("exclusive_" .. number) {
    with = { number = number, List = List },
    args = "List y, const List x, number start, out number total",
    body = [=[
      total = start;
      forall (i in x) scan(+: total) {
        y[i] = total;
        total += x[i];
      }
    ]=],
  }
end

kernel "inclusive_in_place" {
  args = "Vec x",
  body = [=[ f64 s = 0; forall (i in x) scan(+: s) { s += x[i]; x[i] = s; } ]=],
}

kernel "partition" {
  args = "Ints negative, Ints others, const Vec x, out i64 count",
  body = [=[
    count = 0;
    i64 rest = 0;
    forall (i in x) scan(+: count, +: rest) {
      if (x[i] < 0) { negative[count] = i; count += 1; }
      else { others[rest] = i; rest++; }
    }
  ]=],
}

kernel "other_operators" {
  args = "Mat r, const Ints x",
  body = [=[
    i32 peak = -100, parity = 0;
    f64 sign = 1;
    forall (i in x) scan(max: peak, ^: parity, *: sign) {
      peak = max(peak, x[i]);
      r[0, i] = peak;
      r[1, i] = parity;
      parity ^= x[i];
      if (x[i] % 3 == 0) sign *= -1;
      r[2, i] = sign;
    }
  ]=],
}

kernel "effects_happen_once" {
  args = "Ints y, Ints visits",
  body = [=[
    i32 s = 0;
    forall (i in 1..y.size step 2) scan(+: s) {
      s += 1;
      y[i] += s;
      for (k in 0..2) s += 2;
      y[i - 1] += s;
      atomic_add(visits[0], 1);
    }
  ]=],
}

kernel "scan_rows" {
  args = "Mat m",
  body = [=[
    forall (i in m.axis(0)) {
      f64 s = i;
      forall (j in m.axis(1)) scan(+: s) { m[i, j] = s; s += j; }
    }
  ]=],
}

kernel "select_values" {
  args = "Vec y, Ints at, const Vec x, f64 bar, out i32 count, out f64 total",
  body = [=[
    count = 0;
    total = 0;
    forall (i in x) scan(+: count) reduce(+: total) {
      const f64 twice = 2 * x[i];
      if (twice < bar) { y[count] = twice; count++; at[count - 1] = i32(i); total += x[i]; }
    }
  ]=],
}
