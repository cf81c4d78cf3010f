-- What the language promises of floating-point bits, exceptions and rounding modes.
array "Vec" { type = "f64", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Singles" { type = "f32", rank = 1 }

func "times" { args = "f64 a, f64 b", returns = "f64", body = "return a * b;" }
record "Pair" [=[ f64 first, second; ]=]
func "paired" { args = "f64 a, f64 b", returns = "Pair", body = "return Pair(a * b, a);" }
func "less" { args = "f64 a, f64 b", returns = "f64", body = "return a - b;" }

-- Each row would be the rounding error of a product, were that fused into the difference.
kernel "differences" {
  args = "Mat z, Vec kept, Singles narrow, const Vec x, const Vec y, const Vec same_x, out f64 serial",
  body = [=[
    forall (i in x) {
      const f64 p = x[i] * y[i], q = same_x[i] * y[i];
      z[0, i] = p - q;
      z[1, i] = times(x[i], y[i]) - q;
      z[2, i] = less(x[i] * y[i], q);
      kept[i] = x[i] * y[i];
      z[3, i] = kept[i] - q;
      narrow[i] = f32(p);
      z[4, i] = narrow[i];
      z[5, i] = paired(x[i], y[i]).first - q;
    }
    forall (i in x) z[6, i] = x[i] * y[i];
    forall (i in x) z[6, i] -= kept[i];
    const f64 p = x[0] * y[0], q = same_x[0] * y[0];
    serial = p - q;
  ]=],
}

func "formula" {
  args = "f64 a",
  returns = "f64",
  body = "return exp(a) * atan(a) + rsqrt(a) * erfc(a) - pow(a, 1.4) * sin(a);",
}

kernel "in_lanes_and_alone" {
  args = "Vec lanes, Vec alone, const Vec x",
  body = [=[
    forall (i in x) lanes[i] = formula(x[i]);
    for (i in x) alone[i] = formula(x[i]);
  ]=],
}

-- `zero` is 0, and x holds zeros, negative numbers and NaN.
kernel "guarded" {
  args = "Mat y, const Vec x, const Vec positive, f64 zero",
  body = [=[
    forall (i in x) y[0, i] = 1 / positive[i] + log(positive[i]) + pow(0 * positive[i], positive[i]);
    forall (i in x) if (x[i] != 0) y[1, i] = 1 / x[i] + fmod(3, x[i]);
    forall (i in x) y[2, i] = isfinite(x[i]) && x[i] > 0 ? sqrt(x[i]) + log(x[i]) + f32(1) / f32(x[i]) : 0;
    forall (i in x) if (x[i] == 99) y[3, i] = 1 / zero + sqrt(zero - 1);
    forall (i in x) y[4, i] = fmax(x[i], 1) + fmin(2, x[i]) + i32(x[i]) + round(x[i]) + floor(x[i]) + abs(x[i]);
    forall (i in x) {
      f64 rest = isnan(x[i]) ? 0 : x[i], total = 0;
      while (rest > 0) { total += 1 / rest; rest -= 1; }
      y[5, i] = total;
    }
    forall (i in x) y[8, i] = pow(cf64(0 * positive[i], 0), positive[i]).re;
    forall (i in x) if (x[i] == 1) { atomic_add(y[6, 0], 1 / x[i]); y[7, i] = 1 / x[i]; }
  ]=],
}

kernel "quotient_sums" {
  args = "Mat c, const Mat a, const Mat b",
  body = [=[ forall (i, j in c) c[i, j] = sum(a[i, k] / b[k, j] for k); ]=],
}

kernel "rounded" {
  args = "Mat y, const Vec x",
  body = [=[
    forall (i in x) {
      y[0, i] = floor(x[i]);
      y[1, i] = ceil(x[i]);
      y[2, i] = round(x[i]);
      y[3, i] = rint(x[i]);
    }
  ]=],
}

kernel "tally" { args = "Singles total, const Singles x", body = [=[ forall (i in x) atomic_add(total[0], x[i]); ]=] }

kernel "sort_threes" {
  doc = "Only the lowest result depends on the fourth element.",
  args = "Singles low, Singles middle, Singles high, const Singles x",
  body = [=[
    forall (i in low) {
      f32 v[3];
      for (k in 0..3) v[k] = x[i + k];
      for (round in 0..2, p in 0..2, q in p + 1..3) {
        const f32 least = min(v[p], v[q]);
        v[q] = max(v[p], v[q]);
        v[p] = least;
      }
      low[i] = min(v[0], x[i + 3]);
      middle[i] = v[1];
      if (i % 3 != 0) v[2] += 1;
      high[i] = v[2];
    }
  ]=],
}
