-- Serial code around parallel statements, and funcs.
use "common.lua"
array "Mat" { type = "f64", rank = 2 }

kernel "nothing" { args = "", body = "" }

kernel "solve_by_jacobi" {
  doc = "Solves 4 x[i] - x[i - 1] - x[i + 1] = b[i] inside; a comment must survive */ and ??/ and \\",
  args = "Vec x, Vec next, const Vec b, f64 tolerance, i64 limit, out i64 sweeps, out f64 change",
  body = [=[
    sweeps = 0;
    change = inf;
    while (change > tolerance) {
      if (sweeps == limit) return;
      forall (i in x.interior(1)) next[i] = (b[i] + x[i - 1] + x[i + 1]) / 4;
      change = max(abs(next[i] - x[i]) for i in x.interior(1));
      forall (i in x.interior(1)) x[i] = next[i];
      sweeps++;
    }
  ]=],
}

kernel "counted_rounds" {
  args = "Vec x",
  body = [=[
    for (i32 round = 0; round < 100; round++) {
      if (round % 2 == 1) continue;
      if (x[0] >= 6) break;
      forall (i in x) x[i] += round;
    }
  ]=],
}

kernel "each_sees_the_last" {
  args = "Vec x, Vec y, out f64 last",
  body = [=[
    forall (i in x) x[i] = i;
    x[0] = x[x.size - 1] + 1;
    const f64 first = x[0];
    forall (i in x) y[i] = x[x.size - 1 - i] + first;
    for (i in 1..3) y[i] += y[i - 1];
    last = y[2];
  ]=],
}

kernel "eliminate" {
  args = "Mat a",
  body = [=[
    const i64 n = a.extent(0);
    for (k in 0..n) {
      forall (i in k + 1..n) a[i, k] /= a[k, k];
      forall (i in k + 1..n, j in k + 1..n) a[i, j] -= a[i, k] * a[k, j];
    }
  ]=],
}

kernel "normalise" {
  args = "Vec x",
  body = [=[
    f64 weights[2] = {1, 0};
    if (any(x[i] < 0 for i)) weights[1] = -min(x[i] for i);
    while (max(x[i] for i) * weights[0] > 2) weights[0] /= 2;
    forall (i in x) x[i] = weights[0] * x[i] + weights[i % 2];
  ]=],
}

func "sign_of" {
  args = "f64 x",
  returns = "i32",
  body = [=[
    if (x > 0) return 1;
    if (x < 0) return -1;
    return 0;
  ]=],
}

func "split" {
  args = "f64 x, out f64 whole, out i32 sign",
  body = [=[
    sign = sign_of(x);
    x = abs(x);
    whole = floor(x);
  ]=],
}

func "find_from" {
  args = "const Vec x, i64 start, f64 value",
  returns = "i64",
  body = [=[
    for (i in start..min(start + 5, x.size)) if (x[i] == value) return i;
    return -1;
  ]=],
}

func "set_diagonal" { args = "f64 m[3, 3], f64 value", body = [=[ for (k in 0..3) m[k, k] = value + k; ]=] }
func "trace" { args = "const f64 m[3, 3]", returns = "f64", body = [=[ return sum(m[k, k] for k in 0..3); ]=] }
func "bump" { args = "Vec x, i64 i", returns = "bool", body = [=[ x[i] += 1; return true; ]=] }
func "erf" { args = "f64 x", returns = "f64", body = [=[ return x + 1000; ]=] }
func "total_of" { args = "const Vec x", returns = "f64", body = [=[ return sum(x[i] for i); ]=] }

for _, n in ipairs { 2, 3 } do
  func("power" .. n) {
    with = { N = n, real = "f64" },
    args = "real x",
    returns = "real",
    body = [=[ real r = 1; for (k in 0..N) r *= x; return r; ]=],
  }
end

kernel "call_funcs" {
  args = "Mat r, const Vec x",
  body = [=[
    forall (i in x) {
      f64 v = x[i] / 2, whole;
      i32 sign;
      split(v, whole, sign);
      f64 m[3, 3] = 0;
      set_diagonal(m, x[i]);
      r[0, i] = sign * whole;
      r[1, i] = v;
      r[2, i] = find_from(x, i, 3);
      r[3, i] = trace(m);
      r[4, i] = erf(amplify(power2(power3(x[i]))));
    }
  ]=],
}

kernel "call_lazily" {
  args = "Vec counts, const Vec x, out f64 total",
  body = [=[
    forall (i in x) {
      if (x[i] > 0 && bump(counts, i)) counts[i] += 10;
      const bool seen = x[i] < -4 ? bump(counts, i) : false;
      i32 rounds = 0;
      while (rounds < 2 && bump(counts, i)) rounds++;
      counts[i] += 100 * seen;
    }
    total = amplify(total_of(x));
  ]=],
}
